package plan

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// OwnedForDeletion reports whether deleting the app deletes the member.
func OwnedForDeletion(member *object.Object) bool {
	return member.HasOwnIdentity() || member.HasAnnotation(object.AnnotationOwnedForDeletion)
}

// pruner plans the members that the input lacks.
type pruner struct {
	*draft
	references *prepare.References
}

// pruneDropped plans the deletions of a deploy, and guards what the app still needs.
func (p *pruner) pruneDropped() {
	dropped, made := p.unclaimed((*object.Object).HasOwnIdentity)
	for _, o := range dropped {
		switch {
		case p.handOver(o):
		case p.Patch, IsLeftByHook(o) && !p.isSpentHook(o):
			p.leave(o)
		case (o.HasLabel(object.LabelSeries) || IsLeftByHook(o) && p.Replay.KeepData) && p.Checker.Running(o):
			p.spare(o, "it is still running")
		case p.Hooks.Mode == hook.Argo && hook.HasSyncOption(o, "Prune=false"):
			p.spare(o, "it has the sync option Prune=false")
		default:
			p.remove(o)
		}
	}
	p.retire()
	if !p.Patch && (p.ApplyIgnored || p.WaitIgnored) {
		p.planMade(made, usersOfStorage(wantedAfter(p.draft), false))
	}

	keepData(p.draft)
	p.keepUsedByAdopted()
	leaveUsedStorage(p.draft)
	p.releaseClaims()
	wanted := wantedAfter(p.draft)
	guardReplacements(p.draft, wanted)
	refuseCascades(p.draft, wanted)
	refuseUsedStorage(p.draft, wanted)
	spareRecordNamespace(p.draft)
}

// keepUsedByAdopted spares the ConfigMaps and Secrets of a workload that a rollback lets go of, since that keeps running as it is.
func (p *pruner) keepUsedByAdopted() {
	if p.Replay.Adopted == nil {
		return
	}
	references := prepare.NewReferences(p.Merge.Config)
	for _, change := range p.plan.Changes {
		if change.Destroys() && change.Live.Is(object.ConfigMap, object.Secret) {
			references.Add(change.Live, change.Live.Name())
		}
	}
	users := map[object.Key]*object.Object{}
	for _, change := range p.plan.Changes {
		if change.Strategy == Orphan && p.Replay.Adopted(change.Live.Key()) {
			for _, key := range references.Used(change.Live) {
				users[key] = change.Live
			}
		}
	}
	p.plan.Changes = slices.DeleteFunc(p.plan.Changes, func(change *Change) bool {
		used := change.Destroys() && users[change.Live.Key()] != nil
		if used {
			p.spare(change.Live, fmt.Sprintf("%s still uses it", users[change.Live.Key()]))
		}
		return used
	})
}

// isSpentHook reports whether a deploy prunes what a hook has left and no hook of the input has by name.
// Only Jobs and Pods go, since charts make some Secrets once and never render them again.
func (p *pruner) isSpentHook(o *object.Object) bool {
	return runsOnce(o) && !p.claimed[ManifestKey(o)]
}

// releaseClaims deletes the ended Jobs and Pods of hooks that mount a pruned claim, since even a pod that has ended holds up its deletion.
func (p *pruner) releaseClaims() {
	pruned := sets.New[object.Key]()
	for _, change := range p.plan.Changes {
		if change.destroysStorage() {
			pruned.Insert(change.Live.Key())
		}
	}
	for _, o := range p.Members {
		if len(pruned) == 0 || !IsLeftByHook(o) || !runsOnce(o) || p.isSpentHook(o) || p.Checker.Running(o) {
			continue
		}
		pod := o.Content
		if !o.Is(object.Pod) {
			pod = o.PodTemplate()
		}
		if pruned.HasAny(claimsOf(o.Namespace(), pod)...) {
			p.remove(o)
		}
	}
}

// pruneAll plans the deletion of the app, and says what is left or taken against its wishes.
func (p *pruner) pruneAll() {
	owned, made := p.unclaimed(OwnedForDeletion)
	for _, o := range slices.DeleteFunc(owned, p.handOver) {
		switch change := p.remove(o); {
		case change == nil:
		case IsLeftByHook(o) && staysAfterDelete(o):
			change.Strategy = Orphan
			p.plan.Notes = append(p.plan.Notes, fold.About("Keeping ", o, ": a hook made it, and it may hold data"))
		case p.Hooks.Mode == hook.Argo && hook.HasSyncOption(o, "Delete=false"):
			change.Strategy = Orphan
		}
	}
	for _, o := range p.planMade(made, storageUsers{}) {
		if len(o.Owners()) == 0 && !o.Is(object.Endpoints) && o.GroupKind().Group != "metrics.k8s.io" {
			p.plan.Notes = append(p.plan.Notes, fold.About("Keeping ", o, ": the app did not create it, and the cluster will not delete it"))
		}
	}

	leaveUsedStorage(p.draft)
	warnOfCascades(p.draft, wantedAfter(p.draft))
}

// unclaimed returns the members that the input does not account for: those to delete, and the rest, which the cluster made.
func (p *pruner) unclaimed(isOwned func(*object.Object) bool) (owned, made []*object.Object) {
	for _, o := range p.Members {
		switch {
		case p.claimed[o.Key()]:
		case isOwned(o):
			owned = append(owned, o)
		default:
			made = append(made, o)
		}
	}
	slices.SortFunc(owned, compareKeys)
	slices.SortFunc(made, compareKeys)
	return owned, made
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
		p.plan.Notes = append(p.plan.Notes, fold.About("Letting go of ", live, ": it was there before the app took it over"))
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

// planMade deletes or awaits, as the flags ask, members that the cluster made. It returns those that the cluster will not delete.
func (p *pruner) planMade(made []*object.Object, users storageUsers) (staying []*object.Object) {
	forecast := newForecast(p.draft)
	decrypted := slices.ContainsFunc(p.Members, func(o *object.Object) bool { return o.HasAnnotation(object.AnnotationDecrypted) })
	for _, o := range made {
		switch user := users.of(o.Key()); {
		case p.ApplyIgnored && user != nil:
			p.spare(o, fmt.Sprintf("%s still uses it", user))
		case p.ApplyIgnored:
			change := p.remove(o)
			if change != nil && !p.WaitIgnored {
				change.Wait = WaitNothing
			}
			if change != nil && decrypted {
				// A pod has its template's values, but not the annotation that says which to hide.
				manifest.MarkAllDecrypted(change.Before)
			}
		case !p.selects(o):
		case !forecast.goes(o):
			staying = append(staying, o)
		case p.WaitIgnored && p.wait(o, WaitDelete) == WaitDelete:
			p.plan.Changes = append(p.plan.Changes, &Change{Op: Noop, Wait: WaitDelete, Live: o, State: p.state(nil, o)})
		}
	}
	return staying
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
	users := slices.Clone(p.Siblings.Staying)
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
