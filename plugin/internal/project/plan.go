package project

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
)

// appsAtOnce bounds how many apps of a cluster are read or planned at the same time.
const appsAtOnce = 32

// clusterPlan is what a command does on one cluster.
type clusterPlan struct {
	Cluster
	project *Project
	ui      UI
	opts    Options

	// nodes are those of order: the file's apps, and then the dropped ones.
	nodes []*node
	order *graph.Graph
	// namespaces are missing, and no app brings them.
	namespaces []string
	dropped    []string
	// stopSharing ends the time in which all apps read from the same lists.
	stopSharing func()
}

// node is one app on one cluster.
type node struct {
	App
	target Target
	record *app.App
	staged *deploy.Staged
	// skipped is set for an app that only passes order on: one that -a leaves out, or that has nothing left to do.
	skipped bool
	// dropped is set if the file no longer has the app, and deletes if this run deletes it.
	dropped, deletes bool
	among            deploy.Among
}

func (n *node) hasChanges() bool {
	return !n.skipped && (n.deletesAll() || n.staged.Proposal.HasChanges())
}

// deletesAll is false for a delete that filters have narrowed, which keeps the record.
func (n *node) deletesAll() bool { return n.deletes && !n.staged.Proposal.Partial }

// fail names the app in its error, and where the file has it.
func (n *node) fail(err error) error {
	if err == nil {
		return nil
	}
	text := fmt.Sprintf("app '%s' on '%s'", n.Name, n.target.Cluster)
	if n.Position.File != "" {
		text = n.Position.String() + ": " + text
	}
	return fmt.Errorf("%s: %w", text, err)
}

// step is a part of planning. It ends on all clusters before the next begins.
type step func(p *clusterPlan, ctx context.Context) error

// The steps that fill in a cluster's nodes, gather them and order them.
var (
	// A deploy checks its input before it waits, so that --interrupt stops no run for one that cannot go on.
	deploySteps = []step{(*clusterPlan).open, (*clusterPlan).stageDeploy, (*clusterPlan).awaitTurn}
	deleteSteps = []step{(*clusterPlan).open, (*clusterPlan).awaitTurn, (*clusterPlan).stageDelete}
)

// planAll plans every cluster, and fails if any of them does. If another run comes between, every app is read again.
func planAll(ctx context.Context, project *Project, ui UI, opts Options, steps ...step) ([]*clusterPlan, error) {
	for {
		plans := make([]*clusterPlan, len(project.Clusters))
		for i, cluster := range project.Clusters {
			plans[i] = &clusterPlan{Cluster: cluster, project: project, ui: ui, opts: opts, stopSharing: func() {}}
		}
		var err error
		for _, do := range append(slices.Clip(steps), (*clusterPlan).planApps) {
			if err = eachOf(plans, len(plans), func(_ int, p *clusterPlan) error { return do(p, ctx) }); err != nil {
				break
			}
		}
		if ctx.Err() != nil {
			return nil, report.ErrInterrupted
		}
		if !errors.Is(err, app.ErrStale) {
			return plans, err
		}
	}
}

// join lists the errors that are not nil, with those of any lists among them.
func join(errs []error) error {
	var all []error
	for _, err := range errs {
		if list, isList := err.(engine.ListError); isList { //nolint:errorlint // A wrapped list has a lead of its own.
			all = append(all, list.Unwrap()...)
		} else if err != nil {
			all = append(all, err)
		}
	}
	return engine.Join(all)
}

// eachOf is parallel.Each that returns all errors.
func eachOf[T any](items []T, atOnce int, do func(i int, item T) error) error {
	errs := make([]error, len(items))
	_ = parallel.Each(items, atOnce, func(i int, item T) error {
		errs[i] = do(i, item)
		return nil
	})
	return join(errs)
}

// each calls do for all nodes at the same time, and names the app in each error.
func each(nodes []*node, do func(i int, n *node) error) error {
	return eachOf(nodes, appsAtOnce, func(i int, n *node) error { return n.fail(do(i, n)) })
}

