package diagnose

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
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

func (d *diagnosis) examineWorkload(ctx context.Context) {
	workload := d.Object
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
		creator = newestReplicaSet(workload, d.list(ctx, kube.ReplicaSets, selected))
	}
	current, earlier := byRevision(workload, creator, d.list(ctx, kube.Pods, selected))
	d.addCreateFailure(ctx, cmp.Or(creator, workload))
	d.addPods(ctx, current)
	if !d.Faulty && workload.Is(object.StatefulSet) {
		// Here alone an earlier revision can be the cause: it is not replaced until it is ready.
		if d.addPods(ctx, earlier); d.Faulty {
			d.add(0, "That pod is of an earlier revision. A StatefulSet waits for it even so; delete the pod to have it replaced.")
		}
	}
	if !d.Faulty && workload.Is(object.Job) {
		// A Job deletes its pods when it runs out of time, or of restarts in place.
		d.addWarnings(ctx, failedCreate)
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

// addCreateFailure says why the server will not let a controller make pods: a quota, a policy, a missing ServiceAccount.
func (d *diagnosis) addCreateFailure(ctx context.Context, creator *object.Object) {
	var failure map[string]any
	if creator.Is(object.Deployment, object.ReplicaSet) {
		failure = condition(creator, "ReplicaFailure", "True")
	} else {
		failure = latestCreateFailure(d.events(ctx, creator))
	}
	if failure != nil {
		d.Faulty = true
		d.add(0, fold.Name(creator)+" cannot create pods: "+reasonAndMessage(failure))
	}
}

// latestCreateFailure returns the latest FailedCreate, unless a pod has been made since.
func latestCreateFailure(events []*object.Object) map[string]any {
	var failure *object.Object
	for _, event := range events {
		switch reason := event.Text("reason"); {
		case reason == failedCreate:
			failure = event
		case reason == "SuccessfulCreate" && failure != nil && lastSeen(event).After(lastSeen(failure)):
			failure = nil
		}
	}
	if failure == nil {
		return nil
	}
	return failure.Content
}
