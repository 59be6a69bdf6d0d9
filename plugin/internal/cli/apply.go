package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
)

func applyCommand(p *program) *cobra.Command {
	flags := newChangeFlags()
	cmd := p.command(&cobra.Command{
		Use:   "apply FILE",
		Short: "Carry out a saved plan",
		Long: `Carry out exactly the plan that "plan --out" saved, without asking and without planning again.
A plan that is stale, already applied, damaged, or made for another cluster or for another
namespace than --namespace is refused before anything is changed. One that was cut short can be
applied again, to finish it.`,
		Example: "kapp apply shop.plan",
		Args:    cobra.ArbitraryArgs,
	}, func(ctx context.Context, s *session) error {
		if len(s.args) != 1 {
			return errors.New(`Expected one argument, the file that "plan --out" wrote`)
		}
		file, ofProject, err := readPlan(s.args[0])
		switch {
		case err != nil:
			return err
		case ofProject != nil:
			return flags.applyProject(ctx, s, ofProject)
		}
		if err := s.refuseFlags("is for the plan of a project", "clusters-at-once"); err != nil {
			return err
		}
		return flags.action(func(ctx context.Context, s *session, client *kube.Client, opts deploy.Options) error {
			// A kubeconfig's default namespace says nothing about which plan was meant.
			if asked := *s.connection.kubectl.Namespace; asked != "" && asked != file.Namespace {
				return fmt.Errorf("The plan was made for another namespace, '%s', and not for '%s'; nothing was changed", file.Namespace, asked)
			}
			outcome, err := deploy.Apply(ctx, client, flags.ui(s), opts, file)
			return flags.finish(ctx, s, err, outcome)
		})(ctx, s)
	})
	decorateByDefault(cmd)
	set := cmd.Flags()
	flags.add(set, "Project", clustersFlag)
	flags.add(set, "Deploy", logFlags, historyFlags, undoFlag)
	flags.add(set, "Diff", displayFlags, maskFlag)
	flags.add(set, "Apply", writeFlags, waitLimitFlags)
	flags.add(set, "Safety", checkFlags)
	flags.add(set, "Discovery", scopeFlag)
	return cmd
}
