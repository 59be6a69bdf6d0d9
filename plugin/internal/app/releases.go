package app

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// DeleteDescription is the description of a delete's change, in kapp's records too.
const DeleteDescription = "delete"

// Releases returns what the record knows of the app's releases.
func (h History) Releases() record.History { return releasesOf(h.app.record) }

// releasesOf takes into account a last change by a tool that does not keep the history.
func releasesOf(rec *record.Record) record.History {
	stored, last := rec.History, rec.Spec.LastChange
	if stored.Change.Equal(last.StartedAt) {
		return stored
	}
	history := record.History{Change: last.StartedAt, Installing: stored.Installing, Chart: stored.Chart, HasRevisions: stored.HasRevisions, Adopted: stored.Adopted}
	if last.Description != DeleteDescription {
		history.Current = last.StartedAt
	}
	return history
}

// Installing reports whether the app's first deploy has yet to succeed.
func (h History) Installing() bool { return !h.app.Exists() || h.Releases().Installing }

// LastSuccess returns when the last successful release started, or zero if that is not known.
func (h History) LastSuccess() time.Time { return lastSuccess(h.app.record) }

func lastSuccess(rec *record.Record) time.Time {
	history := releasesOf(rec)
	if history.Current.IsZero() || rec.Spec.LastChange.Unsuccessful() {
		return history.Previous
	}
	return history.Current
}

// IsCurrent reports whether a revision is that of the newest release.
func (h History) IsCurrent(revisions revision.History, r revision.Revision) bool {
	return r.Number == revisions[0].Number && r.Is(h.Releases().Current)
}

// RollbackTarget returns the revision with the given number. For zero it is that of the last
// successful release before the current one, or the one that an unfinished rollback set out for.
func (h History) RollbackTarget(ctx context.Context, revisions revision.History, number int) (revision.Revision, error) {
	if number == 0 {
		number = h.Releases().RollbackTo
	}
	restorable := slices.DeleteFunc(slices.Clone(revisions), func(r revision.Revision) bool { return !r.Restorable() })
	if number == 0 {
		return h.previousRelease(ctx, revisions, restorable)
	}
	r, found := revisions.Find(number)
	cause := "its deploy was not successful"
	switch {
	case r.Restorable():
		return r, nil
	case !found:
		cause = "there is no such revision"
	case r.Err != nil:
		cause = r.Err.Error()
	}
	if len(restorable) > 0 {
		cause += "; choose from " + restorable.Numbers() + " with --to"
	}
	return revision.Revision{}, fmt.Errorf("%s cannot be rolled back to revision %d: %s", h.app, number, cause)
}

func (h History) previousRelease(ctx context.Context, revisions, restorable revision.History) (revision.Revision, error) {
	i := slices.IndexFunc(restorable, func(r revision.Revision) bool { return !h.IsCurrent(revisions, r) })
	if i < 0 {
		return revision.Revision{}, fmt.Errorf("%s has no earlier successful revision to roll back to; see what there is with history, and choose with --to", h.app)
	}
	previous, err := h.previousSuccess(ctx)
	if err != nil {
		return revision.Revision{}, err
	}
	if !previous.IsZero() && !slices.ContainsFunc(restorable[i:], func(r revision.Revision) bool { return r.Is(previous) }) {
		return revision.Revision{}, fmt.Errorf("%s has no readable revision of its release of %s, so going back to revision %d would undo that one too; choose from %s with rollback --to",
			h.app, previous.UTC().Format(time.RFC3339), restorable[i].Number, restorable.Numbers())
	}
	return restorable[i], nil
}

// previousSuccess falls back on the app changes, which every tool writes.
func (h History) previousSuccess(ctx context.Context) (time.Time, error) {
	history := h.Releases()
	if !history.Previous.IsZero() {
		return history.Previous, nil
	}
	changes, err := h.Changes(ctx)
	for _, change := range changes {
		if change.Successful != nil && *change.Successful && !change.StartedAt.Equal(history.Change) {
			return change.StartedAt, nil
		}
	}
	return time.Time{}, err
}
