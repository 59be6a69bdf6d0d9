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

// driftFlags hold what the flags say to drift.
type driftFlags struct {
	*changeFlags
	apps     *appsFlags
	withKept bool
}

func driftCommand(p *program) *cobra.Command {
	flags := &driftFlags{changeFlags: newChangeFlags()}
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
	}, flags.orProject(flags.action(flags.run), flags.runForProject))
	flags.apps = flags.addApps(cmd.Flags())
	cmd.Flags().BoolVar(&flags.withKept, "all", false, "Also list the fields of other writers that a deploy keeps")
	decorateByDefault(cmd)
	flags.add(cmd.Flags(), "Project", projectFileFlags)
	flags.add(cmd.Flags(), "Diff", maskFlag)
	flags.add(cmd.Flags(), "Discovery", discoveryFlags)
	cmd.Flags().Lookup("diff-mask").Usage = "Hide secret values"
	return cmd
}

func (f *driftFlags) run(ctx context.Context, s *session, client *kube.Client, opts deploy.Options) error {
	if f.apps.single() {
		return f.compareApp(ctx, s, s.console, client, opts)
	}
	apps, where, err := f.apps.list(ctx, client, opts.App)
	if err != nil {
		return err
	}
	uiOf := func(a *app.App) report.UI { return view.NewDeploy(s.console.For(a.Namespace(), a.Name()), f.format) }
	drifts := deploy.FindDrifts(ctx, client, uiOf, apps, opts.ForAll, f.withKept)
	return s.reportDrifts("Drift of the apps "+where, drifts, f.withKept)
}

func (f *driftFlags) runForProject(ctx context.Context, s *session) error {
	if f.apps.single() {
		return f.eachCluster(func(ctx context.Context, s *session, console *view.Console, c project.Cluster, _ *app.App, opts deploy.Options) error {
			return f.compareApp(ctx, s, console, c.Client, opts)
		})(ctx, s)
	}
	p, err := s.openProject(ctx, f.changeFlags, s.ownKeys)
	if err != nil {
		return err
	}
	deployed, err := project.Open(ctx, p, "")
	if err != nil {
		return err
	}
	var drifts []deploy.Drift
	for _, d := range deployed {
		uiOf := func(a *app.App) report.UI { return view.NewDeploy(s.console.For(d.Name, a.Name()), f.format) }
		for _, drift := range deploy.FindDrifts(ctx, d.Client, uiOf, d.Records, d.OptionsOf, f.withKept) {
			drift.Cluster = d.Name
			drifts = append(drifts, drift)
		}
		for _, warning := range project.DroppedWarnings(d.Name, d.Dropped) {
			s.console.Warn(warning)
		}
	}
	return s.reportDrifts("Drift of the apps of "+p.String(), drifts, f.withKept)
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
			s.verdict = exitWith(StatusChanges, "with drift")
		}
	}
	if len(uncompared) > 0 {
		s.console.Warn("These apps have no revision to compare with, until their next deploy: " + report.Abridge(uncompared, 10))
	}
	return cmp.Or(s.console.Table(view.DriftsTable(title, drifts, withKept)), engine.Join(errs))
}

// compareApp prints each difference of one app.
func (f *driftFlags) compareApp(ctx context.Context, s *session, console *view.Console, client *kube.Client, opts deploy.Options) error {
	drift, err := deploy.FindDrift(ctx, client, view.NewDeploy(console, f.format), opts, f.withKept)
	if err != nil {
		return err
	}
	if drift.Found() {
		s.verdict = exitWith(StatusChanges, fmt.Sprintf("with drift from revision %d", drift.Revision))
	} else {
		console.Say(fmt.Sprintf("No drift from revision %d", drift.Revision))
	}
	if len(drift.Differences) == 0 && !s.output.json {
		return nil
	}
	return console.Table(view.DriftTable(drift, s.output.json))
}
