package deploy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/commit"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/input"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/propose"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
)

// Rollback deploys an earlier revision: the one with the given number, or for zero the last good one before the present state.
func Rollback(ctx context.Context, client *kube.Client, ui report.UI, opts Options, number int, how input.Rollback) (outcome Outcome, err error) {
	c := newCommand(client, ui, opts, commit.Deploy)
	defer func() { err = c.out.Conclude(ctx, err) }()
	interrupting := opts.Commit.InterruptFor != ""
	if interrupting {
		// No deploy is stopped for a rollback that has nowhere to go.
		if number, err = c.targetNow(ctx, number); err != nil {
			return outcome, err
		}
	}
	var lastSuccess time.Time
	for first := true; ; first = false {
		a, revisions, err := c.openHistory(ctx)
		if err != nil {
			return outcome, err
		}
		if !first && !a.History().LastSuccess().Equal(lastSuccess) {
			return outcome, changedMeanwhile(a)
		}
		lastSuccess = a.History().LastSuccess()
		target, err := a.History().RollbackTarget(ctx, revisions, number)
		if err != nil {
			return outcome, err
		}
		// A deploy that was queued may get in first. It is stopped in its turn.
		if outcome, err = c.restore(ctx, a, revisions, target, how); !interrupting || !errors.Is(err, errChangedMeanwhile) {
			return outcome, err
		}
	}
}

// targetNow returns the number of a rollback's target, without waiting for the lock.
func (c command) targetNow(ctx context.Context, number int) (int, error) {
	a, err := c.open(ctx)
	if err != nil {
		return 0, err
	}
	revisions, err := a.History().Revisions(ctx)
	if err != nil {
		return 0, err
	}
	target, err := a.History().RollbackTarget(ctx, revisions, number)
	return target.Number, err
}

// openHistory reads the record and the revisions, once no deploy is under way.
func (c command) openHistory(ctx context.Context) (*app.App, revision.History, error) {
	a, err := c.open(ctx)
	if err == nil {
		a, err = c.awaitTurn(ctx, a)
	}
	if err != nil {
		return nil, nil, err
	}
	revisions, err := a.History().Revisions(ctx)
	return a, revisions, err
}

// restore takes a revision through the stages.
func (c command) restore(ctx context.Context, a *app.App, revisions revision.History, target revision.Revision, how input.Rollback) (Outcome, error) {
	desired, err := c.reader().Revision(ctx, a, revisions, target, how)
	if err != nil {
		return Outcome{}, err
	}
	// Which revision is the right one was decided from the history as it stood.
	then := a.History().Releases()
	outcome, err := c.converge(ctx, a, func(ctx context.Context, a *app.App) (*propose.Proposal, error) {
		if now := a.History().Releases(); !a.Exists() || !now.Change.Equal(then.Change) || !now.Current.Equal(then.Current) {
			return nil, changedMeanwhile(a)
		}
		return c.plan(ctx, a, desired)
	})
	return c.deployUnconvertible(ctx, desired.Constant(), outcome, err)
}

var errChangedMeanwhile = errors.New("was changed by another deploy in the meantime; look at its history before rolling back")

func changedMeanwhile(a *app.App) error { return fmt.Errorf("%s %w", a, errChangedMeanwhile) }

// rollBackAfter carries out --rollback-on-failure. It returns the deploy's error, with what became of the rollback.
func (c command) rollBackAfter(ctx context.Context, outcome Outcome, err error) error {
	stopped := ctx.Err() != nil || errors.Is(err, app.ErrLockLost) || errors.Is(err, app.ErrInterrupted)
	if !c.opts.RollbackOnFailure || outcome.Failed.IsZero() || stopped {
		return err
	}
	c.out.Note("The deploy failed; rolling back")
	c.out.Masker.Renumber()
	undo := command{c.client, c.out.Lenient(), c.opts.forUndo(), commit.Deploy}
	number, undoErr := undo.undo(ctx, outcome.Failed)

	undoErr = undo.out.Conclude(ctx, undoErr)
	var verdict string
	switch {
	case undoErr == nil:
		verdict = fmt.Sprintf("The deploy failed, and was rolled back to revision %d.", number)
	case number == 0:
		verdict = "The deploy failed, and was not rolled back: " + undoErr.Error()
	default:
		verdict = fmt.Sprintf("The deploy failed, and so did the rollback to revision %d: %v", number, undoErr)
	}
	if detailed, ok := errors.AsType[engine.DetailedError](err); ok {
		return engine.DetailedError{Err: detailed.Err, Detail: detailed.Detail + "\n\n" + verdict}
	}
	return engine.DetailedError{Err: err, Detail: verdict}
}

// undo restores the last good revision before a failed release, and returns its number if there is one.
func (c command) undo(ctx context.Context, failed time.Time) (int, error) {
	a, revisions, err := c.openHistory(ctx)
	if err != nil {
		return 0, err
	}
	if !a.History().Releases().Current.Equal(failed) {
		return 0, changedMeanwhile(a)
	}
	good, err := a.History().RollbackTarget(ctx, revisions, 0)
	if err != nil {
		return 0, err
	}
	_, err = c.restore(ctx, a, revisions, good, input.Rollback{KeepData: true})
	return good.Number, err
}
