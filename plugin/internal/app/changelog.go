package app

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// changeLog keeps a session's app change in the background, off the path of the
// objects' writes. It starts only once the record is written, so a record that
// is refused leaves no entry. A nil changeLog does nothing.
type changeLog struct {
	session *Session
	// The fields after opened are set before it is closed.
	opened  chan struct{}
	own     *object.Object
	earlier []Change
	err     error
}

// openChangeLog creates the record's last change, if it has a name, and reads the earlier ones.
func (s *Session) openChangeLog(ctx context.Context, previous record.Spec) *changeLog {
	l := &changeLog{session: s, opened: make(chan struct{})}
	spec := s.app.Record().Spec
	create := !s.opening.Deleting && spec.LastChangeName != ""
	var group errgroup.Group
	if create {
		group.Go(func() error {
			entry, err := s.app.newChange(spec)
			if err == nil {
				l.own, err = s.createEntry(ctx, entry, protected{change: entry.Name()})
			}
			return err
		})
	}
	group.Go(func() error {
		changes, err := s.app.Changes(ctx)
		l.earlier = slices.DeleteFunc(changes, func(c Change) bool { return create && c.Name == spec.LastChangeName })
		return cmp.Or(err, l.closeOpen(ctx, previous))
	})
	go func() {
		l.err = group.Wait()
		close(l.opened)
	}()
	return l
}

// closeOpen closes the entries of runs that were killed.
func (l *changeLog) closeOpen(ctx context.Context, previous record.Spec) error {
	for _, change := range l.earlier {
		if _, err := record.DecodeChange(dataOf(change.stored)); err != nil || !change.IsOpen() {
			continue
		}
		closeChange(&change.Change, false)
		if change.Name == previous.LastChangeName && previous.LastChange.Successful != nil {
			change.Change = previous.LastChange // That run got as far as closing its record.
		}
		if err := l.session.app.rewriteChange(ctx, change.stored, change.Change); err != nil {
			return err
		}
	}
	return nil
}

// wait returns once the background work is over.
func (l *changeLog) wait() {
	if l != nil {
		<-l.opened
	}
}

// trim deletes the oldest entries beyond keep.
func (l *changeLog) trim(ctx context.Context, keep int) (deleted int, err error) {
	if l.wait(); l == nil {
		return 0, nil
	}
	if l.own != nil {
		keep--
	}
	surplus := l.earlier[min(max(keep, 0), len(l.earlier)):]
	if err := l.session.app.deleteAll(ctx, storedChanges(surplus), l.session.writeOptions()); err != nil {
		return 0, err
	}
	return len(surplus), nil
}

// close gives the session's entry its outcome.
func (l *changeLog) close(ctx context.Context, outcome record.Change) error {
	if l.wait(); l == nil {
		return nil
	}
	if l.own == nil {
		return l.err
	}
	return cmp.Or(l.session.app.rewriteChange(ctx, l.own, outcome), l.err)
}
