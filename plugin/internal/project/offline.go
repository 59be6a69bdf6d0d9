package project

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/lint"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/projectfile"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Offline is a project's apps as they can be read without a cluster.
type Offline struct {
	apps    []projectfile.App
	options []lint.Options
	needs   []graph.Need
	// findings are about the apps together, and unread about those that could not be read.
	findings, unread check.Findings
}

// ReadOffline reads the apps, each with its options, and infers their needs as for an empty cluster.
func ReadOffline(ctx context.Context, apps []projectfile.App, options []lint.Options) *Offline {
	o := &Offline{apps: apps, options: options, needs: declaredNeeds(apps)}
	declared, _ := order(apps, graph.Upsert, o.needs)
	followers, read, unread := followersIn(declared), make([]contents, len(apps)), make([]check.Findings, len(apps))
	apis, _ := readAll(len(apps), nil, func(i, other int) bool { return !followers[i][other] }, func(i int, apis []string) []*object.Object {
		var in lint.Input
		in, unread[i] = lint.Read(ctx, withAPIs(options[i], apis))
		read[i] = contents{App: apps[i], recordNamespace: apps[i].Namespace, objects: in.All()}
		return read[i].objects
	})
	scopes := map[schema.GroupKind]string{}
	for i := range apps {
		o.options[i] = withAPIs(options[i], apis[i])
		for _, manifest := range read[i].objects {
			if kind, defines := manifest.DefinedKind(); defines {
				scopes[kind] = manifest.Text("spec", "scope")
			}
		}
	}
	for _, a := range read {
		for _, manifest := range a.objects {
			// Its own app could not know that.
			if scopes[manifest.GroupKind()] == "Cluster" {
				manifest.SetNamespace("")
			}
		}
	}
	var claims map[object.Key]claim
	claims, o.findings = findClaims(read, declared, func(int, object.Key) bool { return false })
	o.needs, o.unread = append(o.needs, inferNeeds(read, claims)...), slices.Concat(unread...)
	return o
}

func withAPIs(opts lint.Options, apis []string) lint.Options {
	opts.Release.APIVersions = slices.Concat(opts.Release.APIVersions, apis)
	return opts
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
