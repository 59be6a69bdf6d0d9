package kubelet

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// syncPod moves a pod one step forward. Each write triggers another call for the next step.
func (n *Node) syncPod(ctx context.Context, pod *corev1.Pod) error {
	pods := n.client.CoreV1().Pods(pod.Namespace)
	if !ended(pod) {
		updated := pod.DeepCopy()
		report(updated, metav1.Now().Rfc3339Copy())
		if equality.Semantic.DeepEqual(pod.Status, updated.Status) {
			return nil
		}
		// Events go first, so that whoever sees the status can find them.
		n.warn(ctx, updated)
		_, err := pods.UpdateStatus(ctx, updated, metav1.UpdateOptions{})
		return err
	}
	if grace := pod.DeletionGracePeriodSeconds; grace != nil && *grace > 0 {
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
	}
	return nil
}

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func containerStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// warn records the events that a kubelet would for the pod's failing containers.
func (n *Node) warn(ctx context.Context, pod *corev1.Pod) {
	for _, status := range containerStatuses(pod) {
		var reason, message string
		switch waiting := status.State.Waiting; {
		case waiting != nil && waiting.Reason == reasonImagePull:
			reason, message = "Failed", fmt.Sprintf("Failed to pull image %q: not found", status.Image)
		case waiting != nil && waiting.Reason == reasonCrashLoop:
			reason, message = "BackOff", fmt.Sprintf("Back-off restarting failed container %s in pod %s_%s(%s)", status.Name, pod.Name, pod.Namespace, pod.UID)
		case status.State.Running != nil && !status.Ready && steered(status.Image, unready):
			reason, message = "Unhealthy", "Readiness probe failed: connection refused"
		default:
			continue
		}
		now := metav1.Now()
		// As on a real node, events are best effort. The name keeps a retry from repeating one.
		_, _ = n.client.CoreV1().Events(pod.Namespace).Create(ctx, &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Name: fmt.Sprintf("%s.%s.%s", pod.UID, status.Name, reason)},
			InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
			Type:           corev1.EventTypeWarning, Reason: reason, Message: message,
			Source: corev1.EventSource{Component: "kubelet", Host: NodeName},
			Count:  1, FirstTimestamp: now, LastTimestamp: now,
		}, metav1.CreateOptions{})
	}
}
