package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/inspect"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view"
)

func toolsCommand(p *program) *cobra.Command {
	return p.group(&cobra.Command{
		Use:     "tools",
		Aliases: []string{"t"},
		Short:   "List or compare manifests, and count a cluster's labels",
	}, toolsInspectCommand(p), toolsDiffCommand(p), listLabelsCommand(p))
}

func toolsInspectCommand(p *program) *cobra.Command {
	var input inputFlags
	var filters filterFlags
	var sorted, raw bool
	cmd := p.command(&cobra.Command{
		Use:     "inspect",
		Aliases: []string{"i"},
		Short:   "List the objects in each file, without a cluster",
		Example: `
			# Pick the CRDs out of a release
			kapp tools inspect -f release.yaml --raw --filter-kind CustomResourceDefinition`,
	}, func(ctx context.Context, s *session) error {
		if err := input.validate(); err != nil {
			return err
		}
		filter, err := filters.filter()
		if err != nil {
			return err
		}
		files, findings := inspect.Files(ctx, input.options(s), filter)
		if err := s.report(findings); err != nil {
			return err
		}
		for _, file := range files {
			if raw {
				view.PrintManifests(s.console, file.Objects, true)
				continue
			}
			if sorted {
				file.Objects = inspect.Sorted(file.Objects)
			}
			table := view.ResourcesTable(file.Description, file.Objects, nil, time.Now())
			table.Repeat = !sorted
			if err := s.console.Table(table); err != nil {
				return err
			}
		}
		return nil
	})
	fs := cmd.Flags()
	input.add(fs)
	fs.BoolVar(&sorted, "sort", true, "Sort each table by namespace, name and kind; false keeps the file's order")
	fs.BoolVar(&raw, "raw", false, "Print the objects as YAML, secret values included")
	filters.add(fs)
	return cmd
}

func toolsDiffCommand(p *program) *cobra.Command {
	var desired, previous inputFlags
	flags := newChangeFlags()
	cmd := p.command(&cobra.Command{
		Use:     "diff",
		Short:   "Compare two sets of manifests, without a cluster",
		Long:    "Compare two sets of manifests as they are written. No cluster or Config is used, and secret values are shown.",
		Example: "kapp tools diff -f new/ --file2 old/ -c",
	}, func(ctx context.Context, s *session) error {
		if len(previous.files) == 0 || desired.enableHelm {
			if err := desired.validate(); err != nil {
				return err
			}
		}
		if err := flags.parse(s); err != nil {
			return err
		}
		after, err := desired.read(ctx, s)
		if err != nil {
			return err
		}
		before, err := previous.read(ctx, s)
		if err != nil {
			return err
		}
		return view.PrintPlan(s.console, plan.Compare(after, before, flags.opts.Plan.ChangeFilter), nil, flags.format)
	})
	fs := cmd.Flags()
	desired.add(fs)
	fs.StringSliceVar(&previous.files, "file2", nil, "The old manifests, given like --file")
	fs.Bool("sort", true, "Accepted for kapp's scripts; the table of changes is always sorted")
	flags.add(fs, "Comparison", renamed("diff-", "", diffFlags...))
	for name, reason := range map[string]string{
		"run":                  "nothing is ever applied",
		"exit-status":          "as in kapp, the status is 0 with or without changes",
		"mask":                 "nothing is masked",
		"against-last-applied": "the files are compared as they are",
		"ui-alpha":             "a comparison has no order to show",
	} {
		fs.Lookup(name).Usage = "Accepted for kapp's scripts; " + reason
	}
	return cmd
}

func listLabelsCommand(p *program) *cobra.Command {
	var accessor inspect.Accessor
	var values bool
	cmd := p.command(&cobra.Command{
		Use:     "list-labels",
		Aliases: []string{"ls-labels"},
		Short:   "Count the objects of the whole cluster by label",
		Example: "kapp tools list-labels --values",
	}, func(ctx context.Context, s *session) error {
		c, err := s.connect(ctx, kube.Options{})
		if err != nil {
			return err
		}
		counts, err := inspect.CountLabels(ctx, c.Client, c.namespace, accessor, values)
		if err != nil {
			return err
		}
		return s.console.Table(view.LabelsTable(counts, values))
	})
	fs := cmd.Flags()
	choiceVar(fs, &accessor, "accessor", "What to count", inspect.Labels, inspect.Annotations, inspect.OwnerRefs)
	fs.BoolVar(&values, "values", false, "Count each value on its own")
	fs.StringSliceP("file", "f", nil, "Accepted for kapp's scripts; the cluster is counted, not files")
	fs.Bool("sort", true, "Accepted for kapp's scripts; the table is always sorted")
	return cmd
}
