package commit

import (
	"context"
	"math"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/propose"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/review"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// Test runs a plan of test hooks under the app's lock. It is no release, and leaves no history.
func Test(ctx context.Context, out *report.Reporter, p *propose.Proposal, checked review.Checked, opts Options) (Result, error) {
	c := newCommitter(p, out, checked, opts)
	during, _ := c.objects()
	ctx, stop, session, err := c.begin(ctx, app.Opening{Operation: "test", Edit: func(rec *record.Record) { addKinds(rec, during) }})
	if err != nil {
		return Result{}, err
	}
	defer stop()
	options := c.engineOptions(session)
	options.OnSuccess = c.hookSucceeded(session, false)
	result, err := c.run(ctx, session, options)
	if err != nil {
		err = c.fail(ctx, session, result, err, false)
	}
	return Result{}, c.unlock(ctx, session, app.Closing{Successful: err == nil, KeepChanges: math.MaxInt}, err)
}
