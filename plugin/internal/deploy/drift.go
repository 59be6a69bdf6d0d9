package deploy

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Drift is how the cluster differs from a revision.
type Drift struct {
	Revision    int
	Differences []Difference
}

// DifferenceKind says what became of a field or an object.
type DifferenceKind string

// The kinds of difference.
const (
	FieldChanged DifferenceKind = "changed"
	FieldAdded   DifferenceKind = "added"
	FieldRemoved DifferenceKind = "removed"
	// ObjectDeleted is in the revision and not in the cluster, and ObjectExtra the reverse.
	ObjectDeleted DifferenceKind = "deleted"
	ObjectExtra   DifferenceKind = "extra"
)

// Difference is one field, or one whole object.
type Difference struct {
	Object *object.Object
	Kind   DifferenceKind
	// Path is empty for a whole object.
	Path string
	// Deployed and Live are masked, and nil where the field is absent.
	Deployed, Live any
	// Writer is empty where the server has recorded none, as for a removal.
	Writer  string
	Written time.Time
}

// FindDrift plans the app's last revision again, and reports what that would change. It writes nothing.
func FindDrift(ctx context.Context, client *kube.Client, ui UI, opts Options) (Drift, error) {
	// An object that another app has taken is a difference like any other.
	opts.DiffRun, opts.CheckExisting, opts.OverrideOwnership = true, true, true
	d := newDeployment(client, ui, opts)
	drift, err := d.findDrift(ctx)
	_, err = d.conclude(ctx, err)
	return drift, err
}

func (d *deployment) findDrift(ctx context.Context) (Drift, error) {
	history, err := d.openHistory(ctx)
	if err != nil {
		return Drift{}, err
	}
	if len(history) == 0 {
		return Drift{}, fmt.Errorf("%s has no revision to compare with; the next deploy that changes it stores one", d.app)
	}
	last := history[0]
	content, err := d.app.ReadRevision(ctx, last)
	if err != nil {
		return Drift{}, err
	}
	switch {
	case missedBy(history, d.app.Record().Spec.LastChange):
		d.ui.Warn(fmt.Sprintf("The app's last deploy left no revision, so its changes show as drift from revision %d", last.Number))
	case last.Outcome != revision.Succeeded:
		d.ui.Warn(fmt.Sprintf("The deploy of revision %d has not succeeded, so what it did not get to shows as drift", last.Number))
	case content.Partial:
		d.ui.Note(fmt.Sprintf("Revision %d covers only a part of the app, and only that part is compared", last.Number))
	}

	if err := d.replayContent(ctx, content); err != nil {
		return Drift{}, err
	}
	d.replay.Versions, d.replay.Frozen = map[object.Key]string{}, true
	for _, item := range content.Items {
		key := item.Manifest.Key()
		d.replay.Held[key], d.replay.Versions[key] = item.Held || item.Manifest.Generated(), item.Version
	}
	p, err := d.propose(ctx)
	if err != nil {
		return Drift{}, err
	}
	drift := Drift{Revision: last.Number}
	for _, change := range p.Changes {
		drift.Differences = append(drift.Differences, d.differences(change)...)
	}
	slices.SortStableFunc(drift.Differences, func(a, b Difference) int { return a.Object.Key().Compare(b.Object.Key()) })
	return drift, nil
}

func (d *deployment) differences(change *plan.Change) []Difference {
	switch {
	case !change.Writes() || change.Retired || change.Op == plan.Create && expires(change.Desired):
		return nil
	case change.Op == plan.Create:
		return []Difference{{Object: change.Desired, Kind: ObjectDeleted}}
	case change.Op == plan.Delete:
		return []Difference{{Object: change.Live, Kind: ObjectExtra}}
	}
	// The plan goes from the live object to the deployed one, and drift the other way.
	kinds := map[diff.LineKind]DifferenceKind{diff.Changed: FieldChanged, diff.Removed: FieldAdded, diff.Added: FieldRemoved}
	masker, writers := d.ui.hiding(), merge.WritersOf(change.Live)
	deployed, live := masker.Mask(change.After), masker.Mask(change.Before)
	var differences []Difference
	for _, field := range diff.Fields(live, deployed) {
		difference := Difference{Object: change.Live, Kind: kinds[field.Kind], Path: field.Path, Deployed: field.After, Live: field.Before}
		difference.Writer, difference.Written = writers.At(field.Steps)
		differences = append(differences, difference)
	}
	return differences
}

// expires reports whether the cluster is meant to delete the object by itself.
func expires(manifest *object.Object) bool {
	_, found := manifest.Int("spec", "ttlSecondsAfterFinished")
	return found && manifest.Is(object.Job)
}
