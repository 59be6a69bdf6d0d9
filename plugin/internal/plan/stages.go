package plan

import (
	"math"
	"slices"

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
		switch o := forecast.goesWith(change.Live); {
		case o.Is(object.Namespace, object.PersistentVolume), definesPostDeleteHook(o, d.Hooks.All):
			// A volume cannot go before its claim, and that may go only when its Namespace does.
			change.Stage = graph.Stage{Phase: graph.Leftovers, Wave: 1}
		case IsLeftByHook(o) && !runsOnce(o):
			change.Stage = graph.Stage{Phase: graph.Leftovers}
		}
	}
}

// definesPostDeleteHook reports whether o is the CRD of a hook that is written once the objects are gone.
func definesPostDeleteHook(o *object.Object, hooks []hook.Hook) bool {
	kind, defines := o.DefinedKind()
	return defines && slices.ContainsFunc(hooks, func(h hook.Hook) bool { return h.Manifest.Is(kind) && h.At(hook.Delete.Post()) })
}

// removeBeforeContainers has the hooks of a delete go before a Namespace or CRD that would take them along.
func removeBeforeContainers(d *draft, steps []*Change) {
	going := newForecast(d).containers
	for _, step := range steps {
		if step.Stage.Phase != graph.Leftovers || going.around(step.Live) == nil || HoldsData(step.Live) {
			continue
		}
		step.Strategy = ""
		if going[contents{kind: step.Live.GroupKind()}] != nil {
			step.Stage = removalStage(graph.Stage{Phase: step.Event().Phase()})
		}
	}
}

func byStage(a, b *Change) int { return a.Stage.Compare(b.Stage) }
