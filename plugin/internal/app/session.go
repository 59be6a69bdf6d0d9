package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// keptAfterFailedDelete is how much history kapp leaves an app that it could not delete.
const keptAfterFailedDelete = 5

// After an interrupt, the history's entries get entryGrace to be stored, and the outcome gets outcomeGrace.
const (
	entryGrace   = 10 * time.Second
	outcomeGrace = 25 * time.Second
)

// Opening says what a run stores as it takes the lock.
type Opening struct {
	// Operation names the run to those who wait for its lock. The default is "deploy".
	Operation string
	// Labels are added to the record.
	Labels map[string]string
	// Edit sees the record with Change already in it, and may be nil.
	Edit func(*record.Record)
	// Change is started now. If it is nil, lastChange and the app changes stay as they are.
	Change *record.Change
	// KeepChanges is how many app changes to keep, counting this one.
	KeepChanges int
	// Deleting makes no app change, keeps at least five, and keeps the namespaces of the last change.
	Deleting bool
	// Revision is stored during the run. It may be nil.
	Revision *Draft
	// PlanID is that of the saved plan which the run carries out, and RollbackTo the revision that it goes back to, if any.
	PlanID     string
	RollbackTo int
	// OnWait is told who holds the lock, and OnNote what could not be stored. Either may be nil.
	OnWait func(holder string)
	OnNote func(text string)
}

// Session is a run that holds an app's lock. It must end with Finish or
// Remove. That of a label: app does nothing.
type Session struct {
	app     *App
	opening Opening
	started time.Time
	// lease is nil for a label: app. changeLog and archive are nil when they have nothing to keep.
	lease     *lease
	changeLog *changeLog
	archive   *archive
	// stopEntries cuts short their work in the background.
	stopEntries context.CancelFunc

	ended atomic.Bool
	// ending lets only one call end the session, and makingRoom one call delete history for a quota.
	ending, makingRoom sync.Mutex
	noted              sync.Map
}

// Begin takes the lock with the write that opens the change. It returns ErrStale,
// without the lock, if another run held the lock or changed the record at any time
// since it was read; that run has ended by then, and the app must be opened again.
func (a *App) Begin(ctx context.Context, o Opening) (*Session, error) {
	s := &Session{app: a, opening: o, started: time.Now().UTC()}
	if !a.Recorded() {
		return s, nil
	}
	if o.Deleting {
		if a.stored == nil {
			return nil, a.NotFound(ctx)
		}
		a.ref.Suffixed = false // There is no point in migrating.
	}
	if _, err := a.Pending(o.Labels); err != nil {
		return nil, err
	}
	if a.moves() && (a.Record().Move != nil || a.leftover != nil) {
		// A record can note only one move.
		unmoved, err := Open(ctx, a.client, refOf(locationOf(a.stored)))
		if err == nil {
			err = unmoved.finishMove(ctx, o.OnNote)
		}
		return nil, cmp.Or(err, ErrStale)
	}

	previous := a.Record()
	if err := s.lock(ctx); err != nil {
		return nil, err
	}
	if err := s.clearMove(ctx); err != nil {
		err = fmt.Errorf("Removing what is left of the app under its former name: %w; the next command on the app tries again", err)
		return nil, errors.Join(err, s.lease.abandon(context.WithoutCancel(ctx)))
	}
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stopEntries = stop
	if o.Change != nil {
		s.changeLog = s.openChangeLog(background, previous.Spec)
	}
	if o.Revision != nil {
		s.archive = s.openArchive(background, previous)
	}
	return s, nil
}

// lock takes the lock, and goes on renewing it.
func (s *Session) lock(ctx context.Context) error {
	a, o, opened := s.app, s.opening, s.open()
	data, err := s.encode(opened)
	if err != nil {
		return err
	}
	s.lease = newLease(a, cmp.Or(o.Operation, "deploy"))
	err = s.lease.acquire(ctx, func(cm *object.Object) error {
		setData(cm, data)
		rememberPlan(cm, o.PlanID)
		for key, value := range o.Labels {
			cm.SetLabel(key, value)
		}
		return nil
	}, o.OnWait)
	if err != nil {
		return err
	}
	if a.moves() {
		opened.Move = &record.Move{From: locationOf(a.stored), To: locationOf(s.lease.stored)}
	}
	a.stored = s.lease.stored
	a.record.Store(opened)
	s.lease.startRenewing(ctx)
	return nil
}

// open returns the record that the opening write stores.
func (s *Session) open() *record.Record {
	o, opened := s.opening, s.app.Record().Clone()
	if o.Change != nil {
		s.addRelease(opened)
		opened.History.Change = s.started
		change := record.Change{StartedAt: s.started, Description: o.Change.Description, Namespaces: slices.Clone(o.Change.Namespaces)}
		opened.Spec.LastChangeName = ""
		if o.Deleting {
			change.Namespaces = append(change.Namespaces, opened.Spec.LastChange.Namespaces...)
		} else if o.KeepChanges > 0 {
			opened.Spec.LastChangeName = newChangeName(s.app.Name())
		}
		opened.Spec.LastChange = change
	}
	if o.Edit != nil {
		o.Edit(opened)
	}
	return opened
}

