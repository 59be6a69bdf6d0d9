package deploy

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// entry is what one run writes in the app's record. The record is widened
// before the first write and narrowed only after a whole, successful deploy, so
// that no interruption makes it forget an object.
type entry struct {
	*proposal
	deployment *deployment
	// before is the record as planning saw it.
	before  *record.Record
	summary *graph.Summary
	// during are the app's objects at any point of the run, and after those that outlast it.
	during, after []*object.Object
}

func (d *deployment) newEntry(p *proposal) *entry {
	e := &entry{proposal: p, deployment: d, before: d.app.Record().Clone()}
	if !d.deleting {
		e.summary = p.Graph.Summary()
	}
	e.after = slices.Clone(p.Bystanders)
	for _, change := range p.Changes {
		switch {
		case change.Desired == nil:
			if change.Op == plan.Delete {
				e.during = append(e.during, change.Live)
			}
		case !change.Desired.IsReference():
			e.after = append(e.after, change.Desired)
		case change.Live != nil && d.label.Marks(change.Live):
			e.after = append(e.after, change.Live)
		}
	}
	e.after = slices.DeleteFunc(e.after, func(o *object.Object) bool { return !d.label.Marks(o) })
	e.during = append(e.during, e.after...)
	return e
}

func (e *entry) change() *record.Change {
	change := &record.Change{
		StartedAt: time.Now(), Description: app.DeleteDescription,
		Namespaces: union(e.deployment.appNamespaces(), namespacesOf(e.during)),
	}
	if !e.deployment.deleting {
		operations, waits := e.Counts()
		change.Description = "update: Op: " + operations + " / Wait to: " + waits
	}
	return change
}

// open edits the record before the first write.
func (e *entry) open(rec *record.Record) {
	kinds, versions := kindsOf(e.during)
	if rec.Spec.UsedGKs != nil {
		kinds = union(kinds, *rec.Spec.UsedGKs)
	}
	rec.Spec.UsedGKs, rec.Spec.UsedGVs = &kinds, union(versions, rec.Spec.UsedGVs)
	if e.deployment.deleting {
		return
	}

	rec.Summary = e.summary
	// A patch without a Config says nothing about the app's Config.
	if documents := e.deployment.config.Documents(); len(documents) > 0 || !e.deployment.Patch {
		rec.Configs = documents
	}
	e.noteAdoptions(&rec.History)
	for _, change := range e.Changes {
		if change.Series != nil && change.Op == plan.Create {
			if rec.Series == nil {
				rec.Series = map[string]record.Series{}
			}
			rec.Series[change.Series.Key] = record.Series{Name: change.Write.Name(), Hash: change.Series.Hash}
		}
	}
}

// noteAdoptions remembers what a rollback must not delete. No rollback goes back beyond an app's first release.
func (e *entry) noteAdoptions(history *record.History) {
	if e.before.Spec.LastChange.StartedAt.IsZero() && e.before.History.Current.IsZero() {
		return
	}
	for _, change := range e.Changes {
		if change.Adopts || change.Op == plan.Create {
			// Without a lookup, nothing tells whether a create with a fallback will find its object there.
			mayAdopt := change.Strategy != "" && !e.deployment.CheckExisting
			history.SetAdopted(change.Target().Key(), change.Adopts || mayAdopt)
		}
	}
}

// close edits the record after the run. The result is nil if there was nothing to run.
func (e *entry) close(rec *record.Record, result *engine.Result, successful bool) {
	if e.deployment.deleting {
		return
	}
	current := map[string]bool{}
	for node, change := range e.Changes {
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
		e.closeSeries(rec, change, status)
	}
	if !successful {
		return
	}
	rec.Summary = e.summary.AtRest()
	if e.Partial || len(e.live.blind) > 0 {
		return
	}
	kinds, versions := kindsOf(e.after)
	rec.Spec.UsedGKs, rec.Spec.UsedGVs = &kinds, versions
	if result != nil {
		rec.Spec.LastChange.Namespaces = union(namespacesOf(e.deployment.manifests), namespacesOf(e.after))
		rec.History.KeepAdopted(e.after)
	}
	maps.DeleteFunc(rec.Series, func(key string, _ record.Series) bool { return !current[key] })
}

func (e *entry) closeSeries(rec *record.Record, change *plan.Change, status engine.Status) {
	key := change.Series.Key
	series := rec.Series[key]
	switch {
	case series.Outcome != record.Pending:
		return
	case status == engine.Held && change.Op == plan.Create:
		// The instance was never sent, so the one before it is still the last.
		if earlier, existed := e.before.Series[key]; existed {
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

// rest edits the record as a deploy without changes would leave it.
func (e *entry) rest(rec *record.Record) {
	stored := rec.Summary
	e.open(rec)
	e.close(rec, nil, true)
	if stored != nil && rec.Summary.Equal(stored.AtRest()) {
		rec.Summary = stored
	}
}

func kindsOf(objects []*object.Object) (kinds []schema.GroupKind, versions []schema.GroupVersion) {
	for _, o := range objects {
		kind := o.GroupVersionKind()
		kinds, versions = append(kinds, kind.GroupKind()), append(versions, kind.GroupVersion())
	}
	return union(kinds, nil), union(versions, nil)
}

func kindNames(kinds []schema.GroupKind) []string {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = kind.String()
	}
	return names
}

func namespacesOf(objects []*object.Object) []string {
	namespaces := make([]string, len(objects))
	for i, o := range objects {
		namespaces[i] = cmp.Or(o.Namespace(), record.ClusterScope)
	}
	return union(namespaces, nil)
}

// union returns each item of the two lists once, in order of first appearance.
func union[T comparable](a, b []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(slices.Concat(a, b), func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
