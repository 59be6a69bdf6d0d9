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

// archive stores a session's revision while the run goes on. It writes only
// under the lock, so numbers are not contested and a delete misses nothing.
// Its failure never fails the run. A nil archive does nothing.
type archive struct {
	app    *App
	cancel context.CancelFunc
	// The fields after stored are set before it is closed.
	stored chan struct{}
	first  *object.Object
	err    error
}

func (s *Session) openArchive(ctx context.Context, previous record.Spec) *archive {
	if s.opening.Revision == nil {
		return nil
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	v := &archive{app: s.app, cancel: cancel, stored: make(chan struct{})}
	go func() {
		defer close(v.stored)
		v.err = v.store(ctx, *s.opening.Revision, previous, s.lease.gate)
	}()
	return v
}

func (v *archive) store(ctx context.Context, draft Draft, previous record.Spec, gate func(context.Context) error) error {
	a, spec := v.app, v.app.Record().Spec
	header := revision.Header{
		Client: localUser(), Action: draft.Action, Description: draft.Description,
		StartedAt: time.Now().UTC(), Outcome: revision.Unfinished, Change: spec.LastChange.StartedAt,
	}
	user := make(chan string, 1)
	go func() {
		// Older servers do not say, and the local user stands in.
		name, _ := a.client.User(ctx)
		user <- name
	}()
	earlier, err := a.listRevisions(ctx, previous)
	if err != nil {
		return err
	}
	compressed, err := draft.Content(ctx, earlier)
	if err != nil {
		return err
	}
	header.Number, header.User = earlier.Next(), <-user

	secrets := revision.Split(a.Namespace(), spec.Label(), header, compressed)
	created := make([]*object.Object, len(secrets))
	err = eachSecret(ctx, secrets, func(ctx context.Context, i int, secret *object.Object) (err error) {
		created[i], err = a.client.Create(ctx, kube.Secrets, secret, kube.WriteOptions{Gate: gate})
		return err
	})
	if err != nil {
		// Parts that did land are of no use. Any that stay, the next deploy removes.
		landed := slices.DeleteFunc(created, func(secret *object.Object) bool { return secret == nil })
		return errors.Join(err, a.deleteSecrets(ctx, landed))
	}
	v.first = created[0]
	return a.deleteSecrets(ctx, earlier.Surplus(draft.Keep-1))
}

// settle ends the background work before the lock is released.
func (v *archive) settle(ctx context.Context) {
	if v != nil {
		settle(ctx, v.stored, v.cancel)
	}
}

// close gives the revision its outcome, and returns a note if history is not as it should be. It follows settle.
func (v *archive) close(ctx context.Context, successful bool) (note string) {
	if v == nil {
		return ""
	}
	err := v.err
	if v.first != nil {
		err = errors.Join(err, v.finish(ctx, outcomeOf(successful)))
	}
	switch {
	case err == nil:
		return ""
	case v.first == nil && apierrors.IsForbidden(err):
		return fmt.Sprintf("history is off, so this deploy cannot be rolled back to: %v", err)
	case v.first == nil:
		return fmt.Sprintf("this deploy is missing from the app's history: %v", err)
	}
	return fmt.Sprintf("the app's history is not up to date: %v", err)
}

// finish is unconditional, so that it is harmless to repeat.
func (v *archive) finish(ctx context.Context, outcome revision.Outcome) error {
	object.Remove(v.first.Content, "metadata", "resourceVersion")
	if err := revision.Close(v.first, outcome, time.Now().UTC()); err != nil {
		return err
	}
	// With a UID in the body, a Secret that has gone is reported as a conflict.
	if _, err := v.app.client.Update(ctx, kube.Secrets, v.first, kube.WriteOptions{}); !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return err
	}
	return nil
}