// addRelease makes this run the newest in a record's history.
func (s *Session) addRelease(rec *record.Record) {
	history := historyOf(rec)
	history.Previous, history.Input, history.Plan = lastSuccess(rec), "", s.opening.PlanID
	if s.opening.Deleting {
		history.Current = time.Time{}
	} else {
		history.Current, history.RollbackTo = s.started, s.opening.RollbackTo
	}
	rec.History = history
}

func (s *Session) encode(r *record.Record) (map[string]string, error) {
	data, notes, err := encodeToFit(r)
	for _, text := range notes {
		s.note(text)
	}
	return data, err
}

func (s *Session) note(text string) {
	if _, repeated := s.noted.LoadOrStore(text, true); !repeated && text != "" && s.opening.OnNote != nil {
		s.opening.OnNote(text)
	}
}

// writeOptions are those of a write that needs the lock.
func (s *Session) writeOptions() kube.WriteOptions {
	options := recordWrite()
	options.Gate = s.lease.gate
	return options
}

// Finish trims the history, and then closes the change and releases the lock in one write.
// edit may be nil. After an interrupt, which ctx tells of, it only records the outcome.
func (s *Session) Finish(ctx context.Context, successful bool, edit func(*record.Record)) (prunedChanges int, err error) {
	s.ending.Lock()
	defer s.ending.Unlock()
	if s.lease == nil || s.ended.Swap(true) {
		return 0, nil
	}
	defer s.stopEntries()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(entryGrace, s.stopEntries) })()
	recording, cancel := kube.Outlive(ctx, outcomeGrace)
	defer cancel()

	// The next holder must find the history whole.
	stored := s.archive.settle(recording, successful)
	prunedChanges, trimErr := s.changeLog.trim(ctx, s.keptChanges(successful))
	if err := s.lease.loss(); err != nil {
		s.lease.stopRenewing()
		return 0, err // The next holder closes the change.
	}
	if ctx.Err() != nil {
		trimErr = nil
	}

	closed := s.close(successful, stored, edit)
	s.app.record.Store(closed)
	var closeErr error
	var closing sync.WaitGroup
	closing.Go(func() { closeErr = s.changeLog.close(recording, closed.Spec.LastChange) })
	// A revision must not claim a success that the record does not have.
	if err = s.release(recording, closed); err == nil || !successful {
		s.archive.close(recording, successful)
	}
	closing.Wait()
	if s.archive != nil {
		s.note(s.archive.fault())
	}
	if err := cmp.Or(closeErr, trimErr); err != nil {
		s.note("the app's history is not up to date: " + err.Error())
	}
	return prunedChanges, err
}

// close returns the record that the closing write stores.
func (s *Session) close(successful, revisionStored bool, edit func(*record.Record)) *record.Record {
	closed := s.app.Record().Clone()
	closed.Move = nil
	if s.opening.Change == nil && s.opening.Revision != nil {
		s.addRelease(closed)
	}
	if edit != nil {
		edit(closed)
	}
	if s.opening.Change != nil {
		closeChange(&closed.Spec.LastChange, successful)
	}
	history := &closed.History
	history.HasRevisions = history.HasRevisions || revisionStored
	if s.archive == nil {
		history.Input = s.app.Record().History.Input
	} else if !revisionStored {
		history.Input = ""
	}
	if successful && (s.opening.Change != nil || s.archive != nil) && !s.opening.Deleting {
		history.RollbackTo, history.Plan = 0, ""
	}
	return closed
}

func (s *Session) release(ctx context.Context, closed *record.Record) error {
	data, err := s.encode(closed)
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

func (s *Session) keptChanges(successful bool) int {
	switch {
	case !s.opening.Deleting:
		return s.opening.KeepChanges
	case successful:
		return math.MaxInt
	}
	return max(keptAfterFailedDelete, s.opening.KeepChanges)
}

// Remove deletes the history and then the record. If it cannot, it finishes the session as failed.
func (s *Session) Remove(ctx context.Context) error {
	err := s.remove(ctx)
	if err != nil && !errors.Is(err, ErrLockLost) {
		_, finishErr := s.Finish(ctx, false, nil)
		return errors.Join(err, finishErr)
	}
	return err
}

func (s *Session) remove(ctx context.Context) error {
	s.ending.Lock()
	defer s.ending.Unlock()
	if s.lease == nil || s.ended.Load() {
		return nil
	}
	s.changeLog.wait()
	// The history goes first, since only the record leads to it.
	if err := s.removeHistory(ctx, s.app.Namespace()); err != nil {
		return err
	}
	if _, err := s.lease.gate(ctx); err != nil {
		return err
	}
	// Once sent, this must not be cut off: nothing could be recorded afterwards.
	if err := s.lease.removeRecord(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	s.stopEntries()
	s.ended.Store(true)
	return nil
}

func closeChange(change *record.Change, successful bool) {
	change.FinishedAt, change.Successful = time.Now().UTC(), &successful
}
