package commit

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/propose"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/review"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// keptAfterFailedDelete is how many app changes kapp leaves an app that it could not delete.
const keptAfterFailedDelete = 5

// Delete carries out a plan that deletes an app's objects, and then removes its record, unless the plan is partial.
func Delete(ctx context.Context, out *report.Reporter, p *propose.Proposal, checked review.Checked, opts Options) (Result, error) {
	c, a := newCommitter(p, out, checked, opts), p.Live.App
	during, _ := c.objects()
	ctx, stop, session, err := c.begin(ctx, app.Opening{
		Operation: "delete", RollbackTo: a.History().Releases().RollbackTo,
		Change: &record.Change{Description: app.DeleteDescription, Namespaces: slices.Concat(p.Live.Namespaces, namespacesOf(during))},
		Edit: func(rec *record.Record) {
			addKinds(rec, during)
			rec.History.Current = time.Time{} // A delete is no release.
			rec.Hooks.Run = cmp.Or(p.HookRun, rec.Hooks.Run)
		},
	})
	if err != nil {
		return Result{}, err
	}

	defer stop()
	options := c.engineOptions(session)
	last := slices.IndexFunc(p.Changes, func(change *plan.Change) bool { return change.Destroys() && p.Live.HoldsRecord(change.Live) })
	if last >= 0 {
		options.Edges, options.BeforeDelete = afterAllWrites(p.Plan, last), c.finishingBefore(p.Changes[last], session)
	}
	result, err := c.run(ctx, session, options)
	if err == nil && !p.Partial && last < 0 {
		if err = c.confirmGone(ctx); err == nil {
			err = c.forgetHooks(ctx, session)
		}
		if err == nil {
			err = session.Remove(ctx)
		}
	}
	if err != nil && a.Recorded() {
		err = c.fail(ctx, session, result, err, false, "The app's record is kept, so that delete can be run again.")
	} else if err != nil {
		err = c.fail(ctx, session, result, err, false)
	}
	closing := app.Closing{Successful: err == nil, KeepChanges: math.MaxInt}
	if err != nil && last < 0 {
		closing.KeepChanges = keptAfterFailedDelete
	}
	return Result{}, c.unlock(ctx, session, closing, err)
}

// forgetHooks comes before the history goes. A rerun could otherwise take an older revision's hooks for new ones.
func (c committer) forgetHooks(ctx context.Context, session *app.Session) error {
	if !c.Live.App.Record().Hooks.OnDelete {
		return nil
	}
	return session.SaveHooks(ctx, func(hooks *record.Hooks) { hooks.OnDelete = false })
}

// afterAllWrites returns the edges that hold one change until every other write is done, but for those that follow it.
func afterAllWrites(p *plan.Plan, last int) []engine.Edge {
	var edges []engine.Edge
	follows := p.Graph.Downstream(last)
	for node, change := range p.Changes {
		if node == last || follows[node] || !change.Writes() {
			continue
		}
		before := engine.Action{Node: node, Verb: engine.Await}
		if change.Target().Is(object.PersistentVolume, object.PersistentVolumeClaim) {
			// Storage may stay in use until the last deletion has taken its user.
			before.Verb = engine.Write
		}
		edges = append(edges, engine.Edge{Before: before, After: engine.Action{Node: last, Verb: engine.Write}})
	}
	return edges
}

// finishingBefore returns an engine's BeforeDelete that closes the record before its Namespace is deleted.
// It is closed as failed: if anyone reads it afterwards, the delete has not succeeded.
func (c committer) finishingBefore(namespace *plan.Change, session *app.Session) func(context.Context, *plan.Change) error {
	return func(ctx context.Context, change *plan.Change) error {
		if change == namespace {
			closing := app.Closing{KeepChanges: math.MaxInt, Edit: func(rec *record.Record) { rec.Hooks.OnDelete = false }}
			if _, err := session.Finish(ctx, closing); err != nil {
				return err
			}
		}
		return c.recheckCascade(ctx, change)
	}
}

// confirmGone looks once more through the kinds that a delete wrote to, for an
// object that something has made, or made again, in the meantime.
func (c committer) confirmGone(ctx context.Context) error {
	kinds := map[schema.GroupVersionKind]bool{}
	handled := map[string]bool{}
	for _, change := range c.Changes {
		if change.Op == plan.Delete {
			kinds[change.Live.GroupVersionKind()] = true
			// An orphan keeps any other label that a "label:" app selects by.
			handled[change.Live.UID()] = change.Strategy == plan.Orphan || change.Wait == plan.WaitNothing
		}
	}
	found, err := c.Live.Client.Search(ctx, kube.Search{Selector: c.Live.Query.Labels, Fallback: c.Live.Query.Fallback, Kinds: slices.Collect(maps.Keys(kinds))})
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
