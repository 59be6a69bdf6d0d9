package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// release is what a deploy writes in the app's record. The record's kinds and namespaces are
// added to before the first write, and removed only after a whole, successful deploy, so
// that no interruption makes it forget an object.
type release struct {
	committer
	// app is as planning saw it.
	app     *app.App
	summary *graph.Summary
	// during are the app's objects at any point of the run, and after those that are left when it ends.
	during, after []*object.Object
}

func newRelease(c committer) release {
	during, after := c.objects()
	return release{c, c.Live.App, c.Graph.Summary(), during, after}
}

// objects returns the app's objects at any point of the run, and those that are left when it ends.
func (c committer) objects() (during, after []*object.Object) {
	after = slices.Clone(c.Untouched)
	for _, change := range c.Changes {
		switch {
		case change.Op == plan.Delete:
			during = append(during, change.Live)
		case change.Desired == nil:
		case !change.Desired.IsReference():
			after = append(after, change.Desired)
		case change.Live != nil:
			after = append(after, change.Live)
		}
	}
	after = slices.DeleteFunc(after, func(o *object.Object) bool { return !c.Live.App.Label().Marks(o) })
	return append(during, after...), after
}

// opening takes the app change and the revision to store, either of which may be nil.
func (r release) opening(change *record.Change, draft *app.Draft) app.Opening {
	desired := r.Desired
	return app.Opening{
		Operation: desired.Origin.Action, Labels: desired.Labels, Edit: r.open,
		Change: change, LogChange: r.opts.KeepChanges > 0, Revision: draft,
		PlanID: desired.Origin.PlanID, RollbackTo: desired.Origin.RollbackTo,
	}
}

func (r release) change() *record.Change {
	operations, waits := r.Counts()
	return &record.Change{
		Description: "update: Op: " + operations + " / Wait to: " + waits,
		Namespaces:  slices.Concat(r.Live.Namespaces, namespacesOf(r.during)),
	}
}

// recordUnchanged stores what a deploy without changes has to record, which is usually nothing.
func (r release) recordUnchanged(ctx context.Context) (*record.Spec, error) {
	origin := r.Desired.Origin
	if !r.app.Recorded() {
		return nil, nil
	}
	opening := r.opening(nil, nil)
	defer func() {
		if opening.Revision == nil && r.opts.Message != "" {
			r.out.Note("Nothing has changed, so there is no new revision to keep the message with")
		}
	}()
	switch {
	case r.app.Record().Spec.LastChange.Unsuccessful():
		// What failed, or was cut short, has come right since.
		opening = r.opening(r.change(), r.draft())
	case origin.GoesBack || r.isNewInput(ctx):
		opening = r.opening(nil, r.draft())
	case origin.PlanID == "" && !r.app.NeedsWrite(r.Desired.Labels) && !app.Alters(r.app.Record(), r.openAndClose):
		return nil, ctx.Err()
	}
	ctx, stop, session, err := r.begin(ctx, opening)
	if err != nil {
		return nil, err
	}
	defer stop()
	return r.finish(ctx, session, nil, nil)
}

// finish closes the record after a run that ended with runErr. The result is nil if there was nothing to run.
func (r release) finish(ctx context.Context, session *app.Session, result *engine.Result, runErr error) (spec *record.Spec, err error) {
	if cause := context.Cause(ctx); runErr != nil && errors.Is(cause, app.ErrInterrupted) && !errors.Is(runErr, cause) {
		// The request came while the failure hooks ran, and still rules out a rollback.
		runErr = fmt.Errorf("%w: %w", cause, runErr)
	}
	edit := func(rec *record.Record) {
		r.close(rec, result, runErr == nil)
		if runErr == nil && r.keepsRevisions() {
			rec.History.Input = r.inputDigest(r.Content(), result)
		}
		if ctx.Err() == nil && !rejection.IsTransient(runErr) {
			// Only a saved plan that was cut short may be applied again.
			rec.History.Plan = ""
		}
		// kapp's metadata file shows the change as still open.
		if spec = &rec.Clone().Spec; result != nil {
			spec.LastChange.Successful, spec.LastChange.FinishedAt = nil, time.Time{}
		}
	}
	err = r.unlock(ctx, session, app.Closing{Successful: runErr == nil, KeepChanges: r.opts.KeepChanges, Edit: edit}, runErr)
	return spec, err
}

