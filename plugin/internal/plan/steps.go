package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// stepper turns hooks into changes, as if none of them were there yet.
type stepper struct {
	*upserter
	// ordinary holds the changes of the other manifests.
	ordinary map[object.Key]*Change
}

func newStepper(u *upserter) stepper {
	s := stepper{u, map[object.Key]*Change{}}
	for _, change := range u.plan.Changes {
		if change.Desired != nil && !change.Desired.IsReference() && !change.Held {
			s.ordinary[change.Desired.Key()] = change
		}
	}
	return s
}

// steps returns the writes of each event in order, and after each event's the removals that its policies ask for.
func (s stepper) steps(hooks []hook.Hook, events []hook.Event) (changes []*Change) {
	for _, event := range events {
		for _, step := range hook.Steps(hooks, event) {
			changes = append(changes, s.stepsOf(step)...)
		}
	}
	slices.SortStableFunc(changes, byStage)
	return changes
}

// stepsOf returns the changes of one hook at one event.
func (s stepper) stepsOf(step hook.Step) []*Change {
	key, isEarly := step.Manifest.Key(), step.Stage.Phase == graph.PreHooks && step.Event != hook.Failure
	// By the end of a delete, an ordinary object has made way.
	if s.isOrdinary(key) && (isEarly || s.Pruning != PruneAll) {
		if ordinary := s.ordinary[key]; ordinary != nil && isEarly {
			return []*Change{s.writeAhead(step, ordinary)}
		}
		if !runsOnce(step.Manifest) {
			return nil
		}
	}
	write := s.write(step)
	changes := append(s.earlierInstances(step), write)
	if step.DeleteOnSuccess && !outlivesHooks(step.Manifest) {
		stage := removalStage(step.Stage)
		if step.Argo {
			stage = graph.Stage{Phase: graph.Leftovers}
		}
		changes = append(changes, removal(write, stage))
	}
	return changes
}

func (s stepper) write(step hook.Step) *Change {
	manifest, mark := step.Manifest.DeepCopy(), hookMark
	if runsOnce(manifest) {
		mark = runMark(s.Hooks.Run) + string(step.Event)
	}
	manifest.SetAnnotation(object.AnnotationHookRun, mark)
	if manifest.Generated() {
		// Every attempt of a run picks the same name, and so finds what the last one left.
		manifest.SetLabel(object.LabelSeries, manifest.Key().Association())
		manifest.SetName(generatedName(manifest.GenerateName(), s.Hooks.Run.ID+string(step.Event)))
	}
	s.rewrite(manifest)
	for _, key := range s.references.Used(manifest) {
		// Nothing else uses a new version yet, so it can go ahead of the hook that needs it.
		if version := s.ordinary[key]; version != nil && version.Op == Create && version.Stage.Compare(step.Stage) > 0 {
			version.Stage = startOf(graph.PreHooks)
		}
	}

	stays := outlivesHooks(manifest)
	change := &Change{
		Op: Create, Wait: WaitNothing, Stage: step.Stage, Desired: manifest,
		Hook: &HookStep{
			Event: step.Event, Recreate: runsOnce(manifest) || step.DeleteBefore && !stays,
			DeleteOnFailure: step.DeleteOnFailure && !stays, LogOnSuccess: step.LogOnSuccess,
		},
	}
	// What follows a hook relies on it, so --wait=false does not apply.
	awaited := runsOnce(manifest) || step.Argo || IsNamespaceOrCRD(manifest) || manifest.HasAnnotation(object.AnnotationWaitFor)
	if awaited && !manifest.HasAnnotation(object.AnnotationDisableWait) {
		change.Wait = WaitReconcile
	}
	return change
}

// writeAhead returns the step of a pre- hook that is an ordinary object too. No policy
// deletes it, and the ordinary change starts from what the hook has written.
func (s stepper) writeAhead(step hook.Step, ordinary *Change) *Change {
	write, recreate := s.write(step), runsOnce(step.Manifest)
	write.Hook.Recreate, write.Hook.DeleteOnFailure = recreate, false
	if !recreate {
		write.Desired.RemoveAnnotations(object.AnnotationHookRun)
	}
	ordinary.Hook, ordinary.Wait = &HookStep{Recreate: recreate}, s.wait(ordinary.Desired, WaitReconcile)
	return write
}

// earlierInstances returns the removals of what a generateName hook left in other runs, where a hook with a name would be replaced.
func (s stepper) earlierInstances(step hook.Step) (removals []*Change) {
	if !step.Manifest.Generated() || !step.DeleteBefore || !runsOnce(step.Manifest) {
		return nil
	}
	for _, instance := range s.claimInstances(step.Manifest) {
		if !IsOfRun(instance, &s.Hooks.Run) {
			removals = append(removals, &Change{Op: Delete, Wait: WaitDelete, Stage: startOf(graph.PreHooks), Live: instance, Hook: &HookStep{Event: step.Event}})
		}
	}
	return removals
}

func generatedName(prefix, seed string) string {
	return object.KeptPrefix(prefix) + fmt.Sprintf("%x", sha256.Sum256([]byte(seed)))[:object.SuffixLength]
}
