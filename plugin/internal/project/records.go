package project

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/projectfile"
)

// open returns a node for each of the file's apps and then for each dropped one, with their records.
// It also names the dropped apps that stay.
func (p *Project) open(ctx context.Context, c Cluster, opts Options) (nodes []*node, staying []string, _ error) {
	for _, a := range c.Apps {
		a.Options.Input.Labels = labels.Merge(a.Options.Input.Labels, p.labels())
		n := c.newNode(a)
		n.skipped = opts.Only != "" && opts.Only != a.Name
		nodes = append(nodes, n)
	}
	// This is the first request, so that a cluster which does not answer gives one error.
	recorded, err := p.recorded(ctx, c)
	if err != nil {
		return nil, nil, c.Fail(err)
	}
	err = each(nodes, func(_ int, n *node) (err error) {
		if n.record, err = deploy.Open(ctx, c.Client, n.Options); err != nil {
			return err
		}
		return p.checkOwn(n.record)
	})
	if err != nil {
		return nil, nil, err
	}
	for _, a := range recorded {
		if slices.ContainsFunc(nodes, func(n *node) bool { return n.record.IsRecordOrHistory(a.ConfigMap()) }) {
			continue
		}
		own := opts.Dropped
		own.App.Name, own.App.Namespace, own.Input.Namespace = a.Name(), a.Namespace(), a.Namespace()
		n := c.newNode(App{App: projectfile.App{Name: a.Name()}, Options: own})
		n.record, n.dropped = a, true
		n.deletes, n.skipped = opts.PruneApps, !opts.PruneApps
		nodes = append(nodes, n)
		if n.skipped && opts.Only == "" {
			staying = append(staying, a.String())
		}
	}
	return nodes, staying, nil
}

func (c Cluster) newNode(a App) *node {
	return &node{App: a, target: Target{c.Name, a.Name, a.Options.App.Namespace}}
}

// Fail names the context in an error, and where the file has it.
func (c Cluster) Fail(err error) error {
	if err == nil || c.Context.Name == "" {
		return err
	}
	if c.Context.Position.File == "" {
		return fmt.Errorf("context '%s': %w", c.Name, err)
	}
	return fmt.Errorf("%s: context '%s': %w", c.Context.Position, c.Name, err)
}

// recorded returns the apps whose records name this project and environment.
// A user who may not list them everywhere looks in the file's namespaces.
func (p *Project) recorded(ctx context.Context, c Cluster) ([]*app.App, error) {
	selector := p.labels().String()
	if p.Environment == "" {
		selector += ",!" + app.LabelEnvironment
	}
	var namespaces []string
	unplaced := sets.New[string]()
	for _, a := range c.Apps {
		namespaces = append(namespaces, a.Options.App.Namespace)
		if a.Namespace == "" {
			unplaced.Insert(a.Name, a.Options.PreviousApp)
		}
	}
	apps, err := app.ListVisible(ctx, c.Client, namespaces, selector)
	// An app that names no namespace may be deployed to several. Those hold other copies of the project, and not dropped apps.
	copies := sets.New[string]()
	for _, a := range apps {
		if unplaced.Has(a.Name()) && !slices.Contains(namespaces, a.Namespace()) {
			copies.Insert(a.Namespace())
		}
	}
	return slices.DeleteFunc(apps, func(a *app.App) bool { return copies.Has(a.Namespace()) }), err
}

// checkOwn keeps a project, or an environment, from the app of another.
func (p *Project) checkOwn(a *app.App) error {
	if a.ConfigMap() == nil {
		return nil
	}
	name, inProject := a.ConfigMap().Label(app.LabelProject)
	environment, inEnvironment := a.ConfigMap().Label(app.LabelEnvironment)
	if (!inProject || name == p.Name) && (!inEnvironment || environment == p.Environment) {
		return nil
	}
	owner := fmt.Sprintf("project '%s'", name)
	if inEnvironment {
		owner = fmt.Sprintf("environment '%s' of %s", environment, owner)
	}
	return fmt.Errorf("%s belongs to %s, and nothing was changed; check the context, or to move the app remove the labels %s and %s from ConfigMap '%s'",
		a, owner, app.LabelProject, app.LabelEnvironment, a.ConfigMap().Name())
}

// share returns the view of the client through which the apps are read.
func (p *clusterPlan) share() *kube.Client {
	records := make([]*app.App, len(p.nodes))
	for i, n := range p.nodes {
		records[i] = n.record
	}
	var client *kube.Client
	client, p.stopSharing = app.SharingLists(p.Client, records)
	return client
}

// awaitTurn lets the runs that are under way finish, and returns app.ErrStale if there was any.
// No lock is held meanwhile, here or later, so two runs of a project cannot wait for each other.
func (p *clusterPlan) awaitTurn(ctx context.Context) error {
	var waited atomic.Bool
	err := each(p.nodes, func(_ int, n *node) error {
		if n.skipped || !n.record.IsBusy() {
			return nil
		}
		waited.Store(!p.opts.Preview)
		return deploy.AwaitTurn(ctx, p.Client, p.ui.App(n.target, p.opts.Preview), n.Options, n.record)
	})
	if err == nil && waited.Load() {
		return app.ErrStale
	}
	return err
}

// DroppedWarnings has one for each app that the file no longer has.
func DroppedWarnings(cluster string, dropped []string) (texts []string) {
	for _, name := range dropped {
		texts = append(texts, fmt.Sprintf("%s on '%s' is no longer in the project, and stays until a deploy with --prune-apps", name, cluster))
	}
	return texts
}
