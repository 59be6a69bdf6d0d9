package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/crd"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// DryRun is a question to the server about a live object, and its answer.
type DryRun struct {
	Live *object.Object
	// Request is an update of Live, or if Create is set a new object that is to get another name.
	Request *object.Object
	Create  bool

	// Response is nil if the server gave none.
	Response *object.Object
	// Invalid is set if the server's own validation refused the request.
	Invalid bool
}

// comparison is a manifest merged with its live object, as far as the server has confirmed it.
type comparison struct {
	*merge.Result
	manifest, live *object.Object
	strategy       Strategy
	concessions    merge.Concessions
	warnings       []fold.Line
}

// comparer merges manifests with their live objects.
type comparer struct {
	*draft
	// definitions are the CRDs that the run deploys.
	definitions map[schema.GroupKind]*object.Object
}

// compare fits the manifest to its live object, in place, and merges the two.
// scoper is nil except for a Service whose selector depends on the app's workloads.
func (m *comparer) compare(manifest, live *object.Object, scoper *prepare.Scoper) comparison {
	m.Labeller.Fit(manifest, live)
	if scoper != nil {
		scoper.Unscope(manifest)
	}
	m.renew(manifest, live)
	c := m.compareFitted(manifest, live)
	relabel := m.Labeller.LabelRollingPods
	if m.Replay.Unlabelled[manifest.Key()] {
		relabel = m.Labeller.UnlabelRollingPods
	}
	if c.Changed && !m.Replay.NoRenewal && relabel(manifest, c.Before, c.After) {
		return m.compareFitted(manifest, live)
	}
	return c
}

func (m *comparer) compareFitted(manifest, live *object.Object) comparison {
	c := m.merge(manifest, live, merge.Concessions{})
	if c.NeedsDryRun || c.Changed && c.strategy == FallbackOnReplace {
		c = m.correct(c)
	}
	if warning := c.OverwriteWarning(); warning != "" && c.strategy != Skip {
		// It does not fold, since its remedy is for this object alone.
		c.warnings = append(c.warnings, fold.Line{Text: warning})
	}
	return c
}

func (m *comparer) merge(manifest, live *object.Object, concessions merge.Concessions) comparison {
	opts := m.Merge
	opts.Concessions = concessions
	result, err := merge.Update(manifest, live, opts)
	if err != nil {
		m.fail(CodeRuleFailed, manifest, fmt.Sprintf("Rebasing resource '%s': %v", manifest, err), "")
		result = &merge.Result{}
	}
	return comparison{
		Result: result, manifest: manifest, live: live,
		strategy: strategyOf(manifest, Update, m.UpdateStrategy), concessions: concessions,
	}
}

