package plan

import (
	"cmp"
	"runtime"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/workload"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// Input is all that a plan depends on. Build does not modify it.
type Input struct {
	// Manifests are placed in their namespaces but not yet labelled.
	Manifests []*object.Object
	// Members are the live objects that carry the app's label.
	Members []*object.Object
	// Others are live objects outside the app: those among Candidates, and the
	// owners of members.
	Others []*object.Object
	// GoneOwners holds the UIDs of owners that members name and that no longer exist.
	GoneOwners map[string]bool
	// StrayPods run outside the app, in the namespaces of an earlier plan's Unmatched.
	StrayPods []*object.Object
	// Unreadable are kinds to leave out of this run.
	Unreadable []schema.GroupKind
	// Series is the record's memory of generateName manifests.
	Series map[string]record.Series
	// DryRuns answers the Doubts of an earlier plan.
	DryRuns map[object.Key][]*DryRun
	// Home is the namespace of the app's record, if it has one.
	Home string

	Labeller prepare.Labeller
	Merge    merge.Options
	Checker  ready.Checker

	Filter       *prepare.Filter
	ChangeFilter *prepare.ChangeFilter
	// Deleting is set when the whole app is to go.
	Deleting                  bool
	Patch, PruneFirst         bool
	Wait                      bool
	ApplyIgnored, WaitIgnored bool
	UpdateStrategy            Strategy
	Replay                    Replay

	Now time.Time
	// GenerateName returns a fresh name that starts with the prefix.
	GenerateName func(prefix string) string
}

type builder struct {
	Input
	plan Plan
	// live holds members and others by key; member tells them apart.
	live   map[object.Key]*object.Object
	member map[*object.Object]bool
	// claimed holds the keys that the input accounts for, which are not pruned as dropped.
	claimed map[object.Key]bool
	// vanishing are the terminating Namespaces and CRDs, whose contents count as absent.
	vanishing  containers
	children   map[string][]*object.Object
	references *prepare.References
	// scoper is set once the workloads have been planned.
	scoper *prepare.Scoper
	// definitions are the CRDs that the run deploys.
	definitions map[schema.GroupKind]*object.Object
	// retired are old versions and instances past their limit.
	retired []*object.Object

	// mu guards findings and plan.Doubts while manifests are compared in parallel.
	mu       sync.Mutex
	findings check.Findings
}

// Build plans a deploy. The plan must not be run if a finding is an error.
func Build(in Input) (*Plan, check.Findings) {
	b := newBuilder(in)
	selected, skipped := b.labelManifests()
	selected, held := b.splitHeld(selected)
	b.definitions = definitionsAmong(selected)

	versioned := b.planVersions(selected, slices.Concat(skipped, held))
	b.plan.Changes = slices.Concat(versioned, b.planManifests(selected, versioned), b.hold(held))
	b.filterChanges()
	b.planDeletions()
	b.keepData()
	b.leaveUsedStorage()
	b.guardContainers()

	b.findings = append(b.findings, b.unmatchedServices()...)
	b.findings = append(b.findings, b.plan.Order(in.Merge.Config.Bindings(), in.PruneFirst)...)
	return &b.plan, b.findings.Sorted()
}

func newBuilder(in Input) *builder {
	b := &builder{
		Input:     in,
		live:      make(map[object.Key]*object.Object, len(in.Members)+len(in.Others)),
		member:    make(map[*object.Object]bool, len(in.Members)),
		claimed:   make(map[object.Key]bool, len(in.Manifests)),
		vanishing: containers{},
		children:  map[string][]*object.Object{},
	}
	b.plan.Partial = in.Patch || len(in.Unreadable) > 0
	for _, o := range slices.Concat(in.Others, in.Members) {
		b.live[o.Key()] = o
		if o.Terminating() {
			b.vanishing.add(o)
		}
	}
	for _, o := range in.Members {
		b.member[o] = true
		if association := b.association(o); association != "" && !o.HasOwnIdentity() {
			b.children[association] = append(b.children[association], o)
		}
	}
	return b
}

// association returns the label that ties an object to its manifest, which its workload has if it does not.
func (b *builder) association(o *object.Object) string {
	if maker, _ := workload.Of(o); b.live[maker] != nil {
		o = b.live[maker]
	}
	association, _ := o.Label(object.LabelAssociation)
	return association
}

// labelManifests returns labelled copies of the manifests, split by the filter.
func (b *builder) labelManifests() (selected, skipped []*object.Object) {
	labelled := inParallel(b.Manifests, func(manifest *object.Object) *object.Object {
		manifest = manifest.DeepCopy()
		if !manifest.IsReference() {
			b.Labeller.Apply(manifest)
		}
		return manifest
	})
	for _, manifest := range labelled {
		if !isVersioned(manifest) || manifest.HasAnnotation(object.AnnotationVersionedKeepOriginal) {
			b.claimed[manifest.Key()] = true
		}
		if b.Filter.Matches(manifest) && !manifest.Is(b.Unreadable...) {
			selected = append(selected, manifest)
		} else {
			skipped = append(skipped, manifest)
			b.standBy(cmp.Or(b.live[manifest.Key()], manifest))
			b.plan.Partial = true
		}
	}
	for _, manifest := range skipped {
		if manifest.Generated() {
			b.standBy(b.claimInstances(manifest)...)
		}
	}
	return selected, skipped
}

// planManifests plans all but the numbered versions, in the input's order.
func (b *builder) planManifests(selected []*object.Object, versioned []*Change) []*Change {
	named := slices.DeleteFunc(slices.Clone(selected), func(manifest *object.Object) bool {
		return isVersioned(manifest) && !manifest.HasAnnotation(object.AnnotationVersionedKeepOriginal)
	})
	changes := inParallel(named, func(manifest *object.Object) *Change {
		switch {
		case manifest.IsReference():
			return b.refer(manifest)
		case manifest.Generated(), b.dependsOnWorkloads(manifest):
			return nil
		}
		b.rewrite(manifest)
		return b.upsert(manifest)
	})

	// By now the workloads have been fitted to their live copies.
	wanted := slices.Concat(named, b.plan.Bystanders)
	for _, change := range versioned {
		wanted = append(wanted, change.Desired)
	}
	b.scoper = b.Labeller.NewScoper(wanted, b.live, b.StrayPods)
	for i, manifest := range named {
		if changes[i] != nil {
			continue
		}
		b.rewrite(manifest)
		if b.current(manifest) == nil && !b.scoper.ScopeNew(manifest) {
			b.plan.Unmatched = append(b.plan.Unmatched, manifest)
		}
		if manifest.Generated() {
			changes[i] = b.planSeries(manifest)
		} else {
			changes[i] = b.upsert(manifest)
		}
	}
	return changes
}

// dependsOnWorkloads reports whether a manifest is of a Service whose selector is yet to be decided.
func (b *builder) dependsOnWorkloads(manifest *object.Object) bool {
	live := b.current(manifest)
	return manifest.Is(object.Service) && (live == nil || b.Labeller.ScopedElsewhere(live))
}

// filterChanges applies --diff-filter to the changes planned so far.
func (b *builder) filterChanges() {
	b.plan.Changes = slices.DeleteFunc(b.plan.Changes, func(change *Change) bool {
		if b.ChangeFilter.Matches(change.filterOp(), change.Desired, change.Live) {
			return false
		}
		b.standBy(cmp.Or(change.Live, change.Desired))
		b.plan.Partial = true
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

func (b *builder) unmatchedServices() check.Findings {
	var wanted []*object.Object
	created := map[*object.Object]bool{}
	for _, change := range b.plan.Changes {
		if change.Desired != nil {
			wanted = append(wanted, change.Desired)
			created[change.Desired] = change.Op == Create
		}
	}
	wanted = append(wanted, b.plan.Bystanders...)
	return b.Labeller.UnmatchedServices(wanted, func(o *object.Object) bool { return created[o] })
}

// Order sets the plan's graph from its changes and bystanders.
func (p *Plan) Order(bindings []graph.Binding, pruneFirst bool) check.Findings {
	nodes := make([]graph.Node, len(p.Changes))
	for i, change := range p.Changes {
		nodes[i] = graph.Node{Object: change.Object(), Action: graph.Upsert, Exists: change.Live != nil, Live: change.Live}
		switch {
		case change.Desired == nil:
			nodes[i].Action = graph.Delete
			nodes[i].Foreign = change.Op == Noop || !ownedForDeletion(change.Live)
		case change.Op == Noop:
			nodes[i].Unchanged = true
			nodes[i].Settled = change.Wait == WaitNothing
		}
	}
	var findings check.Findings
	p.Graph, findings = check.Order(nodes, graph.Options{Bindings: bindings, PruneFirst: pruneFirst, Bystanders: p.Bystanders})
	return findings
}

func (b *builder) standBy(objects ...*object.Object) {
	b.plan.Bystanders = append(b.plan.Bystanders, objects...)
}

func (b *builder) fail(code check.Code, o *object.Object, message, remedy string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	finding := check.Finding{Code: code, Severity: check.Error, Position: o.Source.Position, Message: message, Remedy: remedy}
	if !slices.Contains(b.findings, finding) {
		b.findings = append(b.findings, finding)
	}
}

// inParallel maps items on every core and keeps their order.
func inParallel[In, Out any](items []In, convert func(In) Out) []Out {
	results := make([]Out, len(items))
	workers := runtime.GOMAXPROCS(0)
	var group sync.WaitGroup
	for first := range workers {
		group.Go(func() {
			for i := first; i < len(items); i += workers {
				results[i] = convert(items[i])
			}
		})
	}
	group.Wait()
	return results
}
