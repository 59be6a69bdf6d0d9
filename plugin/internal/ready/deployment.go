package ready

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const annotationRevision = "deployment.kubernetes.io/revision"

func checkDeployment(o *object.Object, w Wait) State {
	if !isObserved(o) {
		return awaitGeneration(o)
	}
	progressing := findCondition(o, "Progressing")
	if !progressing.isFalse() {
		return checkRollout(o, w)
	}
	stalled := failed("Deployment is not progressing: %s", progressing.cause())
	written := specWritten(o)
	if reported := latest([]map[string]any{progressing}, "lastUpdateTime"); reported.After(written) || written.IsZero() {
		return stalled
	}

	// The condition is about an earlier spec. The controller replaces it only on
	// progress and never renews it, so this spec's deadline is checked here.
	state := checkRollout(o, w)
	if state.Phase != Ongoing {
		return state
	}
	if !w.Started.IsZero() && w.Started.Before(written) {
		written = w.Started // The server's clock is ahead of ours.
	}
	remaining := written.Add(progressDeadline(o)).Sub(w.Now)
	if remaining <= 0 {
		return stalled
	}
	state.Recheck = recheckAfter(remaining)
	return state
}

func progressDeadline(o *object.Object) time.Duration {
	seconds, _ := o.Int("spec", "progressDeadlineSeconds")
	return time.Duration(seconds) * time.Second
}

// specWritten returns when a writer of the spec last wrote, or the zero time.
func specWritten(o *object.Object) time.Time {
	entries := o.Maps("metadata", "managedFields")
	return latest(slices.DeleteFunc(entries, func(entry map[string]any) bool { return object.Map(entry, "fieldsV1", "f:spec") == nil }), "time")
}

// latest returns the latest time that the entries have in a field, or the zero time.
func latest(entries []map[string]any, field string) (last time.Time) {
	for _, entry := range entries {
		if at, _ := time.Parse(time.RFC3339, object.Text(entry, field)); at.After(last) {
			last = at
		}
	}
	return last
}

// checkRollout goes by the status, which does not count terminating pods: old ones may still run when it is done.
func checkRollout(o *object.Object, w Wait) State {
	wanted, present, updated := replicas(o), statusNumber(o, "replicas"), statusNumber(o, "updatedReplicas")
	if o.Bool("spec", "paused") && wanted > 0 {
		// A paused Deployment still scales the ReplicaSets that it has, but makes none.
		switch {
		case present > updated:
			return noted("it is paused, so %s", oldPods(present-updated))
		case updated == 0:
			return noted("it is paused, so it starts no pods")
		}
	}
	if failure := findCondition(o, "ReplicaFailure"); failure.isTrue() {
		return waiting("Deployment has encountered replica failure: %s", failure.cause())
	}
	if minimum, found := o.Annotation(object.AnnotationMinimumReplicas); found && wanted > 0 {
		return checkMinimum(o, minimum, w.Children)
	}
	switch unavailable, ready := statusNumber(o, "unavailableReplicas"), statusNumber(o, "readyReplicas"); {
	case unavailable > 0:
		return waiting("Waiting for %d unavailable replicas", unavailable)
	case ready < wanted:
		return waitingForReplicas(wanted-ready, "ready")
	case updated < wanted:
		return waitingForReplicas(wanted-updated, "updated")
	case present > updated:
		return waitingForReplicas(present-updated, "deleted")
	}
	return done("")
}

func checkMinimum(o *object.Object, text string, children []*object.Object) State {
	share, wanted := intstr.Parse(text), replicas(o)
	scaled, err := intstr.GetScaledValueFromIntOrPercent(&share, int(wanted), false)
	if err != nil {
		return State{Phase: Errored, Message: "Annotation " + object.AnnotationMinimumReplicas + ": " + err.Error()}
	}
	minimum := min(max(int64(scaled), 1), wanted)

	var available int64
	revision, _ := o.Annotation(annotationRevision)
	for _, child := range children {
		owned := slices.ContainsFunc(child.Owners(), func(owner object.Owner) bool { return owner.UID == o.UID() })
		if own, _ := child.Annotation(annotationRevision); owned && own == revision && child.Is(object.ReplicaSet) {
			// Under the Recreate strategy the revision stays the old one until its pods are gone.
			available = min(statusNumber(child, "availableReplicas"), statusNumber(o, "updatedReplicas"))
		}
	}
	if available < minimum {
		return waiting("Waiting for at least %d available replicas (currently %d available)", minimum, available)
	}
	return done("")
}
