package app

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// Draft is the revision that a run is to store.
type Draft struct {
	revision.Summary
	// Keep is how many revisions to keep, counting this one.
	Keep int
	// Number is the least that the revision gets.
	Number int
	// Content returns the content as it is stored. It is called in the background, with the revisions so far.
	Content func(ctx context.Context, earlier revision.History) (revision.Compressed, error)
}

// historyWriter adds a run's app change and revision to the history in the background, off the path of
// the objects' writes. It creates and deletes only under the lock, so that numbers are not
// contested and a delete misses nothing. Its failures are notes, and never fail the run.
type historyWriter struct {
	app     *App
	opening Opening
	// locked are the options of a write that needs the lock.
	locked kube.WriteOptions
	note   func(text string)
	// done is closed once the background work has filled in result, and stop cuts that work short.
	done   chan struct{}
	result added
	stop   context.CancelFunc
	// makingRoom lets one write at a time delete history for a quota.
	makingRoom sync.Mutex
}

// added is what a run has put in the history.
type added struct {
	// change is the run's app change, if it has one.
	change         *object.Object
	earlierChanges []Change
	changeErr      error

	header     revision.Header
	compressed revision.Compressed
	// revisions begins with the run's own, if that is stored.
	revisions   revision.History
	stored      bool
	revisionErr error
}

// newHistoryWriter starts only once the record is written, so that a record that is refused leaves no entry.
// previous is the record as it was before.
func newHistoryWriter(ctx context.Context, s *Session, previous record.Spec) *historyWriter {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	w := &historyWriter{app: s.app, opening: s.opening, locked: s.lease.writeOptions(), note: s.note, done: make(chan struct{}), stop: stop}
	result := &w.result
	var work sync.WaitGroup
	if s.opening.Change != nil {
		work.Go(func() { result.changeErr = w.addChange(ctx, result, previous) })
	}
	if s.opening.Revision != nil {
		work.Go(func() { result.revisionErr = w.addRevision(ctx, result, s.started, previous.LastChange) })
	}
	go func() {
		work.Wait()
		close(w.done)
	}()
	return w
}

// wait returns what the background work has done, once that is over.
func (w *historyWriter) wait() *added {
	<-w.done
	return &w.result
}

// addChange creates the record's last change, if it has a name, and closes those of runs that were killed.
func (w *historyWriter) addChange(ctx context.Context, result *added, previous record.Spec) error {
	spec := w.app.record.Spec
	var group errgroup.Group
	if spec.LastChangeName != "" {
		group.Go(func() error {
			entry, err := w.app.History().newChange(spec)
			if err == nil {
				result.change, err = w.create(ctx, entry, protected{change: entry.Name()})
			}
			return err
		})
	}
	changes, err := w.app.History().Changes(ctx)
	result.earlierChanges = slices.DeleteFunc(changes, func(c Change) bool { return c.Name == spec.LastChangeName })
	for _, change := range result.earlierChanges {
		if _, unreadable := record.DecodeChange(dataOf(change.stored)); unreadable != nil || !change.IsOpen() {
			continue
		}
		closeChange(&change.Change, false)
		if change.Name == previous.LastChangeName && previous.LastChange.Successful != nil {
			change.Change = previous.LastChange // That run got as far as closing its record.
		}
		if err = w.app.store.rewriteChange(ctx, change.stored, change.Change); err != nil {
			break
		}
	}
	return cmp.Or(group.Wait(), err)
}

// addRevision numbers, compresses and stores the run's revision, and deletes the oldest.
func (w *historyWriter) addRevision(ctx context.Context, result *added, started time.Time, previous record.Change) (err error) {
	user := make(chan string, 1)
	go func() {
		// Older servers do not say, and the local user stands in.
		name, _ := w.app.store.client.User(ctx)
		user <- name
	}()
	if result.revisions, err = w.app.History().storedRevisions(ctx); err != nil {
		return err
	}
	// The record is about to forget the outcome that only it has.
	if completeOutcome(result.revisions, previous) && result.revisions[0].Restorable() {
		if err := w.app.store.storeOutcome(ctx, result.revisions[0]); err != nil {
			return err
		}
	}
	draft := w.opening.Revision
	result.header = revision.Header{
		Number: max(result.revisions.Next(), draft.Number), User: <-user, Client: localUser(), Summary: draft.Summary,
		StartedAt: started, Outcome: revision.Unfinished, Change: w.app.record.Spec.LastChange.StartedAt,
	}
	if w.opening.Change == nil {
		// There is nothing to run, and so nothing to fail.
		result.header.Outcome, result.header.FinishedAt = revision.Succeeded, started
	}
	if result.compressed, err = draft.Content(ctx, result.revisions); err != nil {
		return err
	}
	if err := w.storeRevision(ctx, result, result.revisions.Needed(w.opening.RollbackTo)); err != nil {
		return err
	}
	return w.trimRevisions(ctx, result, w.opening.RollbackTo, w.locked)
}

