package app

import (
	"context"
	"errors"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// ErrInterrupted means that another run asked this one to stop.
var ErrInterrupted = errors.New("Interrupted")

// interruptOf returns who has asked the holder of a record's lock to stop, or "".
func interruptOf(cm *object.Object) string {
	text, _ := cm.Annotation(record.AnnotationInterrupt)
	request, err := record.DecodeInterrupt(text)
	if lock, _ := lockOf(cm); err != nil || request.Lock != lock.ID {
		return ""
	}
	return request.By
}

// interrupt asks the holder of a record's lock to stop. The write fails if the record has changed since cm was read.
func (s store) interrupt(ctx context.Context, cm *object.Object, operation string) error {
	lock, _ := lockOf(cm)
	text, err := record.Interrupt{Lock: lock.ID, By: describeRun(operation)}.Encode()
	if err != nil {
		return err
	}
	cm = cm.DeepCopy()
	cm.SetAnnotation(record.AnnotationInterrupt, text)
	_, err = s.update(ctx, cm)
	return err
}

// Interruptible returns a context that also ends, as after a signal, once another run asks this one to stop.
// Its cause then matches ErrInterrupted.
func (s *Session) Interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := context.WithCancelCause(ctx)
	if s.lease != nil {
		context.AfterFunc(s.lease.wanted, func() { stop(context.Cause(s.lease.wanted)) })
	}
	return ctx, func() { stop(nil) }
}
