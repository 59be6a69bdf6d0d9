package project

import (
	"context"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/input"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/lint"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/projectfile"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// OfflineApp is an app of the file, with the options by which it is read, placed and filtered.
type OfflineApp struct {
	projectfile.App
	Lint  lint.Options
	Input input.Options
}

// Offline is a project's apps as they can be read without a cluster.
type Offline struct {
	apps    []projectfile.App
	options []lint.Options
	needs   []graph.Need
	// findings are about the apps together, and unread about those that could not be read.
	findings, unread check.Findings
}

// ReadOffline reads the apps, and infers their needs as for an empty cluster.
func ReadOffline(ctx context.Context, apps []OfflineApp) *Offline {
	o := &Offline{options: make([]lint.Options, len(apps))}
	for _, a := range apps {
		o.apps = append(o.apps, a.App)
	}
	o.needs = declaredNeeds(o.apps)
	declared, _ := order(o.apps, graph.Upsert, o.needs)
	followers, inputs, unread := followersIn(declared), make([]lint.Input, len(apps)), make([]check.Findings, len(apps))
	_, definitions := readAll(len(apps), nil, func(i, other int) bool { return !followers[i][other] }, func(i int, apis []string) []*object.Object {
		o.options[i] = apps[i].Lint
		o.options[i].Release.APIVersions = slices.Concat(apps[i].Lint.Release.APIVersions, apis)
		inputs[i], unread[i] = lint.Read(ctx, o.options[i])
		return inputs[i].All()
	})
	read := make([]contents, len(apps))
	for i, a := range apps {
		// lint knows neither the keys that move objects nor the scopes of other apps' kinds.
		manifests := inputs[i].All()
		prepare.Place(slices.Concat(definitions, manifests), prepare.Placement{
			Default: a.Namespace, Into: a.Input.IntoNamespace, Map: a.Input.MapNamespaces, Scope: prepare.OfflineScope,
		})
		read[i] = contents{App: a.App, recordNamespace: a.Namespace}
		read[i].setManifests(manifests, a.Input.Filter)
	}
	var claims map[object.Key]claim
	claims, o.findings = findClaims(read, declared, func(int, object.Key) bool { return false })
	o.needs, o.unread = append(o.needs, inferNeeds(read, claims)...), slices.Concat(unread...)
	return o
}

// Options returns those by which one of the apps is read.
func (o *Offline) Options(name string) lint.Options {
	return o.options[slices.IndexFunc(o.apps, func(a projectfile.App) bool { return a.Name == name })]
}

// Lint returns every finding about the apps, by themselves and together.
func (o *Offline) Lint(ctx context.Context) check.Findings {
	_, findings := order(o.apps, graph.Upsert, o.needs)
	for _, opts := range o.options {
		for _, finding := range lint.Files(ctx, opts) {
			// Several apps may have one chart.
			if !slices.Contains(findings, finding) {
				findings = append(findings, finding)
			}
		}
	}
	return append(findings, o.findings...).Sorted()
}

// Order returns the order in which the apps are deployed, or deleted.
func (o *Offline) Order(action graph.Action) (*graph.Graph, check.Findings) {
	g, cycles := order(o.apps, graph.Upsert, o.needs)
	if action == graph.Delete {
		g, _ = order(o.apps, action, reversed(o.needs))
	}
	return g, slices.Concat(o.unread, o.findings, cycles)
}
