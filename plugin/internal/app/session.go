package app

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// keptAfterFailedDelete is how much history kapp leaves an app that it could not delete.
const keptAfterFailedDelete = 5

// Opening says what a run stores as it takes the lock.
type Opening struct {
	// Labels are added to the record.
	Labels map[string]string
	// Edit sees the record with Change already in it, and may be nil.
	Edit func(*record.Record)
	// Change is started now. If it is nil, lastChange and the history stay as they are.
	Change *record.Change
	// KeepChanges is how many app changes to keep, counting this one.
	KeepChanges int
	// Deleting makes no app change, ignores KeepChanges, and keeps the namespaces of the last change.
	Deleting bool
	// Revision is stored during the run. It may be nil.
	Revision *Draft
	// PlanID is that of the saved plan which the run carries out, if any.
	PlanID string
	// OnWait is told who holds the lock, and OnNote what could not be stored. Either may be nil.
	OnWait func(holder string)
	OnNote func(text string)
}

// Session is a run that holds an app's lock. It must end with Finish or
// Remove. That of a label: app does nothing.
type Session struct {
	app     *App
	opening Opening
	// lease is nil for a label: app, and history is nil when there is none to keep.
	lease   *lease
	history *history
	archive *archive

	ended atomic.Bool
	// mu lets only one call end the session, and guards noted.
	mu    sync.Mutex
	noted []string
}

// Begin takes the lock with the write that opens the change. It returns ErrStale,
// without the lock, if another run held the lock or changed the record at any time
// since it was read; that run has ended by then, and the app must be opened again.
func (a *App) Begin(ctx context.Context, o Opening) (*Session, error) {
	s := &Session{app: a, opening: o}
	if !a.Recorded() {
		return s, nil
	}
	operation := "deploy"
	if o.Deleting {
		if operation = "delete"; a.stored == nil {
			return nil, a.NotFound(ctx)
		}
		a.ref.Suffixed = false // There is no point in migrating.
	}
	if _, err := a.Pending(o.Labels); err != nil {
		return nil, err
	}

	previous, opened := a.Record().Spec, s.open()
	data, err := s.encode(opened)
	if err != nil {
		return nil, err
	}
	s.lease = newLease(a, operation)
	err = s.lease.acquire(ctx, func(cm *object.Object) error {
		setData(cm, data)
		rememberPlan(cm, o.PlanID)
		for key, value := range o.Labels {
			cm.SetLabel(key, value)
		}
		return nil
	}, o.OnWait)
	if err != nil {
		return nil, err
	}
	if err := a.removeLeftover(ctx); err != nil {
		return nil, errors.Join(err, s.lease.abandon(context.WithoutCancel(ctx)))
	}

	a.stored = s.lease.stored
	a.record.Store(opened)
	if o.Change != nil || o.Deleting {
		s.history = a.openHistory(ctx, previous, o.Change != nil && !o.Deleting)
	}
	s.lease.startRenewing(ctx)
	s.archive = s.openArchive(ctx, previous)
	return s, nil
}

// open returns the record that the opening write stores.
func (s *Session) open() *record.Record {
	o, opened := s.opening, s.app.Record().Clone()
	if o.Change != nil {
		change := record.Change{StartedAt: time.Now().UTC(), Description: o.Change.Description, Namespaces: slices.Clone(o.Change.Namespaces)}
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

func (s *Session) encode(r *record.Record) (map[string]string, error) {
	data, notes, err := encodeToFit(r)
	for _, text := range notes {
		s.note(text)
	}
	return data, err
}

func (s *Session) note(text string) {
	if s.opening.OnNote != nil && !slices.Contains(s.noted, text) {
		s.noted = append(s.noted, text)
		s.opening.OnNote(text)
	}
}

// Finish closes the change and releases the lock in one write, while trimming the
// history. edit may be nil. After an interrupt it needs a context that is still live.
func (s *Session) Finish(ctx context.Context, successful bool, edit func(*record.Record)) (prunedChanges int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lease == nil || s.ended.Load() {
		return 0, nil
	}
	s.ended.Store(true)
	// The next holder must find the history whole.
	var tidying sync.WaitGroup
	tidying.Go(func() { s.archive.settle(ctx) })
	s.history.settle(ctx)
	tidying.Wait()
	if err := s.lease.loss(); err != nil {
		s.lease.stopRenewing()
		return 0, err // The next holder closes the change.
	}
	closed := s.app.Record().Clone()
	if edit != nil {
		edit(closed)
	}
	if s.opening.Change != nil {
		closeChange(&closed.Spec.LastChange, successful)
	}
	s.app.record.Store(closed)
	data, err := s.encode(closed)
	if err != nil {
		return 0, errors.Join(err, s.lease.abandon(ctx))
	}

	var historyErr error
	var archiveNote string
	tidying.Go(func() { archiveNote = s.archive.close(ctx, successful) })
	tidying.Go(func() { prunedChanges, historyErr = s.history.close(ctx, closed.Spec.LastChange, s.keep(successful)) })
	age, _ := s.lease.age()
	err = s.lease.release(ctx, data, func(current *object.Object) bool {
		// While the lease was good, only our own write can have removed the lock from a record that is still there.
		return current != nil && (age < overdueAfter || maps.Equal(dataOf(current), data))
	})
	if kube.IsAdmissionDenial(err) {
		// It is the content that was refused, so the lock can still go.
		err = errors.Join(err, s.lease.abandon(ctx))
	}
	tidying.Wait()
	if archiveNote != "" {
		s.note(archiveNote)
	}
	if historyErr != nil {
		s.note("the app's history is not up to date: " + historyErr.Error())
	}
	return prunedChanges, err
}

func (s *Session) keep(successful bool) int {
	switch {
	case !s.opening.Deleting:
		return s.opening.KeepChanges
	case successful:
		return math.MaxInt
	}
	return keptAfterFailedDelete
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
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lease == nil || s.ended.Load() {
		return nil
	}
	if err := s.lease.gate(ctx); err != nil {
		return err
	}
	changes, err := s.history.all(ctx, s.app)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.Go(func() error { return s.app.DeleteChanges(ctx, changes) })
	group.Go(func() error { return s.removeRevisions(ctx) })
	if err := group.Wait(); err != nil {
		return err
	}
	s.history = nil
	if err := s.lease.removeRecord(ctx); err != nil {
		return err
	}
	s.ended.Store(true)
	return nil
}

func closeChange(change *record.Change, successful bool) {
	change.FinishedAt, change.Successful = time.Now().UTC(), &successful
}
