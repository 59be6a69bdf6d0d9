package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/project"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view"
)

func driftCommand(p *program) *cobra.Command {
	flags := newChangeFlags()
	var apps *appsFlags
	var all bool
	cmd := p.command(&cobra.Command{
		Use:   "drift",
		Short: "Compare an app with its last revision",
		Long: `Compare the cluster with what was last deployed, without any file, and name each changed
field and its writer. Fields that a deploy would keep, such as those of controllers, are not drift;
--all lists them too.
The exit status is 0 for no drift, 3 for drift and 1 for an error.`,
		Example: `
			kapp drift -a shop
			# Count the differences of every app in the cluster
			kapp drift -A`,
	}, flags.orProject(flags.action(func(ctx context.Context, s *session, client *kube.Client, opts deploy.Options) error {
		if !apps.single() {
			listed, where, err := apps.list(ctx, client, opts.App)
			if err != nil {
				return err
			}
			uiOf := func(a *app.App) report.UI {
				return view.NewDeploy(s.console.For(a.Namespace(), a.Name()), flags.format)
			}
			return s.reportDrifts("Drift of the apps "+where, deploy.FindDrifts(ctx, client, uiOf, listed, opts.ForAll, all), all)
		}
		drift, err := deploy.FindDrift(ctx, client, flags.ui(s), opts, all)
		if err != nil {
			return err
		}
		return s.reportDrift(s.console, drift)
	}), func(ctx context.Context, s *session) error {
		if apps.single() {
			return flags.eachCluster(func(ctx context.Context, s *session, console *view.Console, c project.Cluster, _ *app.App, opts deploy.Options) error {
				drift, err := deploy.FindDrift(ctx, c.Client, view.NewDeploy(console, flags.format), opts, all)
				if err != nil {
					return err
				}
				return s.reportDrift(console, drift)
			})(ctx, s)
		}
		return s.reportProjectDrift(ctx, flags, all)
	}))
	apps = flags.addApps(cmd.Flags())
	cmd.Flags().BoolVar(&all, "all", false, "Also list the fields of other writers that a deploy keeps")
	decorateByDefault(cmd)
	flags.add(cmd.Flags(), "Project", projectFileFlags)
	flags.add(cmd.Flags(), "Diff", maskFlag)
	flags.add(cmd.Flags(), "Discovery", discoveryFlags)
	cmd.Flags().Lookup("diff-mask").Usage = "Hide secret values"
	return cmd
}

// reportDrifts prints a line for each app. One without a revision is no error, since every app that kapp deployed is such.
func (s *session) reportDrifts(title string, drifts []deploy.Drift, withKept bool) error {
	var errs []error
	var uncompared []string
	for _, drift := range drifts {
		switch {
		case errors.Is(drift.Err, deploy.ErrNoRevision):
			uncompared = append(uncompared, drift.App.Namespace()+"/"+drift.App.Name())
		case drift.Err != nil:
			errs = append(errs, naming(drift.App, drift.Err))
		case drift.Found():
			s.verdict = &verdict{StatusChanges, fmt.Sprintf("Exiting with drift (exit status %d)", StatusChanges)}
		}
	}
	if len(uncompared) > 0 {
		s.console.Warn("These apps have no revision to compare with, until their next deploy: " + report.Abridge(uncompared, 10))
	}
	return cmp.Or(s.console.Table(view.DriftsTable(title, drifts, withKept)), engine.Join(errs))
}

func (s *session) reportDrift(console *view.Console, drift deploy.Drift) error {
	if !drift.Found() {
		console.Say(fmt.Sprintf("No drift from revision %d", drift.Revision))
	} else {
		s.verdict = &verdict{StatusChanges, fmt.Sprintf("Exiting with drift from revision %d (exit status %d)", drift.Revision, StatusChanges)}
	}
	if len(drift.Differences) == 0 && !s.output.json {
		return nil
	}
	return console.Table(view.DriftTable(drift, s.output.json))
}

func (s *session) reportProjectDrift(ctx context.Context, flags *changeFlags, withKept bool) error {
	p, err := s.openProject(ctx, flags, s.ownKeys)
	if err != nil {
		return err
	}
	deployed, err := project.Open(ctx, p, "")
	if err != nil {
		return err
	}
	var drifts []deploy.Drift
	for _, d := range deployed {
		uiOf := func(a *app.App) report.UI { return view.NewDeploy(s.console.For(d.Name, a.Name()), flags.format) }
		for _, drift := range deploy.FindDrifts(ctx, d.Client, uiOf, d.Records, d.OptionsOf, withKept) {
			drift.Cluster = d.Name
			drifts = append(drifts, drift)
		}
		for _, warning := range project.DroppedWarnings(d.Name, d.Dropped) {
			s.console.Warn(warning)
		}
	}
	return s.reportDrifts("Drift of the apps of "+p.String(), drifts, withKept)
}
