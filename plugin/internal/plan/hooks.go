package plan

import (
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// Hooks are the hooks of an input, and what a command asks of them.
type Hooks struct {
	Mode hook.Mode
	All  []hook.Hook
	// Action chooses the events. Their hooks run if the plan writes anything else.
	Action hook.Action
	// Otherwise they run if they are Forced, or if they are Due and no filter leaves one out.
	Forced, Due bool
	// Run is how far an earlier attempt at this input got, or else a new run.
	Run record.HookRun
}

// HookStep marks a change that writes a hook at one event, or removes it afterwards.
// What is in the hook's place by then depends on the steps before it: see Change.ForLive.
type HookStep struct {
	// Event is empty for an ordinary object that a hook of the same name has written first.
	Event hook.Event `json:"event,omitempty"`
	// Recreate replaces an object that is there. Otherwise it is updated.
	Recreate        bool `json:"recreate,omitempty"`
	DeleteOnFailure bool `json:"deleteOnFailure,omitempty"`
	LogOnSuccess    bool `json:"logOnSuccess,omitempty"`
}

// hookMark is the version of AnnotationHookRun, to which a Job or Pod adds its run and event.
const hookMark = "v1"

// IsLeftByHook reports whether a hook wrote a live object.
func IsLeftByHook(live *object.Object) bool { return live.HasAnnotation(object.AnnotationHookRun) }

// IsOfRun reports whether a live object is a Job or Pod that a run of hooks has started. The run may be nil.
func IsOfRun(live *object.Object, run *record.HookRun) bool {
	mark, _ := live.Annotation(object.AnnotationHookRun)
	return run != nil && strings.HasPrefix(mark, runMark(*run))
}

// runMark begins AnnotationHookRun on the Jobs and Pods of a run.
func runMark(run record.HookRun) string { return hookMark + ";" + run.ID + ";" }

// runsOnce reports whether a hook is a Job, a Pod or other work that has an end.
func runsOnce(o *object.Object) bool { return o.Is(object.Pod) || ready.RunsToEnd(o) }

// outlivesHooks reports whether an object is never deleted for being a hook.
func outlivesHooks(o *object.Object) bool { return HoldsData(o) || DeleteStrategy(o) == Orphan }

// labelHooks returns labelled copies of the hooks, and keeps their objects from being pruned.
func labelHooks(d *draft) []hook.Hook {
	hooks := slices.Clone(d.Hooks.All)
	for i := range hooks {
		manifest := hooks[i].Manifest.DeepCopy()
		d.Labeller.Apply(manifest)
		if hooks[i].Manifest = manifest; !d.isOrdinary(manifest.Key()) {
			d.claimed[manifest.Key()] = true
		}
	}
	return hooks
}

// isOrdinary reports whether the app has an object that is no hook under a hook's name, as a chart may.
func (s *snapshot) isOrdinary(key object.Key) bool {
	if slices.ContainsFunc(s.Manifests, func(o *object.Object) bool { return o.Key() == key }) {
		return true
	}
	// Only a whole deploy has all the manifests.
	live := s.live[key]
	return (s.Patch || s.Pruning == PruneAll) && s.member[live] && !IsLeftByHook(live)
}

// planHooks adds the steps of the hooks that run. It comes last, since they run only if something else changes.
func planHooks(u *upserter, all []hook.Hook) {
	d, action := u.draft, u.Hooks.Action
	if action != hook.Delete {
		// This keeps their groups and kinds in the record, also when they do not run.
		d.leave(hook.Manifests(all)...)
	}
	var hooks []hook.Hook
	var leftOut []*object.Object
	for _, h := range all {
		if d.Filter.Matches(h.Manifest) && d.ChangeFilter.Matches("add", h.Manifest, nil) {
			hooks = append(hooks, h)
		} else if h.At(action.Events()...) {
			leftOut, d.plan.Partial = append(leftOut, h.Manifest), true
		}
	}
	// A filter that leaves hooks out could never catch up with them.
	if due := d.Hooks.Forced || d.Hooks.Due && len(leftOut) == 0; !due && !slices.ContainsFunc(d.plan.Changes, (*Change).Writes) {
		d.plan.HooksOwed = d.Hooks.Due
		noteOwedHooks(d, all, nil)
		return
	}
	noteOwedHooks(d, all, leftOut)

	s := newStepper(u)
	steps := s.steps(hooks, action.Events())
	if action == hook.Delete {
		steps = append(steps, removalsOfAll(steps)...)
		removeBeforeContainers(d, steps)
		slices.SortStableFunc(steps, byStage)
	}
	if len(steps) > 0 {
		d.plan.HookRun = &d.Hooks.Run
	}
	d.plan.Changes = append(d.plan.Changes, steps...)
	d.plan.OnFailure = s.steps(hooks, action.OnFailure())
	if err := d.plan.FitHooks(d.live, d.Rules); err != nil {
		d.findings = append(d.findings, check.Finding{Code: CodeRuleFailed, Severity: check.Error, Message: err.Error()})
	}
	if len(d.plan.OnFailure) > 0 && d.plan.HasChanges() {
		var names, earlier []string
		for _, step := range d.plan.OnFailure {
			if step.Desired != nil {
				names = append(names, step.ShortName())
			} else if step.Stage == startOf(graph.PreHooks) {
				earlier = append(earlier, step.ShortName())
			}
		}
		text := "If this fails, these hooks run: " + strings.Join(names, ", ")
		if len(earlier) > 0 {
			text += "; they replace " + strings.Join(earlier, ", ")
		}
		d.plan.Notes = append(d.plan.Notes, fold.Line{Text: text})
	}
}

// noteOwedHooks names the hooks that this plan leaves for the next whole deploy: those that a filter
// leaves out, and after a rollback those whose objects still have a later release's content.
func noteOwedHooks(d *draft, hooks []hook.Hook, leftOut []*object.Object) {
	for _, h := range hooks {
		live := d.live[h.Manifest.Key()]
		if d.Hooks.Action != hook.Rollback || !d.member[live] || !IsLeftByHook(live) || runsOnce(live) || !h.At(hook.Upgrade.Events()...) || h.At(hook.Rollback.Events()...) {
			continue
		}
		manifest := h.Manifest.DeepCopy()
		manifest.SetAnnotation(object.AnnotationHookRun, hookMark)
		if result, err := merge.Update(manifest, live, d.Merge); err == nil && result.Changed {
			leftOut = append(leftOut, manifest)
		}
	}
	for _, manifest := range leftOut {
		d.plan.HooksOwed = true
		d.plan.Notes = append(d.plan.Notes, fold.About("The hook ", manifest, " does not run now, so the next whole deploy runs the hooks"))
	}
}
