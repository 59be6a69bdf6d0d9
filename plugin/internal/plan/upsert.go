package plan

import (
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// CodeRuleFailed is the finding for a rebase or template rule that fails on an object.
const CodeRuleFailed check.Code = "rule-failed"

// upserter plans the objects that the input has.
type upserter struct {
	*draft
	comparer comparer
	// references knows the name that each versioned manifest gets.
	references *prepare.References
}

// planManifests plans all but the numbered versions, in the input's order.
func (u *upserter) planManifests(selected []*object.Object, versioned []*Change) []*Change {
	named := slices.DeleteFunc(slices.Clone(selected), func(manifest *object.Object) bool {
		return isVersioned(manifest) && !manifest.HasAnnotation(object.AnnotationVersionedKeepOriginal)
	})
	changes := make([]*Change, len(named))
	parallel.OnAllCores(named, func(i int, manifest *object.Object) {
		switch {
		case manifest.IsReference():
			changes[i] = u.refer(manifest)
		case u.AdoptOnly:
			changes[i] = u.adopt(manifest)
		case manifest.HasAnnotation(object.AnnotationChartCRD):
			changes[i] = u.upsertCRD(manifest)
		case !manifest.Generated() && !u.dependsOnWorkloads(manifest):
			u.rewrite(manifest)
			changes[i] = u.upsert(manifest, nil)
		}
	})

	// By now the workloads have been fitted to their live copies.
	wanted := slices.Concat(named, u.plan.Untouched)
	for _, change := range versioned {
		wanted = append(wanted, change.Desired)
	}
	scoper := u.Labeller.NewScoper(wanted, u.live, u.OtherPods)
	for i, manifest := range named {
		if changes[i] != nil {
			continue
		}
		u.rewrite(manifest)
		if u.current(manifest) == nil && !scoper.ScopeNew(manifest) {
			u.plan.Unmatched = append(u.plan.Unmatched, manifest)
		}
		if manifest.Generated() {
			changes[i] = u.planSeries(manifest)
		} else {
			changes[i] = u.upsert(manifest, scoper)
		}
	}
	return changes
}

// dependsOnWorkloads reports whether a manifest is of a Service whose selector is yet to be decided.
func (u *upserter) dependsOnWorkloads(manifest *object.Object) bool {
	live := u.current(manifest)
	return manifest.Is(object.Service) && (live == nil || u.Labeller.ScopedElsewhere(live))
}

// upsert plans a manifest under its final name. It may modify the manifest.
func (u *upserter) upsert(manifest *object.Object, scoper *prepare.Scoper) *Change {
	live := u.current(manifest)
	if live == nil || live.Terminating() {
		change := u.create(manifest)
		// The name is free only once a terminating object has gone.
		change.Live = live
		return change
	}

	result := u.comparer.compare(manifest, live, scoper)
	if result.Noop {
		return &Change{Op: Noop, Wait: WaitNothing, Desired: manifest, Live: live}
	}
	if !result.Changed {
		change := u.keep(manifest, live)
		change.Warnings = result.warnings
		return change
	}
	return &Change{
		Op: Update, Wait: u.wait(manifest, WaitReconcile),
		Strategy: result.strategy, Concessions: result.concessions, Warnings: result.warnings,
		Desired: manifest, Live: live, Write: result.Write, Before: result.Before, After: result.After,
		State: u.state(manifest, live), Drift: result.Drift, Adopts: !u.member[live],
	}
}

func (u *upserter) create(manifest *object.Object) *Change {
	var strategy Strategy
	if ComesWithNamespace(manifest) {
		// A controller is about to create it too.
		strategy = FallbackOnUpdate
	}
	return &Change{
		Op: Create, Wait: u.wait(manifest, WaitReconcile), Strategy: strategyOf(manifest, Create, strategy),
		Desired: manifest, Write: merge.Create(manifest, u.Merge), After: manifest,
	}
}

// ComesWithNamespace reports whether the cluster puts such an object in every namespace.
func ComesWithNamespace(o *object.Object) bool {
	return o.Is(object.ServiceAccount) && o.Name() == "default" || o.Is(object.ConfigMap) && o.Name() == "kube-root-ca.crt"
}

// keep plans an object that needs no write. It is still awaited if it is not ready.
func (u *upserter) keep(manifest, live *object.Object) *Change {
	change := &Change{Op: Noop, Wait: WaitNothing, Desired: manifest, Live: live, State: u.state(manifest, live)}
	if change.State.Phase != ready.OK {
		change.Wait = u.wait(manifest, WaitReconcile)
	}
	return change
}

// refer plans an object that the app only refers to.
func (u *upserter) refer(manifest *object.Object) *Change {
	live := u.current(manifest)
	switch {
	case manifest.HasAnnotation(object.AnnotationNoop):
		return &Change{Op: Noop, Wait: WaitNothing, Desired: manifest, Live: live}
	case live == nil:
		return &Change{Op: Exists, Wait: u.wait(manifest, WaitReconcile), Desired: manifest, After: manifest}
	}
	return u.keep(manifest, live)
}
