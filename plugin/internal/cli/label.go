package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func labelCommand(p *program) *cobra.Command {
	var app appFlags
	cmd := p.command(&cobra.Command{
		Use:   "label",
		Short: "Print the label that an app's objects carry",
		Example: `
			# Give the app's label to kubectl
			kubectl get pods -l "$( kapp label -a shop )"`,
	}, func(ctx context.Context, s *session) error {
		a, err := app.open(ctx, s)
		if err == nil {
			s.console.Block(a.Selector())
		}
		return err
	})
	app.add(cmd.Flags())
	return cmd
}
