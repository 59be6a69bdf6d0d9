package cli

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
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
		wanted, err := parseLabels("filter-labels", labelPairs)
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
		apps, err := app.List(ctx, c.Client, c.namespace, labels.Set(wanted).String())
		if err != nil {
			return err
		}
		apps = slices.DeleteFunc(apps, func(a *app.App) bool { return !filter.Matches(a.ConfigMap()) })
		return s.console.Table(view.AppsTable(c.namespace, apps, time.Now()))
	})
	fs := cmd.Flags()
	fs.BoolVarP(&everywhere, "all-namespaces", "A", false, "List the apps of every namespace")
	fs.StringVar(&age.Age, "filter-age", "", "Only apps that are older (5m+) or younger (5m-) than this")
	fs.StringSliceVar(&labelPairs, "filter-labels", nil, "Only apps whose record has all these labels, as key=value")
	return cmd
}
