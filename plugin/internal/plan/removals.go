package plan

import (
	"math"

	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// This file plans the removal of what hooks leave.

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
			} else if runsOnce(step.Desired) {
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
			after.Changes = append(after.Changes, removal(c, graph.Stage{Phase: firstPhase}))
		}
		for _, step := range p.Changes {
			ofEarlierHook := step.Stage.Phase == c.Stage.Phase && step.Stage.Compare(removalStage(c.Stage)) > 0
			if step.Op == Delete && step.Event() == c.Event() && ofEarlierHook {
				earlier := *step
				earlier.Stage.Phase = firstPhase
				after.Changes = append(after.Changes, &earlier)
			}
		}
	}
	after.Changes = append(after.Changes, p.OnFailure...)
	return after
}
