package project

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/inspect"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/planfile"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Plan goes as far as the question, and with save returns the plan in the form that Apply takes. It writes nothing.
func Plan(ctx context.Context, p *Project, ui UI, opts Options, save bool) (_ *planfile.Project, changed bool, _ error) {
	plans, err := planAll(ctx, p, ui, opts, deploySteps...)
	if err != nil {
		return nil, false, err
	}
	file := &planfile.Project{Name: p.Name, Environment: p.Environment, Created: time.Now().UTC().Truncate(time.Second)}
	if save {
		file.Clusters = make([]planfile.ProjectCluster, len(plans))
		for i, cluster := range plans {
			if file.Clusters[i], err = cluster.save(ctx); err != nil {
				return nil, false, err
			}
		}
	}
	outline := outlineOf(p, plans)
	return file, outline.HasChanges(), ui.ShowPlan(outline, false)
}

func (p *clusterPlan) save(ctx context.Context) (planfile.ProjectCluster, error) {
	sequence := p.sequence()
	saved := planfile.ProjectCluster{
		Context: p.Context.Name, Name: p.Name, Namespaces: p.namespaces, Dropped: p.dropped,
		Apps: make([]planfile.ProjectApp, len(sequence)),
	}
	return saved, each(p.nodes, func(i int, n *node) (err error) {
		if n.skipped {
			return nil
		}
		a := &saved.Apps[slices.Index(sequence, i)]
		for _, earlier := range p.before(i) {
			a.After = append(a.After, slices.Index(sequence, earlier))
		}
		a.Deletes, a.Flags = n.deletes, n.SavedFlags
		a.Plan, err = n.staged.Save(ctx)
		return err
	})
}

// Apply carries out a saved plan without asking, once it has found the plan of every app to hold. It passes over the apps that
// an earlier run has done. The project has the clusters to apply it to, each with the saved apps in their order.
func Apply(ctx context.Context, p *Project, ui UI, opts Options, file *planfile.Project) (changed bool, _ error) {
	plans, err := planAll(ctx, p, ui, opts, func(p *clusterPlan, ctx context.Context) error {
		i := slices.IndexFunc(file.Clusters, func(saved planfile.ProjectCluster) bool { return saved.Context == p.Context.Name })
		return p.stageSaved(ctx, file.Clusters[i])
	})
	if err != nil {
		return false, err
	}
	unapplied := func(p *clusterPlan) bool { return len(p.sequence()) > 0 || len(p.nodes) == 0 }
	if !slices.ContainsFunc(plans, unapplied) {
		return false, errors.New("The plan was already applied, and nothing was changed; make a new one")
	}
	outline := outlineOf(p, plans)
	if err := ui.ShowPlan(outline, false); err != nil {
		return false, err
	}
	return outline.HasChanges(), commitAll(ctx, plans, ui, opts.ClustersAtOnce)
}

// stageSaved is the one step of a saved plan.
func (p *clusterPlan) stageSaved(ctx context.Context, saved planfile.ProjectCluster) error {
	// This is the first request, so that a cluster which does not answer gives one error.
	if _, _, err := p.Client.Capabilities(ctx); err != nil {
		return p.Fail(err)
	}
	p.namespaces, p.dropped = saved.Namespaces, saved.Dropped
	var definitions []*object.Object
	var needs []graph.Need
	for i, a := range saved.Apps {
		n := p.newNode(p.Apps[i])
		n.deletes, n.dropped = a.Deletes, a.Deletes
		n.among.Tentative = len(p.namespaces) > 0
		n.among.Leaving = leavingIn(saved, a.Plan)
		p.nodes = append(p.nodes, n)
		needs = append(needs, graph.Need{Earlier: a.After, Later: []int{i}})
		for _, definition := range ownCRDs(a.Plan.Input.Manifests()) {
			definitions = append(definitions, definition.DeepCopy())
		}
	}
	p.order, _ = order(p.specs(), graph.Upsert, needs)
	return each(p.nodes, func(i int, n *node) (err error) {
		file := saved.Apps[i].Plan
		if n.deletes {
			n.staged, err = deploy.StageSavedPrune(ctx, p.Client, p.uiOf(n), n.Options, file, p.droppedNames())
		} else {
			n.staged, err = deploy.StageSaved(ctx, p.Client, p.uiOf(n), n.Options, file, definitions)
		}
		n.skipped = n.staged == nil
		if n.skipped || err != nil {
			return err
		}
		return n.staged.Gather(ctx)
	})
}

// leavingIn returns the objects that a saved plan leaves alone and another app's plan has.
func leavingIn(saved planfile.ProjectCluster, file *planfile.File) map[object.Key]string {
	leaving := map[object.Key]string{}
	for _, o := range file.Untouched {
		takes := func(c planfile.Change) bool {
			return c.Desired != nil && !c.Desired.IsReference() && plan.ManifestKey(c.Desired) == plan.ManifestKey(o)
		}
		for _, taker := range saved.Apps {
			if taker.Plan != file && slices.ContainsFunc(taker.Plan.Changes, takes) {
				leaving[o.Key()] = taker.Plan.App.Name
			}
		}
	}
	return leaving
}

// Show prints a saved plan. It needs no cluster.
func Show(file *planfile.Project, ui UI) error {
	outline := Outline{Project: file.Name, Environment: file.Environment}
	for _, saved := range file.Clusters {
		cluster := ClusterOutline{Name: saved.Name, Namespaces: saved.Namespaces, Dropped: saved.Dropped}
		for _, a := range saved.Apps {
			target := Target{saved.Name, a.Plan.App.Name, a.Plan.App.Namespace}
			shown := AppOutline{Target: target, Changes: a.Deletes || a.Plan.Plan().HasChanges(), Deletes: a.Deletes}
			for _, earlier := range a.After {
				shown.After = append(shown.After, saved.Apps[earlier].Plan.App.Name)
			}
			cluster.URL = a.Plan.Cluster.URL
			cluster.Apps = append(cluster.Apps, shown)
			if err := inspect.ShowSaved(ui.App(target, true), a.Plan); err != nil {
				return err
			}
		}
		outline.Clusters = append(outline.Clusters, cluster)
	}
	return ui.ShowPlan(outline, false)
}
