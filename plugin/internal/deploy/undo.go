package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
)

// noteFailure remembers, for --rollback-on-failure, a failed run after which the app may differ from its last good revision.
func (d *deployment) noteFailure(e *entry, result *engine.Result) {
	wrote := slices.ContainsFunc(result.Outcomes, func(outcome engine.Outcome) bool {
		return outcome.Change.Writes() && outcome.Status != engine.Held && e.rejected[outcome.Change] == nil
	})
	if wrote || e.before.Spec.LastChange.Unsuccessful() {
		d.failed = d.app.History().Current
	}
}

// rollBackAfter carries out --rollback-on-failure. It returns the deploy's error, with what became of the rollback.
func (d *deployment) rollBackAfter(ctx context.Context, err error) error {
	if !d.RollbackOnFailure || err == nil || d.failed.IsZero() || ctx.Err() != nil || errors.Is(err, app.ErrLockLost) {
		return err
	}
	d.ui.Note("The deploy failed; rolling back")

	opts := d.Options
	opts.PreviousApp, opts.ChangeFilter, opts.Allowed, opts.MaxDeletes = "", nil, nil, DeleteLimit{}
	opts.ApplyIgnored, opts.WaitIgnored, opts.CheckExisting = false, false, true
	if opts.Validate == ValidateStrict {
		opts.Validate = ValidateWarn
	}
	undo := newDeployment(d.client, d.ui, opts)
	undo.unattended, undo.replay = true, plan.Replay{KeepData: true}
	undo.otherConfigs = []*config.Config{d.config}
	number, undoErr := undo.undo(ctx, d.failed)

	verdict := fmt.Sprintf("The deploy failed, and was rolled back to revision %d.", number)
	if _, undoErr = undo.conclude(ctx, undoErr); undoErr != nil && number == 0 {
		verdict = "The deploy failed, and was not rolled back: " + undoErr.Error()
	} else if undoErr != nil {
		verdict = fmt.Sprintf("The deploy failed, and so did the rollback to revision %d: %v", number, undoErr)
	}
	if detailed, ok := errors.AsType[engine.DetailedError](err); ok {
		return engine.DetailedError{Err: detailed.Err, Detail: detailed.Detail + "\n\n" + verdict}
	}
	return engine.DetailedError{Err: err, Detail: verdict}
}

// undo restores the last good revision before a failed release, and returns its number if there is one.
func (d *deployment) undo(ctx context.Context, failed time.Time) (int, error) {
	history, err := d.openHistory(ctx)
	if err != nil {
		return 0, err
	}
	if !d.app.History().Current.Equal(failed) {
		return 0, d.errOvertaken()
	}
	good, err := d.app.RollbackTarget(ctx, history, 0)
	if err != nil {
		return 0, err
	}
	return good.Number, d.restore(ctx, history, good, false)
}
