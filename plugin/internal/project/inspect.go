package project

import (
	"context"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
)

// Deployed is the apps of one cluster that a command is about, as their records have them. They need not exist.
type Deployed struct {
	Cluster
	Records []*app.App
	// Dropped names the apps that the file no longer has.
	Dropped []string

	options map[app.Ref]deploy.Options
}

// OptionsOf returns the options of one of the records.
func (d Deployed) OptionsOf(a *app.App) deploy.Options { return d.options[refOf(a)] }

func refOf(a *app.App) app.Ref { return app.Ref{Name: a.Name(), Namespace: a.Namespace()} }

// Open reads the records of the project's apps on each cluster, or of only one of them.
func Open(ctx context.Context, project *Project, only string) ([]Deployed, error) {
	all := make([]Deployed, len(project.Clusters))
	return all, eachOf(project.Clusters, len(all), func(i int, cluster Cluster) error {
		nodes, dropped, err := project.open(ctx, cluster, Options{Only: only})
		all[i] = Deployed{Cluster: cluster, Dropped: dropped, options: map[app.Ref]deploy.Options{}}
		for _, n := range nodes {
			if !n.skipped {
				all[i].Records = append(all[i].Records, n.record)
				all[i].options[refOf(n.record)] = n.Options
			}
		}
		return err
	})
}
