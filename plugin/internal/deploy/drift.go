package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Drift is how the cluster differs from a revision.
type Drift struct {
	Revision    int
	Differences []Difference
}

// Found reports whether a deploy of the revision would change anything.
func (d Drift) Found() bool {
	return slices.ContainsFunc(d.Differences, func(difference Difference) bool { return difference.Kind != FieldKept })
}

// FindDrift plans the app's last revision again, and reports what that would change,
// and if asked the fields of other writers that it would keep. It writes nothing.
func FindDrift(ctx context.Context, client *kube.Client, ui UI, opts Options, withKept bool) (Drift, error) {
	// An object that another app has taken is a difference like any other.
	opts.DiffRun, opts.CheckExisting, opts.OverrideOwnership = true, true, true
	d := newDeployment(client, ui, opts)
	drift, err := d.findDrift(ctx, withKept)
	_, err = d.conclude(ctx, err)
	return drift, err
}

func (d *deployment) findDrift(ctx context.Context, withKept bool) (Drift, error) {
	history, err := d.openHistory(ctx)
	if err != nil {
		return Drift{}, err
	}
	if len(history) == 0 {
		return Drift{}, fmt.Errorf("%s has no revision to compare with; the next deploy stores one", d.app)
	}
	last := history[0]
	content, err := d.app.ReadRevision(ctx, last)
	if err != nil {
		return Drift{}, err
	}
	switch {
	case !d.app.IsCurrent(history, last) && !d.app.History().Current.IsZero():
		d.ui.Warn(fmt.Sprintf("The app's last deploy left no revision, so its changes show as drift from revision %d", last.Number))
	case last.Outcome != revision.Succeeded:
		d.ui.Warn(fmt.Sprintf("The deploy of revision %d has not succeeded, so what it did not get to shows as drift", last.Number))
	case content.Partial:
		d.ui.Note(fmt.Sprintf("Revision %d covers only a part of the app, and only that part is compared", last.Number))
	}

	if err := errors.Join(d.maskAlsoBy(d.app.Record().Configs), d.maskAlsoBy(content.Configs)); err != nil {
		return Drift{}, err
	}
	layers := make(map[object.Key]int, len(content.Items))
	for _, item := range content.Items {
		layers[item.Manifest.Key()] = item.Layer
	}
	drift := Drift{Revision: last.Number}
	for layer, deployed := range content.AsDeployed() {
		p, err := d.planAsDeployed(ctx, deployed)
		if err != nil {
			return Drift{}, err
		}
		for _, change := range p.Changes {
			// An object that the revision lacks counts with the first layer.
			if layers[plan.Origin(change.Object())] != layer {
				continue
			}
			drift.Differences = append(drift.Differences, d.differences(change)...)
			if withKept {
				drift.Differences = append(drift.Differences, d.keptFields(change)...)
			}
			for _, warning := range change.Warnings {
				if change.Op == plan.Noop {
					d.warnOnce(warning)
				}
			}
		}
	}
	slices.SortStableFunc(drift.Differences, func(a, b Difference) int { return a.Object.Key().Compare(b.Object.Key()) })
	return drift, nil
}

// planAsDeployed plans stored manifests with nothing made anew: no version, instance or renewal.
func (d *deployment) planAsDeployed(ctx context.Context, content *revision.Content) (*proposal, error) {
	if err := d.replayContent(ctx, content); err != nil {
		return nil, err
	}
	d.replay.Versions, d.replay.Frozen = map[object.Key]string{}, true
	for _, item := range content.Items {
		key := item.Manifest.Key()
		d.replay.Held[key], d.replay.Versions[key] = item.Held || item.Manifest.Generated(), item.Version
	}
	return d.propose(ctx)
}

// expires reports whether the cluster is meant to delete the object by itself.
func expires(manifest *object.Object) bool {
	_, found := manifest.Int("spec", "ttlSecondsAfterFinished")
	return found && manifest.Is(object.Job)
}
