package review

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/helm"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
)

// noteAdoptions names each existing object that the app takes over, and who had it. It warns once of each tool that will go on managing some.
func (r Review) noteAdoptions(ctx context.Context) {
	contested := map[string][]string{}
	var releases parallel.Memo[types.NamespacedName, helm.Records]
	importing := r.Desired.Origin.Release != nil
	for _, change := range r.Changes {
		if !change.Adopts || !change.Writes() {
			continue
		}
		rival := merge.Rival(change.Live)
		if release := merge.HelmRelease(change.Live); rival == merge.Helm {
			records, err := releases.Get(release, func() (helm.Records, error) { return helm.Find(ctx, r.Live.Client, release) })
			if importing && release.Name == r.Desired.Chart.Release || err == nil && !records.Live() {
				rival = ""
			}
		}
		contested[rival] = append(contested[rival], change.ShortName())
		switch manager := r.OtherApps.Manager(ctx, change.Live); {
		case importing:
		case manager != "":
			r.out.NoteFolded(fold.About("Adopting ", change.Live, ", managed until now by "+manager))
		default:
			r.out.NoteFolded(fold.About("Adopting ", change.Live, ", which already exists"))
		}
	}
	r.out.Flush()
	for _, tool := range []struct{ name, effect string }{
		{merge.Helm, "its next upgrade or rollback overwrites them, and helm uninstall deletes them. Use import to take over a whole release"},
		{merge.ArgoCD, "its next sync reverts them, and pruning or deleting its Application deletes them. Remove that Application without cascading first"},
		{merge.Flux, "its next reconciliation reverts them, and pruning or removing its Kustomization or HelmRelease deletes them. Suspend that and then remove it first"},
	} {
		if names := contested[tool.name]; len(names) > 0 {
			r.out.Warn(fmt.Sprintf("%s still manages %s: %s", tool.name, report.Abridge(names, 5), tool.effect))
		}
	}
}
