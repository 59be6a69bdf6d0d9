package main

import (
	"context"
	"fmt"
	"log"
	"os/exec"
	"path/filepath"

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
func (c contender) takesMinutes(st step) bool {
	return c.name == helm || c.name == kubectl && st == remove
}
