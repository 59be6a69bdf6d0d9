package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/inspect"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view"
)

func listCommand(p *program) *cobra.Command {
	var everywhere bool
	var age filterFlags
	var labelPairs []string
	cmd := p.command(&cobra.Command{
		Use:     "list",
		Aliases: []string{"ls", "l"},
		Short:   "List apps",
		Example: `
			# List the apps of one namespace, or of all
			kapp list -n shop
			kapp list -A

			# Print only the names of apps older than a week
			kapp list --filter-age 168h+ --column name`,
	}, func(ctx context.Context, s *session) error {
		filter, err := age.filter()
		if err != nil {
			return err
		}
		labels, err := parseLabels("filter-labels", labelPairs)
		if err != nil {
			return err
		}
		c, err := s.connect(ctx, kube.Options{})
		if err != nil {
			return err
		}
		if everywhere {
			c.namespace = ""
		}
		apps, err := inspect.Apps(ctx, c.Client, c.namespace, labels, filter)
		if err != nil {
			return err
		}
		return s.console.Table(view.AppsTable(c.namespace, apps, time.Now()))
	})
	fs := cmd.Flags()
	fs.BoolVarP(&everywhere, "all-namespaces", "A", false, "List the apps of every namespace")
	fs.StringVar(&age.Age, "filter-age", "", "Only apps that are older (5m+) or younger (5m-) than this")
	fs.StringSliceVar(&labelPairs, "filter-labels", nil, "Only apps whose record has all these labels, as key=value")
	return cmd
}
