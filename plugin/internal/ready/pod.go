package ready

import (
	"fmt"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const (
	podSucceeded = "Succeeded"
	podFailed    = "Failed"
)

func checkPod(o *object.Object, w Wait) State {
	state := waiting("Pending")
	switch o.Text("status", "phase") {
	case podSucceeded:
		return done("")
	case podFailed, "Unknown":
		return failed("Phase is failed")
	case "Running":
		state = requireTrue(o, "Initialized", "Ready", "PodScheduled")
		// A pod that always restarts has no end to wait for.
		if w.Instance && RunsToEnd(o) {
			state = waiting("Waiting to complete")
		}
	}
	if reason := whyNotRunning(o); state.Phase == Ongoing && reason != "" {
		state.Message += ": " + reason
	}
	return state
}

// whyNotRunning says why a pod's containers do not run, or "" if its status does not tell.
func whyNotRunning(pod *object.Object) string {
	if scheduled := findCondition(pod, "PodScheduled"); scheduled.isFalse() {
		return reasonAndMessage(scheduled)
	}
	var starting string
	for _, container := range slices.Concat(pod.Maps("status", "initContainerStatuses"), pod.Maps("status", "containerStatuses")) {
		if code, _ := object.Int(container, "state", "terminated", "exitCode"); code != 0 {
			return fmt.Sprintf("%s (message: container %s exited with code %d)",
				object.Text(container, "state", "terminated", "reason"), object.Text(container, "name"), code)
		}
		switch state := condition(object.Map(container, "state", "waiting")); state.reason() {
		case "":
		case "ContainerCreating", "PodInitializing":
			// Another container may have a real fault to report.
			starting = reasonAndMessage(state)
		default:
			return reasonAndMessage(state)
		}
	}
	return starting
}

func reasonAndMessage(c condition) string {
	if c.message() == "" {
		return c.reason()
	}
	return c.cause()
}
