package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectlkapp/kubectl-kapp/plugin/bench/workload"
)

const projectPrefix = "project-"

// project is three layers of charts that need each other. The contenders create its namespaces.
type project struct {
	width int
	first inventory // what the first trial left, and so every other must
}

func (p *project) files(int) workload.Files { return workload.Project(projectPrefix, p.width) }

func (*project) arguments(t trial, _ step, dir string) []string {
	return map[string][]string{
		ours:     {"deploy", "--project", filepath.Join(dir, workload.ProjectFile), "--yes"},
		helmfile: {"sync", "--wait", "--file", filepath.Join(dir, workload.Helmfile)},
	}[t.contender.name]
}

// finish checks that the contender did the same job as the others, and deletes the namespaces.
func (p *project) finish(ctx context.Context, t trial) error {
	left, err := t.inventory(ctx, workload.ProjectSelector)
	if err != nil {
		return err
	}
	if want := 3 * p.width * 4; len(left) != want {
		return fmt.Errorf("left %d objects, want %d", len(left), want)
	}
	if p.first == nil {
		p.first = left
	}
	if difference := cmp.Diff(p.first, left); difference != "" {
		return fmt.Errorf("left other workloads than the first trial (-first +this):\n%s", difference)
	}
	return t.deleteNamespaces(ctx, workload.ProjectNamespaces(projectPrefix))
}

// inventory is what objects do, by "KIND NAMESPACE/NAME". It omits labels and annotations,
// to which each contender adds its own, and what the cluster allocates.
type inventory map[string]any

// inventory describes the selected objects of a project's kinds. It fails if a Deployment is not ready.
func (r *runner) inventory(ctx context.Context, selector string) (inventory, error) {
	core, selected := r.cluster.Client.CoreV1(), metav1.ListOptions{LabelSelector: selector}
	deployments, deploymentsErr := r.cluster.Client.AppsV1().Deployments("").List(ctx, selected)
	services, servicesErr := core.Services("").List(ctx, selected)
	configMaps, configMapsErr := core.ConfigMaps("").List(ctx, selected)
	accounts, accountsErr := core.ServiceAccounts("").List(ctx, selected)
	if err := errors.Join(deploymentsErr, servicesErr, configMapsErr, accountsErr); err != nil {
		return nil, err
	}
	found := inventory{}
	add := func(kind string, object metav1.ObjectMeta, content ...any) {
		found[kind+" "+object.Namespace+"/"+object.Name] = content
	}
	for _, d := range deployments.Items {
		if d.Status.ReadyReplicas != *d.Spec.Replicas {
			return nil, fmt.Errorf("deployment %s/%s is not ready", d.Namespace, d.Name)
		}
		add("Deployment", d.ObjectMeta, d.Spec.Replicas, d.Spec.Template.Spec)
	}
	for _, s := range services.Items {
		add("Service", s.ObjectMeta, s.Spec.Type, s.Spec.Ports)
	}
	for _, c := range configMaps.Items {
		add("ConfigMap", c.ObjectMeta, c.Data)
	}
	for _, a := range accounts.Items {
		add("ServiceAccount", a.ObjectMeta, a.AutomountServiceAccountToken)
	}
	return found, nil
}
