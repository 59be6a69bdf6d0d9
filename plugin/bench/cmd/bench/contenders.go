package main

import (
	"context"
	"fmt"
	"log"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

const (
	ours     = "ours"
	floor    = "floor"
	kubectl  = "kubectl"
	helm     = "helm"
	helmfile = "helmfile"
	kapp     = "kapp"
)

// contender is a deployer.
type contender struct {
	name, path string
	env        []string // beyond HOME and KUBECONFIG
}

// findContenders locates the programs, fetching those that it can.
func findContenders(ctx context.Context, opts options, tools string) ([]contender, error) {
	var found []contender
	for _, name := range opts.contenders {
		c := contender{name: name}
		var err error
		switch name {
		case ours:
			c.path, err = filepath.Abs(opts.plugin)
		case floor:
			c.path = filepath.Join(tools, floor)
		case kubectl:
			c.path, err = testcluster.Install(ctx, testcluster.Kubectl)
			c.env = []string{"KUBECTL_APPLYSET=true"}
		case helm:
			c.path, err = testcluster.Install(ctx, testcluster.Helm)
		case helmfile:
			var helmPath string
			if helmPath, err = testcluster.Install(ctx, testcluster.Helm); err == nil {
				c.path, err = testcluster.Install(ctx, testcluster.Helmfile)
			}
			// The notice would ask GitHub for the latest version.
			c.env = []string{"PATH=" + filepath.Dir(helmPath), "HELMFILE_UPGRADE_NOTICE_DISABLED=true"}
		case kapp:
			if c.path, err = exec.LookPath(kapp); err != nil {
				log.Print("Leaving out kapp, which is not on PATH.")
				continue
			}
		default:
			err = fmt.Errorf("unknown contender %q", name)
		}
		if err != nil {
			return nil, err
		}
		found = append(found, c)
	}
	return found, nil
}

// takesMinutes reports whether a step on a large app is run only on request.
func (c contender) takesMinutes(s scenario, st step) bool {
	return c.name == kubectl && st == remove || (c.name == kubectl || c.name == helm) && s.remote
}

var versionNumber = regexp.MustCompile(`\d+\.\d+\.\d+`)

// versions asks each peer for its own.
func (r *runner) versions(ctx context.Context, contenders []contender) (peers []string, _ error) {
	arguments := map[string][]string{kubectl: {"version", "--client"}, helm: {"version", "--short"}, helmfile: {"--version"}, kapp: {"version"}}
	for _, c := range contenders {
		if arguments[c.name] == nil {
			continue
		}
		cmd := exec.CommandContext(ctx, c.path, arguments[c.name]...)
		cmd.Env = append([]string{"HOME=" + filepath.Join(r.dir, "home-"+c.name)}, c.env...)
		output, err := cmd.Output()
		if err != nil {
			return nil, fmt.Errorf("asking %s for its version: %w", c.name, err)
		}
		peers = append(peers, c.name+" "+string(versionNumber.Find(output)))
	}
	return peers, nil
}
