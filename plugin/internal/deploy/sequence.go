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
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/propose"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/review"
)

// Outcome is what a command that changes an app found and did. It is filled as far as the command got.
type Outcome struct {
	// Proposal is nil if the command stopped before it had a plan, or if a delete found no app.
	Proposal *propose.Proposal
	commit.Result
	// approved is set once the user has agreed to the proposal.
	approved *propose.Proposal
}

// HasChanges reports whether the plan had a row.
func (o Outcome) HasChanges() bool { return o.Proposal != nil && o.Proposal.HasChanges() }

// command is what a command has chosen for the stages. It never changes.
type command struct {
	client *kube.Client
	out    *report.Reporter
	opts   Options
	// commit is nil for a command that only previews.
	commit committer
}

// committer is commit.Deploy or commit.Delete.
type committer func(context.Context, *report.Reporter, *propose.Proposal, review.Checked, commit.Options) (commit.Result, error)

func newCommand(client *kube.Client, ui report.UI, opts Options, commit committer) command {
	out := report.New(ui, report.Options{Unmasked: opts.Unmasked, Strict: opts.Review.Validate == review.ValidateStrict})
	return command{client.Searching(opts.Search).Redacting(out.Redact), out, opts, commit}
}

func (c command) reader() input.Reader {
	return input.Reader{Client: c.client, Out: c.out, Options: c.opts.Input, Definitions: c.opts.definitions}
}

// planner makes a plan for the app as it now is. If it returns none, there is nothing to do.
type planner func(ctx context.Context, a *app.App) (*propose.Proposal, error)

// plan gathers the live objects and plans the way to the desired ones.
func (c command) plan(ctx context.Context, a *app.App, desired *input.Desired) (*propose.Proposal, error) {
	live, err := gather.Live(ctx, c.client, a, desired, c.opts.Gather, c.opts.Plan.Policy)
	if err != nil {
		return nil, err
	}
	return propose.Plan(ctx, c.out, desired, live, c.opts.Plan)
}

// converge plans, reviews and commits, and starts again if another run gets in between.
func (c command) converge(ctx context.Context, a *app.App, makePlan planner) (Outcome, error) {
	return c.convergeAfter(ctx, a, makePlan, Outcome{})
}

// convergeAfter is converge for a command that has a plan behind it, which the user may have approved.
func (c command) convergeAfter(ctx context.Context, a *app.App, makePlan planner, outcome Outcome) (_ Outcome, err error) {
	for {
		if a, err = c.awaitTurn(ctx, a); err != nil {
			return outcome, err
		}
		if outcome, err = c.attempt(ctx, a, makePlan, outcome); !errors.Is(err, app.ErrStale) {
			return outcome, err
		}
		c.out.Note(a.String() + " was changed by another deploy; planning again")
		if a, err = c.open(ctx); err != nil {
			return outcome, err
		}
	}
}

// attempt takes one plan through the stages. It adds to the outcome of any earlier attempt.
func (c command) attempt(ctx context.Context, a *app.App, makePlan planner, outcome Outcome) (Outcome, error) {
	p, err := makePlan(ctx, a)
	if err != nil || p == nil {
		return outcome, unlessStale(ctx, a, err)
	}
	outcome.Proposal = p

	r := review.New(c.out, p, c.opts.Review)
	unapproved, err := r.Show(ctx, outcome.approved)
	if err != nil {
		return outcome, err
	}
	checked, err := r.Check(ctx)
	if err != nil {
		return outcome, unlessStale(ctx, a, err)
	}
	outcome.Spec = &a.Record().Spec
	if c.opts.Review.Preview {
		return outcome, nil
	}
	if unapproved {
		if err := r.Confirm(ctx); err != nil {
			return outcome, err
		}
	}
	if r.NeedsConsent() {
		outcome.approved = p
	}

	result, err := c.commit(ctx, c.out, p, checked, c.opts.Commit)
	outcome.Spec, outcome.Failed = cmp.Or(result.Spec, outcome.Spec), result.Failed
	return outcome, err
}

// unlessStale turns an objection to a plan into app.ErrStale if another run
// has changed the app meanwhile, since that run's objects may be all that is wrong.
func unlessStale(ctx context.Context, a *app.App, err error) error {
	if err != nil && !rejection.IsTransient(err) && a.IsStale(ctx) {
		return app.ErrStale
	}
	return err
}

// open reads the app's record, and that of --prev-app.
func (c command) open(ctx context.Context) (*app.App, error) {
	named, err := app.Open(ctx, c.client, c.opts.App)
	if err != nil || c.opts.PreviousApp == "" {
		return named, err
	}
	ref := c.opts.App
	ref.Name = c.opts.PreviousApp
	previous, err := app.Open(ctx, c.client, ref)
	switch {
	case err != nil || !previous.Exists() || c.opts.NoRename && named.Exists():
		return named, err
	case c.opts.NoRename:
		return previous, nil
	}
	return named.RenamedFrom(previous), nil
}

// awaitTurn lets a deploy that is under way finish, since it would make any plan stale. It returns the app as it then is.
func (c command) awaitTurn(ctx context.Context, a *app.App) (_ *app.App, err error) {
	holder := a.Holder()
	if c.opts.Review.Preview {
		c.noteHolder(a)
		return a, nil
	}
	a, err = app.AwaitUnlocked(ctx, a, c.out.Waiter(a, c.opts.Commit.InterruptFor))
	if err == nil && holder != "" && c.opts.PreviousApp != "" {
		// The holder may have moved the record.
		a, err = c.open(ctx)
	}
	if err != nil {
		return nil, err
	}
	return app.FinishRename(ctx, a, c.out.Note)
}

// noteHolder is for a command that does not wait for the lock.
func (c command) noteHolder(a *app.App) {
	if holder := a.Holder(); holder != "" {
		c.out.Note(a.String() + " is locked by " + holder + ", so this plan may not hold")
	}
}
