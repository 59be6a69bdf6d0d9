// Package project takes the apps of a project through the stages together: all are read and planned, the user
// is asked once, and each is committed when the apps that it needs are done. Every app stays an ordinary one.
package project

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/projectfile"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
)

// Project is one environment of a project file, with a connection to each of its clusters.
type Project struct {
	// Environment is empty for a file that has none.
	Name, Environment string
	Clusters          []Cluster
}

func (p *Project) String() string {
	if p.Environment == "" {
		return fmt.Sprintf("project '%s'", p.Name)
	}
	return fmt.Sprintf("project '%s', environment '%s'", p.Name, p.Environment)
}

// Cluster is one context, and the apps as they go there.
type Cluster struct {
	// Context is empty unless an environment names it. Name is what the output calls the cluster.
	Context projectfile.Named
	Name    string
	Client  *kube.Client
	Apps    []App
}

// Overlaps reports whether two contexts put an app in the same place, as they do if one has the wrong server.
func (c Cluster) Overlaps(other Cluster) bool {
	return c.Client.Host() == other.Client.Host() && slices.ContainsFunc(c.Apps, func(a App) bool {
		return slices.ContainsFunc(other.Apps, func(b App) bool { return a.Options.App == b.Options.App })
	})
}

// App is an app of the file, with the options that its keys and the command line stand for.
type App struct {
	projectfile.App
	Options deploy.Options
	// SavedFlags go into a saved plan.
	SavedFlags map[string][]string
}

// Options are what the command line asks of the whole project.
type Options struct {
	// Only is -a.
	Only      string
	PruneApps bool
	// Dropped are the options for an app that the file no longer has.
	Dropped        deploy.Options
	ClustersAtOnce int
	// Preview stops after the plan is shown.
	Preview bool
}

// Target is an app on a cluster.
type Target struct{ Cluster, App, Namespace string }

func (t Target) String() string { return t.Cluster + "/" + t.App }

// UI is how a project talks to its user. Its methods may be called concurrently.
type UI interface {
	// App returns the UI of one app. With collect, that keeps the plan and its remarks for ShowPlan, and prints only what comes later.
	App(target Target, collect bool) report.UI
	// ShowPlan prints what has been collected. asks says that Confirm will follow.
	ShowPlan(outline Outline, asks bool) error
	Confirm(ctx context.Context) error
	// Update is told of each app that begins or ends.
	Update(result Result)
	// Summarize is told how every app has ended.
	Summarize(results []Result)
}

// Outline is a project's plan without the apps' own.
type Outline struct {
	Project, Environment string
	Clusters             []ClusterOutline
}

// ClusterOutline is the part of an Outline that is for one cluster.
type ClusterOutline struct {
	Name, URL string
	// Namespaces are created first.
	Namespaces []string
	// Apps each come after those that they follow.
	Apps []AppOutline
	// Dropped names the apps that the file no longer has, and that stay.
	Dropped []string
}

// AppOutline is an app's place in a plan.
type AppOutline struct {
	Target
	// Changes is set if its plan has a row, or deletes the app.
	Changes, Deletes bool
	// After names the apps that it directly follows.
	After []string
}

// HasChanges reports whether there is anything to ask about.
func (o Outline) HasChanges() bool { return slices.ContainsFunc(o.Clusters, ClusterOutline.hasChanges) }

func (o ClusterOutline) hasChanges() bool {
	return len(o.Namespaces) > 0 || slices.ContainsFunc(o.Apps, func(a AppOutline) bool { return a.Changes })
}

// Deploy makes each cluster match the project. It reports whether the plan had changes.
func Deploy(ctx context.Context, p *Project, ui UI, opts Options) (changed bool, _ error) {
	return run(ctx, p, ui, opts, deploySteps)
}

// Delete removes the project's apps, each before those that it needs.
func Delete(ctx context.Context, p *Project, ui UI, opts Options) (changed bool, _ error) {
	return run(ctx, p, ui, opts, deleteSteps)
}

func run(ctx context.Context, p *Project, ui UI, opts Options, steps []step) (changed bool, _ error) {
	plans, err := planAll(ctx, p, ui, opts, steps...)
	if err != nil {
		return false, err
	}
	outline := outlineOf(p, plans)
	asks := outline.HasChanges() && !opts.Preview
	if err := ui.ShowPlan(outline, asks); err != nil || opts.Preview {
		return outline.HasChanges(), err
	}
	if asks {
		if err := ui.Confirm(ctx); err != nil {
			return false, err
		}
	}
	return outline.HasChanges(), commitAll(ctx, plans, ui, opts.ClustersAtOnce)
}

// labels are those of the records of the project's apps.
func (p *Project) labels() labels.Set {
	set := labels.Set{app.LabelProject: p.Name}
	if p.Environment != "" {
		set[app.LabelEnvironment] = p.Environment
	}
	return set
}
