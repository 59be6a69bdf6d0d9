package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
)

func deployCommand(p *program) *cobra.Command {
	flags := newChangeFlags()
	var files inputFlags
	cmd := p.command(&cobra.Command{
		Use:     "deploy",
		Aliases: []string{"d", "dep"},
		Short:   "Make an app match its manifests",
		Long: `Make an app match its manifests: show the plan, ask, apply it in order, wait until
the objects are ready, and delete those that the manifests no longer hold.`,
		Example: `
			# Deploy a directory, showing each change as a diff
			kapp deploy -a shop -f config/ -c

			# Deploy what another tool renders, without being asked
			helm template ./chart | kapp deploy -a shop -f - --yes

			# Change nothing, and exit 3 if something is pending
			kapp deploy -a shop -k overlays/prod --diff-run --diff-exit-status`,
	}, func(ctx context.Context, s *session) error {
		if err := errors.Join(flags.app.validate(), files.validate()); err != nil {
			return err
		}
		c, opts, err := flags.start(ctx, s)
		if err != nil {
			return err
		}
		opts.Files = files.options(s)
		outcome, err := deploy.Deploy(ctx, c.Client, flags.ui(s), opts)
		return flags.finish(ctx, s, err, outcome)
	})
	fs := cmd.Flags()
	flags.app.add(fs)
	files.add(fs)
	fs.StringVar(&flags.opts.PreviousApp, "prev-app", "", "Former name of the app, which is renamed if the new one does not exist")
	fs.Bool("sort", true, "Accepted for kapp's scripts; the table of changes is always sorted")
	decorateByDefault(cmd)
	flags.addDeployFlags(fs)
	return cmd
}
