package inspect

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// Apps returns the apps of a namespace, or of all if it is empty, whose records
// have all the wanted labels and pass the filter.
func Apps(ctx context.Context, c *kube.Client, namespace string, wanted map[string]string, filter *prepare.Filter) ([]*app.App, error) {
	apps, err := app.List(ctx, c, namespace, labels.Set(wanted).String())
	if err != nil || filter == nil {
		return apps, err
	}
	records, err := c.List(ctx, kube.ConfigMaps, kube.Query{Namespace: namespace, Labels: object.LabelIsApp, MetadataOnly: true})
	if err != nil {
		return nil, err
	}
	passed := map[app.Ref]bool{}
	for _, o := range Select(records.Objects, filter) {
		passed[app.Ref{Name: strings.TrimSuffix(o.Name(), record.NameSuffix), Namespace: o.Namespace()}] = true
	}
	return slices.DeleteFunc(apps, func(a *app.App) bool { return !passed[app.Ref{Name: a.Name(), Namespace: a.Namespace()}] }), nil
}