// planApps plans each app once the plans of those before it are known.
func (p *clusterPlan) planApps(ctx context.Context) error {
	defer p.stopSharing()
	errs, slots := make([]error, len(p.nodes)), make(chan struct{}, appsAtOnce)
	walk(p.order, func(i int) bool {
		n := p.nodes[i]
		if n.skipped {
			return true
		}
		slots <- struct{}{}
		defer func() { <-slots }()
		errs[i] = n.fail(n.plan(ctx, p.upstream(i)))
		return errs[i] == nil
	})
	if err := join(errs); err != nil {
		return err
	}
	return p.checkCascades()
}

// plan plans an app for the cluster as the apps before it will leave it.
func (n *node) plan(ctx context.Context, upstream []*node) error {
	if n.dropped {
		keepUntaken(n, upstream)
	}
	for _, earlier := range upstream {
		n.among.Tentative = n.among.Tentative || earlier.hasChanges()
		if earlier.deletes {
			n.among.DeletedFirst = append(n.among.DeletedFirst, earlier.staged.Live)
		}
		for _, change := range earlier.staged.Proposal.PendingDefinitions() {
			if change.Writes() {
				n.among.Definitions = append(n.among.Definitions, change)
			}
		}
	}
	if err := n.staged.Plan(ctx, n.among); err != nil {
		return err
	}
	if n.Options.Gather.CreateNamespace || n.deletes || n.among.Tentative {
		return nil
	}
	// Neither the project nor an earlier app will make a namespace that is missing.
	return n.staged.CheckNamespaces(ctx)
}

// upstream returns the apps of this run that a node follows, directly or not.
func (p *clusterPlan) upstream(i int) (nodes []*node) {
	for earlier, precedes := range p.order.Upstream(i) {
		if precedes && !p.nodes[earlier].skipped {
			nodes = append(nodes, p.nodes[earlier])
		}
	}
	return nodes
}

// walk calls do for each node once it has succeeded for all that the node follows, and returns when no call is left.
func walk(g *graph.Graph, do func(node int) (succeeded bool)) {
	var mu sync.Mutex
	var running sync.WaitGroup
	pass := g.Walk()
	var start func(nodes []int)
	start = func(nodes []int) {
		for _, node := range nodes {
			running.Go(func() {
				if do(node) {
					mu.Lock()
					defer mu.Unlock()
					start(pass.Done(node))
				}
			})
		}
	}
	start(pass.Start())
	running.Wait()
}

// sequence returns the nodes of this run, each after those that it follows.
func (p *clusterPlan) sequence() []int {
	pass := p.order.Walk()
	nodes := pass.Start()
	for i := 0; i < len(nodes); i++ {
		nodes = append(nodes, pass.Done(nodes[i])...)
	}
	return slices.DeleteFunc(nodes, func(i int) bool { return p.nodes[i].skipped })
}

// before returns the nodes of this run that a node follows directly, or through others that are skipped.
func (p *clusterPlan) before(i int) []int {
	earlier := sets.New[int]()
	for _, dependency := range p.order.Before(i) {
		if p.nodes[dependency.Node].skipped {
			earlier.Insert(p.before(dependency.Node)...)
		} else {
			earlier.Insert(dependency.Node)
		}
	}
	return sets.List(earlier)
}

func outlineOf(project *Project, plans []*clusterPlan) Outline {
	outline := Outline{Project: project.Name, Environment: project.Environment}
	for _, p := range plans {
		cluster := ClusterOutline{Name: p.Name, URL: p.Client.Host(), Namespaces: p.namespaces, Dropped: p.dropped}
		for _, i := range p.sequence() {
			n := p.nodes[i]
			a := AppOutline{Target: n.target, Changes: n.hasChanges(), Deletes: n.deletesAll()}
			for _, earlier := range p.before(i) {
				a.After = append(a.After, p.nodes[earlier].Name)
			}
			cluster.Apps = append(cluster.Apps, a)
		}
		outline.Clusters = append(outline.Clusters, cluster)
	}
	return outline
}
