package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// After an interrupt, the history's entries get entryGrace to be stored, and the outcome gets outcomeGrace.
const (
	entryGrace   = 10 * time.Second
	outcomeGrace = 25 * time.Second
)

// Opening says what a run stores as it takes the lock.
type Opening struct {
	// Operation names the run to those who wait for its lock.
	Operation string
	// Labels are added to the record.
	Labels map[string]string
	// Change is started now. If it is nil, lastChange and the app changes stay as they are.
	Change *record.Change
	// LogChange also stores Change as an app change.
	LogChange bool
	// Revision is stored during the run. It may be nil.
	Revision *Draft
	// PlanID is that of the saved plan which the run carries out, and RollbackTo the revision that it goes back to, if any.
	PlanID     string
	RollbackTo int
	// Edit sees the record with Change already in it, and may be nil.
	Edit   func(*record.Record)
	Waiter Waiter
	// OnNote is told what could not be stored, and Awaiting is asked at each renewal what the run waits for. Either may be nil.
	OnNote   func(text string)
	Awaiting func() string
}

// Closing says what a run stores as it releases the lock.
type Closing struct {
	Successful bool
	// KeepChanges is how many app changes to keep, counting the run's own.
	KeepChanges int
	// Edit sees the record with the change still open, and may be nil.
	Edit func(*record.Record)
}

// Session is a run that holds an app's lock. It must end with Finish or Remove.
type Session struct {
	// app has the record that took the lock.
	app     *App
	opening Opening
	started time.Time
	// lease and history are nil in a session without a lock, which does nothing.
	lease   *lease
	history *historyWriter
	// note passes on each text once.
	note  func(text string)
	ended atomic.Bool
	// hooks is the record's, as SaveHooks has last stored them. saving guards it.
	saving sync.Mutex
	hooks  record.Hooks
}

// Unlocked returns a session that holds nothing back and records nothing, for the writes that need no lock.
func Unlocked(a *App) *Session { return &Session{app: a} }

// Begin takes the lock with the write that opens the change. It returns ErrStale,
// without the lock, if another run held the lock or changed the record at any time
// since it was read; that run has ended by then, and the app must be opened again.
func Begin(ctx context.Context, a *App, o Opening) (*Session, error) {
	if !a.Recorded() {
		return Unlocked(a), nil
	}
	if err := a.CheckWritable(o.Labels); err != nil {
		return nil, err
	}
	if a.moves() && (a.record.Move != nil || a.leftover != nil) {
		// A record can note only one move.
		unmoved, err := load(ctx, a.store, refOf(locationOf(a.stored)))
		if err == nil {
			err = finishMove(ctx, unmoved, o.OnNote)
		}
		return nil, cmp.Or(err, ErrStale)
	}

	started, note := time.Now().UTC(), onceEach(o.OnNote)
	lease := newLease(a, o.Operation)
	lease.awaiting = o.Awaiting
	locked, err := lock(ctx, lease, o.open(a, started), o, note)
	if err != nil {
		return nil, err
	}
	if err := clearMove(ctx, locked, lease.writeOptions(), note); err != nil {
		err = fmt.Errorf("Removing what is left of the app under its former name: %w; the next command on the app tries again", err)
		return nil, errors.Join(err, lease.abandon(context.WithoutCancel(ctx)))
	}
	s := &Session{app: locked, opening: o, started: started, lease: lease, note: note, hooks: locked.record.Hooks}
	s.history = newHistoryWriter(ctx, s, a.record.Spec)
	return s, nil
}

// lock takes the lock with the write that stores a record, goes on renewing it, and returns the app as it then is.
func lock(ctx context.Context, l *lease, opened *record.Record, o Opening, note func(text string)) (*App, error) {
	data, err := encodeToFit(opened, note)
	if err != nil {
		return nil, err
	}
	err = l.acquire(ctx, func(cm *object.Object) error {
		setData(cm, data)
		rememberPlan(cm, o.PlanID)
		for key, value := range o.Labels {
			cm.SetLabel(key, value)
		}
		return nil
	}, o.Waiter)
	if err != nil {
		return nil, err
	}
	locked := *l.app
	locked.stored, locked.record = l.stored, opened
	if l.app.moves() {
		locked.leftover, opened.Move = l.app.stored, &record.Move{From: locationOf(l.app.stored), To: locationOf(l.stored)}
	}
	l.startRenewing(ctx)
	return &locked, nil
}

// open returns the record that the opening write stores.
func (o Opening) open(a *App, started time.Time) *record.Record {
	opened := a.record.Clone()
	if o.Change != nil {
		o.addRelease(opened, started)
		opened.History.Change = started
		opened.Spec.LastChange = record.Change{StartedAt: started, Description: o.Change.Description, Namespaces: o.Change.Namespaces}
		opened.Spec.LastChangeName = ""
		if o.LogChange {
			// The record names the change before that exists.
			opened.Spec.LastChangeName = kube.GenerateName(a.Name() + "-change-")
		}
	}
	if o.Edit != nil {
		o.Edit(opened)
	}
	return opened
}

