package cli

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
)

func appGroupCommand(p *program) *cobra.Command {
	return p.group(&cobra.Command{
		Use:     "app-group",
		Aliases: []string{"ag", "appgroup"},
		Short:   "Deploy or delete one app for each subdirectory",
	}, groupDeployCommand(p), groupDeleteCommand(p))
}

func addGroupFlags(fs *pflag.FlagSet, group *deploy.Group, flags *changeFlags) {
	fs.StringVarP(&group.Name, "group", "g", "", "Name of the group (required)")
	flags.app.addNamespace(fs)
	flags.require(&group.Name, "Expected group name to be non-empty; give it with --group (-g)")
}

func groupDeployCommand(p *program) *cobra.Command {
	var group deploy.Group
	flags, dropping := newChangeFlags(), newChangeFlags()
	cmd := p.command(&cobra.Command{
		Use:     "deploy",
		Aliases: []string{"d", "dep"},
		Short:   "Deploy each subdirectory as an app",
		Long: `Deploy each subdirectory as the app GROUP-SUBDIRECTORY, in name order and each with its
own prompt. Then delete the group's apps that have no subdirectory.`,
		Example: `
			# Deploy apps/db and apps/web as prod-db and prod-web
			kapp app-group deploy -g prod -d apps/`,
	}, flags.action(func(ctx context.Context, s *session, client *kube.Client, opts deploy.Options) error {
		// The apps that are dropped have flags of their own for how a plan is carried out.
		group.Deploy, group.Delete = opts, opts
		group.Delete.Commit, group.Delete.Plan.Policy = dropping.opts.Commit, dropping.opts.Plan.Policy
		group.Delete.Plan.ChangeFilter, group.Delete.Search.PollInterval = opts.Plan.ChangeFilter, dropping.opts.Commit.Limits.WaitInterval
		flags.applyExitStatus = flags.applyExitStatus || dropping.applyExitStatus
		outcomes, err := group.Converge(ctx, client, flags.ui(s))
		return flags.finish(ctx, s, err, outcomes...)
	}))
	fs := cmd.Flags()
	addGroupFlags(fs, &group, flags)
	fs.StringVarP(&group.Directory, "directory", "d", "", "Directory with one subdirectory for each app (required)")
	flags.require(&group.Directory, "Expected a directory; give it with --directory (-d)")
	decorateByDefault(cmd)
	flags.addDeployFlags(fs)
	dropping.add(fs, "Dropped app", renamed("", "delete-", deletionFlags))
	return cmd
}

func groupDeleteCommand(p *program) *cobra.Command {
	var group deploy.Group
	flags := newChangeFlags()
	cmd := p.command(&cobra.Command{
		Use:     "delete",
		Short:   "Delete every app of a group",
		Example: "kapp app-group delete -g prod",
	}, flags.action(func(ctx context.Context, s *session, client *kube.Client, opts deploy.Options) error {
		group.Delete = opts
		outcomes, err := group.Remove(ctx, client, flags.ui(s))
		return flags.finish(ctx, s, err, outcomes...)
	}))
	fs := cmd.Flags()
	addGroupFlags(fs, &group, flags)
	decorateByDefault(cmd)
	flags.addDeleteFlags(fs)
	flags.add(fs, "Hooks", skipHooksFlag)
	flags.add(fs, "Discovery", discoveryFlags)
	return cmd
}
