package deploy

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/input"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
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
func FindDrift(ctx context.Context, client *kube.Client, ui report.UI, opts Options, withKept bool) (drift Drift, err error) {
	c := newCommand(client, ui, opts.forDrift(), nil)
	defer func() { err = c.out.Conclude(ctx, err) }()
	a, revisions, err := c.openHistory(ctx)
	if err != nil {
		return drift, err
	}
	content, err := c.readNewest(ctx, a, revisions)
	if err != nil {
		return drift, err
	}
	changes, err := c.planAsDeployed(ctx, a, content)
	if err != nil {
		return drift, err
	}

	drift.Revision = revisions[0].Number
	for _, change := range changes {
		drift.Differences = append(drift.Differences, differences(change, c.out.ActiveMasker())...)
		if withKept {
			drift.Differences = append(drift.Differences, keptFields(change, c.out.ActiveMasker())...)
		}
		for _, warning := range change.Warnings {
			if change.Op == plan.Noop {
				c.out.Warn(warning)
			}
		}
	}
	slices.SortStableFunc(drift.Differences, func(a, b Difference) int { return a.Object.Key().Compare(b.Object.Key()) })
	return drift, nil
}

// readNewest reads the newest revision, and says where it is not the whole truth about the app.
func (c command) readNewest(ctx context.Context, a *app.App, revisions revision.History) (*revision.Content, error) {
	if len(revisions) == 0 {
		return nil, fmt.Errorf("%s has no revision to compare with; the next deploy stores one", a)
	}
	history, last := a.History(), revisions[0]
	content, err := history.ReadRevision(ctx, last)
	switch {
	case err != nil:
		return nil, err
	case !history.IsCurrent(revisions, last) && !history.Releases().Current.IsZero():
		c.out.Warn(fmt.Sprintf("The app's last deploy left no revision, so its changes show as drift from revision %d", last.Number))
	case last.Outcome != revision.Succeeded:
		c.out.Warn(fmt.Sprintf("The deploy of revision %d has not succeeded, so what it did not get to shows as drift", last.Number))
	case content.Partial:
		c.out.Note(fmt.Sprintf("Revision %d covers only a part of the app, and only that part is compared", last.Number))
	}
	return content, input.AddMaskRules(c.out, a, a.Record().Configs, content.Configs)
}

// planAsDeployed returns a change for each object. Partial deploys leave a revision
// with several layers, and each object is planned with the Config of its own.
func (c command) planAsDeployed(ctx context.Context, a *app.App, content *revision.Content) (changes []*plan.Change, _ error) {
	layers := make(map[object.Key]int, len(content.Items))
	for _, item := range content.Items {
		layers[item.Manifest.Key()] = item.Layer
	}
	for layer, deployed := range content.AsDeployed() {
		desired, err := c.reader().AsDeployed(ctx, deployed)
		if err != nil {
			return nil, err
		}
		p, err := c.plan(ctx, a, desired)
		if err != nil {
			return nil, err
		}
		// An object that the revision lacks counts with the first layer.
		changes = append(changes, slices.DeleteFunc(p.Changes, func(change *plan.Change) bool { return layers[plan.ManifestKey(change.Object())] != layer })...)
	}
	return changes, nil
}