// ask returns the server's answer to a dry run. If there is none yet, it adds the question to the plan and returns nil.
func (m *comparer) ask(question *DryRun) *DryRun {
	for _, answered := range m.DryRuns[question.Live.Key()] {
		if answered.Create == question.Create && object.Equal(answered.Request.Content, question.Request.Content) {
			return answered
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.plan.NeedsDryRun = append(m.plan.NeedsDryRun, question)
	return nil
}

// correct amends a comparison by a dry run of its write, or looks for a write that the server accepts.
func (m *comparer) correct(c comparison) comparison {
	answer := m.ask(&DryRun{Live: c.live, Request: c.Write})
	switch {
	case answer == nil:
		return c
	case answer.Response != nil:
		return m.accept(c, answer.Response)
	case answer.Invalid && !m.isRedefined(c.live):
		for _, dropped := range c.FieldsToDrop() {
			fewer := m.merge(c.manifest, c.live, merge.Concessions{Dropped: dropped})
			if !fewer.Changed {
				continue
			}
			if answer := m.ask(&DryRun{Live: c.live, Request: fewer.Write}); answer != nil && answer.Response != nil {
				return m.accept(fewer, answer.Response)
			}
		}
	}

	// What admission changed at creation may be immutable since, and a user who may only read gets no answer.
	trusting := m.merge(c.manifest, c.live, merge.Concessions{Trusting: true})
	left := slices.DeleteFunc(changedPaths(c.Before, c.After), func(path diff.Path) bool {
		return trusting.Changed && path.Differs(trusting.Before, trusting.After)
	})
	if len(left) == 0 {
		return c
	}
	trusting.warnings = []fold.Line{fold.About("", c.live, " differs from its manifest at "+joinPaths(left)+
		". That stays, since it seems to be the work of admission and the server accepted no dry run to check it")}
	return trusting
}

// accept corrects a comparison by the server's response, and deals with the changes that the server would not make.
func (m *comparer) accept(c comparison, response *object.Object) comparison {
	if m.gainsField(c, response) {
		return c
	}
	isRemoval := func(path diff.Path) bool {
		_, stays := path.Find(c.After.Content)
		return !stays
	}
	ignored := c.Ignored(response)
	mayReplace := (c.strategy == AlwaysReplace || c.strategy == FallbackOnReplace) && !HoldsData(c.live)
	if len(ignored) > 0 && mayReplace || slices.ContainsFunc(ignored, isRemoval) {
		created := m.ask(&DryRun{Live: c.live, Request: merge.Create(c.manifest, m.Merge), Create: true})
		differsIfNew := func(path diff.Path) bool {
			return created != nil && created.Response != nil && path.Differs(c.live, created.Response)
		}
		if mayReplace && slices.ContainsFunc(ignored, differsIfNew) {
			c.strategy = AlwaysReplace
			return c
		}
		// A removed field that a new object has too merely has its default value.
		ignored = slices.DeleteFunc(ignored, func(path diff.Path) bool { return isRemoval(path) && !differsIfNew(path) })
	}
	if len(ignored) > 0 && c.strategy != Skip {
		c.warnings = append(c.warnings, unmadeWarning(c.live, ignored))
	}
	c.Correct(c.live, response)
	return c
}

// Unmade returns a warning about what an update shows and the server's response to it lacks, if anything.
func (c *Change) Unmade(response *object.Object) (warning fold.Line, found bool) {
	if c.Before == nil {
		return fold.Line{}, false
	}
	ignored := slices.DeleteFunc(changedPaths(c.Before, c.After), func(path diff.Path) bool { return path.Differs(c.Before, response) })
	if len(ignored) == 0 {
		return fold.Line{}, false
	}
	return unmadeWarning(c.Live, ignored), true
}

func unmadeWarning(live *object.Object, paths []diff.Path) fold.Line {
	return fold.About("The server accepts an update of ", live, ", but does not make this change: "+joinPaths(paths))
}

// gainsField reports whether the response lacks a field only because the run has yet to add it to the CRD.
func (m *comparer) gainsField(c comparison, response *object.Object) bool {
	if !m.isRedefined(c.live) {
		return false
	}
	next := m.definitions[c.live.GroupKind()]
	return slices.ContainsFunc(diff.Fields(response, c.Write), func(f diff.Field) bool {
		path := make([]string, len(f.Steps))
		for i, step := range f.Steps {
			if path[i] = step.Key; step.Item {
				path[i] = crd.Item
			}
		}
		return f.Kind == diff.Added && crd.Keeps(next, c.manifest, path) && !crd.Keeps(m.live[next.Key()], c.manifest, path)
	})
}

// isRedefined reports whether the run gives an object's kind another schema.
func (m *comparer) isRedefined(o *object.Object) bool {
	next := m.definitions[o.GroupKind()]
	if next == nil || m.live[next.Key()] == nil {
		return false
	}
	return !merge.Covers(next, m.live[next.Key()], "spec", "versions")
}

func definitionsAmong(manifests []*object.Object) map[schema.GroupKind]*object.Object {
	definitions := map[schema.GroupKind]*object.Object{}
	for _, manifest := range manifests {
		if kind, defines := manifest.DefinedKind(); defines && !manifest.IsReference() {
			definitions[kind] = manifest
		}
	}
	return definitions
}

func changedPaths(before, after *object.Object) []diff.Path {
	var paths []diff.Path
	for _, f := range diff.Fields(before, after) {
		paths = append(paths, f.Steps)
	}
	return paths
}

func joinPaths(paths []diff.Path) string {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = path.String()
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

// renew carries the renewal time over from the live object, or moves it to now once it is due.
func (m *comparer) renew(manifest, live *object.Object) {
	text, _ := manifest.Annotation(object.AnnotationRenewDuration)
	period, err := time.ParseDuration(text)
	if err != nil {
		return
	}
	since := live.Created()
	if text, found := live.Annotation(object.AnnotationLastRenewedTime); found {
		manifest.SetAnnotation(object.AnnotationLastRenewedTime, text)
		if renewed, err := time.Parse(time.RFC3339, text); err == nil && renewed.After(since) {
			since = renewed
		}
	}
	if m.Now.Sub(since) >= period && !m.Replay.NoRenewal {
		manifest.SetAnnotation(object.AnnotationLastRenewedTime, m.Now.UTC().Format(time.RFC3339))
	}
}
