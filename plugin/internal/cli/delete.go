package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
)

func deleteCommand(p *program) *cobra.Command {
	flags := newChangeFlags()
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
		if err != nil || outcome.Proposal == nil {
			return err
		}
		return flags.finish(ctx, s, nil, outcome)
	})
	fs := cmd.Flags()
	flags.app.add(fs)
	fs.StringVar(&flags.opts.PreviousApp, "prev-app", "", "App to delete if the one named does not exist")
	decorateByDefault(cmd)
	flags.addDeleteFlags(fs)
	flags.add(fs, "Filter", selectFlags)
	flags.add(fs, "Discovery", discoveryFlags)
	return cmd
}
