package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view"
)

func (p *program) historyCommand() *cobra.Command {
	var app appFlags
	cmd := p.command(&cobra.Command{
		Use:     "history",
		Short:   "List an app's revisions: who deployed, when, and the outcome",
		Example: "kapp history -a shop",
	}, func(ctx context.Context, s *session) error {
		a, err := app.open(ctx, s)
		if err != nil {
			return err
		}
		history, err := a.Revisions(ctx)
		if err != nil {
			return err
		}
		return s.console.Table(view.HistoryTable(a, history))
	})
	app.add(cmd.Flags())
	return cmd
}

func (p *program) rollbackCommand() *cobra.Command {
	var flags deployFlags
	var target deploy.Target
	cmd := p.command(&cobra.Command{
		Use:   "rollback",
		Short: "Deploy an earlier revision again",
		Long: `Deploy an earlier successful revision through the usual plan, order and prompt. Jobs,
generateName objects and other things that run once are left as they are, unless --rerun-jobs is given.`,
		Example: `
			# Go back to the last good revision before this one
			kapp rollback -a shop

			# See what going back to revision 3 would change
			kapp rollback -a shop --to 3 --diff-run -c`,
	}, func(ctx context.Context, s *session) error {
		if err := flags.app.validate(); err != nil {
			return err
		}
		c, opts, err := flags.start(ctx, s)
		if err != nil {
			return err
		}
		outcome, err := deploy.Rollback(ctx, c.Client, flags.ui(s), opts, target)
		return flags.conclude(ctx, s, outcome, err)
	})
	fs := cmd.Flags()
	flags.app.add(fs)
	countVar(fs, &target.Number, "to", 0, 1, "Revision to go back to, if not the last successful one before the present")
	fs.BoolVar(&target.RerunJobs, "rerun-jobs", false, "Treat Jobs, run-once Pods and generateName objects as a deploy does, running those that are new, gone or changed")
	decorateByDefault(cmd)
	flags.addOnly(fs, displayFlags, checkFlags, runFlags, discoveryFlags, []string{
		"diff-run", "diff-exit-status", "wait", "wait-custom-resources", "prune", "apply-default-update-strategy",
		"dangerous-override-ownership-of-existing-resources", "dangerous-ownership-override-allowed-apps",
	})
	return cmd
}
