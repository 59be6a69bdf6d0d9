package ready

import (
	"testing"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func TestWorkloads(t *testing.T) {
	const (
		three     = "spec: {replicas: 3}, "
		paused    = "spec: {replicas: 3, paused: true}, "
		onDelete  = "spec: {replicas: 3, updateStrategy: {type: OnDelete}}, "
		partition = "spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, "
		running   = "status: {replicas: 3, readyReplicas: 3, "
	)
	leftOld := noted("its update strategy is OnDelete, so pods still run the old revision (3 of them) until deleted")
	verify(t, Checker{}, Wait{}, []example{
		{"Deployment unobserved", deployment, unobserved, awaitsSecond},
		{"Deployment unavailable", deployment, three + "status: {unavailableReplicas: 2}", waiting("Waiting for 2 unavailable replicas")},
		{"Deployment unready", deployment, three + "status: {readyReplicas: 1}", waiting("Waiting for 2 replicas to be ready")},
		{"Deployment ready with old pods only", deployment, three + running + "}", waiting("Waiting for 3 replicas to be updated")},
		{"Deployment with an old pod left", deployment, three + "status: {replicas: 4, readyReplicas: 4, updatedReplicas: 3}", waiting("Waiting for 1 replicas to be deleted")},
		{"Deployment rolled out", deployment, three + running + "updatedReplicas: 3}", done("")},
		{"Deployment over quota", deployment, conditions("ReplicaFailure=True"), waiting("Deployment has encountered replica failure: Why (message: text)")},
		{"Deployment stalled", deployment, conditions("Progressing=False"), failed("Deployment is not progressing: Why (message: text)")},
		{"Deployment paused", deployment, paused + running + "}", noted("it is paused, so pods still run the old revision (3 of them)")},
		{"Deployment created paused", deployment, paused, noted("it is paused, so it starts no pods")},
		{"Deployment paused and scaling", deployment, paused + "status: {replicas: 3, updatedReplicas: 3, unavailableReplicas: 1}", waiting("Waiting for 1 unavailable replicas")},
		{"Deployment at zero", deployment, "spec: {replicas: 0}", done("")},

		{"StatefulSet unobserved", statefulSet, unobserved, awaitsSecond},
		{"StatefulSet updating", statefulSet, three + running + "updatedReplicas: 1}", waiting("Waiting for 2 replicas to be updated")},
		{"StatefulSet unready", statefulSet, three + "status: {updatedReplicas: 3}", waiting("Waiting for 3 replicas to be ready")},
		{"StatefulSet shrinking", statefulSet, running + "updatedReplicas: 3}", waiting("Waiting for 2 replicas to be deleted")},
		{"StatefulSet rolled out", statefulSet, three + running + "updatedReplicas: 3}", done("")},
		{"StatefulSet OnDelete", statefulSet, onDelete + running + "}", leftOld},
		{"StatefulSet OnDelete and unready", statefulSet, onDelete + "status: {replicas: 3, readyReplicas: 2}", waiting("Waiting for 1 replicas to be ready")},
		{"StatefulSet above its partition", statefulSet, partition + running + "}", waiting("Waiting for 1 replicas to be updated")},
		{"StatefulSet at its partition", statefulSet, partition + running + "updatedReplicas: 1}", noted("its partition is 2, so pods still run the old revision (2 of them)")},
		{"StatefulSet at zero", statefulSet, "spec: {replicas: 0}", done("")},

		{"DaemonSet unobserved", daemonSet, unobserved, awaitsSecond},
		{"DaemonSet updating", daemonSet, "status: {desiredNumberScheduled: 3}", waiting("Waiting for 3 updated pods to be scheduled")},
		{"DaemonSet rolled out", daemonSet, "status: {desiredNumberScheduled: 3, updatedNumberScheduled: 3}", done("")},
		{"DaemonSet OnDelete", daemonSet, onDelete + "status: {desiredNumberScheduled: 3}", leftOld},
		{"DaemonSet OnDelete and unavailable", daemonSet, onDelete + "status: {desiredNumberScheduled: 3, numberUnavailable: 1}", waiting("Waiting for 1 unavailable pods")},
		{"DaemonSet without nodes", daemonSet, "", noted("it fits no node, so no pod runs")},
	})
}

func TestProgressDeadlineOfAnEarlierSpec(t *testing.T) {
	stalledAt := func(clock, counts string) string {
		return `spec: {progressDeadlineSeconds: 60}, metadata: {managedFields: [
			{time: '2025-03-01T12:00:00Z', fieldsV1: {'f:spec': {}}}, {time: '2025-03-01T12:30:00Z', fieldsV1: {'f:status': {}}}]},
			status: {` + counts + `, conditions: [{type: Progressing, status: 'False', reason: Late, lastUpdateTime: '2025-03-01T` + clock + "Z'}]}"
	}
	stalled := failed("Deployment is not progressing: Late (message: )")
	verify(t, Checker{}, Wait{Started: noon, Now: noon.Add(10 * time.Second)}, []example{
		{"is no failure", deployment, stalledAt("11:00:00", "unavailableReplicas: 1"),
			State{Phase: Ongoing, Message: "Waiting for 1 unavailable replicas", Recheck: 50 * time.Second}},
		{"ends with the rollout", deployment, stalledAt("11:00:00", "replicas: 1, readyReplicas: 1, updatedReplicas: 1"), done("")},
		{"of this spec fails", deployment, stalledAt("12:00:05", "unavailableReplicas: 1"), stalled},
	})
	verify(t, Checker{}, Wait{Started: noon, Now: noon.Add(time.Minute)}, []example{
		{"fails once this spec's has passed too", deployment, stalledAt("11:00:00", "unavailableReplicas: 1"), stalled},
	})
}

func TestMinimumReplicas(t *testing.T) {
	replicaSet := func(owner, revision, available string) *object.Object {
		return parse(t, "apps/v1 ReplicaSet", "metadata: {ownerReferences: [{uid: "+owner+"}], annotations: {"+annotationRevision+": '"+revision+
			"'}}, status: {availableReplicas: "+available+"}")
	}
	wanting := func(minimum, updated string) string {
		return "metadata: {uid: ours, annotations: {" + annotationRevision + ": '2', " + object.AnnotationMinimumReplicas + ": '" + minimum +
			"'}}, spec: {replicas: 5}, status: {unavailableReplicas: 3, updatedReplicas: " + updated + "}"
	}
	children := []*object.Object{replicaSet("ours", "2", "2"), replicaSet("ours", "1", "5"), replicaSet("other", "2", "5")}
	short := func(minimum, available int) State {
		return waiting("Waiting for at least %d available replicas (currently %d available)", minimum, available)
	}
	verify(t, Checker{}, Wait{Children: children}, []example{
		{"reached", deployment, wanting("2", "5"), done("")},
		{"not reached", deployment, wanting("3", "5"), short(3, 2)},
		{"a share rounds down", deployment, wanting("59%", "5"), done("")},
		{"at most all", deployment, wanting("9", "5"), short(5, 2)},
		{"at least one, and of the new spec", deployment, wanting("0", "0"), short(1, 0)},
	})
	if kinds := NeedsChildren(parse(t, deployment, wanting("2", "5"))); len(kinds) != 1 || kinds[0] != object.ReplicaSet {
		t.Errorf("NeedsChildren is %v", kinds)
	}
}
