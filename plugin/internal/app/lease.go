package app

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"os"
	"os/user"
	"sync"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// A write starts only if it has time to end before a waiter may take the lock, and is cut off then.
const (
	renewEvery   = 4 * time.Second
	overdueAfter = 10 * time.Second
	// leastWriteTime is the time that a write must have, until one has needed more.
	leastWriteTime = 4 * time.Second
	// writeMargin covers a write's way to the server.
	writeMargin = time.Second
	// abandonedAfter is how long a lock stands without a renewal, and longestLease what a slow cluster can make of that.
	abandonedAfter = overdueAfter + leastWriteTime + writeMargin
	longestLease   = 2 * time.Minute
	// renewalTimeout is how long one renewal may take, and how long renewals may fail once the lock has run out.
	renewalTimeout = 45 * time.Second
)

// ErrLockLost means that another run may now be changing the app.
var ErrLockLost = errors.New("lost the app's lock")

// lease is the lock as its holder sees it. Every write to the record goes through it.
type lease struct {
	app *App

	// writing admits one write at a time, and guards lock and stored.
	writing sync.Mutex
	lock    record.Lock
	stored  *object.Object

	mu sync.Mutex
	// renewed is when the last write that the server accepted was sent.
	renewed time.Time
	// duration is how long the lock stands from then on.
	duration time.Duration
	// writeTime is the time that a write must have left to start, and latency what the last write of the lock took.
	writeTime, latency time.Duration
	// renewal is closed, and replaced, by each such write.
	renewal chan struct{}

	// held ends once the lock is known to be lost, and its cause says how.
	held context.Context
	end  context.CancelCauseFunc
	// wanted ends once a renewal has found a request to stop, and its cause says whose.
	wanted    context.Context
	interrupt context.CancelCauseFunc
	// awaiting may be nil.
	awaiting func() string
	// stopRenewing returns once no renewal is under way.
	stopRenewing func()
}

// localUser names whoever runs this process, as "user@host".
func localUser() string {
	holder := "unknown user"
	if current, err := user.Current(); err == nil {
		holder = current.Username
	}
	if host, err := os.Hostname(); err == nil {
		holder += "@" + host
	}
	return holder
}

func describeRun(operation string) string {
	return fmt.Sprintf("%s by %s (pid %d)", operation, localUser(), os.Getpid())
}

func newLease(a *App, operation string) *lease {
	held, end := context.WithCancelCause(context.Background())
	wanted, interrupt := context.WithCancelCause(context.Background())
	return &lease{
		app:       a,
		lock:      record.Lock{ID: rand.Text(), Holder: describeRun(operation), Since: time.Now().UTC().Truncate(time.Second)},
		writeTime: leastWriteTime,
		renewal:   make(chan struct{}), held: held, end: end, wanted: wanted, interrupt: interrupt, stopRenewing: func() {},
	}
}

// mark puts the lock on a record that is about to be written.
func (l *lease) mark(cm *object.Object) error {
	l.lock.Seconds = 0
	if needed := l.needed(); needed > abandonedAfter {
		l.lock.Seconds = int(math.Ceil(needed.Seconds()))
	}
	if l.awaiting != nil {
		l.lock.Awaiting = l.awaiting()
	}
	text, err := l.lock.Encode()
	cm.SetAnnotation(record.AnnotationLock, text)
	l.lock.Renewals++
	return err
}

// needed returns how long the next renewal must stand. That covers its own time and that
// of the one after it, and never ends before the writes that have already been admitted.
func (l *lease) needed() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return max(overdueAfter+l.writeTime+writeMargin+2*l.latency, l.duration-time.Since(l.renewed))
}

// measure notes how long a write of the lock took.
func (l *lease) measure(sent time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.latency = min(time.Since(sent).Truncate(time.Second), kube.WriteTimeout)
}

// client returns a client that resends a stalled write of the lock soon enough to keep it.
func (l *lease) client() *kube.Client {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.app.store.client.Urgent(min(recordTimeout+2*l.latency, kube.WriteTimeout))
}

func (l *lease) marks(cm *object.Object) bool {
	if cm == nil {
		return false
	}
	lock, err := lockOf(cm)
	return err == nil && lock.ID == l.lock.ID
}

// accept notes a marked record that the server stored.
func (l *lease) accept(stored *object.Object, sent time.Time) {
	l.stored = stored
	l.measure(sent)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewed, l.duration = sent, durationOf(stored)
	close(l.renewal)
	l.renewal = make(chan struct{})
}

