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
	ours    = "ours"
	floor   = "floor"
	kubectl = "kubectl"
	helm    = "helm"
	kapp    = "kapp"
)

// contender is a deployer.
type contender struct{ name, path string }

// findContenders locates the programs, fetching those that it can.
func findContenders(ctx context.Context, opts options, tools string) ([]contender, error) {
	var found []contender
	for _, name := range opts.contenders {
		var path string
		var err error
		switch name {
		case ours:
			path, err = filepath.Abs(opts.plugin)
		case floor:
			path = filepath.Join(tools, floor)
		case kubectl, helm:
			path, err = testcluster.Install(ctx, testcluster.Program(name))
		case kapp:
			if path, err = exec.LookPath(kapp); err != nil {
				log.Print("Leaving out kapp, which is not on PATH.")
				continue
			}
		default:
			err = fmt.Errorf("unknown contender %q", name)
		}
		if err != nil {
			return nil, err
		}
		found = append(found, contender{name, path})
	}
	return found, nil
}

// arguments returns the command line for a step, or nil if the contender has none.
// The namespace is the kubeconfig's, and the app is a chart in dir.
func (c contender) arguments(st step, t trial, dir string) []string {
	if st == reaction {
		st = create
	}
	if chart := t.scenario.chart; chart != nil && st != remove {
		return chart.deploy(c, t.access.Namespace, dir)
	}
	deploys := func(args ...string) map[step][]string {
		return map[step][]string{create: args, unchanged: args, changed: args}
	}
	manifests := filepath.Join(dir, yamlFile)
	var lines map[step][]string
	switch c.name {
	case ours, kapp:
		lines = deploys("deploy", "-a", "app", "-f", manifests, "-y")
		lines[diff] = []string{"deploy", "-a", "app", "-f", manifests, "--diff-run", "-c"}
		lines[remove] = []string{"delete", "-a", "app", "-y"}
		lines[version] = []string{"version"}
	case floor:
		verb := func(name string) []string { return []string{t.access.Server, t.authority, t.access.Namespace, name} }
		lines = map[step][]string{create: verb("create"), unchanged: verb("list"), remove: verb("delete")}
	case kubectl:
		lines = deploys("apply", "--server-side", "--prune", "--applyset", "app", "-n", t.access.Namespace, "-f", manifests)
		lines[remove] = []string{"delete", "-f", manifests}
		lines[version] = []string{"version", "--client"}
	case helm:
		lines = deploys("upgrade", "--install", "--wait", "--wait-for-jobs", "--timeout", "30m", "app", dir)
		lines[remove] = []string{"uninstall", "--wait", "--timeout", "30m", "app"}
	}
	return lines[st]
}

// takesMinutes reports whether a step on a large app is run only on request.
func (c contender) takesMinutes(st step) bool {
	return c.name == helm || c.name == kubectl && st == remove
}
