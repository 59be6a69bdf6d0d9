package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/inspect"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/planfile"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/project"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view"
)

// showFlags say which part of a revision or a saved plan is printed.
type showFlags struct {
	*changeFlags
	document      documentFlags
	revision      int
	values, notes bool
}

func showCommand(p *program) *cobra.Command {
	flags := showFlags{changeFlags: newChangeFlags()}
	cmd := p.command(&cobra.Command{
		Use:   "show [FILE]",
		Short: "Print what a revision shipped, or a saved plan",
		Long: `Print the manifests, hooks and Config of an app's revision, or a plan that "plan --out" saved.
A plan needs no cluster. Secret values are masked, except under --values and --notes.`,
		Example: `
			# Print the manifests of the newest revision, and the values of an earlier one
			kapp show -a shop
			kapp show -a db --revision 3 --values
			# Read a saved plan before applying it
			kapp show shop.plan`,
		Args: cobra.ArbitraryArgs,
	}, func(ctx context.Context, s *session) error {
		if err := cmp.Or(flags.parse(s), flags.validate(s)); err != nil {
			return err
		}
		s.silent = true
		if len(s.args) == 1 {
			return flags.showPlan(s, s.args[0])
		}
		a, err := flags.app.open(ctx, s)
		if err != nil {
			return err
		}
		shipped, err := inspect.Revision(ctx, a, flags.revision)
		if err != nil {
			return err
		}
		if flags.values || flags.notes {
			return flags.showChart(s, shipped)
		}
		masker, err := inspect.NewMasker(a.Record().Configs, shipped)
		if err != nil {
			return err
		}
		if !flags.format.Mask {
			masker = nil
		}
		if shipped.Partial {
			s.console.Note("Only a part of the app is in " + shipped.Name)
		}
		return view.PrintShipped(s.console, shipped, masker)
	})
	fs := cmd.Flags()
	flags.app.add(fs)
	fs.Lookup("app").Usage = "Name of the app"
	countVar(fs, &flags.revision, "revision", 0, 1, "Revision to print, if not the newest")
	fs.BoolVar(&flags.values, "values", false, "Print the values that the chart was given, secret ones included")
	fs.BoolVar(&flags.notes, "notes", false, "Print the chart's notes, passwords included")
	flags.document.add(fs, flags.changeFlags)
	flags.add(fs, "Diff", leadWithRisk, maskFlag)
	fs.Lookup("diff-mask").Usage = "Hide secret values"
	return cmd
}

func (f showFlags) validate(s *session) error {
	planFlags := []string{"output", "diff-changes", "diff-changes-yaml", "diff-summary", "diff-context", "diff-line-numbers"}
	switch {
	case len(s.args) > 1 || len(s.args) == 1 == (f.app.name != ""):
		return errors.New(`Expected either an app (-a) or one argument, the file that "plan --out" wrote`)
	case f.values && f.notes:
		return errors.New("--values and --notes exclude each other")
	case len(s.args) == 1:
		if err := s.refuseFlags("is for an app (-a), and not for a saved plan", "revision", "app-namespace"); err != nil || !f.values && !f.notes {
			return err
		}
		return s.refuseFlags("has no effect with --values or --notes", planFlags...)
	}
	return s.refuseFlags("is for a saved plan, and not for a revision", planFlags...)
}

func (f showFlags) showChart(s *session, shipped inspect.Shipped) error {
	switch {
	case shipped.Chart == nil:
		return fmt.Errorf("There are no values or notes in %s, which has no chart", shipped.Name)
	case f.values:
		return view.PrintValues(s.console, shipped.Chart.Values)
	case strings.TrimSpace(shipped.Chart.Notes) == "":
		s.console.Note("The chart has no notes")
	default:
		s.console.Block(strings.TrimSpace(shipped.Chart.Notes) + "\n")
	}
	return nil
}

func (f showFlags) showPlan(s *session, path string) error {
	file, ofProject, err := readPlan(path)
	switch {
	case err != nil:
		return err
	case ofProject != nil:
		return f.showProjectPlan(s, ofProject)
	}
	shipped := inspect.Shipped{Content: &file.Input, Name: "the plan"}
	if f.values || f.notes {
		return f.showChart(s, shipped)
	}
	if f.document.format == "" {
		s.decorate(true)
	}
	ui := f.document.ui(s, f.changeFlags)
	ui.Say(fmt.Sprintf("Plan for app '%s' (namespace: %s) on cluster '%s', made at %s",
		file.App.Name, file.App.Namespace, file.Cluster.URL, file.Created.Format(time.RFC3339)))
	if err := inspect.ShowSaved(ui, file); err != nil {
		return err
	}
	return f.document.print(app.Ref{Name: file.App.Name, Namespace: file.App.Namespace})
}

func (f showFlags) showProjectPlan(s *session, file *planfile.Project) error {
	if err := s.refuseFlags("is for one app, and this is the plan of a project", "values", "notes"); err != nil {
		return err
	}
	if f.document.format == "" {
		s.decorate(true)
	}
	s.console.Say("Made at " + file.Created.Format(time.RFC3339))
	return project.Show(file, view.NewProject(s.console, f.format, f.document.format))
}
