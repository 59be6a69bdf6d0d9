package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

func (p *program) renameCommand() *cobra.Command {
	var app appFlags
	var name, namespace string
	cmd := p.command(&cobra.Command{
		Use:     "rename",
		Short:   "Give an app another name, or move its record",
		Long:    "Give an app another name, or move its record to another namespace. Its objects stay as they are.",
		Example: "kapp rename -a shop --new-name store",
	}, func(ctx context.Context, s *session) error {
		if name == "" && namespace == "" {
			return errors.New("Expected either --new-name or/and --new-namespace to be supplied")
		}
		a, err := app.open(ctx, s)
		if err != nil {
			return err
		}
		name, namespace = cmp.Or(name, a.Name()), cmp.Or(namespace, a.Namespace())
		s.console.Say(fmt.Sprintf("Renaming '%s' (namespace: %s) to '%s' (namespace: %s) (app changes will not be renamed)",
			a.Name(), a.Namespace(), name, namespace))
		if err := s.console.Confirm(ctx); err != nil {
			return err
		}
		return a.Rename(ctx, name, namespace)
	})
	fs := cmd.Flags()
	app.add(fs)
	fs.StringVar(&name, "new-name", "", "New name of the app")
	fs.StringVar(&namespace, "new-namespace", "", "New namespace of the app's record")
	return cmd
}
