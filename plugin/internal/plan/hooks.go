package plan

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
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
	// Action chooses the events. Their hooks run if the plan writes anything else, or if Due is set.
	Action hook.Action
	Due    bool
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

// hookMark is the value of AnnotationHookRun, and its beginning on a Job or Pod.
const hookMark = "v1"

// IsLeftByHook reports whether a hook wrote a live object.
func IsLeftByHook(live *object.Object) bool { return live.HasAnnotation(object.AnnotationHookRun) }

// isRun reports whether a hook is work that is done once.
func isRun(o *object.Object) bool { return o.Is(object.Pod) || ready.RunsToEnd(o) }

// outlivesHooks reports whether an object is never deleted for being a hook.
func outlivesHooks(o *object.Object) bool { return HoldsData(o) || DeleteStrategy(o) == Orphan }

// labelHooks returns labelled copies of the hooks, whose objects are not pruned.
func labelHooks(d *draft) []hook.Hook {
	hooks := slices.Clone(d.Hooks.All)
	for i := range hooks {
		manifest := hooks[i].Manifest.DeepCopy()
		d.Labeller.Apply(manifest)
		hooks[i].Manifest, d.claimed[manifest.Key()] = manifest, true
	}
	return hooks
}

// planHooks adds the steps of the hooks that run. It comes last, since they run only if something else changes.
func planHooks(u *upserter, hooks []hook.Hook) {
	d := u.draft
	action := d.Hooks.Action
	if action != hook.Delete {
		// Their groups and kinds are the app's whether they run or not.
		d.leave(hook.Manifests(hooks)...)
	}
	if !d.Hooks.Due && !slices.ContainsFunc(d.plan.Changes, (*Change).Writes) {
		return
	}
	hooks = slices.DeleteFunc(hooks, func(h hook.Hook) bool { return !d.Filter.Matches(h.Manifest) })
	s := stepper{u, map[object.Key]*Change{}}
	for _, change := range d.plan.Changes {
		if change.Desired != nil && !change.Desired.IsReference() {
			s.ordinary[change.Desired.Key()] = change
		}
	}
	steps := s.steps(hooks, action.Events())
	if action == hook.Delete {
		steps = append(steps, removalsOfAll(steps)...)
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
		d.plan.Notes = append(d.plan.Notes, "If this fails, these hooks run: "+shortNames(d.plan.OnFailure))
	}
}

func shortNames(steps []*Change) string {
	var names []string
	for _, step := range steps {
		if step.Desired != nil {
			names = append(names, step.ShortName())
		}
	}
	return strings.Join(names, ", ")
}

// stepper turns hooks into changes, as if none of them were there yet.
type stepper struct {
	*upserter
	// ordinary holds the other changes, since a chart may have one object both ways.
	ordinary map[object.Key]*Change
}

// steps returns the writes of each event in order, and after each event's the removals that its policies ask for.
func (s stepper) steps(hooks []hook.Hook, events []hook.Event) (changes []*Change) {
	for _, event := range events {
		var removals []*Change
		for _, step := range hook.Steps(hooks, event) {
			twin := s.ordinary[step.Manifest.Key()]
			if twin != nil && !isRun(step.Manifest) && step.Stage.Phase != graph.PreHooks {
				continue // The object is there by then.
			}
			write := s.write(step, twin != nil)
			changes = append(changes, write)
			switch {
			case twin != nil && step.Stage.Phase == graph.PreHooks && event != hook.Failure:
				s.follow(twin)
			case twin == nil && step.DeleteOnSuccess && !outlivesHooks(step.Manifest):
				stage := removalStage(step.Stage)
				if step.Argo {
					stage = graph.Stage{Phase: graph.Leftovers}
				}
				removals = slices.Insert(removals, 0, removal(write, stage))
			}
		}
		changes = append(changes, removals...)
	}
	slices.SortStableFunc(changes, byStage)
	return changes
}

