package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/commit"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/input"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
)

// Import makes an app of a Helm release, which by default has the app's name. It restarts nothing.
func Import(ctx context.Context, client *kube.Client, ui report.UI, opts Options, release string) (outcome Outcome, err error) {
	c := newCommand(client, ui, opts.forImport(), commit.Deploy)
	defer func() { err = c.out.Conclude(ctx, err) }()
	a, err := c.open(ctx)
	if err != nil {
		return outcome, err
	}
	if !a.Recorded() {
		return outcome, fmt.Errorf("%s has no record, in which an import could be kept; use -a with a name", a)
	}
	outcome, err = c.converge(ctx, a, c.planTo(func(ctx context.Context, a *app.App) (*input.Desired, error) {
		return c.reader().HelmRelease(ctx, a, cmp.Or(release, a.Name()))
	}))
	if errors.Is(err, input.ErrImported) {
		c.out.Say(err.Error())
		return outcome, nil
	}
	return outcome, err
}
