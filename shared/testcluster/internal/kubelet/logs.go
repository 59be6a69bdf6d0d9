package kubelet

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// LogAnnotation on a pod is the text of its containers' logs.
const LogAnnotation = "testcluster/log"

// serveLog answers the API server's request for a container's log.
func (n *Node) serveLog(w http.ResponseWriter, r *http.Request) {
	pods, container, options := n.client.CoreV1().Pods(r.PathValue("namespace")), r.PathValue("container"), r.URL.Query()
	pod, err := pods.Get(r.Context(), r.PathValue("pod"), metav1.GetOptions{})
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	previous := options.Get("previous") == "true"
	lines, running, err := containerLog(pod, container, previous)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	sent := 0
	if tail, err := strconv.Atoi(options.Get("tailLines")); err == nil {
		sent = max(0, len(lines)-tail)
	}
	send := func() {
		for ; sent < len(lines); sent++ {
			if options.Get("timestamps") == "true" {
				fmt.Fprint(w, pod.Status.StartTime.Add(time.Duration(sent)).UTC().Format(time.RFC3339Nano), " ")
			}
			_, _ = io.WriteString(w, lines[sent]) // A reader that has left ends the request's context.
		}
		_ = http.NewResponseController(w).Flush()
	}
	w.Header().Set("Content-Type", "text/plain")
	send()
	if !running || options.Get("follow") != "true" {
		return
	}

	changes, err := pods.Watch(r.Context(), metav1.SingleObject(pod.ObjectMeta))
	if err != nil {
		return
	}
	defer changes.Stop()
	for change := range changes.ResultChan() {
		if change.Type != watch.Modified {
			return
		}
		lines, running, _ = containerLog(change.Object.(*corev1.Pod), container, previous)
		if send(); !running {
			return
		}
	}
}

// containerLog returns a container's log so far, and whether more may follow.
func containerLog(pod *corev1.Pod, container string, previous bool) (lines []string, running bool, err error) {
	statuses := containerStatuses(pod)
	i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == container })
	if i < 0 {
		return nil, false, fmt.Errorf("container %q in pod %q is waiting to start: ContainerCreating", container, pod.Name)
	}
	state, last := statuses[i].State, statuses[i].LastTerminationState
	switch {
	case last.Terminated != nil:
		state = last
	case previous:
		return nil, false, fmt.Errorf("previous terminated container %q in pod %q not found", container, pod.Name)
	case state.Waiting != nil:
		return nil, false, fmt.Errorf("container %q in pod %q is waiting to start: %s", container, pod.Name, state.Waiting.Reason)
	}
	text, set := pod.Annotations[LogAnnotation+"."+container]
	if !set {
		text, set = pod.Annotations[LogAnnotation]
	}
	if !set {
		text = container + " started\n"
		if state.Terminated != nil {
			text += fmt.Sprintf("%s exited with code %d\n", container, state.Terminated.ExitCode)
		}
	}
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSuffix(line, "\n")+"\n")
	}
	return lines, state.Running != nil, nil
}
