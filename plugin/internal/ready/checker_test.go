package ready

import (
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func TestBuiltInKinds(t *testing.T) {
	const pending = "status: {phase: Pending, "
	verify(t, Checker{}, Wait{}, []example{
		{"claim", "v1 PersistentVolumeClaim", "status: {phase: Pending}", done("")},
		{"built-in kind with conditions", "networking.k8s.io/v1 Ingress", conditions("Ready=False"), done("")},
		{"terminating", "v1 ConfigMap", terminating, waiting("Deleting")},
		{"finalizers", service, "metadata: {deletionTimestamp: x, finalizers: [a, b]}", waiting("Waiting on finalizers: a, b")},
		{"held namespace", "v1 Namespace", terminating + conditions("NamespaceFinalizersRemaining=True"), waiting("Deleting: Why (message: text)")},

		{"new CRD", definition, "", waiting("Condition Established is not set")},
		{"CRD with a taken name", definition, conditions("Established=True", "NamesAccepted=False"), waiting("Condition NamesAccepted is not True (False)")},
		{"established CRD", definition, conditions("Established=True", "NamesAccepted=True"), done("")},
		{"unavailable API", apiService, conditions("Available=False"), waiting("Condition Available is not True (False): Why (message: text)")},
		{"available API", apiService, conditions("Available=True"), done("")},

		{"external name", service, "spec: {type: ExternalName}", done("External service")},
		{"no cluster IP", service, "", waiting("ClusterIP is empty")},
		{"headless", service, "spec: {clusterIP: None}", done("")},
		{"balancer to come", service, "spec: {clusterIP: x, type: LoadBalancer}", waiting("Load balancer ingress is empty")},
		{"balancer", service, "spec: {clusterIP: x, type: LoadBalancer}, status: {loadBalancer: {ingress: [{ip: x}]}}", done("")},

		{"new pod", pod, pending + "}", waiting("Pending")},
		{"unschedulable pod", pod, pending + "conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: full}]}",
			waiting("Pending: Unschedulable (message: full)")},
		{"a fault outranks a routine wait", pod, pending + `containerStatuses: [{state: {waiting: {reason: ContainerCreating}}},
			{state: {waiting: {reason: ErrImagePull, message: gone}}}]}`, waiting("Pending: ErrImagePull (message: gone)")},
		{"failing init container", pod, pending + `initContainerStatuses: [{name: setup, state: {terminated: {exitCode: 3, reason: Error}}}],
			containerStatuses: [{state: {waiting: {reason: PodInitializing}}}]}`, waiting("Pending: Error (message: container setup exited with code 3)")},
		{"crashing pod", pod, `status: {phase: Running, conditions: [{type: Initialized, status: 'True'}, {type: Ready, status: 'False'}],
			containerStatuses: [{state: {waiting: {reason: CrashLoopBackOff}}}]}`, waiting("Condition Ready is not True (False): CrashLoopBackOff")},
		{"ready pod", pod, "spec: {restartPolicy: Never}, " + runningPod, done("")},
		{"succeeded pod", pod, "status: {phase: Succeeded}", done("")},
		{"failed pod", pod, "status: {phase: Failed}", failed("Phase is failed")},
		{"lost pod", pod, "status: {phase: Unknown}", failed("Phase is failed")},
		{"pod stopped by its deletion", pod, terminating + "status: {phase: Failed}", waiting("Deleting")},

		{"running Job", job, "status: {active: 1, failed: 2, succeeded: 3}", waiting("Waiting to complete (1 active, 2 failed, 3 succeeded)")},
		{"complete Job", job, conditions("Complete=True"), done("Completed")},
		{"failed Job", job, conditions("Failed=True"), failed("Failed with reason Why: text")},
		{"complete Job under its TTL", job, terminating + conditions("Complete=True"), done("Completed")},
		{"failed Job under its TTL", job, terminating + conditions("Failed=True"), failed("Failed with reason Why: text")},
		{"suspended Job", job, "spec: {suspend: true}", noted("it is suspended, so it has not run to its end")},
		{"suspended Job that is deleted", job, terminating + "spec: {suspend: true}", waiting("Deleting")},
		{"suspended Job that failed", job, "spec: {suspend: true}, " + conditions("Failed=True"), failed("Failed with reason Why: text")},
		{"Job without parallelism", job, "spec: {parallelism: 0}", noted("its parallelism is 0, so it has not run to its end")},

		{"unobserved App", carvelApp, unobserved, awaitsSecond},
		{"reconciling App", carvelApp, conditions("Reconciling=True"), waiting("Reconciling")},
		{"reconciled App", carvelApp, conditions("ReconcileSucceeded=True"), done("")},
		{"failed App", carvelApp, "status: {usefulErrorMessage: cause, conditions: [{type: ReconcileFailed, status: 'True', message: vague}]}",
			failed("Reconcile failed:  (message: cause)")},
		{"App that cannot be deleted", carvelApp, terminating + conditions("DeleteFailed=True"), failed("Delete failed: Why (message: text)")},

		{"custom resource", widget, unobserved, done("")},
		{"unready custom resource", widget, conditions("Ready=False"), noted("reports itself unready: Ready is False: Why (message: text)")},
		{"named run", pipelineRun, conditions("Succeeded=Unknown"), done("")},
	})
}

const runningPod = `status: {phase: Running, conditions: [
	{type: Initialized, status: 'True'}, {type: Ready, status: 'True'}, {type: PodScheduled, status: 'True'}]}`

func TestInstancesAreAwaitedToTheirEnd(t *testing.T) {
	verify(t, Checker{}, Wait{Instance: true}, []example{
		{"running pod", pod, "spec: {restartPolicy: Never}, " + runningPod, waiting("Waiting to complete")},
		{"pod without an end", pod, "spec: {restartPolicy: Always}, " + runningPod, done("")},
		{"new run", pipelineRun, "", waiting("Waiting to complete (Pending)")},
		{"running run", pipelineRun, conditions("Succeeded=Unknown"), waiting("Waiting to complete (Why)")},
		{"succeeded run", "tekton.dev/v1 TaskRun", conditions("Succeeded=True"), done("Completed")},
		{"failed run", pipelineRun, conditions("Succeeded=False"), failed("Failed with reason Why: text")},
		{"pending run", pipelineRun, "spec: {status: PipelineRunPending}", noted("it is marked as pending, so it has not started")},
		{"running workflow", workflow, "status: {phase: Running}", waiting("Waiting to complete (Running)")},
		{"succeeded workflow under its TTL", workflow, terminating + "status: {phase: Succeeded}", done("Completed")},
		{"failed workflow", workflow, "status: {phase: Failed, message: step}", failed("Failed with reason Failed: step")},
		{"broken workflow", workflow, "status: {phase: Error, message: step}", failed("Failed with reason Error: step")},
		{"other kind", "v1 ConfigMap", "", done("")},
	})
}

func TestJobSuspendedByAQueueIsAwaited(t *testing.T) {
	verify(t, Checker{}, Wait{Manifest: parse(t, job, "")}, []example{
		{"queued", job, "spec: {suspend: true}", waiting("Waiting to complete (0 active, 0 failed, 0 succeeded)")},
	})
}

func TestOptions(t *testing.T) {
	verify(t, Checker{CustomResources: true, IgnoreFailingAPIServices: true}, Wait{}, []example{
		{"ignored API", apiService, conditions("Available=False"), done("Ignoring (Condition Available is not True (False))")},
		{"unready", widget, conditions("Ready=False"), waiting("text")},
		{"reconciling", widget, conditions("Reconciling=True"), waiting("text")},
		{"stalled", widget, conditions("Stalled=True"), failed("text")},
		{"ready", widget, conditions("Ready=True"), done("")},
		{"built-in kinds keep their rule", "v1 PersistentVolumeClaim", "status: {phase: Pending}", done("")},
	})
}

func TestAwaitsAndRunning(t *testing.T) {
	const waitsForReady = "metadata: {annotations: {" + object.AnnotationWaitFor + ": condition=Ready}}, "
	for _, c := range []struct {
		kind, fields    string
		awaits, running bool
	}{
		{"v1 ConfigMap", "", false, false},
		{widget, "", false, false},
		{widget, waitsForReady, true, true},
		{widget, waitsForReady + conditions("Ready=True"), true, false},
		{deployment, "", true, false},
		{job, "", true, true},
		{job, "spec: {suspend: true}", true, true},
		{job, conditions("Failed=True"), true, false},
		{pod, runningPod, true, true},
		{pod, "status: {phase: Succeeded}", true, false},
		{workflow, "status: {phase: Running}", false, true},
		{pipelineRun, conditions("Succeeded=True"), false, false},
	} {
		o := parse(t, c.kind, c.fields)
		if awaits, running := (Checker{}).Awaits(o), (Checker{}).Running(o); awaits != c.awaits || running != c.running {
			t.Errorf("%s {%s}: Awaits is %t and Running is %t", c.kind, c.fields, awaits, running)
		}
	}
}
