//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

// daemon is the directory of a cluster that outlives the command that started it.
type daemon string

// pidFile is locked for as long as the process that it names is serving, so a stale number is never signalled.
func (d daemon) pidFile() string { return filepath.Join(string(d), "pid") }

// pid returns the serving process, or 0 if there is none.
func (d daemon) pid() (int, error) {
	file, err := os.Open(d.pidFile())
	if errors.Is(err, os.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer file.Close()
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
		return 0, err
	}
	text, err := io.ReadAll(file)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(string(text))
}

// serve runs the cluster until ctx ends. It closes standard output once the cluster is ready.
func serve(ctx context.Context, d daemon) (err error) {
	cluster, err := testcluster.Start(ctx, string(d))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	// A bare descriptor stays open, and so locked, until the process exits.
	fd, err := syscall.Open(d.pidFile(), syscall.O_CREAT|syscall.O_WRONLY|syscall.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	if _, err := syscall.Write(fd, []byte(strconv.Itoa(os.Getpid()))); err != nil {
		return err
	}
	if err := syscall.Flock(fd, syscall.LOCK_EX); err != nil {
		return err
	}
	fmt.Println(cluster.Kubeconfig())
	if err := os.Stdout.Close(); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

// start leaves a cluster serving in the background, unless one is already.
func start(ctx context.Context, d daemon) error {
	pid, err := d.pid()
	if err != nil {
		return err
	}
	if pid == 0 {
		if err := errors.Join(stop(ctx, d), detach(ctx, d)); err != nil {
			return err
		}
	}
	cluster, err := testcluster.Attach(string(d))
	if err == nil {
		fmt.Println(cluster.Kubeconfig())
	}
	return err
}

func detach(ctx context.Context, d daemon) error {
	// Installing here keeps its progress in sight.
	if _, err := install(ctx); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	logFile, err := os.Create(string(d) + ".log")
	if err != nil {
		return err
	}
	defer logFile.Close()
	cmd := exec.CommandContext(context.WithoutCancel(ctx), self, "serve", string(d))
	cmd.Stderr, cmd.SysProcAttr = logFile, &syscall.SysProcAttr{Setsid: true}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })()
	if ready, err := io.ReadAll(stdout); err != nil || len(ready) > 0 {
		return err
	}
	text, err := os.ReadFile(logFile.Name())
	return errors.Join(fmt.Errorf("the cluster did not start:\n%s", text), err)
}

// stop ends the cluster, or clears away what a killed one left.
func stop(ctx context.Context, d daemon) error {
	if _, err := os.Stat(d.pidFile()); errors.Is(err, os.ErrNotExist) {
		return nil // Whatever else is there is not ours to remove.
	}
	pid, err := d.pid()
	if err != nil {
		return err
	}
	if pid == 0 {
		return os.RemoveAll(string(d))
	}
	if err := syscall.Kill(pid, syscall.SIGTERM); err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		_, err := os.Stat(string(d))
		return errors.Is(err, os.ErrNotExist), nil
	})
}
