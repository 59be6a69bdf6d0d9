//go:build unix

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/creack/pty"

	"github.com/kubectlkapp/kubectl-kapp/plugin/e2e/screen"
	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

const (
	columns, rows = 96, 50
	commandLine   = "kubectl kapp deploy -a shop -f shop/ --yes"
)

// drawLiveView deploys the example on a pseudo-terminal, and draws that during the migration and at the end.
func drawLiveView(ctx context.Context, cluster *testcluster.Cluster, scratch string) error {
	if err := copyExample(filepath.Join(scratch, "shop")); err != nil {
		return err
	}
	words := strings.Fields(commandLine)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir, cmd.Env = scratch, append(os.Environ(), "TERM=xterm-256color", "FORCE_COLOR=1")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: columns, Rows: rows})
	if err != nil {
		return err
	}
	defer terminal.Close()

	migrating := regexp.MustCompile(`(?m)^. +([3-9]|\d\d+)\.\ds  create job/migrate-.*\n blocked .* waits for job/migrate-\w{5}$`)
	output := []byte("$ " + commandLine + "\r\n")
	var during, last *screen.Screen
	for piece := make([]byte, 64<<10); ; {
		n, readErr := terminal.Read(piece)
		output = append(output, piece[:n]...)
		if last, err = screen.Play(string(output), columns, rows); err != nil {
			return err
		}
		if readErr != nil { // A terminal ends with an error.
			break
		}
		if during == nil && migrating.MatchString(last.Below()) {
			during = last
			if err := cluster.Finish(ctx, "default", "job-name", true); err != nil {
				return err
			}
		}
	}
	if err := cmd.Wait(); err != nil || during == nil {
		return errors.Join(err, fmt.Errorf("the deploy did not go as expected:\n%s", last.Above()))
	}
	return errors.Join(
		os.WriteFile(filepath.Join(images, "live.svg"), svg(during), 0o644),
		os.WriteFile(filepath.Join(images, "critical-path.svg"), svg(last), 0o644))
}

// copyExample changes one word, so that the simulated kubelet keeps the migration running until it is told otherwise.
func copyExample(dir string) error {
	if err := os.CopyFS(dir, os.DirFS(example)); err != nil {
		return err
	}
	path := filepath.Join(dir, "migrate.yaml")
	job, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, bytes.Replace(job, []byte("image: "), []byte("image: hold/"), 1), 0o600)
}
