package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
)

var errNoGroup = errors.New("Expected group name to be non-empty; give it with --group (-g)")

func (p *program) appGroupCommand() *cobra.Command {
	return p.group(&cobra.Command{
		Use:     "app-group",
		Aliases: []string{"ag", "appgroup"},
		Short:   "Deploy or delete one app for each subdirectory",
	}, p.groupDeployCommand(), p.groupDeleteCommand())
}

func addGroupFlags(fs *pflag.FlagSet, group *deploy.Group, apps *appFlags) {
	fs.StringVarP(&group.Name, "group", "g", "", "Name of the group (required)")
	apps.addNamespace(fs)
}

func (p *program) groupDeployCommand() *cobra.Command {
	var group deploy.Group
	var flags deployFlags
	var deleting applyFlags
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
		group.Deploy, group.Delete = opts, opts.Common
		deleting.fill(&group.Delete)
		outcomes, err := group.Converge(ctx, c.Client, flags.ui(s))
		if err := errors.Join(err, flags.metadata.write(outcomes...)); err != nil {
			return err
		}
		flags.apply.exitStatus = flags.apply.exitStatus || deleting.exitStatus
		return flags.finish(ctx, s, outcomes...)
	})
	fs := cmd.Flags()
	addGroupFlags(fs, &group, &flags.app)
	fs.StringVarP(&group.Directory, "directory", "d", "", "Directory with one subdirectory for each app (required)")
	decorateByDefault(cmd)
	flags.add(fs)
	deleting.addForDelete(fs, "Dropped app", "delete-")
	return cmd
}

func (p *program) groupDeleteCommand() *cobra.Command {
	var group deploy.Group
	var flags changeFlags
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
		if err != nil {
			return err
		}
		return flags.finishDelete(ctx, s, outcomes...)
	})
	fs := cmd.Flags()
	addGroupFlags(fs, &group, &flags.app)
	decorateByDefault(cmd)
	flags.diff.add(fs)
	flags.apply.addForDelete(fs, "Apply", "")
	addDiscoveryFlags(fs, &flags.discovery)
	return cmd
}
