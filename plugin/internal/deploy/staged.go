package deploy

import (
	"cmp"
	"context"
	"errors"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/commit"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/gather"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/input"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/planfile"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/propose"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/review"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Staged is a command on one app whose stages are called one at a time, so that many apps can be
// planned before any is changed: Gather, Plan and then Commit.
type Staged struct {
	App *app.App
	// Desired and Live are set by Gather, and Proposal by Plan.
	Desired  *input.Desired
	Live     *gather.State
	Proposal *propose.Proposal

	c       command
	source  input.Source
	deletes bool
	// saved is the plan that has to be carried out, if there is one.
	saved   *planfile.File
	checked review.Checked
}

// Among is what the other apps mean for one app's plan.
type Among struct {
	plan.Siblings
	// DeletedFirst is as in propose.Options, and Tentative as in review.Options.
	DeletedFirst []*gather.State
	Tentative    bool
}

// Open reads an app's record, and that of --prev-app.
func Open(ctx context.Context, client *kube.Client, opts Options) (*app.App, error) {
	return newCommand(client, report.Silent(), opts, nil).open(ctx)
}

// AwaitTurn returns once no run holds an app's lock.
func AwaitTurn(ctx context.Context, client *kube.Client, ui report.UI, opts Options, a *app.App) error {
	_, err := newCommand(client, ui, opts, nil).awaitTurn(ctx, a)
	return err
}

// StageDeploy reads the files of a deploy, or fetches its chart. SetInput has to follow.
func StageDeploy(ctx context.Context, client *kube.Client, ui report.UI, opts Options, a *app.App) (*Staged, input.Parser, error) {
	s := &Staged{App: a.Through(client), c: newCommand(client, ui, opts, commit.Deploy)}
	parse, err := s.c.parser(ctx)
	return s, parse, s.Conclude(ctx, err)
}

// SetInput gives a deploy its input as it has been parsed, and the source from which to plan again.
func (s *Staged) SetInput(ctx context.Context, parsed *input.Parsed, definitions []*object.Object, again input.Source) (err error) {
	s.source = again
	s.Desired, err = parsed.Complete(ctx, definitions)
	return s.Conclude(ctx, err)
}

// StageDelete is for deleting an app.
func StageDelete(client *kube.Client, ui report.UI, opts Options, a *app.App) *Staged {
	return stageDelete(client, ui, opts.forDelete(anyApp, review.DeleteLimit{}), a)
}

// StagePrune is for deleting an app that a deploy drops. dropped is as for forDropped.
func StagePrune(client *kube.Client, ui report.UI, opts Options, a *app.App, dropped []string) *Staged {
	return stageDelete(client, ui, opts.forDropped(opts, dropped), a)
}

func stageDelete(client *kube.Client, ui report.UI, opts Options, a *app.App) *Staged {
	c := newCommand(client, ui, opts, commit.Delete)
	return &Staged{App: a.Through(client), c: c, source: c.nothing, deletes: true}
}

// StageListing is for an app whose objects have to be known. It can only be gathered.
func StageListing(client *kube.Client, opts Options, a *app.App) *Staged {
	c := newCommand(client, report.Silent(), opts.forStatus(), nil)
	return &Staged{App: a.Through(client), c: c, source: func(ctx context.Context, _ *app.App) (*input.Desired, error) {
		return c.reader().AsDeployed(ctx, &revision.Content{Partial: true})
	}}
}

// Conclude returns an error of the app in the form in which it may be printed.
func (s *Staged) Conclude(ctx context.Context, err error) error { return s.c.out.Conclude(ctx, err) }

// Gather reads the app's live objects.
func (s *Staged) Gather(ctx context.Context) (err error) {
	if s.Desired == nil {
		if s.Desired, err = s.source(ctx, s.App); err != nil {
			return s.Conclude(ctx, err)
		}
	}
	s.Live, err = gather.Live(ctx, s.c.client, s.App, s.Desired, s.c.opts.Gather, s.c.opts.Plan.Policy)
	return s.Conclude(ctx, err)
}

// Plan makes the plan, shows it and runs the guards. It returns app.ErrStale if another run may be the cause of a refusal.
func (s *Staged) Plan(ctx context.Context, among Among) error {
	c := s.c
	c.opts = c.opts.among(among)
	p, err := s.propose(ctx, c, s.Desired, s.Live)
	if err == nil {
		s.Proposal = p
		r := review.New(c.out, p, c.opts.Review)
		if _, err = r.Show(ctx, nil); err == nil {
			s.checked, err = r.Check(ctx)
		}
	}
	return s.Conclude(ctx, unlessStale(ctx, s.App, err))
}

// CheckNamespaces refuses the plan if it needs a namespace that neither the cluster nor the app has.
func (s *Staged) CheckNamespaces(ctx context.Context) error {
	return s.Conclude(ctx, review.CheckNamespaces(ctx, s.c.out, s.Proposal))
}

func (s *Staged) propose(ctx context.Context, c command, desired *input.Desired, live *gather.State) (*propose.Proposal, error) {
	switch {
	case s.saved != nil && !s.deletes:
		return propose.Saved(ctx, c.out, s.saved, desired, live, c.opts.Plan)
	case !s.deletes:
		c.warnOfNoRevision(live.App, desired)
	}
	p, err := propose.Plan(ctx, c.out, desired, live, c.opts.Plan)
	if err == nil && s.saved != nil {
		err = cmp.Or(s.checkSavedRecord(live.App), propose.CheckSavedDeletion(s.saved, p))
	}
	return p, err
}

// Commit carries out the plan, which the user has approved. With replan, or if another run has come between,
// it plans again first, and asks if that does more.
func (s *Staged) Commit(ctx context.Context, replan bool) (Outcome, error) {
	c, siblings := s.c, s.Proposal.Siblings
	// The earlier apps have written their CRDs by now.
	c.opts.Commit.NewKinds = siblings.NewKinds()
	siblings.Definitions = nil
	c.opts = c.opts.among(Among{Siblings: siblings})
	outcome := Outcome{Proposal: s.Proposal, approved: s.Proposal}
	var err error
	if s.saved != nil && !s.deletes {
		outcome, err = c.apply(ctx, s.saved, outcome)
		return outcome, s.Conclude(ctx, err)
	}
	if !replan {
		outcome.Result, err = c.commit(ctx, c.out, s.Proposal, s.checked, c.opts.Commit)
	}
	if replan || errors.Is(err, app.ErrStale) {
		outcome, err = s.commitAnew(ctx, c, outcome)
	}
	if !s.deletes {
		outcome, err = c.deployUnconvertible(ctx, s.source, outcome, err)
		err = c.rollBackAfter(ctx, outcome, err)
	}
	return outcome, s.Conclude(ctx, err)
}

func (s *Staged) commitAnew(ctx context.Context, c command, outcome Outcome) (Outcome, error) {
	a, err := c.open(ctx)
	if err != nil {
		return outcome, err
	}
	return c.convergeAfter(ctx, a, func(ctx context.Context, a *app.App) (*propose.Proposal, error) {
		if s.deletes && !a.Exists() {
			return nil, nil
		}
		if !s.App.Exists() {
			// The approved plan has this label on every object.
			a = a.WithLabel(s.App.Label())
		}
		desired, err := s.source(ctx, a)
		if err != nil {
			return nil, err
		}
		live, err := gather.Live(ctx, c.client, a, desired, c.opts.Gather, c.opts.Plan.Policy)
		if err != nil {
			return nil, err
		}
		return s.propose(ctx, c, desired, live)
	}, outcome)
}
