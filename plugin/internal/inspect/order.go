package inspect

import (
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
)

// Order returns the order in which the app's objects are deployed, or deleted, by
// their annotations and the stored Config. A deploy has only the newest version
// or instance of each manifest; a delete has them all, and what hooks have left.
func (c *Contents) Order(action graph.Action) (*graph.Graph, check.Findings) {
	superseded := plan.Superseded(c.Objects)
	var mode hook.Mode
	if c.App.Record().Hooks.Argo {
		mode = hook.Argo
	}
	var nodes []graph.Node
	for _, o := range c.Objects {
		switch {
		case action == graph.Upsert && o.HasOwnIdentity() && !superseded[o] && !plan.IsLeftByHook(o):
			nodes = append(nodes, graph.Node{Object: o, Action: action, Exists: true, Stage: hook.StageOf(o, action, mode)})
		case action == graph.Delete && plan.OwnedForDeletion(o):
			nodes = append(nodes, graph.Node{Object: o, Action: action, Stage: hook.StageOf(o, action, mode)})
		}
	}
	g, findings := check.Order(nodes, graph.Options{Bindings: c.Config.Bindings()})
	// Objects that are only awaited never join the app, yet may declare its groups.
	return g, slices.DeleteFunc(findings, func(f check.Finding) bool { return f.Code == check.CodeDanglingGroup })
}
