package engine

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/fields"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// cursor is one action's view of one object. It uses the watch of the object's
// kind where that sees it, and otherwise a watch of its own.
type cursor struct {
	observer *observer
	resource kube.Resource
	target   *object.Object
	interval time.Duration
	subject  *subject
	stream   *stream
	close    context.CancelFunc
}

func (t task) follow(target *object.Object) *cursor {
	return &cursor{
		observer: t.observer, resource: t.resource, target: target, interval: t.WaitInterval,
		subject: t.observer.subjects[t.change.Target().Key()], close: func() {},
	}
}

// open makes sure that the object is being watched.
func (c *cursor) open(ctx context.Context) error {
	if c.stream == nil && c.observer.covers(c.target) {
		// Only a watch of its own needs the target, which would be a second copy of each awaited object.
		c.stream, c.target = c.observer.watchKind(c.resource), nil
	}
	if c.stream == nil {
		watching, stop := context.WithCancel(c.observer.watching)
		c.stream, c.close = c.observer.spawn(func(started func()) error { return c.watchAlone(watching, started) }), stop
	}
	return c.stream.listed(ctx)
}

// watchAlone follows the object by name.
func (c *cursor) watchAlone(ctx context.Context, started func()) error {
	client := c.observer.cluster.Client
	listing, err := client.List(ctx, c.resource, kube.Query{
		Namespace: c.target.Namespace(),
		Fields:    fields.OneTermEqualSelector("metadata.name", c.target.Name()).String(),
	})
	if err != nil {
		return err
	}
	if len(listing.Forbidden) == 0 {
		c.record(listing.Objects...)
		started()
		return client.Watch(ctx, listing, c.subject.record)
	}

	// The user may get the object but not list its kind.
	for ticks := time.Tick(c.interval); ; {
		found, err := client.Get(ctx, c.resource, c.target.Namespace(), c.target.Name())
		if err != nil {
			return err
		}
		c.record(found)
		started()
		select {
		case <-ticks:
		case <-ctx.Done():
			return nil
		}
	}
}

// record notes the result of a read, which is no object or nil if there is none.
func (c *cursor) record(found ...*object.Object) {
	if len(found) > 0 && found[0] != nil {
		c.subject.record(kube.Event{Object: found[0]})
	} else {
		c.subject.record(kube.Event{Object: c.target, Deleted: true})
	}
}

// next waits for news of the object, but no longer than limit unless that is zero.
func (c *cursor) next(ctx context.Context, limit time.Duration) error {
	if err := c.open(ctx); err != nil {
		return err
	}
	var elapsed <-chan time.Time
	if limit > 0 {
		elapsed = time.After(limit)
	}
	select {
	case <-c.subject.changed:
		return nil
	case <-elapsed:
		return nil
	case <-c.stream.broken:
		return c.stream.err
	case <-ctx.Done():
		return whyEnded(ctx)
	}
}

// whyEnded tells a wait's own timeout from the run stopping.
func whyEnded(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return context.Cause(ctx)
	}
	return errStopped
}
