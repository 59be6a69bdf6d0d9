package plan

import (
	"fmt"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// ownedForDeletion reports whether deleting the app deletes the member.
func ownedForDeletion(member *object.Object) bool {
	return member.HasOwnIdentity() || member.HasAnnotation(object.AnnotationOwnedForDeletion)
}

// pruner plans the members that the input lacks.
type pruner struct {
	*draft
	references *prepare.References
}

// planDeletions plans what the input no longer accounts for.
func (p *pruner) planDeletions() {
	var dropped, transient []*object.Object
	for _, o := range p.Members {
		switch {
		case p.claimed[o.Key()]:
		case o.HasOwnIdentity() || p.DeleteOwned && ownedForDeletion(o):
			dropped = append(dropped, o)
		default:
			transient = append(transient, o)
		}
	}
	slices.SortFunc(dropped, compareKeys)
	slices.SortFunc(transient, compareKeys)

	for _, o := range dropped {
		if !p.DeleteInUse && !p.Patch && o.HasLabel(object.LabelSeries) && p.Checker.Running(o) {
			p.spare(o, "it is still running")
		} else {
			p.remove(o)
		}
	}
	p.retire()
	if !p.Patch {
		p.planTransient(transient)
	}
}

func compareKeys(a, b *object.Object) int { return a.Key().Compare(b.Key()) }

// retire deletes old versions and instances, except versions that are still in use.
func (p *pruner) retire() {
	if len(p.retired) == 0 {
		return
	}
	used := p.usersOfVersions()
	for _, o := range p.retired {
		if user := used[o.Key()]; user != nil {
			p.spare(o, fmt.Sprintf("%s still uses it", user))
		} else if change := p.remove(o); change != nil {
			change.Retired = true
		}
	}
}

// remove plans the deletion of a live object, unless a flag leaves it out of this run.
func (p *pruner) remove(live *object.Object) *Change {
	if p.Patch || !p.selects(live) {
		p.leave(live)
		return nil
	}
	change := &Change{
		Op: Delete, Wait: p.wait(live, WaitDelete), Strategy: DeleteStrategy(live),
		Live: live, Before: withoutBookkeeping(live), State: p.state(nil, live),
	}
	if live.IsNamespace() && slices.Contains(systemNamespaces, live.Name()) {
		change.Strategy = Orphan
	}
	if change.Destroys() && p.Replay.Adopted != nil && p.Replay.Adopted(live.Key()) {
		change.Strategy = Orphan
		p.plan.Notes = append(p.plan.Notes, fmt.Sprintf("Letting go of %s: it was there before the app took it over", live))
	}
	p.plan.Changes = append(p.plan.Changes, change)
	return change
}

// systemNamespaces are left in place when an app lets go of them.
var systemNamespaces = []string{"default", "kube-system", "kube-public", "kube-node-lease"}

// selects applies both filters to a live object that is to go.
func (p *pruner) selects(live *object.Object) bool {
	selected := p.Filter.Matches(live) && p.ChangeFilter.Matches(string(Delete), nil, live)
	p.plan.Partial = p.plan.Partial || !selected
	return selected
}

// planTransient deals with members that the cluster made. They are awaited only
// if the cluster will really delete them.
func (p *pruner) planTransient(transient []*object.Object) {
	if p.ApplyIgnored {
		users := usersOfStorage(wantedAfter(p.draft), false)
		for _, o := range transient {
			if user := users.of(o.Key()); user != nil && !p.DeleteInUse {
				p.spare(o, fmt.Sprintf("%s still uses it", user))
			} else if change := p.remove(o); change != nil && !p.WaitIgnored {
				change.Wait = WaitNothing
			}
		}
		return
	}
	if !p.WaitIgnored && !p.DeleteOwned {
		return
	}
	forecast := newForecast(p.draft)
	for _, o := range transient {
		switch {
		case !p.selects(o):
		case forecast.goes(o):
			if wait := p.wait(o, WaitDelete); p.WaitIgnored && wait == WaitDelete {
				p.plan.Changes = append(p.plan.Changes, &Change{Op: Noop, Wait: wait, Live: o, State: p.state(nil, o)})
			}
		case p.DeleteOwned && len(o.Owners()) == 0 && !o.Is(object.Endpoints) && o.GroupKind().Group != "metrics.k8s.io":
			p.plan.Notes = append(p.plan.Notes, fmt.Sprintf(
				"Keeping %s: the app did not create it, and the cluster will not delete it", o))
		}
	}
}

// withoutBookkeeping returns a live object as a diff shows it.
func withoutBookkeeping(live *object.Object) *object.Object {
	shown := merge.WithoutAnnotations(live, object.Bookkeeping...)
	delete(shown.Content, "status")
	return shown
}

// usersOfVersions maps the key of each version that will still be referred to
// after this plan to one of its users.
func (p *pruner) usersOfVersions() map[object.Key]*object.Object {
	// The pods of these workloads end before pruning begins, or with it.
	replaced := map[string]bool{}
	var users []*object.Object
	for _, change := range p.plan.Changes {
		if change.Desired != nil && change.Strategy != Skip {
			users = append(users, change.Desired)
		} else if change.Live != nil && !change.Destroys() {
			users = append(users, change.Live)
		}
		if association, found := change.Object().Label(object.LabelAssociation); found && change.endsItsPods() {
			replaced[association] = true
		}
	}
	for _, o := range p.plan.Untouched {
		if !o.Is(object.Job, object.Pod) || p.Checker.Running(o) {
			users = append(users, o)
		}
	}
	for _, o := range p.Members {
		if o.Is(object.Pod) && !o.HasOwnIdentity() && !o.Terminating() && !replaced[p.association(o)] && p.Checker.Running(o) {
			users = append(users, o)
		}
	}

	used := map[object.Key]*object.Object{}
	for _, user := range users {
		for _, key := range p.references.Used(user) {
			used[key] = user
		}
	}
	return used
}

// endsItsPods reports whether the change is over only when the workload's present pods are.
func (c *Change) endsItsPods() bool {
	if c.Destroys() {
		return true
	}
	o := c.Object()
	partition, _ := o.Int("spec", "updateStrategy", "rollingUpdate", "partition")
	return c.Wait == WaitReconcile && c.Strategy != Skip &&
		o.Is(object.Deployment, object.StatefulSet, object.DaemonSet) &&
		o.Text("spec", "updateStrategy", "type") != "OnDelete" && partition == 0 &&
		!o.Bool("spec", "paused") && !o.HasAnnotation(object.AnnotationMinimumReplicas)
}
