package kube

import (
	"context"
	"time"
)

// inFlightGrace lets a write that has been sent end after its context, so that its result is known.
const inFlightGrace = 5 * time.Second

// Gate is passed by each attempt of a write, after the rate limiter. It may block, and its error ends the write.
type Gate func(context.Context) (Permit, error)

// Permit is a Gate's consent to one attempt. The zero Permit sets no limit.
type Permit struct {
	// Within is the time in which the attempt must end. The server is told too,
	// so that the limit holds even if this process is frozen or cut off.
	Within time.Duration
	// Extend asks that later permits last for WriteTimeout. It is called when an attempt has run out of time.
	Extend func()
}

// admit waits until an attempt may start.
func (r *retrier) admit(ctx context.Context) (permit Permit, err error) {
	if r.client.limiter != nil {
		if err := r.client.limiter.Wait(ctx); err != nil {
			return permit, err
		}
	}
	if r.gate != nil {
		if permit, err = r.gate(ctx); err != nil {
			return permit, err
		}
	}
	return permit, ctx.Err()
}

// WithGrace returns a context that ends some time after ctx.
func WithGrace(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return later, func() {
		stop()
		cancel()
	}
}
