package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/bench/workload"
)

// helmChart is an app that the contenders render themselves. It has either a generator or a path.
type helmChart struct {
	generate func(revision int) workload.Files
	path     string   // an archive or a folder
	set      []string // KEY=VALUE
}

func (h helmChart) scenario(name string, steps ...step) scenario {
	return scenario{name: "chart-" + name, app: h, steps: steps, contenders: []string{ours, helm}}
}

// name is that of the archive or folder.
func (h helmChart) name() string {
	return strings.TrimSuffix(filepath.Base(h.path), ".tgz")
}

func (h helmChart) files(revision int) workload.Files {
	if h.generate == nil {
		return nil
	}
	return h.generate(revision)
}

func (h helmChart) arguments(t trial, st step, dir string) []string {
	if st == remove {
		return manifests(nil).arguments(t, st, dir)
	}
	if h.path != "" {
		dir = h.path
	}
	plans := st == planNew || st == planNext
	var args []string
	switch {
	case plans && t.contender.name == helm:
		return nil
	case plans:
		args = []string{"plan", "-a", "app", "-n", t.access.Namespace, "--chart", dir, "--out=" + planFile(dir)}
	case t.contender.name == helm:
		args = []string{"upgrade", "--install", "app", dir, "-n", t.access.Namespace, "--wait"}
	default:
		args = []string{"deploy", "-a", "app", "-n", t.access.Namespace, "--chart", dir, "--yes"}
	}
	for _, value := range h.set {
		args = append(args, "--set", value)
	}
	return args
}

// finish removes what a chart has outside its namespace, so that the next trial installs all of it again.
func (helmChart) finish(ctx context.Context, t trial) error {
	if _, err := t.execute(ctx, remove); err != nil {
		return err
	}
	return t.deleteDefinitions(ctx) // Neither contender removes those of crds/.
}

// planFile is where the plan for a chart's folder is saved.
func planFile(dir string) string { return dir + ".plan" }

// sizeOfPlan returns that of a saved plan, as a share of its chart's.
func sizeOfPlan(dir string, chart workload.Files) (float64, error) {
	saved, err := os.Stat(planFile(dir))
	if err != nil {
		return 0, err
	}
	input := 0
	for _, content := range chart {
		input += len(content)
	}
	return float64(saved.Size()) / float64(input), nil
}
