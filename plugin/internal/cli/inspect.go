package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/inspect"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view"
)

func inspectCommand(p *program) *cobra.Command {
	flags := newChangeFlags()
	var raw, managedFields, status, tree bool
	cmd := p.command(&cobra.Command{
		Use:     "inspect",
		Aliases: []string{"i", "is", "insp"},
		Short:   "Show an app's objects",
		Long:    "Show everything that carries an app's label: what was deployed, and what the cluster made of it.",
		Example: `
			# Show each workload above its pods
			kapp inspect -a shop --tree

			# Print the app's Services as YAML
			kapp inspect -a shop --raw --filter-kind Service`,
	}, func(ctx context.Context, s *session) error {
		if err := flags.parse(s); err != nil {
			return err
		}
		found, err := flags.app.find(ctx, s, flags.discovery, inspect.Query{Filter: flags.opts.Input.Filter})
		if err != nil {
			return err
		}
		switch source := fmt.Sprintf("app '%s'", found.App.Name()); {
		case raw:
			view.PrintManifests(s.console, found.Objects, managedFields)
			return nil
		case status:
			return s.console.Table(view.StatusTable(source, found.Objects, found.Masker))
		case tree:
			return s.console.Table(view.TreeTable(source, found.Objects, found.Masker, time.Now()))
		default:
			return s.console.Table(view.ResourcesTable(source, found.Objects, found.Masker, time.Now()))
		}
	})
	fs := cmd.Flags()
	flags.app.add(fs)
	fs.BoolVar(&raw, "raw", false, "Print the objects as YAML, secret values included; wins over --status and --tree")
	fs.BoolVar(&managedFields, "managed-fields", false, "With --raw, keep metadata.managedFields")
	fs.BoolVar(&status, "status", false, "Show each object's status; wins over --tree")
	fs.BoolVarP(&tree, "tree", "t", false, "Show each object above what the cluster made of it")
	flags.add(fs, "Filter", selectFlags)
	flags.add(fs, "Discovery", discoveryFlags)
	return cmd
}
