package plan

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/workload"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// Policy is what the command and its flags ask of a plan.
type Policy struct {
	ChangeFilter *prepare.ChangeFilter
	PruneFirst   bool
	Wait         bool
	// ApplyIgnored deletes what the cluster made for the app, and WaitIgnored awaits its end.
	ApplyIgnored, WaitIgnored bool
	UpdateStrategy            Strategy
	Pruning                   Pruning
	// EarlyPostHooks starts post- hooks once the objects are written, ready or not.
	EarlyPostHooks bool
	// AdoptOnly writes nothing but our labels and annotations.
	AdoptOnly bool
}

// Pruning says which members go if the input lacks them.
type Pruning int

const (
	// PruneDropped deletes what a deploy wrote, unless it is still running or needed.
	PruneDropped Pruning = iota
	// PruneAll also deletes what is in use, and what the cluster made and marked owned-for-deletion.
	PruneAll
)

// NeedsOwners reports whether the plan depends on the owners of what the cluster made.
func (p Policy) NeedsOwners() bool { return p.Pruning == PruneAll || p.WaitIgnored }

// Rules say how manifests are labelled, merged with their live objects, and awaited.
type Rules struct {
	Labeller prepare.Labeller
	Merge    merge.Options
	Checker  ready.Checker
}

// Input is all that a plan depends on. Build does not modify it.
type Input struct {
	Policy
	Rules
	// Manifests are placed in their namespaces but not yet labelled.
	Manifests []*object.Object
	// Filter and Patch say that the manifests cover only a part of the app.
	Filter   *prepare.Filter
	Patch    bool
	Replay   Replay
	Hooks    Hooks
	Siblings Siblings
	// ChartName and ChartVersion are empty unless the manifests come from a chart.
	ChartName, ChartVersion string
	// ImportedVersion is that of the chart with which Helm last deployed the app, if it did.
	ImportedVersion string
	CRDs            CRDs
	// NewNamespaces are created, and do not join the app.
	NewNamespaces []string

	// Members are the live objects that carry the app's label.
	Members []*object.Object
	// Others are live objects outside the app: those among Candidates, and the owners of members.
	Others []*object.Object
	// GoneOwners holds the UIDs of owners that members name and that no longer exist.
	GoneOwners map[string]bool
	// Unreadable are kinds to leave out of this run.
	Unreadable []schema.GroupKind
	// Series is the record's memory of generateName manifests.
	Series map[string]record.Series
	// RecordNamespace is empty if the app has no record.
	RecordNamespace string

	// DryRuns and OtherPods answer an earlier plan's NeedsDryRun and Unmatched.
	DryRuns   map[object.Key][]*DryRun
	OtherPods []*object.Object

	Now time.Time
	// GenerateName returns a fresh name that starts with the prefix.
	GenerateName func(prefix string) string
}

// snapshot is the input with its live objects indexed. It never changes.
type snapshot struct {
	Input
	// live holds members and others by key; member tells them apart.
	live   map[object.Key]*object.Object
	member map[*object.Object]bool
	// terminating are the Namespaces and CRDs whose contents count as absent.
	terminating containers
	// children holds what the cluster made, by association label.
	children map[string][]*object.Object
}

func newSnapshot(in Input) *snapshot {
	s := &snapshot{
		Input:       in,
		live:        make(map[object.Key]*object.Object, len(in.Members)+len(in.Others)),
		member:      make(map[*object.Object]bool, len(in.Members)),
		terminating: containers{},
		children:    map[string][]*object.Object{},
	}
	for _, o := range slices.Concat(in.Siblings.objects(), in.Others, in.Members) {
		s.live[o.Key()] = o
		if o.Terminating() {
			s.terminating.add(o)
		}
	}
	for _, o := range in.Members {
		s.member[o] = true
		if association := s.association(o); association != "" && !o.HasOwnIdentity() {
			s.children[association] = append(s.children[association], o)
		}
	}
	return s
}

// association returns the label that ties an object to its manifest, which its workload has if it does not.
func (s *snapshot) association(o *object.Object) string {
	if maker, _ := workload.Of(o); s.live[maker] != nil {
		o = s.live[maker]
	}
	association, _ := o.Label(object.LabelAssociation)
	return association
}

// current returns the live object of a manifest, unless it is about to go
// with its Namespace or CRD.
func (s *snapshot) current(manifest *object.Object) *object.Object {
	if s.terminating.around(manifest) != nil {
		return nil
	}
	return s.live[manifest.Key()]
}

func (s *snapshot) wait(o *object.Object, wait Wait) Wait {
	if !s.Wait || o.HasAnnotation(object.AnnotationDisableWait) {
		return WaitNothing
	}
	return wait
}

// state returns the readiness of a live object. The manifest may be nil.
func (s *snapshot) state(manifest, live *object.Object) ready.State {
	association, _ := live.Label(object.LabelAssociation)
	return s.Checker.Check(live, ready.Wait{
		Instance: manifest != nil && manifest.Generated(),
		Started:  s.Now, Now: s.Now,
		Children: s.children[association],
		Manifest: manifest,
	})
}

func (s *snapshot) holdsRecord(o *object.Object) bool {
	return o.IsNamespace() && o.Name() == s.RecordNamespace
}
