package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// ownedForDeletion reports whether deleting the app deletes the member.
func ownedForDeletion(member *object.Object) bool {
	return member.HasOwnIdentity() || member.HasAnnotation(object.AnnotationOwnedForDeletion)
}

// planDeletions plans what the input no longer accounts for.
func (b *builder) planDeletions() {
	var dropped, transient []*object.Object
	for _, o := range b.Members {
		switch {
		case b.claimed[o.Key()]:
		case o.HasOwnIdentity() || b.Deleting && ownedForDeletion(o):
			dropped = append(dropped, o)
		default:
			transient = append(transient, o)
		}
	}
	slices.SortFunc(dropped, compareKeys)
	slices.SortFunc(transient, compareKeys)

	for _, o := range dropped {
		if !b.Deleting && !b.Patch && o.HasLabel(object.LabelSeries) && b.Checker.Running(o) {
			b.spare(o, "it is still running")
		} else {
			b.remove(o)
		}
	}
	b.retire()
	if !b.Patch {
		b.planTransient(transient)
	}
}

func compareKeys(a, b *object.Object) int { return a.Key().Compare(b.Key()) }

// retire deletes old versions and instances, except versions that are still in use.
func (b *builder) retire() {
	if len(b.retired) == 0 {
		return
	}
	used := b.usersOfVersions()
	for _, o := range b.retired {
		if user := used[o.Key()]; user != nil {
			b.spare(o, fmt.Sprintf("%s still uses it", user))
		} else if change := b.remove(o); change != nil {
			change.Retired = true
		}
	}
}

func (b *builder) spare(o *object.Object, reason string) {
	b.standBy(o)
	b.plan.Notes = append(b.plan.Notes, fmt.Sprintf("Keeping %s: %s", o, reason))
}

// remove plans the deletion of a live object, unless a flag leaves it out of this run.
func (b *builder) remove(live *object.Object) *Change {
	if b.Patch || !b.selects(live) {
		b.standBy(live)
		return nil
	}
	change := &Change{
		Op: Delete, Wait: b.wait(live, WaitDelete), Strategy: DeleteStrategy(live),
		Live: live, Before: withoutBookkeeping(live), State: b.state(nil, live),
	}
	if live.IsNamespace() && slices.Contains(systemNamespaces, live.Name()) {
		change.Strategy = Orphan
	}
	if change.Destroys() && b.Replay.Adopted != nil && b.Replay.Adopted(live.Key()) {
		change.Strategy = Orphan
		b.plan.Notes = append(b.plan.Notes, fmt.Sprintf("Letting go of %s: it was there before the app took it over", live))
	}
	b.plan.Changes = append(b.plan.Changes, change)
	return change
}

// systemNamespaces are left in place when an app lets go of them.
var systemNamespaces = []string{"default", "kube-system", "kube-public", "kube-node-lease"}

// selects applies both filters to a live object that is to go.
func (b *builder) selects(live *object.Object) bool {
	selected := b.Filter.Matches(live) && b.ChangeFilter.Matches(string(Delete), nil, live)
	b.plan.Partial = b.plan.Partial || !selected
	return selected
}

// planTransient deals with members that the cluster made. They are awaited only
// if the cluster will really delete them.
func (b *builder) planTransient(transient []*object.Object) {
	if b.ApplyIgnored {
		users := usersOfStorage(b.wanted(), false)
		for _, o := range transient {
			if user := users.of(o.Key()); user != nil && !b.Deleting {
				b.spare(o, fmt.Sprintf("%s still uses it", user))
			} else if change := b.remove(o); change != nil && !b.WaitIgnored {
				change.Wait = WaitNothing
			}
		}
		return
	}
	if !b.WaitIgnored && !b.Deleting {
		return
	}
	fate := b.newFate()
	for _, o := range transient {
		switch {
		case !b.selects(o):
		case fate.goes(o):
			if wait := b.wait(o, WaitDelete); b.WaitIgnored && wait == WaitDelete {
				b.plan.Changes = append(b.plan.Changes, &Change{Op: Noop, Wait: wait, Live: o, State: b.state(nil, o)})
			}
		case b.Deleting && len(o.Owners()) == 0 && !o.Is(object.Endpoints) && o.GroupKind().Group != "metrics.k8s.io":
			b.plan.Notes = append(b.plan.Notes, fmt.Sprintf(
				"Keeping %s: the app did not create it, and the cluster will not delete it", o))
		}
	}
}

// withoutBookkeeping returns a live object as a diff shows it.
func withoutBookkeeping(live *object.Object) *object.Object {
	// Only the top two levels change, and a large delete should not copy every object whole.
	shown := object.New(maps.Clone(live.Content))
	delete(shown.Content, "status")
	shown.Content["metadata"] = maps.Clone(live.Map("metadata"))
	object.Set(shown.Content, maps.Clone(live.Map("metadata", "annotations")), "metadata", "annotations")
	shown.RemoveAnnotations(object.Bookkeeping...)
	return shown
}
