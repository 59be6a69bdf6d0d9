package plan

import (
	"cmp"
	"slices"
	"sync"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Build plans a deploy. The plan must not be run if a finding is an error.
func Build(in Input) (*Plan, check.Findings) {
	d := &draft{snapshot: newSnapshot(in), claimed: make(map[object.Key]bool, len(in.Manifests))}
	d.plan.Partial = in.Patch || len(in.Unreadable) > 0
	selected, skipped := labelManifests(d)
	hooks := labelHooks(d)
	selected, held := splitHeld(d, selected)

	u, versioned := planVersions(d, selected, slices.Concat(skipped, held))
	d.plan.Changes = slices.Concat(versioned, u.planManifests(selected, versioned), hold(d, held))
	filterChanges(d)
	switch p := (&pruner{d, u.references}); in.Pruning {
	case PruneDropped:
		p.pruneDropped()
	case PruneAll:
		p.pruneAll()
	}

	d.findings = append(d.findings, unmatchedServices(d)...)
	setStages(d)
	planHooks(u, hooks)
	d.plan.Changes = append(newNamespaces(in.NewNamespaces), d.plan.Changes...)
	d.findings = append(d.findings, d.plan.Order(in.Merge.Config.Bindings(), in.Policy)...)
	return &d.plan, d.findings.Sorted()
}

// draft is the plan so far. Each step of Build adds to it.
type draft struct {
	*snapshot
	plan Plan
	// claimed holds the keys that the input accounts for, which are not pruned as dropped.
	claimed map[object.Key]bool
	// retired are old versions and instances past their limit.
	retired []*object.Object

	// mu guards findings and plan.NeedsDryRun while manifests are compared in parallel.
	mu       sync.Mutex
	findings check.Findings
}

// leave keeps objects of the app out of this run.
func (d *draft) leave(objects ...*object.Object) {
	d.plan.Untouched = append(d.plan.Untouched, objects...)
}

func (d *draft) fail(code check.Code, o *object.Object, message, remedy string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	finding := check.Finding{Code: code, Severity: check.Error, Position: o.Source.Position, Message: message, Remedy: remedy}
	if !slices.Contains(d.findings, finding) {
		d.findings = append(d.findings, finding)
	}
}

// spare leaves an object that would have been deleted, and says why.
func (d *draft) spare(o *object.Object, reason string) {
	d.leave(o)
	d.plan.Notes = append(d.plan.Notes, fold.About("Keeping ", o, ": "+reason))
}

// labelManifests returns labelled copies of the manifests, split by the filter.
func labelManifests(d *draft) (selected, skipped []*object.Object) {
	labelled := make([]*object.Object, len(d.Manifests))
	parallel.OnAllCores(d.Manifests, func(i int, manifest *object.Object) {
		if labelled[i] = manifest.DeepCopy(); !manifest.IsReference() {
			d.Labeller.Apply(labelled[i])
		}
	})
	for _, manifest := range labelled {
		if !isVersioned(manifest) || manifest.HasAnnotation(object.AnnotationVersionedKeepOriginal) {
			d.claimed[manifest.Key()] = true
		}
		if d.Filter.Matches(manifest) && !manifest.Is(d.Unreadable...) {
			selected = append(selected, manifest)
		} else {
			skipped = append(skipped, manifest)
			d.leave(cmp.Or(d.live[manifest.Key()], manifest))
			d.plan.Partial = true
		}
	}
	for _, manifest := range skipped {
		if manifest.Generated() {
			d.leave(d.claimInstances(manifest)...)
		}
	}
	return selected, skipped
}

// filterChanges applies --diff-filter to the changes planned so far.
func filterChanges(d *draft) {
	d.plan.Changes = slices.DeleteFunc(d.plan.Changes, func(change *Change) bool {
		if d.ChangeFilter.Matches(change.filterOp(), change.Desired, change.Live) {
			return false
		}
		d.leave(cmp.Or(change.Live, change.Desired))
		d.plan.Partial = true
		return true
	})
}

// filterOp names the operation as --diff-filter does.
func (c *Change) filterOp() string {
	switch {
	case c.Op == Create:
		return "add"
	case c.Op == Noop && !c.Desired.HasAnnotation(object.AnnotationNoop):
		return "keep"
	}
	return string(c.Op)
}

func unmatchedServices(d *draft) check.Findings {
	created := map[*object.Object]bool{}
	for _, change := range d.plan.Changes {
		created[change.Desired] = change.Op == Create
	}
	return d.Labeller.UnmatchedServices(slices.Concat(d.plan.Manifests(), d.plan.Untouched), func(o *object.Object) bool { return created[o] })
}

// NewNamespace returns the Namespace that is created for an app that lacks it.
func NewNamespace(name string) *object.Object {
	namespace := object.New(map[string]any{"apiVersion": "v1", "kind": object.Namespace.Kind})
	namespace.SetName(name)
	return namespace
}

func newNamespaces(names []string) []*Change {
	changes := make([]*Change, len(names))
	for i, name := range names {
		namespace := NewNamespace(name)
		changes[i] = &Change{Op: Create, Wait: WaitNothing, Desired: namespace, Write: namespace, After: namespace}
	}
	return changes
}

// Order sets the plan's graph from its changes and the untouched objects.
func (p *Plan) Order(bindings []graph.Binding, policy Policy) check.Findings {
	nodes := make([]graph.Node, len(p.Changes))
	for i, change := range p.Changes {
		nodes[i] = graph.Node{Object: change.Object(), Action: graph.Upsert, Exists: change.Live != nil, Live: change.Live, Stage: change.Stage}
		switch {
		case change.Desired == nil:
			nodes[i].Action = graph.Delete
			nodes[i].Foreign = change.Op == Noop || change.Hook != nil || !OwnedForDeletion(change.Live)
		case change.Op == Noop:
			nodes[i].Unchanged = true
			nodes[i].Settled = change.Wait == WaitNothing
		}
	}
	var findings check.Findings
	p.Graph, findings = check.Order(nodes, graph.Options{Bindings: bindings, PruneFirst: policy.PruneFirst, EarlyPostHooks: policy.EarlyPostHooks, Bystanders: p.Untouched})
	return findings
}