// addRelease makes this run the newest in a record's history.
func (o Opening) addRelease(rec *record.Record, started time.Time) {
	releases := releasesOf(rec)
	releases.Previous, releases.Current = lastSuccess(rec), started
	releases.Input, releases.Plan, releases.RollbackTo = "", o.PlanID, o.RollbackTo
	rec.History = releases
}

// onceEach returns a function that passes on each text once. note may be nil.
func onceEach(note func(text string)) func(text string) {
	var noted sync.Map
	return func(text string) {
		if _, repeated := noted.LoadOrStore(text, true); !repeated && note != nil {
			note(text)
		}
	}
}

// App returns the app with the record that took the lock.
func (s *Session) App() *App { return s.app }

// SaveHooks edits what the record knows of the hooks, and stores that at once. It finishes even after an interrupt.
func (s *Session) SaveHooks(ctx context.Context, edit func(*record.Hooks)) error {
	if s.lease == nil || s.ended.Load() {
		return nil
	}
	s.saving.Lock()
	defer s.saving.Unlock()
	edit(&s.hooks)
	rec := s.app.record.Clone()
	rec.Hooks = s.hooks
	data, err := encodeToFit(rec, s.note)
	if err != nil {
		return err
	}
	ctx, cancel := kube.WithGrace(ctx, interruptGrace)
	defer cancel()
	return s.lease.renewOnce(ctx, data)
}

// AwaitRevision returns once the run's revision is stored, or known not to be, or ctx has ended.
func (s *Session) AwaitRevision(ctx context.Context) {
	if s.history != nil {
		select {
		case <-s.history.done:
		case <-ctx.Done():
		}
	}
}

// Finish trims the history, and then closes the change and releases the lock in one write.
// After an interrupt, which ctx tells of, it only records the outcome. A second call does nothing.
func (s *Session) Finish(ctx context.Context, c Closing) (prunedChanges int, err error) {
	if s.lease == nil || s.ended.Swap(true) {
		return 0, nil
	}
	defer s.history.stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(entryGrace, s.history.stop) })()
	recording, cancel := kube.WithGrace(ctx, outcomeGrace)
	defer cancel()

	entries, prunedChanges := s.history.flush(ctx, recording, c)
	if err := s.lease.loss(); err != nil {
		s.lease.stopRenewing()
		return 0, err // The next holder closes the change.
	}
	closed := s.close(c, entries.stored)
	return prunedChanges, s.history.close(recording, entries, closed.Spec.LastChange, c.Successful, func() error { return s.release(recording, closed) })
}

// close returns the record that the closing write stores.
func (s *Session) close(c Closing, revisionStored bool) *record.Record {
	o, closed := s.opening, s.app.record.Clone()
	closed.Move, closed.Hooks = nil, s.hooks
	if o.Change == nil && o.Revision != nil {
		o.addRelease(closed, s.started)
	}
	if c.Edit != nil {
		c.Edit(closed)
	}
	if o.Change != nil {
		closeChange(&closed.Spec.LastChange, c.Successful)
	}
	releases := &closed.History
	releases.HasRevisions = releases.HasRevisions || revisionStored
	if o.Revision == nil {
		releases.Input = s.app.record.History.Input
	} else if !revisionStored {
		releases.Input = ""
	}
	if c.Successful && releases.Current.Equal(s.started) {
		releases.RollbackTo, releases.Plan = 0, ""
	}
	return closed
}

func (s *Session) release(ctx context.Context, closed *record.Record) error {
	data, err := encodeToFit(closed, s.note)
	if err != nil {
		return errors.Join(err, s.lease.abandon(ctx))
	}
	age, _ := s.lease.age()
	err = s.lease.release(ctx, data, func(current *object.Object) bool {
		// While the lease was good, only our own write can have removed the lock from a record that is still there.
		return current != nil && (age < overdueAfter || maps.Equal(dataOf(current), data))
	})
	if rejection.IsAdmissionDenial(err) {
		// It is the content that was refused, so the lock can still go.
		err = errors.Join(err, s.lease.abandon(ctx))
	}
	return err
}

// Remove deletes the history and then the record. If it fails, the session still has to be finished.
func (s *Session) Remove(ctx context.Context) error {
	if s.lease == nil || s.ended.Load() {
		return nil
	}
	s.history.wait()
	// The history goes first, since only the record leads to it.
	if err := s.app.History().remove(ctx, s.app.Namespace(), s.lease.writeOptions(), s.note); err != nil {
		return err
	}
	if _, err := s.lease.gate(ctx); err != nil {
		return err
	}
	// Once sent, this must not be cut off: nothing could be recorded afterwards.
	if err := s.lease.removeRecord(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	s.history.stop()
	s.ended.Store(true)
	return nil
}

func closeChange(change *record.Change, successful bool) {
	change.FinishedAt, change.Successful = time.Now().UTC(), &successful
}
