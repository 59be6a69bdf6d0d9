package main

import (
	"context"
	"path/filepath"

	"github.com/kubectlkapp/kubectl-kapp/plugin/bench/workload"
)

// Files of one revision of an app, which together are also a Helm chart.
const (
	yamlFile = "templates/app.yaml"
	jsonFile = "app.jsonl"
)

// manifests is an app of plain objects, in the kubeconfig's namespace.
type manifests func(revision int) workload.Workload

func (m manifests) files(revision int) workload.Files {
	app := m(revision)
	return workload.Files{
		"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}", ".helmignore": jsonFile,
		yamlFile: app.YAML(), jsonFile: app.JSONLines(),
	}
}

func (manifests) arguments(t trial, st step, dir string) []string {
	deploys := func(args ...string) map[step][]string {
		return map[step][]string{create: args, reaction: args, unchanged: args, changed: args}
	}
	file := filepath.Join(dir, yamlFile)
	var lines map[step][]string
	switch t.contender.name {
	case ours, kapp:
		lines = deploys("deploy", "-a", "app", "-f", file, "-y")
		lines[diff] = []string{"deploy", "-a", "app", "-f", file, "--diff-run", "-c"}
		lines[remove] = []string{"delete", "-a", "app", "-y"}
		lines[version] = []string{"version"}
	case floor:
		verb := func(name string) []string { return []string{t.access.Server, t.authority, t.access.Namespace, name} }
		lines = map[step][]string{create: verb("create"), reaction: verb("create"), unchanged: verb("list"), remove: verb("delete")}
	case kubectl:
		lines = deploys("apply", "--server-side", "--prune", "--applyset", "app", "-n", t.access.Namespace, "-f", file)
		lines[remove] = []string{"delete", "-f", file}
		lines[version] = []string{"version", "--client"}
	case helm:
		lines = deploys("upgrade", "--install", "--wait", "--wait-for-jobs", "--timeout", "30m", "app", dir)
		lines[remove] = []string{"uninstall", "--wait", "--timeout", "30m", "app"}
	}
	return lines[st]
}

func (manifests) finish(context.Context, trial) error { return nil }
