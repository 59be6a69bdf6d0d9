package plan

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/crd"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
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
	warnings       []string
}

// compare fits the manifest to its live object, in place, and merges the two.
func (b *builder) compare(manifest, live *object.Object) comparison {
	b.Labeller.Fit(manifest, live)
	if b.scoper != nil {
		b.scoper.Unscope(manifest)
	}
	b.renew(manifest, live)
	c := b.compareFitted(manifest, live)
	if c.Changed && !b.Replay.Frozen && b.Labeller.LabelRollingPods(manifest, c.Before, c.After) {
		return b.compareFitted(manifest, live)
	}
	return c
}

func (b *builder) compareFitted(manifest, live *object.Object) comparison {
	c := b.merge(manifest, live, merge.Concessions{})
	if c.NeedsDryRun || c.Changed && c.strategy == FallbackOnReplace {
		c = b.settle(c)
	}
	if warning := c.Contest(); warning != "" && c.strategy != Skip {
		c.warnings = append(c.warnings, warning)
	}
	return c
}

func (b *builder) merge(manifest, live *object.Object, concessions merge.Concessions) comparison {
	opts := b.Merge
	opts.Concessions = concessions
	result, err := merge.Update(manifest, live, opts)
	if err != nil {
		b.fail(CodeRuleFailed, manifest, fmt.Sprintf("Rebasing resource '%s': %v", manifest, err), "")
		result = &merge.Result{}
	}
	return comparison{
		Result: result, manifest: manifest, live: live,
		strategy: strategyOf(manifest, Update, b.UpdateStrategy), concessions: concessions,
	}
}

// ask returns the server's answer to a dry run. If there is none yet, it adds the question to the plan's doubts and returns nil.
func (b *builder) ask(question *DryRun) *DryRun {
	for _, answered := range b.DryRuns[question.Live.Key()] {
		if answered.Create == question.Create && object.Equal(answered.Request.Content, question.Request.Content) {
			return answered
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.plan.Doubts = append(b.plan.Doubts, question)
	return nil
}

// settle corrects a comparison by a dry run of its write, or looks for a write that the server accepts.
func (b *builder) settle(c comparison) comparison {
	answer := b.ask(&DryRun{Live: c.live, Request: c.Write})
	switch {
	case answer == nil:
		return c
	case answer.Response != nil:
		return b.accept(c, answer.Response)
	case answer.Invalid && !b.isRedefined(c.live):
		for _, dropped := range c.Yielding() {
			yielding := b.merge(c.manifest, c.live, merge.Concessions{Dropped: dropped})
			if !yielding.Changed {
				continue
			}
			if answer := b.ask(&DryRun{Live: c.live, Request: yielding.Write}); answer != nil && answer.Response != nil {
				return b.accept(yielding, answer.Response)
			}
		}
	}

	// What admission changed at creation may be immutable since, and a user who may only read gets no answer.
	trusting := b.merge(c.manifest, c.live, merge.Concessions{Trusting: true})
	left := slices.DeleteFunc(changedPaths(c.Before, c.After), func(path diff.Path) bool {
		return trusting.Changed && path.Differs(trusting.Before, trusting.After)
	})
	if len(left) == 0 {
		return c
	}
	trusting.warnings = []string{fmt.Sprintf(
		"%s differs from its manifest at %s. That stays, since it seems to be the work of admission and the server accepted no dry run to check it",
		c.live, joinPaths(left))}
	return trusting
}

// accept settles a comparison by the server's response, and deals with the changes that the server would not make.
func (b *builder) accept(c comparison, response *object.Object) comparison {
	if b.gainsField(c, response) {
		return c
	}
	isRemoval := func(path diff.Path) bool {
		_, stays := path.Find(c.After.Content)
		return !stays
	}
	ignored := c.Ignored(response)
	mayReplace := (c.strategy == AlwaysReplace || c.strategy == FallbackOnReplace) && !HoldsData(c.live)
	if len(ignored) > 0 && mayReplace || slices.ContainsFunc(ignored, isRemoval) {
		created := b.ask(&DryRun{Live: c.live, Request: merge.Create(c.manifest, b.Merge), Create: true})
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
	c.Settle(c.live, response)
	return c
}

// Unmade returns a warning about what an update shows and the server's response to it lacks, or "".
func (c *Change) Unmade(response *object.Object) string {
	if c.Before == nil {
		return ""
	}
	ignored := slices.DeleteFunc(changedPaths(c.Before, c.After), func(path diff.Path) bool { return path.Differs(c.Before, response) })
	if len(ignored) == 0 {
		return ""
	}
	return unmadeWarning(c.Live, ignored)
}

func unmadeWarning(live *object.Object, paths []diff.Path) string {
	return fmt.Sprintf("The server accepts an update of %s, but does not make this change: %s", live, joinPaths(paths))
}

// gainsField reports whether the response lacks a field only because the run has yet to add it to the CRD.
func (b *builder) gainsField(c comparison, response *object.Object) bool {
	if !b.isRedefined(c.live) {
		return false
	}
	next := b.definitions[c.live.GroupKind()]
	return slices.ContainsFunc(diff.Fields(response, c.Write), func(f diff.Field) bool {
		path := make([]string, len(f.Steps))
		for i, step := range f.Steps {
			if path[i] = step.Key; step.Item {
				path[i] = crd.Item
			}
		}
		return f.Kind == diff.Added && crd.Keeps(next, c.manifest, path) && !crd.Keeps(b.live[next.Key()], c.manifest, path)
	})
}

// isRedefined reports whether the run gives an object's kind another schema.
func (b *builder) isRedefined(o *object.Object) bool {
	next := b.definitions[o.GroupKind()]
	if next == nil || b.live[next.Key()] == nil {
		return false
	}
	return !merge.Covers(next, b.live[next.Key()], "spec", "versions")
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
