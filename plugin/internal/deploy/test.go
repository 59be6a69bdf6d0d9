package deploy

import (
	"context"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/commit"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/propose"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
)

// Test runs the test hooks of an app's newest revision.
func Test(ctx context.Context, client *kube.Client, ui report.UI, opts Options) (err error) {
	c := newCommand(client, ui, opts.forTest(), commit.Test)
	defer func() { err = c.out.Conclude(ctx, err) }()
	a, _, err := c.openHistory(ctx)
	if err != nil {
		return err
	}
	_, err = c.converge(ctx, a, func(ctx context.Context, a *app.App) (*propose.Proposal, error) {
		tests, err := c.reader().Tests(ctx, a)
		if err != nil {
			return nil, err
		}
		if len(tests.Hooks) == 0 {
			c.out.Say(a.String() + " has no tests")
			return nil, nil
		}
		return c.plan(ctx, a, tests)
	})
	return err
}
