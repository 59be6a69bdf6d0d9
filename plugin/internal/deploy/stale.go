package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/shared/record"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/planfile"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func staleError(moved ...string) error {
	return engine.DetailedError{
		Err:    errors.New("The plan is stale, and nothing was changed; make a new one"),
		Detail: strings.Join(section("Since it was made:", moved), "\n"),
	}
}

// checkRecord refuses a saved plan if any run has come between.
func (d *deployment) checkRecord(file *planfile.File) error {
	then, now := file.App, d.describeApp()
	var moved string
	switch {
	case d.resumes(file):
		return nil
	case d.app.HasApplied(file.ID):
		return fmt.Errorf("The plan was already applied to %s, and nothing was changed; make a new one", d.app)
	case !then.Exists && !now.Exists:
		return nil
	case !now.Exists:
		moved = "was deleted or renamed"
	case !then.Exists:
		moved = "was created by another deploy"
	case then.Label != now.Label:
		moved = "was deleted and created again"
	case !then.LastChange.Equal(now.LastChange) || then.Succeeded != now.Succeeded:
		moved = "was changed by another deploy, at " + now.LastChange.UTC().Format(time.RFC3339)
	case then.Config != now.Config:
		moved = "was given another Config by another deploy"
	default:
		return nil
	}
	return staleError(d.app.String() + " " + moved)
}

// resumes reports whether the app's last run was one of this plan, and was cut short.
func (d *deployment) resumes(file *planfile.File) bool { return d.app.History().Plan == file.ID }

// revive stands in for propose. It reads every object of a saved plan, and
// returns that plan if it would still do just what it says.
func (d *deployment) revive(ctx context.Context, file *planfile.File) (*proposal, error) {
	if err := d.identify(); err != nil {
		return nil, err
	}
	p := file.Plan()
	live, err := d.gather(ctx)
	if err != nil {
		return nil, err
	}
	current, err := d.readTargets(ctx, p, live)
	if err != nil {
		return nil, err
	}
	var moved []string
	for _, change := range p.Changes {
		if change.Live != nil {
			d.ui.masker.Learn(change.Live)
		}
		target := change.Target()
		// The record's Namespace is created before the record can tell of it.
		if (d.resumes(file) || d.isHome(target) && !d.app.Exists()) && d.resume(change, current[target.Key()]) {
			continue
		}
		how, err := d.refresh(change, current[target.Key()])
		if err != nil {
			return nil, err
		}
		if how != "" {
			moved = append(moved, fmt.Sprintf("%s %s", target, how))
		}
	}
	revived := &proposal{Plan: p, live: live}
	d.findCascades(ctx, revived)
	if moved = append(moved, grownSince(file, revived.cascades)...); len(moved) > 0 {
		return nil, staleError(moved...)
	}
	if err := p.Order(d.config.Bindings(), d.PruneFirst).Err(); err != nil {
		return nil, err
	}
	return revived, nil
}

// grownSince describes what has come into the Namespaces and CRDs that a saved plan deletes.
func grownSince(file *planfile.File, cascades map[object.Key]cascade) (moved []string) {
	for key, c := range cascades {
		named, saved := file.Cascades[key.String()]
		if c = c.without(named); !saved {
			c.contents = slices.DeleteFunc(c.contents, func(o *object.Object) bool { return o.Created().Before(file.Created) })
		}
		if len(c.contents) > 0 {
			moved = append(moved, fmt.Sprintf("%s, which the plan deletes, has gained %s", c.container, c))
		}
	}
	slices.Sort(moved)
	return moved
}

// resume leaves of a change what an earlier run of its plan did not get to. It reports whether that run had begun it.
// A plain update or deletion needs no help, since finding it done is no conflict.
func (d *deployment) resume(change *plan.Change, current *object.Object) bool {
	planned := change.Live
	renewed := current != nil && d.label.Marks(current) && (planned == nil || planned.UID() != current.UID())
	switch {
	case renewed && (change.Op == plan.Create || change.MayReplace()):
		*change = plan.Change{Op: plan.Noop, Wait: change.Wait, Desired: change.Desired, Live: current, Series: change.Series}
		change.State = d.stateOf(change, current)
	case change.MayReplace() && (current == nil || current.Terminating()):
		change.Op, change.Strategy, change.Live, change.Write = plan.Create, "", current, merge.Create(change.Desired, d.mergeOptions())
		change.Before, change.After = nil, change.Desired
	case change.Strategy == plan.Orphan && current != nil && !d.label.Marks(current):
		*change = plan.Change{Op: plan.Noop, Wait: plan.WaitNothing, Live: current}
	case change.Op == plan.Create && change.Series != nil && d.instanceSucceeded(change):
		// The instance ran, and its TTL removed it.
		*change = plan.Change{Op: plan.Noop, Wait: plan.WaitNothing, Desired: change.Desired, Series: change.Series}
	default:
		return false
	}
	return true
}

