package app

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// lockPollInterval paces a waiter, who may lack the right to watch.
const lockPollInterval = 250 * time.Millisecond

// Holder describes the run that held the lock when the record was read, or returns "".
func (a *App) Holder() string {
	if a.stored == nil || !isLocked(a.stored) {
		return ""
	}
	return describeHolder(a.stored)
}

// AwaitUnlocked returns once nobody holds the lock, having read the record again
// if anybody did. A lock that is not renewed in time is removed, and its
// change closed as failed. onWait, which may be nil, is told of each holder.
func (a *App) AwaitUnlocked(ctx context.Context, onWait func(holder string)) error {
	for a.Holder() != "" {
		current, err := a.outlast(ctx, a.stored, onWait)
		if err != nil {
			return err
		}
		if current != nil {
			a.adopt(current)
			return a.specError()
		}
		// The app was deleted, or its record moved.
		if err := a.load(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Overtaken reports whether the record is seen to have appeared, changed or gone since it was read.
func (a *App) Overtaken(ctx context.Context) bool {
	if !a.Recorded() {
		return false
	}
	if a.stored == nil {
		now, err := Open(ctx, a.client, a.ref)
		return err == nil && now.Exists()
	}
	current, err := a.reread(ctx, a.stored)
	return err == nil && (current == nil || !sameData(current, a.stored))
}

// outlast returns a record once it is unlocked, or nil if it goes away.
func (a *App) outlast(ctx context.Context, cm *object.Object, onWait func(holder string)) (*object.Object, error) {
	var seen, announced string
	seenSince := time.Now()
	for cm != nil && isLocked(cm) {
		if holder := describeHolder(cm); holder != announced && onWait != nil {
			announced = holder
			onWait(holder)
		}
		if text, _ := cm.Annotation(record.AnnotationLock); text != seen {
			seen, seenSince = text, time.Now()
		}
		if time.Since(seenSince) >= durationOf(cm) {
			released, err := a.breakLock(ctx, cm)
			if !isOvertaken(err) {
				return released, err
			}
		}
		select {
		case <-time.After(lockPollInterval):
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for the lock of %s: %w", a, ctx.Err())
		}
		var err error
		if cm, err = a.reread(ctx, cm); err != nil {
			return nil, err
		}
	}
	return cm, nil
}

// breakLock cleans up after a run that was killed. The write fails if the holder has stirred since cm was read.
func (a *App) breakLock(ctx context.Context, cm *object.Object) (*object.Object, error) {
	cm = cm.DeepCopy()
	cm.RemoveAnnotations(record.AnnotationLock)
	abandoned, _ := record.Decode(dataOf(cm))
	if abandoned == nil || !abandoned.Spec.LastChange.IsOpen() {
		return a.update(ctx, cm)
	}
	closeChange(&abandoned.Spec.LastChange, false)
	data, err := abandoned.Encode()
	if err != nil {
		return nil, err
	}
	setData(cm, data)
	// The history comes first: while the lock stands, a failure here is retried by the next run.
	if err := a.closeAbandoned(ctx, cm.Namespace(), abandoned.Spec); err != nil {
		return nil, err
	}
	return a.update(ctx, cm)
}

// isOvertaken reports whether a write failed because the record changed or went away.
func isOvertaken(err error) bool { return apierrors.IsConflict(err) || apierrors.IsNotFound(err) }

func isLocked(cm *object.Object) bool { return cm.HasAnnotation(record.AnnotationLock) }

func lockOf(cm *object.Object) (record.Lock, error) {
	text, _ := cm.Annotation(record.AnnotationLock)
	return record.DecodeLock(text)
}

// durationOf returns how long a record's lock stands without a renewal.
func durationOf(cm *object.Object) time.Duration {
	lock, _ := lockOf(cm) // One that cannot be read has the usual duration.
	return min(max(time.Duration(lock.Seconds)*time.Second, abandonedAfter), longestLease)
}

func describeHolder(cm *object.Object) string {
	lock, err := lockOf(cm)
	if err != nil {
		return "a run of another release"
	}
	return fmt.Sprintf("%s, started %s", lock.Holder, lock.Since.UTC().Format(time.RFC3339))
}