func (s stepper) write(step hook.Step, isOrdinaryToo bool) *Change {
	manifest, mark := step.Manifest.DeepCopy(), hookMark
	if isRun(manifest) {
		mark = strings.Join([]string{hookMark, s.Hooks.Run.ID, string(step.Event)}, ";")
	}
	manifest.SetAnnotation(object.AnnotationHookRun, mark)
	if manifest.Generated() {
		// Every attempt of a run picks the same name, and so finds what the last one left.
		manifest.SetLabel(object.LabelSeries, manifest.Key().Association())
		manifest.SetName(generatedName(manifest.GenerateName(), s.Hooks.Run.ID+string(step.Event)))
	}
	s.rewrite(manifest)
	stays := outlivesHooks(manifest) || isOrdinaryToo
	change := &Change{
		Op: Create, Wait: WaitNothing, Stage: step.Stage, Desired: manifest,
		Hook: &HookStep{
			Event: step.Event, Recreate: isRun(manifest) || step.DeleteBefore && !stays,
			DeleteOnFailure: step.DeleteOnFailure && !stays, LogOnSuccess: step.LogOnSuccess,
		},
	}
	// What follows a hook relies on it, so --wait=false does not apply.
	if awaited := isRun(manifest) || step.Argo || IsNamespaceOrCRD(manifest) || manifest.HasAnnotation(object.AnnotationWaitFor); awaited && !manifest.HasAnnotation(object.AnnotationDisableWait) {
		change.Wait = WaitReconcile
	}
	return change
}

// follow makes an ordinary object's change start from what a hook of its name has left.
func (s stepper) follow(ordinary *Change) {
	if !ordinary.Held {
		ordinary.Hook, ordinary.Wait = &HookStep{Recreate: isRun(ordinary.Desired)}, s.wait(ordinary.Desired, WaitReconcile)
	}
}

func generatedName(prefix, seed string) string {
	const longestPrefix, suffixLength = 58, 5
	return prefix[:min(len(prefix), longestPrefix)] + fmt.Sprintf("%x", sha256.Sum256([]byte(seed)))[:suffixLength]
}

// removal returns the step that deletes what a write leaves. Until that exists, its manifest stands in for it.
func removal(write *Change, stage graph.Stage) *Change {
	return &Change{Op: Delete, Wait: WaitDelete, Stage: stage, Live: write.Desired, Hook: &HookStep{Event: write.Hook.Event}}
}

// removalStage is after all the hooks of a phase, and in their reverse order.
func removalStage(write graph.Stage) graph.Stage {
	return graph.Stage{Phase: write.Phase, Wave: math.MaxInt32, Step: math.MaxInt32 - write.Step}
}

// removalsOfAll returns the steps that take away what the hooks of a delete leave.
func removalsOfAll(steps []*Change) (removals []*Change) {
	last := map[object.Key]*Change{}
	for _, step := range steps {
		last[step.Object().Key()] = step
	}
	for _, step := range steps {
		if step.Op != Delete && last[step.Desired.Key()] == step {
			change := removal(step, graph.Stage{Phase: graph.Leftovers})
			if staysAfterDelete(step.Desired) {
				change.Strategy = Orphan
			} else if isRun(step.Desired) {
				// Even a pod that has ended holds up the deletion of its claims.
				change.Stage = removalStage(step.Stage)
			}
			removals = append(removals, change)
		}
	}
	return removals
}

// staysAfterDelete reports whether a hook's object is let go of when its app is deleted. A Secret may be the only key to some data.
func staysAfterDelete(o *object.Object) bool { return outlivesHooks(o) || o.Is(object.Secret) }

// AfterFailure returns what is left to do once a run has failed, given the hooks that did: the
// removals that their own policies and those of the hooks before them ask for, and the failure hooks.
func (p *Plan) AfterFailure(failed []*Change) *Plan {
	after := &Plan{}
	for _, c := range failed {
		if c.Hook.DeleteOnFailure {
			after.Changes = append(after.Changes, removal(c, graph.Stage{Phase: graph.ChartCRDs}))
		}
		for _, step := range p.Changes {
			if step.Op == Delete && step.Event() == c.Event() && step.Stage.Phase == c.Stage.Phase && step.Stage.Compare(removalStage(c.Stage)) > 0 {
				earlier := *step
				earlier.Stage.Phase = graph.ChartCRDs
				after.Changes = append(after.Changes, &earlier)
			}
		}
	}
	after.Changes = append(after.Changes, p.OnFailure...)
	return after
}
