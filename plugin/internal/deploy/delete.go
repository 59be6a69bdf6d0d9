package deploy

import (
	"context"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/commit"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/input"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/propose"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/review"
)

// Delete removes an app's objects and then its record.
func Delete(ctx context.Context, client *kube.Client, ui report.UI, opts Options) (Outcome, error) {
	return deleteApp(ctx, client, ui, opts.forDelete(anyApp, review.DeleteLimit{}))
}

func deleteApp(ctx context.Context, client *kube.Client, ui report.UI, opts Options) (Outcome, error) {
	c := newCommand(client, ui, opts, commit.Delete)
	a, err := c.open(ctx)
	if err != nil {
		return Outcome{}, c.out.Conclude(ctx, err)
	}
	outcome, err := c.converge(ctx, a, c.planDeletion)
	return Outcome{Proposal: outcome.Proposal}, c.out.Conclude(ctx, err)
}

func (c command) planDeletion(ctx context.Context, a *app.App) (*propose.Proposal, error) {
	if !a.Exists() {
		c.out.Say(a.NotFound(ctx).Error())
		return nil, nil
	}
	nothing, err := c.nothing(ctx, a)
	if err != nil {
		return nil, err
	}
	return c.plan(ctx, a, nothing)
}

// nothing is the source of a delete.
func (c command) nothing(ctx context.Context, a *app.App) (*input.Desired, error) {
	if err := app.CheckSoleOwner(ctx, a); err != nil {
		return nil, err
	}
	return c.reader().Nothing(ctx, a)
}
