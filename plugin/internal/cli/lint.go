package cli

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/lint"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
)

func lintCommand(p *program) *cobra.Command {
	var input offlineFlags
	flags := newChangeFlags()
	var release string
	var format view.FindingsFormat
	var strict bool
	cmd := p.command(&cobra.Command{
		Use:   "lint",
		Short: "Check manifests, without a cluster",
		Long: `Check manifests and their Config for what would stop a deploy or be denied by the webhook,
and for annotations that do not do what they seem to. Give it all of an app's files.
It reads no kubeconfig, and exits 1 if it finds an error.`,
		Example: `
			# Check a directory
			kapp lint -f config/

			# Write a report for code scanning, and fail on warnings too
			kapp lint -k overlays/prod --strict -o sarif > lint.sarif`,
	}, flags.orProject(func(ctx context.Context, s *session) error {
		opts, err := input.options(s, release)
		if err != nil {
			return err
		}
		return s.reportFindings(ctx, lint.Files(ctx, opts), format, strict)
	}, func(ctx context.Context, s *session) error {
		apps, err := input.readOffline(ctx, s, flags.project, release)
		failure, invalid := errors.AsType[*check.Failure](err)
		switch {
		case invalid:
			return s.reportFindings(ctx, failure.Findings, format, strict)
		case err != nil:
			return err
		case release != "":
			in, unread := apps.Input(release)
			return s.reportFindings(ctx, in.Check(unread), format, strict)
		}
		return s.reportFindings(ctx, apps.Lint(), format, strict)
	}))
	fs := cmd.Flags()
	input.chart.needChart.StringVarP(&release, "app", "a", "", "Name of the chart's release, or of one app of the project")
	input.add(fs)
	outputVar(fs, &format, view.FindingsText, view.FindingsJSON, view.FindingsSARIF)
	fs.BoolVar(&strict, "strict", false, "Count warnings as errors")
	flags.add(fs, "Project", projectFileFlags)
	return cmd
}

func (s *session) reportFindings(ctx context.Context, findings check.Findings, format view.FindingsFormat, strict bool) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if strict {
		findings = findings.Strict()
	}
	if err := view.PrintFindings(s.console, findings, format); err != nil {
		return err
	}
	if findings.Err() != nil {
		return errors.New(view.Tally(findings))
	}
	if s.silent = format != view.FindingsText; !s.silent {
		s.console.Say(view.Tally(findings))
	}
	return nil
}

// outputVar defines -o, whose first format is the default.
func outputVar[T ~string](fs *pflag.FlagSet, target *T, formats ...T) {
	var long pflag.FlagSet
	choiceVar(&long, target, "output", "Format", formats...)
	flag := long.Lookup("output")
	flag.Shorthand = "o"
	fs.AddFlag(flag)
}

// offlineNamespace is -n for a command that reads no kubeconfig.
func (s *session) offlineNamespace() string {
	return cmp.Or(*s.connection.kubectl.Namespace, os.Getenv("KAPP_NAMESPACE"), "default")
}
