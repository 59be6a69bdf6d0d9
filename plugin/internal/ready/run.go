package ready

import (
	"cmp"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// runCheck returns the check for a kind whose objects run and then end, or nil for any other kind.
func runCheck(o *object.Object) func(*object.Object, Wait) State {
	switch kind := o.GroupKind(); {
	case kind == object.Job:
		return checkJob
	case kind == object.Pod:
		return checkPod
	case kind.Group == "argoproj.io" && kind.Kind == "Workflow":
		return checkWorkflow
	case kind.Group == "tekton.dev" && slices.Contains([]string{"PipelineRun", "TaskRun", "CustomRun", "Run"}, kind.Kind):
		return checkTektonRun
	}
	return nil
}

func isRun(o *object.Object) bool { return runCheck(o) != nil }

// RunsToEnd reports whether creating an object starts work that is done once.
func RunsToEnd(o *object.Object) bool {
	policy := o.Text("spec", "restartPolicy")
	return isRun(o) && (!o.Is(object.Pod) || policy == "Never" || policy == "OnFailure")
}

// hasEnded is false for a run that is only suspended: it can still be resumed.
func hasEnded(o *object.Object) bool {
	if o.Is(object.Pod) {
		phase := o.Text("status", "phase")
		return phase == podSucceeded || phase == podFailed
	}
	state := runCheck(o)(o, Wait{})
	return state.Phase != Ongoing && state.Note == ""
}

// pausedByUser reports whether the manifest itself keeps a run from starting. A
// queue that suspends a run at admission will also resume it, so that is awaited.
func (w Wait) pausedByUser(o *object.Object, paused func(*object.Object) bool) bool {
	return paused(o) && (w.Manifest == nil || paused(w.Manifest))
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
		// It fails as soon as its pods have stopped, suspended or not.
	case w.pausedByUser(o, isSuspended):
		return noted("it is suspended, so it has not run to its end")
	case w.pausedByUser(o, hasNoParallelism):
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
	case w.pausedByUser(o, isPendingRun):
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
	case w.pausedByUser(o, isSuspended):
		return noted("it is suspended, so it has not run to its end")
	}
	return waiting("Waiting to complete (%s)", cmp.Or(phase, "Pending"))
}

func failedWith(reason, message string) State {
	return failed("Failed with reason %s: %s", reason, message)
}
