package cli

import (
	"context"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/inspect"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func configMapCommand(p *program) *cobra.Command {
	var app appFlags
	var values bool
	list := p.command(&cobra.Command{
		Use:     "list",
		Aliases: []string{"l", "ls"},
		Short:   "List the keys of an app's ConfigMaps",
		Example: "kapp config-map list -a shop --values",
	}, func(ctx context.Context, s *session) error {
		found, err := app.find(ctx, s, kube.Options{}, inspect.Query{Kinds: []schema.GroupKind{object.ConfigMap}})
		if err != nil {
			return err
		}
		return s.console.Table(view.ConfigMapsTable(found.Objects, found.Masker, values))
	})
	app.add(list.Flags())
	list.Flags().BoolVar(&values, "values", false, "Show the values too, except those that the app's Config masks")
	return p.group(&cobra.Command{
		Use:     "config-map",
		Aliases: []string{"cm", "cfg", "config-maps", "configmap", "configmaps"},
		Short:   "Show an app's ConfigMaps",
	}, list)
}
