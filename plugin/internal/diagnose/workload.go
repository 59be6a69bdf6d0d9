package diagnose

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// How controllers tell one revision's ReplicaSet or pods from another's.
const (
	deploymentRevision  = "deployment.kubernetes.io/revision"
	statefulSetRevision = "controller-revision-hash"
	daemonSetGeneration = "deprecated.daemonset.template.generation"
	daemonPodGeneration = "pod-template-generation"
)

func (q *inquiry) examineWorkload(ctx context.Context) {
	workload := q.Object
	var written metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(workload.Map("spec", "selector"), &written) != nil {
		return
	}
	selector, err := metav1.LabelSelectorAsSelector(&written)
	if err != nil {
		return
	}
	selected := kube.Query{Namespace: workload.Namespace(), Labels: selector.String()}

	creator := workload
	if workload.Is(object.Deployment) {
		creator = newestReplicaSet(workload, q.list(ctx, kube.ReplicaSets, selected))
	}
	current, earlier := byRevision(workload, creator, q.list(ctx, kube.Pods, selected))
	q.addRefusal(ctx, cmp.Or(creator, workload))
	q.addPods(ctx, current)
	if !q.Faulty && workload.Is(object.StatefulSet) {
		// Here alone an earlier revision can be the cause: it is not replaced until it is ready.
		if q.addPods(ctx, earlier); q.Faulty {
			q.add(0, "That pod is of an earlier revision. A StatefulSet waits for it even so; delete the pod to have it replaced.")
		}
	}
	if !q.Faulty && workload.Is(object.Job) {
		// A Job deletes its pods when it runs out of time, or of restarts in place.
		events := warnings(q.events(ctx, workload), failedCreate)
		q.Faulty = len(events) > 0
		q.addEvents(0, events)
	}
}

func newestReplicaSet(deployment *object.Object, sets []*object.Object) *object.Object {
	wanted, _ := deployment.Annotation(deploymentRevision)
	for _, set := range sets {
		if revision, _ := set.Annotation(deploymentRevision); revision == wanted && owns(deployment, set) {
			return set
		}
	}
	return nil
}

func owns(parent, child *object.Object) bool {
	return slices.ContainsFunc(child.Owners(), func(owner object.Owner) bool { return owner.UID == parent.UID() })
}

// byRevision splits a workload's own pods into those of its latest template and the rest.
// creator is what makes its pods, or nil if that is a ReplicaSet which could not be seen.
func byRevision(workload, creator *object.Object, pods []*object.Object) (current, earlier []*object.Object) {
	for _, pod := range pods {
		switch {
		case creator == nil && !madeByProgressingSet(workload, pod), creator != nil && !owns(creator, pod):
		case isOutdated(workload, pod):
			earlier = append(earlier, pod)
		default:
			current = append(current, pod)
		}
	}
	return current, earlier
}

// madeByProgressingSet relies on a Deployment's Progressing condition, which quotes the name of its newest ReplicaSet.
func madeByProgressingSet(deployment, pod *object.Object) bool {
	message := object.Text(condition(deployment, "Progressing", "True"), "message") +
		object.Text(condition(deployment, "Progressing", "False"), "message")
	return slices.ContainsFunc(pod.Owners(), func(owner object.Owner) bool {
		return owner.Kind == object.ReplicaSet.Kind && strings.Contains(message, strconv.Quote(owner.Name))
	})
}

func isOutdated(workload, pod *object.Object) bool {
	switch workload.GroupKind() {
	case object.StatefulSet:
		revision, _ := pod.Label(statefulSetRevision)
		return revision != workload.Text("status", "updateRevision")
	case object.DaemonSet:
		generation, _ := pod.Label(daemonPodGeneration)
		wanted, _ := workload.Annotation(daemonSetGeneration)
		return generation != wanted
	}
	return false
}

const failedCreate = "FailedCreate"

// addRefusal says why the server will not let a controller make pods: a quota, a policy, a missing ServiceAccount.
func (q *inquiry) addRefusal(ctx context.Context, creator *object.Object) {
	var refusal map[string]any
	if creator.Is(object.Deployment, object.ReplicaSet) {
		refusal = condition(creator, "ReplicaFailure", "True")
	} else {
		refusal = standingRefusal(q.events(ctx, creator))
	}
	if refusal != nil {
		q.Faulty = true
		q.add(0, name(creator)+" cannot create pods: "+reasonAndMessage(refusal))
	}
}

// standingRefusal returns the latest FailedCreate, unless a pod has been made since.
func standingRefusal(events []*object.Object) map[string]any {
	var refusal *object.Object
	for _, event := range events {
		switch reason := event.Text("reason"); {
		case reason == failedCreate:
			refusal = event
		case reason == "SuccessfulCreate" && refusal != nil && lastSeen(event).After(lastSeen(refusal)):
			refusal = nil
		}
	}
	if refusal == nil {
		return nil
	}
	return refusal.Content
}
