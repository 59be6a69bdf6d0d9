package plan

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// The guards in this file and in storage.go amend or refuse the deletions and replacements that would lose more than their own objects.

// CodeCascade is the finding for a deletion that would take a wanted object with it.
const CodeCascade check.Code = "cascading-delete"

// refuseCascades refuses the deletions that would take along what the app still wants.
func refuseCascades(d *draft, wanted []*object.Object) {
	for cause, o := range takenAlong(d, wanted) {
		d.fail(CodeCascade, o, fmt.Sprintf("Deleting %s would also delete %s, which the app still wants", cause, o),
			fmt.Sprintf("keep the %s in the input, drop both, or annotate the live %[1]s with %s=orphan", cause.Kind(), object.AnnotationDeleteStrategy))
	}
}

// warnOfCascades names the deletions that take along what the app has promised to keep.
func warnOfCascades(d *draft, wanted []*object.Object) {
	for cause, o := range takenAlong(d, wanted) {
		d.findings = append(d.findings, check.Finding{
			Code: CodeCascade, Severity: check.Warning, Position: o.Source.Position,
			Message: fmt.Sprintf("Deleting %s also deletes %s, which is meant to stay", cause, o),
		})
	}
}

// takenAlong yields each deleted object with a wanted one that would go with it.
func takenAlong(d *draft, wanted []*object.Object) iter.Seq2[*object.Object, *object.Object] {
	return func(yield func(cause, o *object.Object) bool) {
		if !slices.ContainsFunc(d.plan.Changes, (*Change).Destroys) {
			return
		}
		forecast := newForecast(d)
		for _, o := range wanted {
			if cause := forecast.takenBy(o); cause != nil && !cause.Terminating() && !yield(cause, o) {
				return
			}
		}
	}
}

// wantedAfter returns the objects that must still exist after the plan, as they will be.
func wantedAfter(d *draft) []*object.Object {
	wanted := slices.Clone(d.plan.Untouched)
	for _, change := range d.plan.Changes {
		if change.Desired != nil || change.Strategy == Orphan {
			after := cmp.Or(change.Write, change.Live, change.Desired)
			if change.Strategy == Skip {
				after = change.Live
			}
			wanted = append(wanted, &object.Object{Content: after.Content, Source: change.Object().Source})
		}
	}
	return wanted
}

// guardReplacements marks the objects that must not be deleted in order to be replaced.
func guardReplacements(d *draft, wanted []*object.Object) {
	if !slices.ContainsFunc(d.plan.Changes, (*Change).MayReplace) {
		return
	}
	existing := slices.DeleteFunc(slices.Clone(wanted), func(o *object.Object) bool { return o.UID() == "" })
	dependents, users := dependentsAmong(d, existing), usersOfStorage(existing, false)
	for _, change := range d.plan.Changes {
		if !change.MayReplace() {
			continue
		}
		container := containers{}
		container.add(change.Live)
		inside := -1
		if len(container) > 0 {
			inside = slices.IndexFunc(existing, func(o *object.Object) bool { return container.around(o) != nil })
		}
		switch key := change.Live.Key(); {
		case inside >= 0:
			change.TakesAlong = existing[inside].String()
		case d.holdsRecord(change.Live):
			change.TakesAlong = "the app's record"
		case dependents[key] != nil:
			change.TakesAlong = dependents[key].String()
		case users.of(key) != nil:
			change.TakesAlong = fmt.Sprintf("the data that %s uses", users.of(key))
		}
		if change.TakesAlong != "" && change.Strategy == AlwaysReplace {
			d.fail(CodeCascade, change.Desired, fmt.Sprintf("Replacing %s would also delete %s", change.Live, change.TakesAlong),
				"remove its "+object.AnnotationUpdateStrategy)
		}
	}
}

// dependentsAmong maps an object's key to one of the existing objects that the cluster would delete with it.
// Those that the plan creates anew in any case do not count.
func dependentsAmong(d *draft, existing []*object.Object) map[object.Key]*object.Object {
	keys, renewed := map[string]object.Key{}, map[object.Key]bool{}
	for _, change := range d.plan.Changes {
		if change.MayReplace() {
			keys[change.Live.UID()] = change.Live.Key()
			renewed[change.Live.Key()] = change.Strategy == AlwaysReplace
		}
	}
	dependents := map[object.Key]*object.Object{}
	for _, o := range existing {
		if renewed[o.Key()] {
			continue
		}
		dependents[parentOf(o)] = o
		if owners := o.Owners(); len(owners) == 1 {
			dependents[keys[owners[0].UID]] = o
		}
	}
	return dependents
}

// spareRecordNamespace keeps the Namespace that holds the record for as long as the app exists.
func spareRecordNamespace(d *draft) {
	d.plan.Changes = slices.DeleteFunc(d.plan.Changes, func(change *Change) bool {
		if !change.Destroys() || !d.holdsRecord(change.Live) {
			return false
		}
		d.spare(change.Live, "it holds the app's record, and goes when the app is deleted")
		return true
	})
}

// keepData takes out of the plan what an unattended run must not do.
func keepData(d *draft) {
	if !d.Replay.KeepData {
		return
	}
	d.plan.Changes = slices.DeleteFunc(d.plan.Changes, func(change *Change) bool {
		switch live := change.Live; {
		case live == nil || !HoldsData(live) || !change.Writes():
		case change.Destroys():
			d.spare(live, "deleting it could lose data")
			return true
		case change.Op == Update && live.Is(object.PersistentVolumeClaim):
			// A claim cannot shrink, and the refusal would stop all else.
			*change = Change{Op: Noop, Wait: WaitNothing, Desired: change.Desired, Live: live, Held: true}
			d.plan.Notes = append(d.plan.Notes, fold.About("Leaving ", live, " as it is, since it holds data"))
		case change.Op == Update:
			change.Strategy = ""
		}
		return false
	})
}
