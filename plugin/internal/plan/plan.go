// Package plan decides what a deploy does: from the manifests and the live
// objects it derives the changes and their order. It never touches a cluster.
package plan

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// Plan is a set of changes and their order.
type Plan struct {
	// Changes holds every object of the run, changed or not, in the order of
	// display: versioned objects, the input's order, then deletions.
	Changes []*Change
	// Graph orders the changes. Its nodes are indexes into Changes.
	Graph *graph.Graph
	// Untouched objects belong to the app and stay as they are, outside this run.
	Untouched []*object.Object
	// HookRun is nil unless the plan has hooks to run. OnFailure holds the steps of the failure hooks.
	HookRun   *record.HookRun
	OnFailure []*Change
	// HooksOwed is set if hooks should run, and only a later deploy can run them.
	HooksOwed bool
	// Notes explain decisions that the table does not show.
	Notes []fold.Line
	// Partial is set when a filter or --patch left part of the app out.
	Partial bool
	// NeedsDryRun holds the writes whose effect only the server knows. Plan again with its answers in Input.DryRuns.
	NeedsDryRun []*DryRun
	// Unmatched are new Services that select none of the app's workloads. Plan again
	// with Input.OtherPods, in case they are meant for pods that are running already.
	Unmatched []*object.Object
}

// Listed returns the rows of the table.
func (p *Plan) Listed() []*Change {
	return slices.DeleteFunc(slices.Clone(p.Changes), func(c *Change) bool { return !c.Listed() })
}

// HasChanges reports whether the table has a row.
func (p *Plan) HasChanges() bool { return slices.ContainsFunc(p.Changes, (*Change).Listed) }

// PendingDefinitions maps each kind whose CRD is yet to be written or awaited to that change.
func (p *Plan) PendingDefinitions() map[schema.GroupKind]*Change {
	definitions := map[schema.GroupKind]*Change{}
	for _, change := range p.Changes {
		if kind, defines := change.Object().DefinedKind(); defines && change.Desired != nil && change.Listed() {
			definitions[kind] = change
		}
	}
	return definitions
}

// Counts returns the figures of the two lines under the table:
// "1 create, 0 delete, 2 update, 0 noop, 0 exists" and "3 reconcile, 0 delete, 0 noop".
func (p *Plan) Counts() (operations, waits string) {
	ops, awaited := map[Op]int{}, map[Wait]int{}
	for _, change := range p.Listed() {
		ops[change.Op]++
		awaited[change.Wait]++
	}
	operations = fmt.Sprintf("%d create, %d delete, %d update, %d noop, %d exists",
		ops[Create], ops[Delete], ops[Update], ops[Noop], ops[Exists])
	waits = fmt.Sprintf("%d reconcile, %d delete, %d noop",
		awaited[WaitReconcile], awaited[WaitDelete], awaited[WaitNothing])
	return operations, waits
}

// Manifests returns the manifests under their final names.
func (p *Plan) Manifests() []*object.Object {
	var desired []*object.Object
	for _, change := range p.Changes {
		if change.Desired != nil {
			desired = append(desired, change.Desired)
		}
	}
	return desired
}
