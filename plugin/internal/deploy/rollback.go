package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// Target says what a rollback goes back to.
type Target struct {
	// Number is that of a revision, or zero for the last good one before the present state.
	Number int
	// RerunJobs treats what runs once as any deploy would.
	RerunJobs bool
}

// Rollback deploys an earlier revision.
func Rollback(ctx context.Context, client *kube.Client, ui UI, opts Options, target Target) (Outcome, error) {
	d := newDeployment(client, ui, opts)
	return d.conclude(ctx, d.rollBack(ctx, target))
}

func (d *deployment) rollBack(ctx context.Context, target Target) error {
	history, err := d.openHistory(ctx)
	if err != nil {
		return err
	}
	chosen, err := d.choose(history, target.Number)
	if err != nil {
		return err
	}
	return d.restore(ctx, history, chosen, target.RerunJobs)
}

// openHistory reads the record and the revisions, once no deploy is under way.
func (d *deployment) openHistory(ctx context.Context) (revision.History, error) {
	if err := d.open(ctx); err != nil {
		return nil, err
	}
	if err := d.awaitTurn(ctx); err != nil {
		return nil, err
	}
	return d.app.Revisions(ctx)
}

// isPresent reports whether a revision is what the app's last change deployed.
func (d *deployment) isPresent(history revision.History, r revision.Revision) bool {
	return r.Number == history[0].Number && r.Change.Equal(d.app.Record().Spec.LastChange.StartedAt)
}

func (d *deployment) choose(history revision.History, number int) (revision.Revision, error) {
	var restorable []string
	for _, r := range history {
		if r.Restorable() && (r.Number == number || number == 0 && !d.isPresent(history, r)) {
			return r, nil
		}
		if r.Restorable() {
			restorable = append(restorable, strconv.Itoa(r.Number))
		}
	}
	if number == 0 {
		return revision.Revision{}, fmt.Errorf("%s has no earlier successful revision to roll back to", d.app)
	}
	cause := "there is no such revision"
	if i := slices.IndexFunc(history, func(r revision.Revision) bool { return r.Number == number }); i >= 0 {
		if cause = "its deploy was not successful"; history[i].Err != nil {
			cause = history[i].Err.Error()
		}
	}
	if len(restorable) > 0 {
		cause += "; choose from " + strings.Join(restorable, ", ")
	}
	return revision.Revision{}, fmt.Errorf("%s cannot be rolled back to revision %d: %s", d.app, number, cause)
}

// restore takes a revision through the sequence.
func (d *deployment) restore(ctx context.Context, history revision.History, r revision.Revision, rerunJobs bool) error {
	content, err := d.app.ReadRevision(ctx, r)
	if err != nil {
		return err
	}
	d.action, d.goesBack = fmt.Sprintf("rollback to %d", r.Number), !d.isPresent(history, r)
	d.ui.Say(fmt.Sprintf("Rolling back to revision %d", r.Number))
	if err := d.replayContent(ctx, content); err != nil {
		return err
	}
	if content.Partial {
		d.ui.Note(fmt.Sprintf("Revision %d covers only a part of the app, so nothing is pruned", r.Number))
	}
	var held []string
	for _, manifest := range d.manifests {
		if runsOnce(manifest) && !rerunJobs {
			d.replay.Held[manifest.Key()] = true
			held = append(held, manifest.String())
		}
	}
	if len(held) > 0 {
		d.ui.Note("Not running again (rollback --rerun-jobs does): " + abridge(held, 10))
	}

	// Which revision is the right one was decided from the history as it stood.
	last := d.app.Record().Spec.LastChange.StartedAt
	return d.converge(ctx, func(ctx context.Context) (*proposal, error) {
		if !d.app.Exists() || !d.app.Record().Spec.LastChange.StartedAt.Equal(last) {
			return nil, d.errOvertaken()
		}
		return d.propose(ctx)
	})
}

func (d *deployment) errOvertaken() error {
	return fmt.Errorf("%s was changed by another deploy in the meantime; look at its history before rolling back", d.app)
}

// runsOnce reports whether writing a manifest would start work that may not bear repeating.
func runsOnce(manifest *object.Object) bool {
	return !manifest.IsReference() && (manifest.Generated() || ready.RunsToEnd(manifest))
}

// acceptContent takes stored manifests as the input.
func (d *deployment) acceptContent(ctx context.Context, content *revision.Content) error {
	cfg, err := config.Restore(content.Configs)
	if err != nil {
		return fmt.Errorf("Reading the stored Config: %w", err)
	}
	d.DefaultScoping, d.AgainstLive, d.Foreign = content.Settings.DefaultScoping, content.Settings.AgainstLive, content.Settings.Foreign
	d.IntoNamespace, d.MapNamespaces, d.AllowEmpty = "", nil, true
	return d.acceptManifests(ctx, cfg, content.Manifests(), nil)
}

// replayContent prepares to plan a revision again.
func (d *deployment) replayContent(ctx context.Context, content *revision.Content) error {
	d.Patch = content.Partial
	d.replay.Held, d.replay.Nonces = map[object.Key]bool{}, map[object.Key]string{}
	for _, item := range content.Items {
		if item.Nonce != "" {
			d.replay.Nonces[item.Manifest.Key()] = item.Nonce
		}
	}
	return d.acceptContent(ctx, content)
}

// failure is a run that failed after it may have changed something.
type failure struct {
	// started is when its change began, and before the change that the record had until then.
	started time.Time
	before  record.Change
}

// noteFailure remembers a failed run for --rollback-on-failure.
func (d *deployment) noteFailure(e *entry, result *engine.Result) {
	wrote := slices.ContainsFunc(result.Outcomes, func(outcome engine.Outcome) bool {
		return outcome.Change.Writes() && outcome.Status != engine.Held && e.rejected[outcome.Change] == nil
	})
	if wrote {
		d.failed = &failure{started: d.app.Record().Spec.LastChange.StartedAt, before: e.before.Spec.LastChange}
	}
}

// rollBackAfter carries out --rollback-on-failure. It returns the deploy's error, with what became of the rollback.
func (d *deployment) rollBackAfter(ctx context.Context, err error) error {
	if !d.RollbackOnFailure || err == nil || d.failed == nil || ctx.Err() != nil || errors.Is(err, app.ErrLockLost) {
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

// undo restores the last good revision before a failure, and returns its number if there is one.
func (d *deployment) undo(ctx context.Context, failed *failure) (int, error) {
	history, err := d.openHistory(ctx)
	if err != nil {
		return 0, err
	}
	if !d.app.Record().Spec.LastChange.StartedAt.Equal(failed.started) {
		return 0, d.errOvertaken()
	}
	earlier := slices.DeleteFunc(slices.Clone(history), func(r revision.Revision) bool { return r.Change.Equal(failed.started) })
	good, found := earlier.LastGood()
	switch {
	case !found:
		return 0, fmt.Errorf("%s has no earlier successful revision", d.app)
	case missedBy(earlier, failed.before):
		return 0, fmt.Errorf("the deploy before it left no revision, so going back to revision %d would undo that one too", good.Number)
	}
	return good.Number, d.restore(ctx, history, good, false)
}

// missedBy reports whether a change was a deploy that is not in the history, such as one by kapp or by a user without Secrets.
func missedBy(history revision.History, change record.Change) bool {
	return !history[0].Change.Equal(change.StartedAt) && change.Description != deleteDescription
}
