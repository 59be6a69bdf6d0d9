package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// Draft is the revision that a run is to store.
type Draft struct {
	// Action and Description are those of revision.Header.
	Action, Description string
	// Keep is how many revisions to keep, counting this one.
	Keep int
	// Content returns the compressed content. It is called in the background, with the revisions so far.
	Content func(ctx context.Context, earlier revision.History) ([]byte, error)
}

// archive stores a session's revision while the run goes on. It creates only
// under the lock, so numbers are not contested and a delete misses nothing.
// Its failure never fails the run. A nil archive does nothing.
type archive struct {
	session *Session
	draft   Draft
	// The fields after done are set before it is closed.
	done       chan struct{}
	header     revision.Header
	compressed []byte
	// revisions begins with the session's own, if that is stored.
	revisions revision.History
	stored    bool
	err       error
}

// openArchive takes the record as it was before the session.
func (s *Session) openArchive(ctx context.Context, previous *record.Record) *archive {
	v := &archive{session: s, draft: *s.opening.Revision, done: make(chan struct{})}
	v.header = revision.Header{
		Client: localUser(), Action: v.draft.Action, Description: v.draft.Description,
		StartedAt: s.started, Outcome: revision.Unfinished, Change: s.app.Record().Spec.LastChange.StartedAt,
	}
	if s.opening.Change == nil {
		// There is nothing to run, and so nothing to fail.
		v.header.Outcome, v.header.FinishedAt = revision.Succeeded, s.started
	}
	go func() {
		defer close(v.done)
		if v.err = v.prepare(ctx, previous); v.err == nil {
			v.err = v.store(ctx, v.revisions.Needed(s.opening.RollbackTo))
		}
		if v.err == nil {
			v.err = v.trim(ctx, s.opening.RollbackTo, s.writeOptions())
		}
	}()
	return v
}

// prepare reads the revisions so far, and numbers and compresses the new one.
func (v *archive) prepare(ctx context.Context, previous *record.Record) (err error) {
	a := v.session.app
	user := make(chan string, 1)
	go func() {
		// Older servers do not say, and the local user stands in.
		name, _ := a.client.User(ctx)
		user <- name
	}()
	if v.revisions, err = a.storedRevisions(ctx); err != nil {
		return err
	}
	// The record is about to forget the outcome that only it has.
	if completeOutcome(v.revisions, previous.Spec.LastChange) && v.revisions[0].Restorable() {
		if err := a.storeOutcome(ctx, v.revisions[0]); err != nil {
			return err
		}
	}
	v.header.Number, v.header.User = v.revisions.Next(), <-user
	v.compressed, err = v.draft.Content(ctx, v.revisions)
	return err
}

// store creates the revision. Under a quota it takes the place of older ones, but for those to keep.
func (v *archive) store(ctx context.Context, keep []int) error {
	s, a := v.session, v.session.app
	secrets := revision.Split(a.Namespace(), a.Record().Spec.Label(), v.header, v.compressed)
	keep = append(keep, v.header.Number)
	created := make([]*object.Object, len(secrets))
	err := each(secrets, secretConcurrency, func(i int, secret *object.Object) (err error) {
		created[i], err = s.createEntry(ctx, secret, protected{revisions: keep})
		return err
	})
	if err != nil {
		// Parts that did land are of no use. Any that stay, the next deploy removes.
		landed := slices.DeleteFunc(created, func(secret *object.Object) bool { return secret == nil })
		return errors.Join(err, a.deleteAll(ctx, landed, s.writeOptions()))
	}
	v.revisions, v.stored = slices.Insert(v.revisions, 0, revision.Revision{Header: v.header, Secrets: created}), true
	return nil
}

func (v *archive) trim(ctx context.Context, rollbackTo int, w kube.WriteOptions) error {
	kept, surplus := v.revisions.Trim(v.draft.Keep, rollbackTo)
	v.revisions = kept
	return v.session.app.deleteAll(ctx, surplus, w)
}

// wait returns once the background work is over.
func (v *archive) wait() {
	if v != nil {
		<-v.done
	}
}

// settle makes the last attempt under the lock, and reports whether the revision is stored.
// After a success, the last good revision may give way to it too.
func (v *archive) settle(ctx context.Context, successful bool) bool {
	if v.wait(); v == nil {
		return false
	}
	if _, full := shortageOf(v.err); full && successful && !v.stored {
		v.err = v.store(ctx, nil)
	}
	return v.stored
}

// close gives the revision its outcome, once the record has it.
func (v *archive) close(ctx context.Context, successful bool) {
	if v == nil || !v.stored {
		return
	}
	var err error
	if own := &v.revisions[0]; own.Outcome == revision.Unfinished {
		own.Outcome, own.FinishedAt = outcomeOf(successful), time.Now().UTC()
		err = v.session.app.storeOutcome(ctx, *own)
	}
	if err == nil && successful {
		err = v.trim(ctx, 0, recordWrite())
	}
	v.err = errors.Join(v.err, err)
}

// fault returns a note if the history is not as it should be.
func (v *archive) fault() string {
	switch _, full := shortageOf(v.err); {
	case v.err == nil:
		return ""
	case !v.stored && !full && apierrors.IsForbidden(v.err):
		return fmt.Sprintf("history is off, so this deploy cannot be rolled back to: %v", v.err)
	case !v.stored:
		return fmt.Sprintf("this deploy is missing from the app's history: %v", v.err)
	}
	return fmt.Sprintf("the app's history is not up to date: %v", v.err)
}