// storeRevision creates the revision's Secrets. Under a quota they take the place of older ones, but for those to keep.
func (w *historyWriter) storeRevision(ctx context.Context, result *added, keep []int) error {
	secrets := revision.Split(w.app.Namespace(), w.app.Label(), result.header, result.compressed)
	keep = append(keep, result.header.Number)
	created := make([]*object.Object, len(secrets))
	err := parallel.Each(secrets, secretConcurrency, func(i int, secret *object.Object) (err error) {
		created[i], err = w.create(ctx, secret, protected{revisions: keep})
		return err
	})
	if err != nil {
		// Parts that did land are of no use. Any that stay, the next deploy removes.
		landed := slices.DeleteFunc(created, func(secret *object.Object) bool { return secret == nil })
		return errors.Join(err, w.app.store.deleteAll(ctx, landed, w.locked))
	}
	result.revisions, result.stored = slices.Insert(result.revisions, 0, revision.Revision{Header: result.header, Secrets: created}), true
	return nil
}

func (w *historyWriter) trimRevisions(ctx context.Context, result *added, rollbackTo int, options kube.WriteOptions) error {
	var surplus []*object.Object
	result.revisions, surplus = result.revisions.Trim(w.opening.Revision.Keep, rollbackTo)
	return w.app.store.deleteAll(ctx, surplus, options)
}

// flush does what is left to do under the lock, so that the next holder finds the history whole.
// It stores the revision until recording ends, but deletes old app changes only until ctx does.
func (w *historyWriter) flush(ctx, recording context.Context, c Closing) (result *added, prunedChanges int) {
	result = w.wait()
	if _, full := shortageOf(result.revisionErr); full && c.Successful && !result.stored {
		// After a success, the last good revision may give way too.
		result.revisionErr = w.storeRevision(recording, result, nil)
	}
	if result.change != nil {
		c.KeepChanges--
	}
	surplus := result.earlierChanges[min(max(c.KeepChanges, 0), len(result.earlierChanges)):]
	err := w.app.store.deleteAll(ctx, storedChanges(surplus), w.locked)
	if err == nil {
		return result, len(surplus)
	}
	if ctx.Err() == nil {
		result.changeErr = cmp.Or(result.changeErr, err)
	}
	return result, 0
}

// close gives the run's entries their outcome, around the write by which release gives it to the record.
func (w *historyWriter) close(ctx context.Context, result *added, outcome record.Change, successful bool, release func() error) error {
	var closing sync.WaitGroup
	if result.change != nil {
		closing.Go(func() {
			result.changeErr = cmp.Or(w.app.store.rewriteChange(ctx, result.change, outcome), result.changeErr)
		})
	}
	err := release()
	// A revision must not claim a success that the record does not have.
	if result.stored && (err == nil || !successful) {
		result.revisionErr = errors.Join(result.revisionErr, w.closeRevision(ctx, result, successful))
	}
	closing.Wait()

	const outdated = "the app's history is not up to date: "
	switch _, full := shortageOf(result.revisionErr); {
	case result.revisionErr == nil:
	case result.stored:
		w.note(outdated + result.revisionErr.Error())
	case !full && apierrors.IsForbidden(result.revisionErr):
		w.note("history is off, so this deploy cannot be rolled back to: " + result.revisionErr.Error())
	default:
		w.note("this deploy is missing from the app's history: " + result.revisionErr.Error())
	}
	if result.changeErr != nil {
		w.note(outdated + result.changeErr.Error())
	}
	return err
}

func (w *historyWriter) closeRevision(ctx context.Context, result *added, successful bool) error {
	if own := &result.revisions[0]; own.Outcome == revision.Unfinished {
		own.Outcome, own.FinishedAt = outcomeOf(successful), time.Now().UTC()
		if err := w.app.store.storeOutcome(ctx, *own); err != nil {
			return err
		}
	}
	if !successful {
		return nil
	}
	return w.trimRevisions(ctx, result, 0, recordWrite())
}
