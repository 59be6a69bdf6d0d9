package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/project"
)

func planCommand(p *program) *cobra.Command {
	flags := newChangeFlags()
	var document documentFlags
	var out planOutput
	cmd := p.command(&cobra.Command{
		Use:   "plan",
		Short: "Save what a deploy would do, for review and apply",
		Long: `Plan a deploy without changing the cluster, and save the plan for "apply". The file can
hold Secret data, so only its owner may read it. What is printed with --output is always masked.`,
		Example: `
			# Save a plan, and write a comment for the pull request
			kapp plan -a shop -f config/ --out shop.plan -o markdown > comment.md

			# Give the operations and changed fields to a policy check
			kapp plan -a shop -f config/ -o json`,
	}, flags.orProject(flags.action(func(ctx context.Context, s *session, client *kube.Client, opts deploy.Options) error {
		file, outcome, err := deploy.Plan(ctx, client, document.ui(s, flags), opts)
		if err != nil {
			return err
		}
		if err := out.write(s, file.Encode); err != nil {
			return err
		}
		return errors.Join(document.print(opts.App), flags.finish(ctx, s, nil, outcome))
	}), func(ctx context.Context, s *session) error {
		return flags.changeProject(nil, &document, func(ctx context.Context, p *project.Project, ui project.UI, opts project.Options) (bool, error) {
			file, changed, err := project.Plan(ctx, p, ui, opts, out.path != "")
			if err != nil {
				return false, err
			}
			return changed, out.write(s, file.Encode)
		})(ctx, s)
	}))
	set := cmd.Flags()
	document.add(set, flags)
	flags.addAppAndFiles(set)
	flags.parseLater(func(*session) (err error) {
		if out.path, err = planPath(out.given); err != nil {
			return fmt.Errorf("invalid --out: %w", err)
		}
		return nil
	})
	set.StringVar(&out.given, "out", "", "Save the plan in this `file`; without it the plan is only shown")
	decorateByDefault(cmd)
	flags.add(set, "Project", projectFileFlags, pruneAppsFlag)
	flags.addPlanFlags(set, displayFlags)
	return cmd
}
