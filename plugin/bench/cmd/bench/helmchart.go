package main

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/bench/workload"
)

// helmChart is an app that the contenders render themselves. It has either files or a path.
type helmChart struct {
	files func(revision int) workload.Files
	path  string   // an archive or a folder
	set   []string // KEY=VALUE
}

func (h helmChart) scenario(name string) scenario {
	return scenario{name: "chart-" + name, chart: &h, steps: []step{create, unchanged}, contenders: []string{ours, helm}}
}

// name is that of the archive or folder.
func (h helmChart) name() string {
	return strings.TrimSuffix(filepath.Base(h.path), ".tgz")
}

// deploy returns a contender's command line. The files, if there are any, are in dir.
func (h helmChart) deploy(c contender, namespace, dir string) []string {
	if h.path != "" {
		dir = h.path
	}
	args := []string{"deploy", "-a", "app", "-n", namespace, "--chart", dir, "--yes"}
	if c.name == helm {
		args = []string{"upgrade", "--install", "app", dir, "-n", namespace, "--wait"}
	}
	for _, value := range h.set {
		args = append(args, "--set", value)
	}
	return args
}

// uninstall removes what a chart has outside its namespace, so that the next trial installs all of it again.
func (t trial) uninstall(ctx context.Context) error {
	if _, err := t.execute(ctx, remove); err != nil {
		return err
	}
	return t.deleteDefinitions(ctx) // Neither contender removes those of crds/.
}
