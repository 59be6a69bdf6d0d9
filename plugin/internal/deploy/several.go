package deploy

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
)

// appsAtOnce bounds how many apps are read at the same time.
const appsAtOnce = 16

// readEach reads several apps of one cluster, with one list of each kind for all of them.
func readEach[T any](client *kube.Client, apps []*app.App, read func(client *kube.Client, a *app.App) T) []T {
	if len(apps) > 1 {
		records, namespaces := sets.New[string](), sets.New[string]()
		for _, a := range apps {
			records.Insert(a.Namespace())
			namespaces.Insert(a.Namespace()).Insert(a.Record().Spec.LastChange.Namespaces...)
		}
		client = client.SharingLists(sets.List(namespaces), len(records) > 1)
	}
	results := make([]T, len(apps))
	_ = parallel.Each(apps, appsAtOnce, func(i int, a *app.App) error {
		results[i] = read(client, a.Through(client))
		return nil
	})
	return results
}
