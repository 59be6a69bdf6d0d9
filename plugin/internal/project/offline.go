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
	apps  []projectfile.App
	needs []graph.Need
	// inputs and unread have, for each app, what lint.Read gave.
	inputs []lint.Input
	unread []check.Findings
	// findings are about the apps together.
	findings check.Findings
}

// ReadOffline reads the apps, and infers their needs as for an empty cluster.
func ReadOffline(ctx context.Context, apps []OfflineApp) *Offline {
	o := &Offline{inputs: make([]lint.Input, len(apps)), unread: make([]check.Findings, len(apps))}
	for _, a := range apps {
		o.apps = append(o.apps, a.App)
	}
	o.needs = declaredNeeds(o.apps)
	declared, _ := order(o.apps, graph.Upsert, o.needs)
	followers := followersIn(declared)
	_, definitions := readAll(len(apps), nil, func(i, other int) bool { return !followers[i][other] }, func(i int, apis []string) []*object.Object {
		opts := apps[i].Lint
		opts.Release.APIVersions = slices.Concat(opts.Release.APIVersions, apis)
		o.inputs[i], o.unread[i] = lint.Read(ctx, opts)
		return o.inputs[i].All()
	})
	read := make([]contents, len(apps))
	for i, a := range apps {
		// lint knows neither the keys that move objects nor the scopes of other apps' kinds.
		manifests := o.inputs[i].All()
		prepare.Place(slices.Concat(definitions, manifests), prepare.Placement{
			Default: a.Namespace, Into: a.Input.IntoNamespace, Map: a.Input.MapNamespaces, Scope: prepare.OfflineScope,
		})
		read[i] = contents{App: a.App, recordNamespace: a.Namespace}
		read[i].setManifests(manifests, a.Input.Filter)
	}
	var claims map[object.Key]claim
	claims, o.findings = findClaims(read, declared, func(int, object.Key) bool { return false })
	o.needs = append(o.needs, inferNeeds(read, claims)...)
	return o
}

// Input returns one of the apps, as lint.Read does.
func (o *Offline) Input(name string) (lint.Input, check.Findings) {
	i := slices.IndexFunc(o.apps, func(a projectfile.App) bool { return a.Name == name })
	return o.inputs[i], o.unread[i]
}

// Lint returns every finding about the apps, by themselves and together.
func (o *Offline) Lint() check.Findings {
	_, findings := order(o.apps, graph.Upsert, o.needs)
	for i, in := range o.inputs {
		for _, finding := range in.Check(o.unread[i]) {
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
	return g, slices.Concat(slices.Concat(o.unread...), o.findings, cycles)
}
