package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
)

var errNoGroup = errors.New("Expected group name to be non-empty; give it with --group (-g)")

func appGroupCommand(p *program) *cobra.Command {
	return p.group(&cobra.Command{
		Use:     "app-group",
		Aliases: []string{"ag", "appgroup"},
		Short:   "Deploy or delete one app for each subdirectory",
	}, groupDeployCommand(p), groupDeleteCommand(p))
}

func addGroupFlags(fs *pflag.FlagSet, group *deploy.Group, apps *appFlags) {
	fs.StringVarP(&group.Name, "group", "g", "", "Name of the group (required)")
	apps.addNamespace(fs)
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
	}, func(ctx context.Context, s *session) error {
		switch {
		case group.Name == "":
			return errNoGroup
		case group.Directory == "":
			return errors.New("Expected a directory; give it with --directory (-d)")
		}
		c, opts, err := flags.start(ctx, s)
		if err != nil {
			return err
		}
		// The apps that are dropped have flags of their own for how a plan is carried out.
		group.Deploy, group.Delete = opts, opts
		group.Delete.Commit, group.Delete.Plan.Policy = dropping.opts.Commit, dropping.opts.Plan.Policy
		group.Delete.Plan.ChangeFilter = opts.Plan.ChangeFilter
		flags.applyExitStatus = flags.applyExitStatus || dropping.applyExitStatus
		outcomes, err := group.Converge(ctx, c.Client, flags.ui(s))
		return flags.finish(ctx, s, err, outcomes...)
	})
	fs := cmd.Flags()
	addGroupFlags(fs, &group, &flags.app)
	fs.StringVarP(&group.Directory, "directory", "d", "", "Directory with one subdirectory for each app (required)")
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
	}, func(ctx context.Context, s *session) error {
		if group.Name == "" {
			return errNoGroup
		}
		c, opts, err := flags.start(ctx, s)
		if err != nil {
			return err
		}
		group.Delete = opts
		outcomes, err := group.Remove(ctx, c.Client, flags.ui(s))
		return flags.finish(ctx, s, err, outcomes...)
	})
	fs := cmd.Flags()
	addGroupFlags(fs, &group, &flags.app)
	decorateByDefault(cmd)
	flags.addDeleteFlags(fs)
	flags.add(fs, "Discovery", discoveryFlags)
	return cmd
}
