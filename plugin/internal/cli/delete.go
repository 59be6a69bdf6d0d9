package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/project"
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
	}, flags.orProject(flags.action(func(ctx context.Context, s *session, client *kube.Client, opts deploy.Options) error {
		outcome, err := deploy.Delete(ctx, client, flags.ui(s), opts)
		if err != nil || outcome.Proposal == nil {
			return err
		}
		return flags.finish(ctx, s, nil, outcome)
	}), flags.changeProject(deleteKeys, nil, project.Delete)))
	fs := cmd.Flags()
	flags.addApp(fs)
	fs.StringVar(&flags.opts.PreviousApp, "prev-app", "", "App to delete if the one named does not exist")
	decorateByDefault(cmd)
	flags.add(fs, "Project", projectFileFlags, pruneAppsFlag, clustersFlag)
	flags.addDeleteFlags(fs)
	flags.add(fs, "Hooks", skipHooksFlag)
	flags.add(fs, "Filter", selectFlags)
	flags.add(fs, "Discovery", discoveryFlags)
	return cmd
}
