package plan

import (
	"math"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// firstPhase comes before that of any hook.
const firstPhase = graph.ChartCRDs

// startOf returns the stage before all the hooks of a phase.
func startOf(phase graph.Phase) graph.Stage { return graph.Stage{Phase: phase, Wave: math.MinInt32} }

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
		if mayServeHooks(forecast.goesWith(change.Live)) {
			change.Stage = graph.Stage{Phase: graph.Leftovers}
		}
	}
}

// mayServeHooks reports whether an object is deleted only after the hooks of a delete.
// A volume waits too: it cannot go before its claim, and that may go only when its Namespace does.
func mayServeHooks(live *object.Object) bool {
	return IsLeftByHook(live) && !runsOnce(live) || live.IsNamespace() || live.Is(object.PersistentVolume)
}

func byStage(a, b *Change) int { return a.Stage.Compare(b.Stage) }
