package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
)

func renameCommand(p *program) *cobra.Command {
	var flags appFlags
	var name, namespace string
	cmd := p.command(&cobra.Command{
		Use:     "rename",
		Short:   "Give an app another name, or move its record",
		Long:    "Give an app another name, or move its record and history to another namespace. Its objects stay as they are.",
		Example: "kapp rename -a shop --new-name store",
	}, func(ctx context.Context, s *session) error {
		if name == "" && namespace == "" {
			return errors.New("Expected either --new-name or/and --new-namespace to be supplied")
		}
		c, err := flags.connect(ctx, s, kube.Options{})
		if err != nil {
			return err
		}
		// The app need not exist, if this finishes a rename that was cut short.
		a, err := app.Open(ctx, c.Client, flags.ref(c))
		if err != nil {
			return err
		}
		if _, err := app.Renamed(ctx, a, name, namespace); err != nil {
			return err
		}
		name, namespace = cmp.Or(name, a.Name()), cmp.Or(namespace, a.Namespace())
		s.console.Say(fmt.Sprintf("Renaming '%s' (namespace: %s) to '%s' (namespace: %s) (app changes will not be renamed)",
			a.Name(), a.Namespace(), name, namespace))
		if err := s.console.Confirm(ctx); err != nil {
			return err
		}
		return app.Rename(ctx, a, name, namespace, s.console.Note)
	})
	fs := cmd.Flags()
	flags.add(fs)
	fs.StringVar(&name, "new-name", "", "New name of the app")
	fs.StringVar(&namespace, "new-namespace", "", "New namespace of the app's record")
	return cmd
}
