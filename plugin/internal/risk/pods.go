package risk

import (
	"math"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// restarts reports whether a change ends running pods, or their containers, and starts others.
func restarts(c *plan.Change) bool {
	if !updates(c) || replicas(c.Before) == 0 || replicas(c.After) == 0 {
		return false
	}
	switch {
	case c.After.Is(object.Pod):
		return replaces(c) || !object.Equal(images(c.Before), images(c.After))
	case c.After.Is(object.ReplicaSet):
		return replaces(c)
	case c.After.Is(object.Deployment, object.StatefulSet, object.DaemonSet):
		// A rollout that resumes catches up with the changes made meanwhile.
		resumes := heldPods(c.After) < heldPods(c.Before)
		outdated := resumes || !object.Equal(c.Before.PodTemplate(), c.After.PodTemplate())
		return replaces(c) || outdated && heldPods(c.After) < min(replicas(c.Before), replicas(c.After))
	}
	return false
}

// heldPods returns how many of a workload's pods stay as they are when its template changes.
func heldPods(o *object.Object) int64 {
	if o.Bool("spec", "paused") || o.Text("spec", "updateStrategy", "type") == "OnDelete" {
		return math.MaxInt64
	}
	partition, _ := o.Int("spec", "updateStrategy", "rollingUpdate", "partition")
	return partition
}

func scalesToZero(c *plan.Change) bool {
	return updates(c) && replicas(c.Before) > 0 && replicas(c.After) == 0
}

// dropsClaims reports whether a StatefulSet is scaled down, and deletes the claims of the pods that go.
func dropsClaims(c *plan.Change) bool {
	return updates(c) && c.After.Is(object.StatefulSet) && replicas(c.After) < replicas(c.Before) &&
		c.After.Text("spec", "persistentVolumeClaimRetentionPolicy", "whenScaled") == "Delete"
}

// replicas is 1 where an object does not say, as the server's default is.
func replicas(o *object.Object) int64 {
	if count, set := o.Int("spec", "replicas"); set {
		return count
	}
	return 1
}

func images(pod *object.Object) (names []any) {
	for _, container := range pod.Maps("spec", "containers") {
		names = append(names, container["image"])
	}
	return names
}
