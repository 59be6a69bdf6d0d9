package kubelet

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FinishAnnotation on a pod ends its held containers, with [Success] or [Failure].
const (
	FinishAnnotation = "testcluster/finish"
	Success          = "success"
	Failure          = "failure"
)

// Words in an image's name that steer its container.
const (
	missing = "missing"
	crash   = "crash"
	fail    = "fail"
	hold    = "hold"
	unready = "unready"
)

const (
	reasonImagePull    = "ImagePullBackOff"
	reasonCrashLoop    = "CrashLoopBackOff"
	reasonInitializing = "PodInitializing"

	// crashes is a Job's default backoff limit, so that a Job whose pod restarts in place gives up.
	crashes = 6
	// exitTerminated is the exit code after SIGTERM.
	exitTerminated = 143
)

func steered(image, word string) bool { return strings.Contains(image, word) }

// report sets a pod's status. It changes nothing unless the rest of the pod has changed.
func report(pod *corev1.Pod, now metav1.Time) {
	status := &pod.Status
	if status.StartTime == nil {
		status.StartTime = &now
	}
	status.HostIP, status.HostIPs = "127.0.0.1", []corev1.HostIP{{IP: "127.0.0.1"}}
	status.InitContainerStatuses, status.ContainerStatuses = nil, nil

	initialized, failed := true, false
	for _, c := range pod.Spec.InitContainers {
		sidecar := c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
		policy := pod.Spec.RestartPolicy
		if sidecar {
			policy = corev1.RestartPolicyAlways
		} else if policy == corev1.RestartPolicyAlways {
			policy = corev1.RestartPolicyOnFailure
		}
		s := containerStatus(pod, c, policy, initialized)
		if !sidecar {
			s.Ready = s.State.Terminated != nil && s.State.Terminated.ExitCode == 0
			failed = failed || s.State.Terminated != nil && !s.Ready
		}
		initialized = initialized && (s.Ready || sidecar && s.State.Running != nil)
		status.InitContainerStatuses = append(status.InitContainerStatuses, s)
	}

	var notReady []string
	started, active := true, false
	for _, c := range pod.Spec.Containers {
		s := containerStatus(pod, c, pod.Spec.RestartPolicy, initialized)
		if !s.Ready {
			notReady = append(notReady, c.Name)
		}
		started = started && (s.State.Waiting == nil || s.RestartCount > 0)
		active = active || initialized && s.State.Terminated == nil
		failed = failed || s.State.Terminated != nil && s.State.Terminated.ExitCode != 0
		status.ContainerStatuses = append(status.ContainerStatuses, s)
	}

	ready := corev1.PodCondition{Status: conditionStatus(len(notReady) == 0)}
	if len(notReady) > 0 {
		ready.Reason, ready.Message = "ContainersNotReady", fmt.Sprintf("containers with unready status: %v", notReady)
	}
	switch {
	case started && !active && !failed:
		status.Phase, ready.Reason, ready.Message = corev1.PodSucceeded, "PodCompleted", ""
	case failed && !active, pod.DeletionTimestamp != nil:
		status.Phase, ready.Reason, ready.Message = corev1.PodFailed, "PodFailed", ""
	case started:
		status.Phase = corev1.PodRunning
	default:
		status.Phase = corev1.PodPending
	}
	setCondition(status, corev1.PodScheduled, corev1.PodCondition{Status: corev1.ConditionTrue}, now)
	setCondition(status, corev1.PodInitialized, corev1.PodCondition{Status: conditionStatus(initialized)}, now)
	setCondition(status, corev1.ContainersReady, ready, now)
	setCondition(status, corev1.PodReady, ready, now)
}

func containerStatus(pod *corev1.Pod, c corev1.Container, policy corev1.RestartPolicy, mayStart bool) corev1.ContainerStatus {
	status := corev1.ContainerStatus{Name: c.Name, Image: c.Image}
	start := *pod.Status.StartTime
	exit := func(code int32, reason string) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason, StartedAt: start, FinishedAt: start}}
	}
	outcome := pod.Annotations[FinishAnnotation]
	fails := steered(c.Image, crash) || steered(c.Image, fail) || steered(c.Image, hold) && outcome == Failure
	runs := policy == corev1.RestartPolicyAlways || steered(c.Image, unready) || steered(c.Image, hold) && outcome == ""
	switch {
	case !mayStart:
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: reasonInitializing}
	case steered(c.Image, missing):
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: reasonImagePull, Message: fmt.Sprintf("Back-off pulling image %q", c.Image)}
	case fails && policy == corev1.RestartPolicyNever:
		status.State = exit(1, "Error")
	case fails:
		message := fmt.Sprintf("back-off 5m0s restarting failed container=%s pod=%s_%s(%s)", c.Name, pod.Name, pod.Namespace, pod.UID)
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: reasonCrashLoop, Message: message}
		status.LastTerminationState, status.RestartCount = exit(1, "Error"), crashes
	case !runs:
		status.State = exit(0, "Completed")
	case pod.DeletionTimestamp != nil:
		status.State = exit(exitTerminated, "Error")
	default:
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: start}
		status.Ready = !steered(c.Image, unready)
	}
	status.Started = new(status.State.Running != nil)
	return status
}

func conditionStatus(holds bool) corev1.ConditionStatus {
	if holds {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}

func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, condition corev1.PodCondition, now metav1.Time) {
	condition.Type, condition.LastTransitionTime = kind, now
	i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if i < 0 {
		status.Conditions = append(status.Conditions, condition)
		return
	}
	if status.Conditions[i].Status == condition.Status {
		condition.LastTransitionTime = status.Conditions[i].LastTransitionTime
	}
	status.Conditions[i] = condition
}
