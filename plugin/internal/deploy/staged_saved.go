package deploy

import (
	"cmp"
	"context"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/commit"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/input"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/planfile"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/review"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Save returns the plan in the form that StageSaved takes.
func (s *Staged) Save(ctx context.Context) (*planfile.File, error) {
	cluster, err := identifyCluster(ctx, s.c.client, s.App)
	return s.c.fileOf(s.Proposal, cluster), s.Conclude(ctx, cmp.Or(err, s.Proposal.UnknownStrategies().Err()))
}

// StageSaved is for carrying out a saved deploy, beside others that bring some CRDs.
// It returns nil if an earlier run has done that, and refuses a plan that is for another cluster or whose record has changed.
func StageSaved(ctx context.Context, client *kube.Client, ui report.UI, opts Options, file *planfile.File, definitions []*object.Object) (_ *Staged, err error) {
	opts.definitions = definitions
	c := newCommand(client, ui, opts.forSavedPlan(file), commit.Deploy)
	defer func() { err = c.out.Conclude(ctx, err) }()
	a, err := c.openSaved(ctx, file)
	if err != nil {
		return nil, err
	}
	if done, err := hasSucceeded(ctx, a, file); done || err != nil {
		return nil, err
	}
	source := func(ctx context.Context, _ *app.App) (*input.Desired, error) { return c.reader().SavedPlan(ctx, file) }
	return &Staged{App: a.WithLabel(file.App.Label), c: c, source: source, saved: file}, c.checkRecord(a, file)
}

// hasSucceeded reports whether a saved plan has been applied, and nothing has undone it.
func hasSucceeded(ctx context.Context, a *app.App, file *planfile.File) (bool, error) {
	history, last := a.History(), a.Record().Spec.LastChange
	switch {
	case !history.HasApplied(file.ID) || history.Releases().Plan == file.ID || last.Unsuccessful():
		return false, nil
	case last.StartedAt.Equal(file.App.LastChange) || !history.Releases().HasRevisions:
		return true, nil
	}
	revisions, err := history.Revisions(ctx)
	return len(revisions) > 0 && revisions[0].Action == "apply", err
}

// StageSavedPrune is StagePrune for a saved plan. It returns nil if the app is gone.
func StageSavedPrune(ctx context.Context, client *kube.Client, ui report.UI, opts Options, file *planfile.File, dropped []string) (*Staged, error) {
	opts = opts.forSavedPlan(file)
	opts.Plan.WaitIgnored, opts.Review.Yes = true, false
	a, err := newCommand(client, ui, opts, nil).openSaved(ctx, file)
	if err != nil || !a.Exists() {
		return nil, err
	}
	s := StagePrune(client, ui, opts, a, dropped)
	s.saved, s.c.opts.Review.Ask = file, review.AskNever
	return s, nil
}

// checkSavedRecord lets a saved deletion go on from where an earlier one stopped.
func (s *Staged) checkSavedRecord(a *app.App) error {
	if a.Label() == s.saved.App.Label && a.Record().Spec.LastChange.Description == app.DeleteDescription {
		return nil
	}
	return s.c.checkRecord(a, s.saved)
}
