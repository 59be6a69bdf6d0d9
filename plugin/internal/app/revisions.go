package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// Revisions returns the app's revisions, newest first, without reading any Secret's data.
func (h History) Revisions(ctx context.Context) (revision.History, error) {
	if !h.app.Recorded() {
		return nil, fmt.Errorf("%s has no history, since it has no record", h.app)
	}
	if h.app.stored == nil {
		return nil, h.app.NotFound(ctx)
	}
	revisions, err := h.storedRevisions(ctx)
	completeOutcome(revisions, h.app.record.Spec.LastChange)
	return revisions, err
}

func (h History) storedRevisions(ctx context.Context) (revision.History, error) {
	secrets, err := h.revisionSecrets(ctx, h.app.Namespace(), true)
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

func outcomeOf(successful bool) revision.Outcome {
	if successful {
		return revision.Succeeded
	}
	return revision.Failed
}

func (h History) revisionLabel() object.AppLabel {
	return object.AppLabel{Key: revision.LabelApp, Value: h.app.record.Spec.LabelValue}
}

func (h History) revisionSecrets(ctx context.Context, namespace string, metadataOnly bool) ([]*object.Object, error) {
	return h.app.store.list(ctx, kube.Secrets, kube.Query{Namespace: namespace, Labels: h.revisionLabel().String(), MetadataOnly: metadataOnly})
}

// Newest returns the content of the newest revision that is whole, or nil, and the number of the next one.
func (h History) Newest(ctx context.Context) (_ *revision.Content, next int, _ error) {
	if h.app.stored == nil {
		return nil, 1, nil
	}
	revisions, err := h.storedRevisions(ctx)
	i := slices.IndexFunc(revisions, func(r revision.Revision) bool { return !errors.Is(r.Err, revision.ErrIncomplete) })
	if err != nil || i < 0 {
		return nil, revisions.Next(), err
	}
	content, err := h.ReadRevision(ctx, revisions[i])
	return content, revisions.Next(), err
}

// BeforeFailure returns the content of the last good revision if the app's last change has not succeeded, and otherwise nil.
func (h History) BeforeFailure(ctx context.Context) (*revision.Content, error) {
	if !h.app.record.Spec.LastChange.Unsuccessful() {
		return nil, nil
	}
	revisions, err := h.Revisions(ctx)
	good, found := revisions.LastGood()
	if err != nil || !found {
		return nil, err
	}
	return h.ReadRevision(ctx, good)
}

// ReadRevision returns the content of one of the app's revisions.
func (h History) ReadRevision(ctx context.Context, r revision.Revision) (*revision.Content, error) {
	whole := make([]*object.Object, len(r.Secrets))
	err := parallel.Each(r.Secrets, secretConcurrency, func(i int, secret *object.Object) (err error) {
		whole[i], err = h.app.store.client.Get(ctx, kube.Secrets, secret.Namespace(), secret.Name())
		return err
	})
	var content *revision.Content
	if slices.Contains(whole, nil) && err == nil {
		err = revision.ErrIncomplete
	} else if err == nil {
		content, err = revision.Join(whole)
	}
	if err != nil {
		return nil, fmt.Errorf("Reading revision %d of %s: %w", r.Number, h.app, err)
	}
	return content, nil
}