// open edits the record before the first write.
func (r release) open(rec *record.Record) {
	addKinds(rec, r.during)
	rec.Summary = r.summary
	// A patch without a Config says nothing about the app's Config.
	if documents := r.Desired.Config.Documents(); len(documents) > 0 || !r.Desired.Patch {
		rec.Configs = documents
	}
	r.noteAdoptions(&rec.History)
	r.openHooks(rec)
	if from := r.Desired.Chart; from != nil {
		if rec.History.Chart.Release = from.Release; r.Desired.Origin.Release != nil {
			rec.History.Chart.Imported = from.Version
		}
	}
	for _, change := range r.Changes {
		if change.Series != nil && change.Op == plan.Create {
			if rec.Series == nil {
				rec.Series = map[string]record.Series{}
			}
			rec.Series[change.Series.Key] = record.Series{Name: change.Write.Name(), Hash: change.Series.Hash}
		}
	}
}

// noteAdoptions remembers what a rollback must not delete. No rollback goes back beyond an app's first release.
func (r release) noteAdoptions(history *record.History) {
	if before := r.app.Record(); before.Spec.LastChange.StartedAt.IsZero() && before.History.Current.IsZero() {
		return
	}
	for _, change := range r.Changes {
		if change.Adopts || change.Op == plan.Create {
			// Without a lookup, nothing tells whether a create with a fallback will find its object there.
			mayAdopt := change.Strategy != "" && !r.Live.CheckExisting
			history.SetAdopted(change.Target().Key(), change.Adopts || mayAdopt)
		}
	}
}

// close edits the record after the run. The result is nil if there was nothing to run.
func (r release) close(rec *record.Record, result *engine.Result, successful bool) {
	current := map[string]bool{}
	for node, change := range r.Changes {
		if change.Held {
			current[change.Desired.Key().String()] = true
		}
		if change.Series == nil {
			continue
		}
		status := engine.Succeeded
		if result != nil {
			status = result.Outcomes[node].Status
		}
		current[change.Series.Key] = true
		r.closeSeries(rec, change, status)
	}
	if !successful {
		return
	}
	rec.Summary = r.summary.AtRest()
	r.closeHooks(rec)
	if r.Partial || len(r.Live.UnlistedOwn) > 0 {
		return
	}
	rec.Spec.UsedGKs, rec.Spec.UsedGVs = nil, nil
	addKinds(rec, r.after)
	if result != nil {
		rec.Spec.LastChange.Namespaces = namespacesOf(slices.Concat(r.Desired.Manifests, r.after))
		rec.History.KeepAdopted(r.after)
	}
	maps.DeleteFunc(rec.Series, func(key string, _ record.Series) bool { return !current[key] })
}

func (r release) closeSeries(rec *record.Record, change *plan.Change, status engine.Status) {
	key := change.Series.Key
	series := rec.Series[key]
	switch {
	case series.Outcome != record.Pending:
		return
	case status == engine.NotStarted && change.Op == plan.Create:
		// The instance was never sent, so the one before it is still the last.
		if earlier, existed := r.app.Record().Series[key]; existed {
			series = earlier
		}
	case status == engine.Failed:
		series.Outcome = record.Failed
	case status == engine.Succeeded && change.Wait == plan.WaitNothing:
		series.Outcome = record.Unawaited
	case status == engine.Succeeded:
		series.Outcome = record.Succeeded
	}
	rec.Series[key] = series
}

// openAndClose edits the record as a deploy without changes would leave it.
func (r release) openAndClose(rec *record.Record) {
	stored := rec.Summary
	r.open(rec)
	r.close(rec, nil, true)
	if stored != nil && rec.Summary.Equal(stored.AtRest()) {
		rec.Summary = stored
	}
}

// addKinds adds the kinds and API versions of some objects to those of a record.
func addKinds(rec *record.Record, objects []*object.Object) {
	kinds, versions := sets.New(ptr.Deref(rec.Spec.UsedGKs, nil)...), sets.New(rec.Spec.UsedGVs...)
	for _, o := range objects {
		kinds.Insert(o.GroupKind())
		versions.Insert(o.GroupVersionKind().GroupVersion())
	}
	rec.Spec.UsedGKs, rec.Spec.UsedGVs = new(kinds.UnsortedList()), versions.UnsortedList()
}

func namespacesOf(objects []*object.Object) []string {
	namespaces := sets.New[string]()
	for _, o := range objects {
		namespaces.Insert(cmp.Or(o.Namespace(), record.ClusterScope))
	}
	return sets.List(namespaces)
}
