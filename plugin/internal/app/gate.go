package app

import (
	"context"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
)

// Gate is the kube.Gate of a write that needs the lock. It blocks while the lock's
// renewal is overdue, and returns ErrLockLost once the lock is known to be gone.
// After the session has ended it holds nothing back.
func (s *Session) Gate(ctx context.Context) (kube.Permit, error) {
	if s.lease == nil || s.ended.Load() {
		return kube.Permit{}, nil
	}
	return s.lease.gate(ctx)
}

// WhileHeld returns a context that also ends once the lock is known to be gone, with ErrLockLost as its cause.
func (s *Session) WhileHeld(ctx context.Context) (context.Context, context.CancelFunc) {
	held, stop := context.WithCancelCause(ctx)
	if s.lease != nil {
		context.AfterFunc(s.lease.held, func() { stop(s.lease.loss()) })
	}
	return held, func() { stop(nil) }
}

// gate admits a write for as long as the lock is sure to stand.
func (l *lease) gate(ctx context.Context) (kube.Permit, error) {
	for {
		if err := l.loss(); err != nil {
			return kube.Permit{}, err
		}
		l.mu.Lock()
		within, needed, renewal := l.duration-since(l.renewed)-writeMargin, l.writeTime, l.renewal
		l.mu.Unlock()
		if within >= needed {
			return kube.Permit{Within: within, Extend: l.extend}, nil
		}
		select {
		case <-renewal:
		case <-l.held.Done():
		case <-ctx.Done():
			return kube.Permit{}, ctx.Err()
		}
	}
}

// extend gives every later write all the time that the server would, from the next renewal on.
func (l *lease) extend() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writeTime = kube.WriteTimeout
}

// writeOptions are those of a write that needs the lock.
func (l *lease) writeOptions() kube.WriteOptions {
	options := recordWrite()
	options.Gate = l.gate
	return options
}
