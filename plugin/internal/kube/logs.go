package kube

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// drainTimeout is how long logs are still read after following is cancelled.
const drainTimeout = 2 * time.Second

// LogOptions say whose logs to read.
type LogOptions struct {
	Selector string
	// Namespaces are searched if pods cannot be listed across the cluster.
	Namespaces []string
	Follow     bool
	// Lines is how many of a container's earlier lines to read. Negative means all.
	Lines int64
	// Containers picks a pod's containers, or none to skip it. If it is nil, all are read.
	Containers func(pod *object.Object) (names []string)
}

// LogKind tells a container's output from news about the container.
type LogKind int

// The kinds of LogEvent.
const (
	// Text is a line of output, without its line ending.
	Text LogKind = iota
	// Waiting means that the container has not started.
	Waiting
	// Starting and Ending enclose all else that is delivered for a container but Waiting.
	Starting
	// Stopped means that a followed container has exited.
	Stopped
	// Ending has the reason in Text if the log could not be read.
	Ending
)

// LogEvent is one line of a container's log, or a marker.
type LogEvent struct {
	Pod, Container string
	Kind           LogKind
	Text           string
}

// ContainerNames returns a pod's init containers and containers.
func ContainerNames(pod *object.Object) []string {
	var names []string
	for _, container := range append(pod.Maps("spec", "initContainers"), pod.Maps("spec", "containers")...) {
		names = append(names, object.Text(container, "name"))
	}
	return names
}

// Logs delivers the logs of the matching pods, finished containers included, one
// event at a time. When following, it also picks up new pods and restarts, and
// returns nil soon after ctx ends, having drained what the containers wrote until then.
func (c *Client) Logs(ctx context.Context, o LogOptions, deliver func(LogEvent)) error {
	if o.Containers == nil {
		o.Containers = ContainerNames
	}
	var delivering sync.Mutex
	reader := &logReader{client: c, options: o, tails: map[containerID]*tail{}, deliver: func(event LogEvent) {
		delivering.Lock()
		defer delivering.Unlock()
		deliver(event)
	}}
	if o.Follow {
		return reader.follow(ctx)
	}
	return reader.readOnce(ctx)
}

type containerID struct{ podUID, name string }

type logReader struct {
	client  *Client
	options LogOptions
	deliver func(LogEvent)

	mu      sync.Mutex
	tails   map[containerID]*tail
	running sync.WaitGroup
}

func (r *logReader) listPods(ctx context.Context) (*Listing, error) {
	listing, err := r.client.List(ctx, Pods, Query{Labels: r.options.Selector, Fallback: r.options.Namespaces})
	if err == nil && len(listing.scopes) == 0 {
		err = &PodsForbiddenError{Namespaces: r.options.Namespaces, Err: listing.Refusal}
	}
	return listing, err
}

// readOnce reads one container after another, so that their lines do not mix.
func (r *logReader) readOnce(ctx context.Context) error {
	listing, err := r.listPods(ctx)
	if err != nil {
		return err
	}
	var failures []error
	for _, pod := range listing.Objects {
		for _, container := range r.options.Containers(pod) {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			failures = append(failures, r.newTail(pod, container, r.options.Lines).run(ctx))
		}
	}
	return errors.Join(failures...)
}

func (r *logReader) follow(ctx context.Context) error {
	reading, stop := Outlive(ctx, drainTimeout)
	defer stop()

	// A deploy can be over before its pods are first listed, so this list outlives ctx too.
	listing, err := r.listPods(reading)
	if err != nil {
		return err
	}
	for _, pod := range listing.Objects {
		r.observe(reading, Event{Object: pod}, r.options.Lines)
	}
	// All that a new pod has written is news.
	err = r.client.Watch(ctx, listing, func(event Event) { r.observe(reading, event, -1) })
	if err != nil {
		stop()
	}

	// The watch may be behind whatever told the caller that its work is done.
	if len(r.tails) > 0 {
		if last, err := r.listPods(reading); err == nil {
			for _, pod := range last.Objects {
				r.observe(reading, Event{Object: pod}, -1)
			}
		}
	}
	for _, t := range r.tails {
		t.windDown()
	}
	r.running.Wait()
	return err
}

func (r *logReader) observe(ctx context.Context, event Event, lines int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	pod := event.Object
	for _, container := range r.options.Containers(pod) {
		id := containerID{pod.UID(), container}
		if t := r.tails[id]; t != nil {
			t.update(pod, event.Deleted)
		} else if !event.Deleted {
			t = r.newTail(pod, container, lines)
			r.tails[id] = t
			r.running.Go(func() {
				_ = t.run(ctx) // Its Ending event tells of a failure, and the other containers go on.
			})
		}
	}
}

// PodsForbiddenError means that logs cannot be read because pods may not be listed.
type PodsForbiddenError struct {
	Namespaces []string
	Err        error
}

func (e *PodsForbiddenError) Error() string {
	var quoted []string
	for _, namespace := range namespacesAmong(e.Namespaces) {
		quoted = append(quoted, strconv.Quote(namespace))
	}
	return `pods is forbidden: User cannot list resource "pods" in API group "" in the namespace(s) ` + strings.Join(quoted, ", ")
}

func (e *PodsForbiddenError) Unwrap() error { return e.Err }
