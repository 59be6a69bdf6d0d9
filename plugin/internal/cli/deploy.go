package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/project"
)

func deployCommand(p *program) *cobra.Command {
	flags := newChangeFlags()
	cmd := p.command(&cobra.Command{
		Use:     "deploy",
		Aliases: []string{"d", "dep"},
		Short:   "Make an app match its manifests",
		Long: `Make an app match its manifests: show the plan, ask, apply it in order, wait until
the objects are ready, and delete those that the manifests no longer hold.`,
		Example: `
			# Deploy a directory, showing each change as a diff
			kapp deploy -a shop -f config/ -c

			# Install or upgrade a Helm chart
			kapp deploy -a db -n prod --chart oci://registry.example.com/charts/postgresql --chart-version 17.1.0 --values prod.yaml

			# Deploy every app of a project, to each cluster of an environment
			kapp deploy --project platform.yaml -e prod

			# Deploy what another tool renders, without being asked
			ytt -f config/ | kapp deploy -a shop -f - --yes`,
	}, flags.orProject(flags.action(func(ctx context.Context, s *session, client *kube.Client, opts deploy.Options) error {
		outcome, err := deploy.Deploy(ctx, client, flags.ui(s), opts)
		return flags.finish(ctx, s, err, outcome)
	}), flags.changeProject(nil, nil, project.Deploy)))
	fs := cmd.Flags()
	flags.addAppAndFiles(fs)
	fs.Bool("sort", true, "Accepted for kapp's scripts; the table of changes is always sorted")
	decorateByDefault(cmd)
	flags.add(fs, "Project", projectFileFlags, pruneAppsFlag, clustersFlag)
	flags.addDeployFlags(fs)
	return cmd
}
