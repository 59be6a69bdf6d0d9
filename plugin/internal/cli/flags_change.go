package cli

import (
	"context"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view"
)

// changeFlags are the families that every command that changes an app has.
type changeFlags struct {
	app       appFlags
	previous  string
	diff      diffFlags
	apply     applyFlags
	filter    filterFlags
	discovery kube.Options
}

// start checks the flags, connects, and returns the options that they stand for.
func (f *changeFlags) start(ctx context.Context, s *session) (cluster, deploy.Common, error) {
	opts := deploy.Common{
		PreviousApp: f.previous,
		DiffRun:     f.diff.run || f.diff.web,
		Approved:    s.output.yes,
		Unmasked:    !f.diff.format.Mask,

		IgnoreFailingAPIServices: f.discovery.IgnoreFailingAPIServices,
	}
	f.apply.fill(&opts)
	var err error
	if opts.Filter, err = f.filter.filter(); err != nil {
		return cluster{}, opts, err
	}
	if opts.ChangeFilter, err = prepare.NewChangeFilter(f.diff.filter); err != nil {
		return cluster{}, opts, err
	}
	f.discovery.PollInterval = opts.Limits.WaitInterval
	c, err := s.connect(ctx, f.discovery)
	opts.App, opts.Namespace = f.app.ref(c), c.namespace
	return c, opts, err
}

func (f *applyFlags) fill(opts *deploy.Common) {
	opts.Limits, opts.Wait, opts.ApplyIgnored, opts.WaitIgnored = f.limits, f.wait, f.applyIgnored, f.waitIgnored
}

func (f *changeFlags) ui(s *session) deploy.UI { return view.NewDeploy(s.console, f.diff.format) }

// finish ends a command that succeeded: it serves the plans if asked, and decides the exit status.
func (f *changeFlags) finish(ctx context.Context, s *session, outcomes ...deploy.Outcome) error {
	switch {
	case f.diff.web:
		var plans []*plan.Plan
		for _, outcome := range outcomes {
			if outcome.Plan != nil {
				plans = append(plans, outcome.Plan)
			}
		}
		return view.ServePlans(ctx, s.console, plans)
	case f.diff.run && f.diff.exitStatus:
		s.verdict = diffVerdict(outcomes)
	case f.apply.exitStatus:
		s.verdict = applyVerdict(outcomes)
	}
	return nil
}

// finishDelete is finish for a delete, whose preview takes no notice of --apply-exit-status.
func (f *changeFlags) finishDelete(ctx context.Context, s *session, outcomes ...deploy.Outcome) error {
	f.apply.exitStatus = f.apply.exitStatus && !f.diff.run
	return f.finish(ctx, s, outcomes...)
}
