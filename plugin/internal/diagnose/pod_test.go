package diagnose

import (
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// These are states that a real kubelet reports, and the simulated one does not.
func TestSymptoms(t *testing.T) {
	for status, want := range map[string]problem{
		`{phase: Failed, reason: Evicted, message: low on memory}`: {broken, "Evicted", "Evicted: low on memory", "", false},
		`{phase: Running, containerStatuses: [{name: a, restartCount: 2, state: {running: {}}, lastState: {terminated: {exitCode: 137, reason: OOMKilled}}}]}`: {
			broken, "a/CrashLoopBackOff", "container a is not ready and has restarted 2 times: it last exited with code 137 (OOMKilled)", "a", true},
		`{phase: Pending, containerStatuses: [{name: a, state: {waiting: {reason: ContainerCreating}}}]}`: {
			slow, "a/ContainerCreating", "container a has not started: ContainerCreating", "", false},
		`{phase: Pending, containerStatuses: [{name: a, state: {running: {}}}, {name: b, state: {waiting: {reason: CreateContainerConfigError, message: no secret}}}]}`: {
			broken, "b/CreateContainerConfigError", "container b cannot start: CreateContainerConfigError: no secret", "", false},
		`{phase: Running, conditions: [{type: Ready, status: "False", reason: ReadinessGatesNotReady}], containerStatuses: [{name: a, ready: true}]}`: {
			unready, "NotReady", "ReadinessGatesNotReady", "", false},
	} {
		if got := problemOf(objecttest.Parse(t, "{spec: {restartPolicy: Always}, status: "+status+"}")); got == nil || *got != want {
			t.Errorf("%s:\ngot  %+v\nwant %+v", status, got, want)
		}
	}
}

func TestARefusalEndsOnceAPodIsMade(t *testing.T) {
	refused := objecttest.Parse(t, `{reason: FailedCreate, lastTimestamp: "2024-01-01T00:00:01Z"}`)
	made := objecttest.Parse(t, `{reason: SuccessfulCreate, lastTimestamp: "2024-01-01T00:00:02Z"}`)
	if latestCreateFailure([]*object.Object{refused}) == nil || latestCreateFailure([]*object.Object{refused, made}) != nil {
		t.Error("a refusal should stand until a pod is made, and no longer")
	}
}
