package project

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/projectfile"
)

// open makes a node of each of the file's apps and of each dropped one, and reads their records.
func (p *clusterPlan) open(ctx context.Context) error {
	for _, a := range p.Apps {
		a.Options.Input.Labels = labels.Merge(a.Options.Input.Labels, p.project.labels())
		p.add(a).skipped = p.opts.Only != "" && p.opts.Only != a.Name
	}
	// This is the first request, so that a cluster which does not answer gives one error.
	recorded, err := p.recorded(ctx)
	if err != nil {
		return p.Fail(err)
	}
	err = each(p.nodes, func(_ int, n *node) (err error) {
		if n.record, err = deploy.Open(ctx, p.Client, n.Options); err != nil || n.skipped {
			return err
		}
		return p.project.checkOwn(n.record)
	})
	if err != nil {
		return err
	}
	for _, a := range recorded {
		if slices.ContainsFunc(p.nodes, func(n *node) bool { return n.record.IsRecordOrHistory(a.ConfigMap()) }) {
			continue
		}
		opts := p.opts.Dropped
		opts.App.Name, opts.App.Namespace, opts.Input.Namespace = a.Name(), a.Namespace(), a.Namespace()
		n := p.add(App{App: projectfile.App{Name: a.Name()}, Options: opts})
		n.record, n.dropped, n.deletes, n.skipped = a, true, p.opts.PruneApps, !p.opts.PruneApps
		if n.skipped && p.opts.Only == "" {
			p.dropped = append(p.dropped, a.String())
		}
	}
	return nil
}

func (p *clusterPlan) add(a App) *node {
	n := &node{App: a, target: Target{p.Name, a.Name, a.Options.App.Namespace}}
	p.nodes = append(p.nodes, n)
	return n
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

// recorded returns the apps whose records name this project and environment. A user who may not list them everywhere looks in the file's namespaces.
func (p *clusterPlan) recorded(ctx context.Context) ([]*app.App, error) {
	selector := p.project.labels().String()
	if p.project.Environment == "" {
		selector += ",!" + app.LabelEnvironment
	}
	var namespaces []string
	for _, a := range p.Apps {
		namespaces = append(namespaces, a.Options.App.Namespace)
	}
	return app.ListVisible(ctx, p.Client, namespaces, selector)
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
