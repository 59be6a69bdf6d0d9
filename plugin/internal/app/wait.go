package app

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// lockPollInterval paces a waiter, who may lack the right to watch.
const lockPollInterval = 250 * time.Millisecond

// Waiter says how a run waits for the lock.
type Waiter struct {
	// OnWait is told of each holder. It may be nil.
	OnWait func(holder string)
	// InterruptFor, if set, is the operation in whose name each holder is asked to stop.
	InterruptFor string
}

// Holder describes the run that held the lock when the record was read, or returns "".
func (a *App) Holder() string {
	if a.stored == nil || !isLocked(a.stored) {
		return ""
	}
	return describeHolder(a.stored)
}

// IsBusy reports whether a run holds the lock, or a rename away from the app's name has to be finished.
func (a *App) IsBusy() bool { return a.Holder() != "" || a.movedAway != nil }

// Lock is what one reading of the record tells of its lock.
type Lock struct {
	Holder string
	// Awaiting is empty until the holder has renewed the lock once.
	Awaiting string
	// Renewed is by our clock. Abandoned is set if that is longer ago than the lock stands.
	Renewed   time.Time
	Abandoned bool
}

// Lock returns nil if the app is not locked. It does not need our clock to agree with any other.
func (a *App) Lock() *Lock {
	if a.Holder() == "" {
		return nil
	}
	stored, _ := lockOf(a.stored)
	lock := &Lock{Holder: a.Holder(), Awaiting: stored.Awaiting, Renewed: time.Now()}
	for _, entry := range a.stored.Maps("metadata", "managedFields") {
		renewed, err := time.Parse(time.RFC3339, object.Text(entry, "time"))
		if err == nil && object.Map(entry, "fieldsV1", "f:metadata", "f:annotations", "f:"+record.AnnotationLock) != nil {
			lock.Renewed = time.Now().Add(renewed.Sub(a.store.client.ServerTime()))
		}
	}
	lock.Abandoned = time.Since(lock.Renewed) >= durationOf(a.stored)
	return lock
}

// AwaitUnlocked returns the app once nobody holds its lock. A lock that is not renewed in time
// is removed, and its change closed as failed.
func AwaitUnlocked(ctx context.Context, a *App, w Waiter) (*App, error) {
	for a.Holder() != "" {
		current, err := a.store.awaitUnlocked(ctx, a.String(), a.stored, w)
		if err != nil {
			return nil, err
		}
		if current != nil {
			a = a.with(current)
			return a, a.Err()
		}
		// The app was deleted, or its record moved.
		if a, err = load(ctx, a.store, a.ref); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// IsStale reports whether the record is seen to have appeared, changed or gone since it was read.
func (a *App) IsStale(ctx context.Context) bool {
	if !a.Recorded() {
		return false
	}
	if a.stored == nil {
		now, err := load(ctx, a.store, a.ref)
		return err == nil && now.Exists()
	}
	current, err := a.store.reread(ctx, a.stored)
	return err == nil && (current == nil || !sameData(current, a.stored))
}

// awaitUnlocked returns the record of the app that is described once it is unlocked, or nil if it goes away.
func (s store) awaitUnlocked(ctx context.Context, app string, cm *object.Object, w Waiter) (*object.Object, error) {
	var seen, announced string
	seenSince := time.Now()
	for cm != nil && isLocked(cm) {
		if holder := describeHolder(cm); holder != announced && w.OnWait != nil {
			announced = holder
			w.OnWait(holder)
		}
		if text, _ := cm.Annotation(record.AnnotationLock); text != seen {
			seen, seenSince = text, time.Now()
		}
		if time.Since(seenSince) >= durationOf(cm) {
			released, err := s.breakLock(ctx, cm)
			if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				return released, err
			}
		}
		if w.InterruptFor != "" && interruptOf(cm) == "" {
			if err := s.interrupt(ctx, cm, w.InterruptFor); err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				return nil, fmt.Errorf("asking the holder of the lock of %s to stop: %w", app, err)
			}
		}
		err := parallel.Sleep(ctx, lockPollInterval)
		if err != nil {
			return nil, fmt.Errorf("waiting for the lock of %s: %w", app, err)
		}
		if cm, err = s.reread(ctx, cm); err != nil {
			return nil, err
		}
	}
	return cm, nil
}

// breakLock cleans up after a run that was killed. The write fails if the holder has written since cm was read.
func (s store) breakLock(ctx context.Context, cm *object.Object) (*object.Object, error) {
	cm = cm.DeepCopy()
	cm.RemoveAnnotations(record.AnnotationLock, record.AnnotationInterrupt)
	abandoned, _ := record.Decode(dataOf(cm))
	if abandoned == nil || !abandoned.Spec.LastChange.IsOpen() {
		return s.update(ctx, cm)
	}
	closeChange(&abandoned.Spec.LastChange, false)
	data, err := abandoned.Encode()
	if err != nil {
		return nil, err
	}
	setData(cm, data)
	// The history comes first: while the lock stands, a failure here is retried by the next run.
	if err := s.closeAbandoned(ctx, cm.Namespace(), abandoned.Spec); err != nil {
		return nil, err
	}
	return s.update(ctx, cm)
}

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