// since goes by both clocks, for the monotonic one stops while a laptop sleeps.
func since(t time.Time) time.Duration { return max(time.Since(t), time.Since(t.Round(0))) }

// age returns the time since the last renewal, and how long the lock stands from that.
func (l *lease) age() (age, duration time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return since(l.renewed), l.duration
}

func (l *lease) lose(cause error) error {
	l.end(fmt.Errorf("%w: %w", ErrLockLost, cause))
	return l.loss()
}

// loss returns nil unless the lock is known to be lost.
func (l *lease) loss() error { return context.Cause(l.held) }

// loseTo explains a loss by what the record now holds.
func (l *lease) loseTo(current *object.Object) error {
	switch {
	case current == nil:
		return l.lose(errors.New("its record was deleted"))
	case isLocked(current):
		return l.lose(fmt.Errorf("it is now held by %s", describeHolder(current)))
	}
	return l.lose(errors.New("another run removed it"))
}

// startRenewing goes on after ctx ends: an interrupted run needs the lock until it has recorded what it did.
func (l *lease) startRenewing(ctx context.Context) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { l.renew(ctx) })
	l.stopRenewing = func() {
		cancel()
		running.Wait()
	}
}

func (l *lease) renew(ctx context.Context) {
	const checkEvery = 250 * time.Millisecond
	for {
		select {
		case <-time.After(checkEvery):
		case <-l.held.Done():
			return
		case <-ctx.Done():
			return
		}
		if age, _ := l.age(); age < renewEvery {
			continue
		}
		err := l.renewOnce(ctx, nil)
		if age, duration := l.age(); err != nil && ctx.Err() == nil && age > duration+renewalTimeout {
			_ = l.lose(fmt.Errorf("it could not be renewed: %w", err)) // The gate reports it.
		}
	}
}

// renewOnce changes the lock's annotation, and stores data too unless that is nil.
func (l *lease) renewOnce(ctx context.Context, data map[string]string) error {
	ctx, cancel := context.WithTimeout(ctx, renewalTimeout)
	defer cancel()
	return l.whileHeld(ctx, func(cm *object.Object) error {
		if err := l.mark(cm); err != nil {
			return err
		}
		if data != nil {
			setData(cm, data)
		}
		sent := time.Now()
		stored, err := l.client().Update(ctx, kube.ConfigMaps, cm, recordWrite())
		if err != nil {
			l.measure(sent)
			return err
		}
		l.accept(stored, sent)
		return nil
	}, nil)
}

// release removes the lock, and stores data too unless that is nil. If a response
// was lost the lock is found gone, and landed tells from the record whether the write took effect.
func (l *lease) release(ctx context.Context, data map[string]string, landed func(current *object.Object) bool) error {
	l.stopRenewing()
	return l.whileHeld(ctx, func(cm *object.Object) error {
		if data != nil {
			setData(cm, data)
		}
		cm.RemoveAnnotations(record.AnnotationLock, record.AnnotationInterrupt)
		_, err := l.client().Update(ctx, kube.ConfigMaps, cm, recordWrite())
		return err
	}, landed)
}

// abandon releases the lock and changes nothing else.
func (l *lease) abandon(ctx context.Context) error {
	return l.release(ctx, nil, func(*object.Object) bool { return true })
}

// removeRecord deletes the record, and the lock with it.
func (l *lease) removeRecord(ctx context.Context) error {
	l.stopRenewing()
	return l.whileHeld(ctx, func(cm *object.Object) error { return l.app.store.remove(ctx, cm) }, nil)
}

// whileHeld tries a conditional write on a copy of the record, and again on a
// fresh copy for as long as that still has our lock. A conflict may well be
// with an earlier write of our own whose response was lost.
func (l *lease) whileHeld(ctx context.Context, write func(cm *object.Object) error, landed func(current *object.Object) bool) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	writeCopy := func(cm *object.Object) (*object.Object, error) { return nil, write(cm.DeepCopy()) }
	client := l.app.store.client.Urgent(recordTimeout)
	_, err := client.RetryOnConflict(ctx, kube.ConfigMaps, l.stored, writeCopy, func(current *object.Object, _ error) (*object.Object, error) {
		switch current = ifSame(current, l.stored); {
		case l.marks(current):
			if by := interruptOf(current); by != "" {
				l.interrupt(fmt.Errorf("%w at the request of %s", ErrInterrupted, by))
			}
			l.stored = current
			return current, nil
		case landed != nil && landed(current):
			return nil, nil
		}
		return nil, l.loseTo(current)
	})
	return err
}
