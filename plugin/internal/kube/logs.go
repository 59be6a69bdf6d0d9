package kube

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// drainTimeout is how long logs are still read after following is cancelled.
const drainTimeout = 2 * time.Second

// LogOptions say whose logs to read.
type LogOptions struct {
	Selector string
	// Namespaces are searched if pods cannot be listed across the cluster.
	Namespaces []string
	// WholeNamespaces have pods that Selector misses. All of theirs are offered to Containers.
	WholeNamespaces []string
	Follow          bool
	// Lines is how many of a container's earlier lines to read. Negative means all.
	Lines int64
	// Containers picks a pod's containers, or none to skip it, for one pod at a time. If it is nil, all are read.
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
	reader, err := c.OpenLogs(ctx, o)
	if err != nil {
		return err
	}
	return reader.Read(ctx, deliver)
}

// OpenLogs is the first half of Logs. It lists the pods.
func (c *Client) OpenLogs(ctx context.Context, o LogOptions) (_ *LogReader, err error) {
	if o.Containers == nil {
		o.Containers = ContainerNames
	}
	r := &LogReader{client: c, options: o, tails: map[containerID]*tail{}}
	r.Pods, r.listings, err = r.listPods(ctx)
	return r, err
}

// Read is the second half of Logs.
func (r *LogReader) Read(ctx context.Context, deliver func(LogEvent)) error {
	var delivering sync.Mutex
	r.deliver = func(event LogEvent) {
		delivering.Lock()
		defer delivering.Unlock()
		deliver(event)
	}
	if r.options.Follow {
		return r.follow(ctx)
	}
	return r.readOnce(ctx)
}

type containerID struct{ podUID, name string }

// LogReader reads the logs of some pods.
type LogReader struct {
	// Pods are those that were there when it was opened.
	Pods     []*object.Object
	listings []*Listing

	client  *Client
	options LogOptions
	deliver func(LogEvent)

	mu      sync.Mutex
	tails   map[containerID]*tail
	running sync.WaitGroup
}

// listPods returns the pods once each, and the listings that they are from.
func (r *LogReader) listPods(ctx context.Context) (pods []*object.Object, listings []*Listing, err error) {
	selected, err := r.client.List(ctx, Pods, Query{Labels: r.options.Selector, Fallback: r.options.Namespaces})
	if err != nil {
		return nil, nil, err
	}
	if len(selected.scopes) == 0 {
		return nil, nil, &PodsForbiddenError{Namespaces: r.options.Namespaces, Err: selected.Refusal}
	}
	pods, listings = slices.Clone(selected.Objects), []*Listing{selected}
	for _, namespace := range r.options.WholeNamespaces {
		whole, err := r.client.List(ctx, Pods, Query{Namespace: namespace})
		if err != nil {
			return nil, nil, err
		}
		if len(whole.scopes) > 0 {
			pods = slices.DeleteFunc(pods, func(pod *object.Object) bool { return pod.Namespace() == namespace })
			pods, listings = append(pods, whole.Objects...), append(listings, whole)
		}
	}
	return pods, listings, nil
}

// readOnce reads one container after another, so that their lines do not mix.
func (r *LogReader) readOnce(ctx context.Context) error {
	var failures []error
	for _, pod := range r.Pods {
		for _, container := range r.options.Containers(pod) {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			failures = append(failures, r.newTail(pod, container, r.options.Lines).run(ctx))
		}
	}
	return errors.Join(failures...)
}

func (r *LogReader) follow(ctx context.Context) error {
	reading, stop := WithGrace(ctx, drainTimeout)
	defer stop()

	for _, pod := range r.Pods {
		r.observe(reading, Event{Object: pod}, r.options.Lines)
	}
	watches, watching := errgroup.WithContext(ctx)
	for _, listing := range r.listings {
		watches.Go(func() error {
			// All that a new pod has written is news.
			return r.client.Watch(watching, listing, func(event Event) { r.observe(reading, event, -1) })
		})
	}
	err := watches.Wait()
	if err != nil {
		stop()
	}

	// The watch may be behind whatever told the caller that its work is done.
	if len(r.tails) > 0 {
		if last, _, err := r.listPods(reading); err == nil {
			for _, pod := range last {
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

func (r *LogReader) observe(ctx context.Context, event Event, lines int64) {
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
