package deploy

import (
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
)

// appsAtOnce bounds how many apps are read at the same time.
const appsAtOnce = 16

// OptionsOf gives each of several apps its options.
type OptionsOf func(a *app.App) Options

// ForAll gives every app the same.
func (o Options) ForAll(*app.App) Options { return o }

// readEach reads several apps of one cluster, with one list of each kind for all of them.
func readEach[T any](client *kube.Client, apps []*app.App, read func(client *kube.Client, a *app.App) T) []T {
	client, stop := app.SharingLists(client, apps)
	defer stop()
	results := make([]T, len(apps))
	_ = parallel.Each(apps, appsAtOnce, func(i int, a *app.App) error {
		results[i] = read(client, a.Through(client))
		return nil
	})
	return results
}
