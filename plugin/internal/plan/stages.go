package plan

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// setStages places the changes that are no hooks.
func setStages(d *draft) {
	for _, change := range d.plan.Changes {
		if change.Desired != nil {
			change.Stage = hook.StageOf(change.Desired, graph.Upsert, d.Hooks.Mode)
		} else {
			change.Stage = hook.StageOf(change.Live, graph.Delete, d.Hooks.Mode)
		}
	}
	if d.Hooks.Action != hook.Delete || len(d.Hooks.All) == 0 {
		return
	}
	forecast := newForecast(d)
	for _, change := range d.plan.Changes {
		// What is only awaited goes when the object that takes it along does.
		cause := change.Live
		for seen := sets.New[*object.Object](); change.Op == Noop && !forecast.deleted[cause.UID()] && !seen.Has(cause); {
			seen.Insert(cause)
			cause = cmp.Or(forecast.takenBy(cause), cause)
		}
		if mayServeHooks(cause) {
			change.Stage = graph.Stage{Phase: graph.Leftovers}
		}
	}
}

// mayServeHooks reports whether an object has to outlast the hooks of a delete. A volume does, since its claim may go only with a Namespace.
func mayServeHooks(live *object.Object) bool {
	return IsLeftByHook(live) && !isRun(live) || live.IsNamespace() || live.Is(object.PersistentVolume)
}

func byStage(a, b *Change) int { return a.Stage.Compare(b.Stage) }
