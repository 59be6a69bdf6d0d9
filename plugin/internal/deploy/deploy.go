// Package deploy has the commands that plan or change an app. Each picks a source and a policy,
// and takes them through the stages: input, gather, propose, review and commit.
package deploy

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/commit"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/input"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/propose"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
)

// Deploy makes an app match its manifests. Cancelling ctx stops new writes;
// what was done is recorded and the lock released all the same.
func Deploy(ctx context.Context, client *kube.Client, ui report.UI, opts Options) (outcome Outcome, err error) {
	c := newCommand(client, ui, opts, commit.Deploy)
	defer func() { err = c.out.Conclude(ctx, err) }()
	a, source, err := c.readInput(ctx)
	if err != nil {
		return outcome, err
	}
	if err := cmp.Or(opts.checkRecorded(a), a.CheckLabel()); err != nil {
		return outcome, err
	}
	if opts.Commit.InterruptFor != "" && a.Holder() != "" {
		// A chart that does not render must not stop a running deploy.
		if _, err := source(ctx, a); err != nil {
			return outcome, err
		}
	}
	outcome, err = c.converge(ctx, a, c.planTo(source))
	outcome, err = c.deployUnconvertible(ctx, source, outcome, err)
	return outcome, c.rollBackAfter(ctx, outcome, err)
}

// readInput fetches the record while the files, or the chart, are read.
func (c command) readInput(ctx context.Context) (a *app.App, _ input.Source, _ error) {
	var opening errgroup.Group
	opening.Go(func() (err error) {
		a, err = c.open(ctx)
		return err
	})
	parse, err := c.parser(ctx)
	source := parse.Source(nil, nil)
	if !c.opts.Chart.Given() {
		// Files do not depend on the app, so their kinds are looked up meanwhile too.
		_, err = source(ctx, nil)
	}
	err = cmp.Or(err, opening.Wait())
	return a, source, err
}

func (c command) parser(ctx context.Context) (input.Parser, error) {
	if c.opts.Chart.Given() {
		return c.reader().Chart(ctx, c.opts.Chart, c.opts.Files)
	}
	return c.reader().Files(ctx, c.opts.Files), nil
}

func (c command) planTo(source input.Source) planner {
	return func(ctx context.Context, a *app.App) (*propose.Proposal, error) {
		desired, err := source(ctx, a)
		if err != nil {
			return nil, err
		}
		c.warnOfNoRevision(a, desired)
		return c.plan(ctx, a, desired)
	}
}

func (c command) warnOfNoRevision(a *app.App, desired *input.Desired) {
	if !c.opts.Review.Preview && (c.opts.Commit.KeepRevisions == 0 || !a.Recorded()) && desired.NeedsRevision() {
		c.out.Warn("This stores no revision, so a chart's random values, and the hooks for a delete, a rollback or a test, are not kept for later commands")
	}
}

// deployUnconvertible follows a deploy that left out some kinds because their conversion webhook was down, and may have repaired it.
func (c command) deployUnconvertible(ctx context.Context, source input.Source, first Outcome, err error) (Outcome, error) {
	if err != nil || c.opts.Review.Preview || len(first.Proposal.Live.Unconvertible) == 0 {
		return first, err
	}
	c.out.Note("Planning again, for the kinds that could not be read before")
	a, err := c.open(ctx)
	if err != nil {
		return first, err
	}
	again := c
	again.opts.Gather.FailUnconvertible = true
	outcome, err := again.converge(ctx, a, again.planTo(source))
	outcome.Spec = cmp.Or(outcome.Spec, first.Spec)
	if !outcome.HasChanges() {
		outcome.Proposal = first.Proposal
	}
	return outcome, err
}
