package ready

import (
	"time"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Bounds of the time that an object gets to recover from a stale failure.
const (
	shortestRecovery = time.Minute
	longestRecovery  = 5 * time.Minute
	// replicaSetBackoff is the longest that a ReplicaSet waits before it tries to create a pod again.
	replicaSetBackoff = 1000 * time.Second
)

// isStale reports whether o's failure is still the one that it reported before the deploy, and may yet clear.
func (c Checker) isStale(o *object.Object, failure State, w Wait) bool {
	before := w.BeforeChanges
	if before == nil || before.UID() != o.UID() || w.Instance || isRun(o) && hasEnded(o) {
		return false
	}
	if o.Is(object.Deployment) && findCondition(o, "Progressing").isFalse() {
		// Its controller leaves these conditions alone until there is progress, whatever generation it observes.
		// A deadline that passes only now, while pods are still refused as before, is part of the old failure.
		return keepsCondition(o, before, "Progressing") || keepsCondition(o, before, "ReplicaFailure") && o.Generation() == before.Generation()
	}
	w.Memory = nil
	if rule := c.rule(o); rule != nil {
		if _, err := applyRule(o, rule, w); err != nil {
			return false // The script has failed, not the object.
		}
	}
	return c.byKind(before, w) == failure && !reportedAgain(o, before)
}

func keepsCondition(o, before *object.Object, kind string) bool {
	kept := findCondition(o, kind)
	return kept != nil && object.Equal(map[string]any(kept), map[string]any(findCondition(before, kind)))
}

// reportedAgain reports whether a controller has reported on o again, even if with the same result.
func reportedAgain(o, before *object.Object) bool {
	for _, item := range o.Maps("status", "conditions") {
		now := condition(item)
		was := findCondition(before, now.kind())
		if was.status() != now.status() {
			continue // It may be a step towards recovery.
		}
		for _, field := range []string{"observedGeneration", "lastTransitionTime"} {
			if !object.Equal(was[field], now[field]) {
				return true
			}
		}
	}
	return statusNumber(o, "observedGeneration") != statusNumber(before, "observedGeneration")
}

// awaitRecovery turns a stale failure into a wait, until its time is over.
func awaitRecovery(failure State, w Wait) State {
	remaining := w.Started.Add(recoveryTime(w.BeforeChanges, w.Started)).Sub(w.Now)
	if remaining <= 0 {
		return failure
	}
	state := waiting("Waiting to recover from a failure that predates this deploy: %s", failure.Message)
	state.Recheck = recheckAfter(remaining)
	return state
}

// recoveryTime leaves room for the controller's next attempt. Controllers double
// their pause after each failure, so it grows with the time that o has been failing.
func recoveryTime(o *object.Object, now time.Time) time.Duration {
	since := latest(o.Maps("status", "conditions"), "lastTransitionTime")
	if since.IsZero() {
		since = now
	}
	shortest, longest := shortestRecovery, longestRecovery
	if o.Is(object.Deployment) {
		// It began to fail a whole deadline before it said so.
		shortest = progressDeadline(o)
		since = since.Add(-shortest)
		if findCondition(o, "ReplicaFailure").isTrue() {
			longest = replicaSetBackoff
		}
	}
	return max(shortest, min(2*min(now.Sub(since), longest), longest))
}
