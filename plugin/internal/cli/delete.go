package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
)

func (p *program) deleteCommand() *cobra.Command {
	var flags changeFlags
	cmd := p.command(&cobra.Command{
		Use:   "delete",
		Short: "Delete an app",
		Long: `Delete an app's objects in order, wait until they are gone, and remove its record.
An app that does not exist is no error.`,
		Example: `
			# Delete an app
			kapp delete -a shop

			# Delete only its Jobs
			kapp delete -a shop --filter-kind Job`,
	}, func(ctx context.Context, s *session) error {
		if err := flags.app.validate(); err != nil {
			return err
		}
		c, opts, err := flags.start(ctx, s)
		if err != nil {
			return err
		}
		outcome, err := deploy.Delete(ctx, c.Client, flags.ui(s), opts)
		if err != nil || outcome.Plan == nil {
			return err
		}
		return flags.finishDelete(ctx, s, outcome)
	})
	fs := cmd.Flags()
	flags.app.add(fs)
	fs.StringVar(&flags.previous, "prev-app", "", "App to delete if the one named does not exist")
	decorateByDefault(cmd)
	flags.diff.add(fs)
	flags.apply.addForDelete(fs, "Apply", "")
	flags.filter.add(fs)
	addDiscoveryFlags(fs, &flags.discovery)
	return cmd
}
