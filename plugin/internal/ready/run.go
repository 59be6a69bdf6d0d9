package ready

import (
	"cmp"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// isRun reports whether objects of this kind work towards an end.
func isRun(o *object.Object) bool {
	return o.Is(object.Job, object.Pod) || isTektonRun(o) || isWorkflow(o)
}

// RunsToEnd reports whether creating an object starts work that is done once.
func RunsToEnd(o *object.Object) bool {
	policy := o.Text("spec", "restartPolicy")
	return isRun(o) && (!o.Is(object.Pod) || policy == "Never" || policy == "OnFailure")
}

func isTektonRun(o *object.Object) bool {
	switch o.Kind() {
	case "PipelineRun", "TaskRun", "CustomRun", "Run":
		return o.GroupKind().Group == "tekton.dev"
	}
	return false
}

func isWorkflow(o *object.Object) bool {
	return o.Kind() == "Workflow" && o.GroupKind().Group == "argoproj.io"
}

func checkRun(o *object.Object, w Wait) State {
	switch {
	case o.Is(object.Job):
		return checkJob(o, w)
	case o.Is(object.Pod):
		return checkPod(o, w)
	case isWorkflow(o):
		return checkWorkflow(o, w)
	}
	return checkTektonRun(o, w)
}

// hasEnded is false for a run that is only held: it can still be resumed.
func hasEnded(o *object.Object) bool {
	if o.Is(object.Pod) {
		phase := o.Text("status", "phase")
		return phase == podSucceeded || phase == podFailed
	}
	state := checkRun(o, Wait{})
	return state.Phase != Ongoing && state.Note == ""
}

// heldByUser reports whether the spec holds a run back at the user's wish. A
// queue that suspends a run at admission will also resume it, so that is awaited.
func (w Wait) heldByUser(o *object.Object, held func(*object.Object) bool) bool {
	return held(o) && (w.Manifest == nil || held(w.Manifest))
}

func isSuspended(o *object.Object) bool { return o.Bool("spec", "suspend") }

func hasNoParallelism(o *object.Object) bool {
	parallelism, found := o.Int("spec", "parallelism")
	return found && parallelism == 0
}

func isPendingRun(o *object.Object) bool { return o.Text("spec", "status") == o.Kind()+"Pending" }

func checkJob(o *object.Object, w Wait) State {
	switch failure := findCondition(o, "Failed"); {
	case findCondition(o, "Complete").isTrue():
		return done("Completed")
	case failure.isTrue():
		return failedWith(failure.reason(), failure.message())
	case findCondition(o, "FailureTarget").isTrue():
		// It fails as soon as its pods have stopped, held or not.
	case w.heldByUser(o, isSuspended):
		return noted("it is suspended, so it has not run to its end")
	case w.heldByUser(o, hasNoParallelism):
		return noted("its parallelism is 0, so it has not run to its end")
	}
	return waiting("Waiting to complete (%d active, %d failed, %d succeeded)",
		statusNumber(o, "active"), statusNumber(o, "failed"), statusNumber(o, "succeeded"))
}

func checkTektonRun(o *object.Object, w Wait) State {
	succeeded := findCondition(o, "Succeeded")
	switch {
	case succeeded.isTrue():
		return done("Completed")
	case succeeded.isFalse():
		return failedWith(succeeded.reason(), succeeded.message())
	case w.heldByUser(o, isPendingRun):
		return noted("it is marked as pending, so it has not started")
	}
	return waiting("Waiting to complete (%s)", cmp.Or(succeeded.reason(), "Pending"))
}

func checkWorkflow(o *object.Object, w Wait) State {
	phase := o.Text("status", "phase")
	switch {
	case phase == "Succeeded":
		return done("Completed")
	case phase == "Failed" || phase == "Error":
		return failedWith(phase, o.Text("status", "message"))
	case w.heldByUser(o, isSuspended):
		return noted("it is suspended, so it has not run to its end")
	}
	return waiting("Waiting to complete (%s)", cmp.Or(phase, "Pending"))
}

func failedWith(reason, message string) State {
	return failed("Failed with reason %s: %s", reason, message)
}
