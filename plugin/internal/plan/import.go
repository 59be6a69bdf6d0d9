package plan

import (
	"cmp"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// adopt plans an object that another tool has deployed from this manifest. Only our labels and annotations
// are written, so that nothing restarts. What differs from the manifest is left for the next deploy.
func (u *upserter) adopt(manifest *object.Object) *Change {
	live := u.current(manifest)
	change := &Change{Op: Noop, Wait: WaitNothing, Desired: manifest, Live: live}
	if live == nil || live.Terminating() {
		change.Warnings = []fold.Line{fold.About("", manifest, " is missing; the next deploy creates it")}
		return change
	}
	u.Labeller.Fit(manifest, live)
	result := merge.Adopt(u.lastWritten(manifest, live), live, u.Merge)
	if result.Changed {
		change.Op, change.Write, change.Before, change.After = Update, result.Write, result.Before, result.After
		change.State, change.Adopts = u.state(manifest, live), !u.member[live]
	}
	if next := u.comparer.compareFitted(manifest, live); next.Changed {
		if paths := changedPaths(cmp.Or(result.After, next.Before), next.After); len(paths) > 0 {
			change.Warnings = []fold.Line{fold.About("", live, " differs from its manifest at "+joinPaths(paths)+"; the next deploy restores that")}
		}
	}
	return change
}

// lastWritten returns the manifest of a failed upgrade if that got as far as a live object, so that the next deploy removes what it added.
func (u *upserter) lastWritten(manifest, live *object.Object) *object.Object {
	for _, attempted := range u.Replay.Attempted {
		if attempted.Name() != live.Name() || attempted.APIVersion() != manifest.APIVersion() || attempted.Kind() != live.Kind() {
			continue
		}
		written := attempted.DeepCopy()
		if written.SetNamespace(live.Namespace()); merge.Covers(written, live) {
			u.Labeller.Apply(written)
			u.Labeller.Fit(written, live)
			return written
		}
	}
	return manifest
}