func (d *deployment) instanceSucceeded(change *plan.Change) bool {
	last := d.app.Record().Series[change.Series.Key]
	return last.Name == change.Write.Name() && last.Outcome == record.Succeeded
}

func (d *deployment) stateOf(change *plan.Change, current *object.Object) ready.State {
	return d.checker().Check(current, ready.Wait{Instance: change.Series != nil, Manifest: change.Desired})
}

// readTargets returns the live objects by key, having looked up those of the plan that gathering did not ask for.
func (d *deployment) readTargets(ctx context.Context, p *plan.Plan, live *inventory) (map[object.Key]*object.Object, error) {
	current := map[object.Key]*object.Object{}
	for _, o := range slices.Concat(live.others, live.members) {
		current[o.Key()] = o
	}
	var wanted []kube.Wanted
	for _, change := range p.Changes {
		target := change.Target()
		kind := target.GroupVersionKind()
		if _, known := d.cluster.Resources[kind]; !known {
			resource, err := d.client.Resource(ctx, kind)
			if errors.Is(err, kube.ErrUnknownKind) {
				return nil, staleError(fmt.Sprintf("the cluster has stopped serving the kind of %s", target))
			} else if err != nil {
				return nil, err
			}
			d.cluster.Resources[kind] = resource
		}
		unasked := change.Live != nil || change.Op == plan.Create && change.Series != nil
		if unasked && current[target.Key()] == nil {
			wanted = append(wanted, kube.Wanted{Resource: d.cluster.Resource(target), Namespace: target.Namespace(), Name: target.Name()})
		}
	}
	found, err := d.client.Lookup(ctx, wanted, d.LookupConcurrency)
	for _, o := range found {
		current[o.Key()] = o
	}
	d.ui.masker.Learn(found...)
	return current, err
}

// refresh brings a saved change up to date with its object, which is nil if
// there is none, or says how the object has moved so that it cannot be.
func (d *deployment) refresh(change *plan.Change, current *object.Object) (moved string, err error) {
	planned := change.Live
	if current != nil {
		change.State = d.stateOf(change, current)
	}
	switch {
	case change.Op == plan.Exists:
		return "", nil
	case change.Op == plan.Create && current != nil && (planned == nil || planned.UID() != current.UID()):
		return "was created" + by(merge.Manager(current)), nil
	case change.Op == plan.Create:
		change.Live = current
		return "", nil
	case planned == nil:
		return "", nil
	case current != nil && current.UID() != planned.UID() && (change.Desired == nil || !change.Desired.IsReference()):
		return "was deleted and created again", nil
	case change.Desired == nil:
		return d.refreshDeletion(change, current), nil
	case current == nil || current.Terminating():
		// An unchanged object is a premise of the plan, unless it had run its course.
		if !change.Listed() && (change.Series != nil || expires(change.Desired)) {
			return "", nil
		}
		return "was deleted", nil
	case !change.Writes():
		change.Live = current
		return "", nil
	}
	return d.refreshUpdate(change, current)
}

// refreshDeletion lets an object that has gone by itself pass: the outcome is the planned one.
func (d *deployment) refreshDeletion(change *plan.Change, current *object.Object) (moved string) {
	if current == nil {
		return ""
	}
	planned := change.Live
	if before, after := planned.Labels()[d.label.Key], current.Labels()[d.label.Key]; before != after {
		return fmt.Sprintf("had its %s changed from %q to %q", d.label.Key, before, after)
	}
	if before, after := plan.DeleteStrategy(planned), plan.DeleteStrategy(current); before != after {
		return fmt.Sprintf("had its %s changed from %q to %q", object.AnnotationDeleteStrategy, before, after)
	}
	if change.Destroys() && plan.HoldsData(current) && !plan.HoldsData(planned) {
		return "would now take its data along"
	}
	if change.Destroys() && plan.DeleteStrategy(current) == plan.Orphan {
		return "asks to be kept, which the release that made the plan did not know"
	}
	change.Live = current
	return ""
}

// refreshUpdate leaves Live as planning saw it, which is what any later conflict is judged against.
func (d *deployment) refreshUpdate(change *plan.Change, current *object.Object) (moved string, err error) {
	if current.ResourceVersion() == change.Live.ResourceVersion() {
		return "", nil
	}
	body, err := change.Reconcile(current, d.mergeOptions())
	if conflict, found := errors.AsType[*merge.Conflict](err); found {
		return "was changed:" + strings.ReplaceAll(strings.TrimRight(conflict.Moves(d.ui.hiding()), "\n"), "\n", "\n  "), nil
	}
	change.Write = cmp.Or(body, change.Write)
	return "", err
}

func by(manager string) string {
	if manager == "" {
		return ""
	}
	return " by " + manager
}
