package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// commit takes the lock, runs the plan and records the result.
// It returns app.ErrStale, having changed nothing, if another deploy came first.
func (d *deployment) commit(ctx context.Context, p *proposal) error {
	entry := d.newEntry(p)
	if !p.HasChanges() && !d.deleting {
		err := d.commitRecordOnly(ctx, entry)
		d.noteStates(p.Plan, nil)
		return err
	}

	opts := d.engineOptions(p)
	if err := d.createHome(ctx, p.Plan, &opts); err != nil {
		return err
	}
	logs := d.prepareLogs(ctx, p)
	opening := d.opening(entry)
	opening.Change, opening.Revision = entry.change(), d.draft(p.Plan)
	home := slices.IndexFunc(p.Changes, func(c *plan.Change) bool { return c.Destroys() && d.isHome(c.Live) })
	if home >= 0 {
		opening.KeepChanges = math.MaxInt // They go with the Namespace.
	}
	session, err := d.app.Begin(ctx, opening)
	if err != nil {
		return err
	}

	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		select {
		case <-session.Lost():
			stop(session.Loss())
		case <-running.Done():
		}
	}()
	opts.Gate = session.Gate
	opts.BeforeDelete = func(ctx context.Context, change *plan.Change) error { return d.recheckCascade(ctx, p, change) }
	opts.MakeRoom = func(ctx context.Context, refused object.Key, refusal error) bool {
		return refused.Namespace == d.app.Namespace() && session.MakeRoom(ctx, refusal)
	}
	// The record goes with its Namespace, so a delete closes it before that last step.
	// If anyone reads it afterwards, the delete has not succeeded.
	var closed atomic.Bool
	if home >= 0 {
		opts.Last = p.Changes[home]
		opts.BeforeLast = func(ctx context.Context) error {
			closed.Store(true)
			_, err := session.Finish(ctx, false, nil)
			return err
		}
	}

	stopLogs := logs.follow(ctx)
	result, err := engine.Run(running, p.Plan, d.cluster, opts, d.ui.Progress)
	stopLogs()

	if !closed.Load() {
		err = d.finish(ctx, session, entry, result, err)
	}
	if err != nil {
		d.noteFailure(entry, result)
		return d.explain(ctx, p.Plan, result, err)
	}
	d.noteStates(p.Plan, result)
	d.noteUnreadyCustomResources(ctx, p.Plan)
	return nil
}

// commitRecordOnly stores what a deploy without changes has to record, which is usually nothing.
func (d *deployment) commitRecordOnly(ctx context.Context, entry *entry) error {
	pending, err := d.app.Pending(d.Labels)
	if err != nil || !d.app.Recorded() {
		return err
	}
	opening := d.opening(entry)
	switch {
	case d.app.Unsuccessful():
		// What failed, or was cut short, has come right since.
		opening.Change, opening.Revision = entry.change(), d.draft(entry.Plan)
	case d.goesBack || d.isNewInput(ctx, entry.Plan):
		opening.Revision = d.draft(entry.Plan)
	case !pending && d.planID == "" && d.app.Exists() && !d.app.Alters(entry.rest):
		return ctx.Err()
	}
	session, err := d.app.Begin(ctx, opening)
	if err != nil {
		return err
	}
	return d.finish(ctx, session, entry, nil, nil)
}

func (d *deployment) opening(entry *entry) app.Opening {
	opening := app.Opening{
		Labels: d.Labels, Edit: entry.open, KeepChanges: d.KeepChanges, Deleting: d.deleting,
		PlanID: d.planID, RollbackTo: d.rollbackTo,
		OnWait: d.noteHolder, OnNote: d.ui.Note,
	}
	if d.deleting {
		opening.Operation = "delete"
	}
	return opening
}

// finish closes the record after a run that ended with runErr, or removes it after a whole delete.
func (d *deployment) finish(ctx context.Context, session *app.Session, entry *entry, result *engine.Result, runErr error) error {
	if d.deleting && runErr == nil && !entry.Partial {
		if runErr = d.confirmGone(ctx, entry.Plan); runErr == nil {
			runErr = session.Remove(ctx)
		}
		if runErr == nil {
			return nil
		}
	}
	pruned, err := session.Finish(ctx, runErr == nil, func(rec *record.Record) {
		entry.close(rec, result, runErr == nil)
		if runErr == nil && d.keepsRevisions() {
			rec.History.Input = inputDigest(d.content(entry.Plan), entry.Plan, result, d.config)
		}
		if ctx.Err() == nil && !rejection.IsTransient(runErr) {
			// Only a saved plan that was cut short may be applied again.
			rec.History.Plan = ""
		}
		if !d.deleting {
			// kapp's metadata file shows the change as still open.
			spec := rec.Clone().Spec
			if result != nil {
				spec.LastChange.Successful, spec.LastChange.FinishedAt = nil, time.Time{}
			}
			d.outcome.Spec = &spec
		}
	})
	if pruned > 0 {
		d.ui.Say(fmt.Sprintf("Deleted %d older app changes", pruned))
	}
	if err != nil && runErr != nil && !errors.Is(runErr, app.ErrLockLost) {
		d.ui.Warn("The record could not be closed: " + err.Error())
	}
	return cmp.Or(runErr, err)
}

// createHome creates the Namespace that is to hold the record, ahead of the lock that lives in it.
func (d *deployment) createHome(ctx context.Context, p *plan.Plan, opts *engine.Options) error {
	i := slices.IndexFunc(p.Changes, func(c *plan.Change) bool { return c.Op == plan.Create && d.isHome(c.Desired) })
	if i < 0 {
		return nil
	}
	change := p.Changes[i]
	if change.Live != nil {
		return fmt.Errorf("%s is to hold the app's record, but is being deleted; deploy again once it is gone", change.Live)
	}
	created, err := d.client.Create(ctx, d.cluster.Resource(change.Write), change.Write, kube.WriteOptions{
		FieldValidation: opts.FieldValidation,
		OnWarning:       func(text string) { d.serverWarning(change, text) },
		AwaitWebhook:    true,
	})
	if apierrors.IsAlreadyExists(err) && d.CheckExisting {
		return app.ErrStale
	}
	if err != nil {
		return engine.ApplyError(change, err)
	}
	opts.Written = map[*plan.Change]*object.Object{change: created}
	return nil
}

// confirmGone looks once more through the kinds that a delete wrote to, for an
// object that something has made, or made again, in the meantime.
func (d *deployment) confirmGone(ctx context.Context, p *plan.Plan) error {
	kinds := map[schema.GroupVersionKind]bool{}
	handled := map[string]bool{}
	for _, change := range p.Changes {
		if change.Op == plan.Delete {
			kinds[change.Live.GroupVersionKind()] = true
			// An orphan keeps any other label that a "label:" app selects by.
			handled[change.Live.UID()] = change.Strategy == plan.Orphan || change.Wait == plan.WaitNothing
		}
	}
	found, err := d.client.Search(ctx, kube.Search{
		Selector: d.cluster.Members.Labels, Fallback: d.cluster.Members.Fallback, Kinds: slices.Collect(maps.Keys(kinds)),
	})
	if err != nil {
		return err
	}
	var left []string
	for _, o := range found.Objects {
		if o.HasOwnIdentity() && !o.Terminating() && !handled[o.UID()] {
			left = append(left, o.String())
		}
	}
	if len(left) > 0 {
		return errors.New("Expected all resources to be gone, but found: " + strings.Join(left, ", "))
	}
	return nil
}
