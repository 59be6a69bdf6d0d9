package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/inspect"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view"
)

func logsCommand(p *program) *cobra.Command {
	var app appFlags
	var query inspect.LogQuery
	var tagged bool
	cmd := p.command(&cobra.Command{
		Use:   "logs",
		Short: "Print the logs of an app's pods",
		Example: `
			# Follow all the app's pods
			kapp logs -a shop -f

			# Print the last 100 lines of one container in the web pods
			kapp logs -a shop -m 'web-%' -c server --lines 100`,
	}, func(ctx context.Context, s *session) error {
		if query.Lines < 1 && !query.Follow {
			return errors.New("Expected --lines to be greater than zero since --follow is not specified")
		}
		c, err := app.connect(ctx, s, kube.Options{})
		if err != nil {
			return err
		}
		query.App, query.Namespace = app.ref(c), c.namespace
		ctx, stop := s.console.WhileRead(ctx)
		defer stop()
		err = inspect.Logs(ctx, c.Client, query, func(event kube.LogEvent) { view.PrintLog(s.console, event, tagged) })
		if ctx.Err() != nil && query.Follow {
			// Following has no other end.
			return nil
		}
		return err
	})
	fs := cmd.Flags()
	app.add(fs)
	fs.BoolVarP(&query.Follow, "follow", "f", false, "Keep printing, new pods included")
	fs.Int64Var(&query.Lines, "lines", 10, "Earlier lines to print of each container; with --follow, 0 is none and -1 all")
	fs.StringVarP(&query.Pod, "pod-name", "m", "", "Only pods of this name; % or * at either end matches anything")
	fs.StringSliceVarP(&query.Containers, "container-name", "c", nil, "Only containers of these names; % or * at either end matches anything")
	fs.BoolVar(&tagged, "container-tag", true, "Begin each line with its pod and container")
	return cmd
}
