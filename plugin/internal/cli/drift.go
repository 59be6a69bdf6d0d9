package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view"
)

func driftCommand(p *program) *cobra.Command {
	flags := newChangeFlags()
	var all bool
	cmd := p.command(&cobra.Command{
		Use:   "drift",
		Short: "Compare an app with its last revision",
		Long: `Compare the cluster with what was last deployed, without any file, and name each changed
field and its writer. Fields that a deploy would keep, such as those of controllers, are not drift;
--all lists them too.
The exit status is 0 for no drift, 3 for drift and 1 for an error.`,
		Example: "kapp drift -a shop",
	}, flags.action(func(ctx context.Context, s *session, client *kube.Client, opts deploy.Options) error {
		drift, err := deploy.FindDrift(ctx, client, flags.ui(s), opts, all)
		if err != nil {
			return err
		}
		if !drift.Found() {
			s.console.Say(fmt.Sprintf("No drift from revision %d", drift.Revision))
		} else {
			s.verdict = &verdict{StatusChanges, fmt.Sprintf("Exiting with drift from revision %d (exit status %d)", drift.Revision, StatusChanges)}
		}
		if len(drift.Differences) == 0 && !s.output.json {
			return nil
		}
		return s.console.Table(view.DriftTable(drift, s.output.json))
	}))
	flags.addApp(cmd.Flags())
	cmd.Flags().BoolVar(&all, "all", false, "Also list the fields of other writers that a deploy keeps")
	decorateByDefault(cmd)
	flags.add(cmd.Flags(), "Diff", maskFlag)
	flags.add(cmd.Flags(), "Discovery", discoveryFlags)
	cmd.Flags().Lookup("diff-mask").Usage = "Hide secret values"
	return cmd
}
