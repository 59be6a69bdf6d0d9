package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/inspect"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/project"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
)

func diffCommand(p *program) *cobra.Command {
	flags := newChangeFlags()
	var document documentFlags
	var from, to int
	againstCluster := flags.action(func(ctx context.Context, s *session, client *kube.Client, opts deploy.Options) error {
		outcome, err := deploy.Deploy(ctx, client, document.ui(s, flags), opts)
		if err != nil {
			return err
		}
		return errors.Join(document.print(opts.App), flags.finish(ctx, s, nil, outcome))
	})
	cmd := p.command(&cobra.Command{
		Use:   "diff",
		Short: "Compare files or a chart with the cluster, or two revisions",
		Long: `Show what a deploy of some files or a chart would change, or what changed between two
revisions. The riskiest changes come first, and secret values are masked. Nothing is written.`,
		Example: `
			# See what a deploy would do
			kapp diff -a shop -f config/
			# See what revision 5 changed
			kapp diff -a shop --from 4 --to 5`,
	}, flags.orProject(func(ctx context.Context, s *session) error {
		if !slices.ContainsFunc([]string{"file", "kustomize", "chart", "from", "to"}, s.cmd.Flags().Changed) {
			return errors.New("Expected something to compare: --file (-f), --kustomize (-k), --chart, or revisions with --from and --to")
		}
		if from == 0 && to == 0 {
			return againstCluster(ctx, s)
		}
		return diffRevisions(ctx, s, flags, &document, from, to)
	}, func(ctx context.Context, s *session) error {
		if err := s.refuseFlags("cannot be used with --project", "from", "to"); err != nil {
			return err
		}
		return flags.changeProject(nil, &document, project.Deploy)(ctx, s)
	}))
	fs := cmd.Flags()
	document.add(fs, flags)
	flags.addAppAndFiles(fs)
	countVar(fs, &from, "from", 0, 1, "Older of two revisions to compare; by default the one before --to")
	countVar(fs, &to, "to", 0, 1, "Newer of two revisions to compare; by default the newest")
	decorateByDefault(cmd)
	flags.add(fs, "Project", projectFileFlags, pruneAppsFlag)
	flags.addPlanFlags(fs, leadWithRisk)
	return cmd
}

// revisionDiffFlags are those of diff that mean something without files and a cluster to compare them with.
var revisionDiffFlags = []string{
	"app", "app-namespace", "from", "to", "output", ttyFlag,
	"diff-changes", "diff-changes-yaml", "diff-summary", "diff-context", "diff-line-numbers", "diff-mask", "diff-exit-status",
}

func diffRevisions(ctx context.Context, s *session, flags *changeFlags, document *documentFlags, from, to int) error {
	if err := cmp.Or(s.leaveStdoutTo(document.format), s.refuseFlagsBut("has no effect with --from or --to", revisionDiffFlags)); err != nil {
		return err
	}
	a, err := flags.app.open(ctx, s)
	if err != nil {
		return err
	}
	before, after, err := inspect.TwoRevisions(ctx, a, from, to)
	if err != nil {
		return err
	}
	masker, err := inspect.NewMasker(a.Record().Configs, before, after)
	if err != nil {
		return err
	}
	ui, changes := document.ui(s, flags), plan.Compare(after.Objects(), before.Objects(), nil)
	for _, change := range changes.Changes {
		change.State = ready.State{} // Neither side is live.
	}
	ui.ExpectReader()
	ui.Say(fmt.Sprintf("From %s to %s", before.Name, after.Name))
	if err := ui.ShowPlan(changes, masker); err != nil {
		return err
	}
	for _, note := range inspect.OtherDifferences(before, after) {
		ui.Note(note)
	}
	if flags.diffExitStatus {
		s.verdict = newVerdict(changes.HasChanges(), "diffing", "changes")
	}
	return document.print(app.Ref{Name: a.Name(), Namespace: a.Namespace()})
}
