package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// Revisions returns the app's history, without reading any Secret's data.
func (a *App) Revisions(ctx context.Context) (revision.History, error) {
	if !a.Recorded() {
		return nil, fmt.Errorf("%s has no history, since it has no record", a)
	}
	if a.stored == nil {
		return nil, a.NotFound(ctx)
	}
	revisions, err := a.storedRevisions(ctx)
	completeOutcome(revisions, a.Record().Spec.LastChange)
	return revisions, err
}

func (a *App) storedRevisions(ctx context.Context) (revision.History, error) {
	secrets, err := a.revisionSecrets(ctx, a.Namespace(), true)
	return revision.Group(secrets), err
}

// completeOutcome gives the newest revision the outcome of its change, if that
// run ended between closing the record and closing the revision.
func completeOutcome(revisions revision.History, last record.Change) (completed bool) {
	if len(revisions) == 0 || revisions[0].Outcome != revision.Unfinished || !revisions[0].Is(last.StartedAt) || last.Successful == nil {
		return false
	}
	revisions[0].Outcome, revisions[0].FinishedAt = outcomeOf(*last.Successful), last.FinishedAt
	return true
}

// storeOutcome is unconditional, so that it is harmless to repeat.
func (a *App) storeOutcome(ctx context.Context, r revision.Revision) (err error) {
	first := r.Secrets[0]
	if first.Map("data") == nil {
		if first, err = a.client.Get(ctx, kube.Secrets, first.Namespace(), first.Name()); first == nil {
			return err
		}
	}
	if err := revision.Close(first, r.Outcome, r.FinishedAt); err != nil {
		return err
	}
	return a.overwrite(ctx, first)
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
	err := each(r.Secrets, secretConcurrency, func(i int, secret *object.Object) (err error) {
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
