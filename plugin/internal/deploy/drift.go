package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/input"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/propose"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Drift is how the cluster differs from an app's revision.
type Drift struct {
	App *app.App
	// Cluster is set only for an app of a project.
	Cluster     string
	Revision    int
	Differences []Difference
	// Err is set if the app is one of several, and could not be compared.
	Err error
}

// ErrNoRevision is the error of an app that kapp deployed, or that keeps no history.
var ErrNoRevision = errors.New("has no revision to compare with; the next deploy stores one")

// Count returns the number of differences that a deploy of the revision would undo.
func (d Drift) Count() (count int) {
	for _, difference := range d.Differences {
		if difference.Kind != FieldKept {
			count++
		}
	}
	return count
}

// Objects returns the number of objects that those are in.
func (d Drift) Objects() int {
	objects := sets.New[object.Key]()
	for _, difference := range d.Differences {
		if difference.Kind != FieldKept {
			objects.Insert(difference.Object.Key())
		}
	}
	return len(objects)
}

// Found reports whether there is any.
func (d Drift) Found() bool { return d.Count() > 0 }

// FindDrift plans the app's last revision again, and reports what that would change,
// and if asked the fields of other writers that it would keep. It writes nothing.
func FindDrift(ctx context.Context, client *kube.Client, ui report.UI, opts Options, withKept bool) (Drift, error) {
	c := newCommand(client, ui, opts.forDrift(), nil)
	a, err := c.open(ctx)
	if err != nil {
		return Drift{}, c.out.Conclude(ctx, err)
	}
	drift := c.findDrift(ctx, a, withKept)
	return drift, drift.Err
}

// FindDrifts is FindDrift for several apps.
func FindDrifts(ctx context.Context, client *kube.Client, ui report.UI, apps []*app.App, optionsOf OptionsOf, withKept bool) []Drift {
	return readEach(client, apps, func(client *kube.Client, a *app.App) Drift {
		return newCommand(client, report.Prefixed(ui, a.String()), optionsOf(a).forDrift(), nil).findDrift(ctx, a, withKept)
	})
}

func (c command) findDrift(ctx context.Context, a *app.App, withKept bool) Drift {
	failed := func(err error) Drift { return Drift{App: a, Err: c.out.Conclude(ctx, err)} }
	c.noteHolder(a)
	revisions, err := a.History().Revisions(ctx)
	if err := cmp.Or(a.Err(), err); err != nil {
		return failed(err)
	}
	content, err := c.readNewest(ctx, a, revisions)
	if err != nil {
		return failed(err)
	}
	p, err := c.planAsDeployed(ctx, a, content)
	if err != nil {
		return failed(err)
	}
	return Drift{App: a, Revision: revisions[0].Number, Differences: c.differencesOf(p.Plan, withKept)}
}

func (c command) differencesOf(p *plan.Plan, withKept bool) (found []Difference) {
	for _, change := range p.Changes {
		found = append(found, differences(change, c.out.ActiveMasker())...)
		if withKept {
			found = append(found, keptFields(change, c.out.ActiveMasker())...)
		}
		for _, warning := range change.Warnings {
			if change.Op == plan.Noop {
				c.out.WarnFolded(warning)
			}
		}
	}
	c.out.Flush()
	slices.SortStableFunc(found, func(a, b Difference) int { return a.Object.Key().Compare(b.Object.Key()) })
	return found
}

// readNewest reads the newest revision, and says where it is not the whole truth about the app.
func (c command) readNewest(ctx context.Context, a *app.App, revisions revision.History) (*revision.Content, error) {
	if len(revisions) == 0 {
		return nil, fmt.Errorf("%s %w", a, ErrNoRevision)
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

// planAsDeployed returns a plan that has a change for each object, but no order. Partial deploys leave a revision
// with several layers, and each object is planned with the Config of its own.
func (c command) planAsDeployed(ctx context.Context, a *app.App, content *revision.Content) (p *propose.Proposal, _ error) {
	var changes []*plan.Change
	layers := make(map[object.Key]int, len(content.Items))
	for _, item := range content.Items {
		layers[item.Manifest.Key()] = item.Layer
	}
	for layer, deployed := range content.AsDeployed() {
		desired, err := c.reader().AsDeployed(ctx, deployed)
		if err != nil {
			return nil, err
		}
		if p, err = c.plan(ctx, a, desired); err != nil {
			return nil, err
		}
		// An object that the revision lacks counts with the first layer.
		changes = append(changes, slices.DeleteFunc(p.Changes, func(change *plan.Change) bool { return layers[plan.ManifestKey(change.Object())] != layer })...)
	}
	p.Plan = &plan.Plan{Changes: changes}
	return p, nil
}
