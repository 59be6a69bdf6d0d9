package app

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// secretConcurrency is low because a revision's Secrets may hold a megabyte each.
const secretConcurrency = 4

// Revisions returns the app's history, without reading any Secret's data.
func (a *App) Revisions(ctx context.Context) (revision.History, error) {
	if !a.Recorded() {
		return nil, fmt.Errorf("%s has no history, since it has no record", a)
	}
	if a.stored == nil {
		return nil, a.NotFound(ctx)
	}
	return a.listRevisions(ctx, a.Record().Spec)
}

func (a *App) listRevisions(ctx context.Context, spec record.Spec) (revision.History, error) {
	secrets, err := a.revisionSecrets(ctx, a.Namespace(), true)
	history := revision.Group(secrets)
	// The record is closed first, or at the same time.
	if last := spec.LastChange; len(history) > 0 && history[0].Outcome == revision.Unfinished &&
		history[0].Change.Equal(last.StartedAt) && last.Successful != nil {
		history[0].Outcome, history[0].FinishedAt = outcomeOf(*last.Successful), last.FinishedAt
	}
	return history, err
}

func outcomeOf(successful bool) revision.Outcome {
	if successful {
		return revision.Succeeded
	}
	return revision.Failed
}

func (a *App) revisionLabel() object.AppLabel {
	return object.AppLabel{Key: revision.LabelApp, Value: a.Record().Spec.LabelValue}
}

func (a *App) revisionSecrets(ctx context.Context, namespace string, metadataOnly bool) ([]*object.Object, error) {
	listing, err := a.client.List(ctx, kube.Secrets, kube.Query{Namespace: namespace, Labels: a.revisionLabel().String(), MetadataOnly: metadataOnly})
	if err != nil {
		return nil, err
	}
	return listing.Objects, listing.Refusal
}

// ReadRevision returns the content of one of the app's revisions.
func (a *App) ReadRevision(ctx context.Context, r revision.Revision) (*revision.Content, error) {
	whole := make([]*object.Object, len(r.Secrets))
	err := eachSecret(ctx, r.Secrets, func(ctx context.Context, i int, secret *object.Object) (err error) {
		whole[i], err = a.client.Get(ctx, kube.Secrets, secret.Namespace(), secret.Name())
		return err
	})
	var content *revision.Content
	if slices.Contains(whole, nil) && err == nil {
		err = revision.ErrIncomplete
	} else if err == nil {
		content, err = revision.Join(whole)
	}
	if err != nil {
		return nil, fmt.Errorf("Reading revision %d of %s: %w", r.Number, a, err)
	}
	return content, nil
}

func eachSecret(ctx context.Context, secrets []*object.Object, do func(ctx context.Context, i int, secret *object.Object) error) error {
	// A failure cancels nothing: a request cut off might still land, after the cleaning up.
	var group errgroup.Group
	group.SetLimit(secretConcurrency)
	for i, secret := range secrets {
		group.Go(func() error { return do(ctx, i, secret) })
	}
	return group.Wait()
}

func (a *App) deleteSecrets(ctx context.Context, secrets []*object.Object) error {
	return eachSecret(ctx, secrets, func(ctx context.Context, _ int, secret *object.Object) error {
		_, err := a.client.Delete(ctx, kube.Secrets, secret, kube.WriteOptions{})
		return err
	})
}

// removeRevisions goes before the record's removal, since only the record leads to them.
func (s *Session) removeRevisions(ctx context.Context) error {
	a := s.app
	secrets, err := a.revisionSecrets(ctx, a.Namespace(), true)
	if err == nil {
		err = a.deleteSecrets(ctx, secrets)
	}
	if !apierrors.IsForbidden(err) {
		return err
	}
	s.note(fmt.Sprintf("the app's history, if it has one, is left behind, since you may not delete Secrets in namespace '%s'; its Secrets have the label %s",
		a.Namespace(), a.revisionLabel()))
	return nil
}

// carryRevisions brings the history along when the record changes namespace. It
// runs while both records stand, so that a move that is cut short can be finished.
func (a *App) carryRevisions(ctx context.Context, from string) error {
	if from == a.Namespace() {
		return nil
	}
	secrets, err := a.revisionSecrets(ctx, from, false)
	if err == nil {
		err = eachSecret(ctx, secrets, func(ctx context.Context, _ int, secret *object.Object) error {
			moved := secret.DeepCopy()
			moved.SetNamespace(a.Namespace())
			for _, field := range []string{"uid", "resourceVersion", "creationTimestamp", "managedFields"} {
				object.Remove(moved.Content, "metadata", field)
			}
			if _, err := a.client.Create(ctx, kube.Secrets, moved, kube.WriteOptions{}); !apierrors.IsAlreadyExists(err) {
				return err
			}
			return nil
		})
	}
	if err == nil {
		err = a.deleteSecrets(ctx, secrets)
	}
	// For a user without Secrets history is off, and must not stand in the way.
	if err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("Moving the app's history to namespace '%s': %w; repeat the command to finish the move", a.Namespace(), err)
	}
	return nil
}
