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
	drift := examiner{c, a}.drift(ctx, withKept)
	return drift, drift.Err
}

// FindDrifts is FindDrift for several apps.
func FindDrifts(ctx context.Context, client *kube.Client, uiOf func(*app.App) report.UI, apps []*app.App, optionsOf OptionsOf, withKept bool) []Drift {
	return readEach(client, apps, func(client *kube.Client, a *app.App) Drift {
		return examiner{newCommand(client, uiOf(a), optionsOf(a).forDrift(), nil), a}.drift(ctx, withKept)
	})
}

// examiner compares one app with its newest revision, for drift and status.
type examiner struct {
	command
	app *app.App
}

func (e examiner) drift(ctx context.Context, withKept bool) Drift {
	failed := func(err error) Drift { return Drift{App: e.app, Err: e.out.Conclude(ctx, err)} }
	e.noteHolder(e.app)
	newest, outdated, err := e.newestRevision(ctx)
	if err := cmp.Or(e.app.Err(), err); err != nil {
		return failed(err)
	}
	p, content, err := e.planRevision(ctx, newest)
	switch {
	case err != nil:
		return failed(err)
	case outdated:
		e.out.Warn(fmt.Sprintf("The app's last deploy left no revision, so its changes show as drift from revision %d", newest.Number))
	case newest.Outcome != revision.Succeeded:
		e.out.Warn(fmt.Sprintf("The deploy of revision %d has not succeeded, so what it did not get to shows as drift", newest.Number))
	case content.Partial:
		e.out.Note(fmt.Sprintf("Revision %d covers only a part of the app, and only that part is compared", newest.Number))
	}
	return Drift{App: e.app, Revision: newest.Number, Differences: e.differencesOf(p.Plan, withKept)}
}

func (e examiner) differencesOf(p *plan.Plan, withKept bool) (found []Difference) {
	for _, change := range p.Changes {
		found = append(found, differences(change, e.out.ActiveMasker())...)
		if withKept {
			found = append(found, keptFields(change, e.out.ActiveMasker())...)
		}
		for _, warning := range change.Warnings {
			if change.Op == plan.Noop {
				e.out.WarnFolded(warning)
			}
		}
	}
	e.out.Flush()
	slices.SortStableFunc(found, func(a, b Difference) int { return a.Object.Key().Compare(b.Object.Key()) })
	return found
}

// newestRevision also reports whether a later deploy has stored none.
func (e examiner) newestRevision(ctx context.Context) (_ revision.Revision, outdated bool, _ error) {
	history := e.app.History()
	revisions, err := history.Revisions(ctx)
	if err != nil || len(revisions) == 0 {
		return revision.Revision{}, false, cmp.Or(err, fmt.Errorf("%s %w", e.app, ErrNoRevision))
	}
	return revisions[0], !history.IsCurrent(revisions, revisions[0]) && !history.Releases().Current.IsZero(), nil
}

// planRevision reads a revision, and plans it as it was deployed.
func (e examiner) planRevision(ctx context.Context, r revision.Revision) (*propose.Proposal, *revision.Content, error) {
	content, err := e.app.History().ReadRevision(ctx, r)
	if err != nil {
		return nil, nil, err
	}
	if err := input.AddMaskRules(e.out, e.app, e.app.Record().Configs, content.Configs); err != nil {
		return nil, nil, err
	}
	p, err := e.planAsDeployed(ctx, content)
	return p, content, err
}

// planAsDeployed returns a plan that has a change for each object, but no order. Partial deploys leave a revision
// with several layers, and each object is planned with the Config of its own.
func (e examiner) planAsDeployed(ctx context.Context, content *revision.Content) (p *propose.Proposal, _ error) {
	var changes []*plan.Change
	layers := make(map[object.Key]int, len(content.Items))
	for _, item := range content.Items {
		layers[item.Manifest.Key()] = item.Layer
	}
	for layer, deployed := range content.AsDeployed() {
		desired, err := e.reader().AsDeployed(ctx, deployed)
		if err != nil {
			return nil, err
		}
		if p, err = e.plan(ctx, e.app, desired); err != nil {
			return nil, err
		}
		for _, change := range p.Changes {
			// An object that the revision lacks counts with the first layer.
			if layers[plan.ManifestKey(change.Object())] == layer {
				changes = append(changes, change)
			}
		}
	}
	p.Plan = &plan.Plan{Changes: changes}
	return p, nil
}
