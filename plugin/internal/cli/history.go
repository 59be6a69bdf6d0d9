package cli

import (
	"context"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/input"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/project"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view"
)

func historyCommand(p *program) *cobra.Command {
	flags := newChangeFlags()
	cmd := p.command(&cobra.Command{
		Use:   "history",
		Short: "List an app's revisions: who deployed, when, and the outcome",
		Example: `
			kapp history -a shop
			# See what each revision shipped, and why
			kapp history -a shop --column revision,chart_version,message`,
	}, flags.orProject(func(ctx context.Context, s *session) error {
		a, err := flags.app.open(ctx, s)
		if err != nil {
			return err
		}
		return printHistory(ctx, s, s.console, a)
	}, flags.eachCluster(func(ctx context.Context, s *session, console *view.Console, _ project.Cluster, a *app.App, _ deploy.Options) error {
		return printHistory(ctx, s, console, a)
	})))
	flags.app.add(cmd.Flags())
	flags.add(cmd.Flags(), "Project", projectFileFlags)
	return cmd
}

func printHistory(ctx context.Context, s *session, console *view.Console, a *app.App) error {
	history, err := a.History().Revisions(ctx)
	if err != nil {
		return err
	}
	return console.Table(view.HistoryTable(a, history, printers.IsTerminal(s.streams.Out) && !s.output.json))
}

func rollbackCommand(p *program) *cobra.Command {
	flags := newChangeFlags()
	var number int
	var how input.Rollback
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
	}, flags.orProject(flags.action(func(ctx context.Context, s *session, client *kube.Client, opts deploy.Options) error {
		outcome, err := deploy.Rollback(ctx, client, flags.ui(s), opts, number, how)
		return flags.finish(ctx, s, err, outcome)
	}), func(ctx context.Context, s *session) error {
		return flags.rollBackEachCluster(ctx, s, number, how)
	}))
	fs := cmd.Flags()
	flags.addApp(fs)
	countVar(fs, &number, "to", 0, 1, "Revision to go back to, if not the last successful one before the present")
	fs.BoolVar(&how.RerunJobs, "rerun-jobs", false, "Treat Jobs, run-once Pods and generateName objects as a deploy does, running those that are new, gone or changed")
	decorateByDefault(cmd)
	flags.add(fs, "Project", projectFileFlags)
	flags.add(fs, "Deploy", sequenceFlags, logFlags, historyFlags, interruptFlag)
	flags.add(fs, "Hooks", skipHooksFlag, postHooksFlag)
	flags.add(fs, "Diff", previewFlag, diffStatusFlag, displayFlags, maskFlag)
	flags.add(fs, "Apply", writeFlags, strategyFlag, waitFlag, waitLimitFlags)
	flags.add(fs, "Safety", checkFlags, overrideFlags)
	flags.add(fs, "Discovery", discoveryFlags)
	return cmd
}
