package ready

import (
	"fmt"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func checkStatefulSet(o *object.Object, _ Wait) State {
	if !isObserved(o) {
		return awaitGeneration(o)
	}
	wanted, updated := replicas(o), statusNumber(o, "updatedReplicas")
	partition, _ := o.Int("spec", "updateStrategy", "rollingUpdate", "partition")
	due := wanted - partition
	if updatesOnDelete(o) {
		due = 0
	}
	switch ready, present := statusNumber(o, "readyReplicas"), statusNumber(o, "replicas"); {
	case updated < due:
		return waitingForReplicas(due-updated, "updated")
	case ready < wanted:
		return waitingForReplicas(wanted-ready, "ready")
	case present > wanted:
		return waitingForReplicas(present-wanted, "deleted")
	case updated < wanted && updatesOnDelete(o):
		return notedOnDelete(wanted - updated)
	case updated < wanted:
		return noted("its partition is %d, so %s", partition, oldPods(wanted-updated))
	}
	return done("")
}

// checkReplicaSet does not ask which template the pods have, since a ReplicaSet replaces none.
func checkReplicaSet(o *object.Object, _ Wait) State {
	if !isObserved(o) {
		return awaitGeneration(o)
	}
	if failure := findCondition(o, "ReplicaFailure"); failure.isTrue() {
		return waiting("ReplicaSet has encountered replica failure: %s", failure.cause())
	}
	if unavailable := replicas(o) - statusNumber(o, "availableReplicas"); unavailable > 0 {
		return waiting("Waiting for %d unavailable replicas", unavailable)
	}
	return done("")
}

func checkDaemonSet(o *object.Object, _ Wait) State {
	if !isObserved(o) {
		return awaitGeneration(o)
	}
	wanted := statusNumber(o, "desiredNumberScheduled")
	switch old, unavailable := wanted-statusNumber(o, "updatedNumberScheduled"), statusNumber(o, "numberUnavailable"); {
	case old > 0 && !updatesOnDelete(o):
		return waiting("Waiting for %d updated pods to be scheduled", old)
	case unavailable > 0:
		return waiting("Waiting for %d unavailable pods", unavailable)
	case old > 0:
		return notedOnDelete(old)
	case wanted == 0:
		return noted("it fits no node, so no pod runs")
	}
	return done("")
}

func updatesOnDelete(o *object.Object) bool {
	return o.Text("spec", "updateStrategy", "type") == "OnDelete"
}

func notedOnDelete(pods int64) State {
	return noted("its update strategy is OnDelete, so %s until deleted", oldPods(pods))
}

func oldPods(count int64) string {
	return fmt.Sprintf("pods still run the old revision (%d of them)", count)
}

func replicas(o *object.Object) int64 {
	if count, found := o.Int("spec", "replicas"); found {
		return count
	}
	return 1
}

func waitingForReplicas(count int64, goal string) State {
	return waiting("Waiting for %d replicas to be %s", count, goal)
}
