package engine

import (
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
)

// Verb is what an action does.
type Verb int

// Each change is written, and then awaited.
const (
	// Write carries out the change's operation, which may be a deletion, or nothing.
	Write Verb = iota
	// Await follows the object until it is ready or gone.
	Await
)

// Action is a node of the graph that a run walks. Node is an index into the plan's changes.
type Action struct {
	Node int
	Verb Verb
}

// Edge holds one action until another has succeeded.
type Edge struct{ Before, After Action }

// actionGraph tracks which actions may start. A change's write follows the waits of
// the changes that the plan puts before it, and its wait follows its write.
type actionGraph struct {
	walk *graph.Walk
	// next and waiting hold the further edges: each action's successors, and how many of its predecessors are left.
	next    map[Action][]Action
	waiting map[Action]int
}

func newActionGraph(order *graph.Graph, edges []Edge) *actionGraph {
	g := &actionGraph{walk: order.Walk(), next: map[Action][]Action{}, waiting: map[Action]int{}}
	for _, edge := range edges {
		g.next[edge.Before] = append(g.next[edge.Before], edge.After)
		g.waiting[edge.After]++
	}
	return g
}

// start returns the actions that follow none.
func (g *actionGraph) start() []Action { return g.ready(writesOf(g.walk.Start())) }

// done returns the actions that were waiting for this one alone. A wait may be done twice, and then releases nothing more.
func (g *actionGraph) done(action Action) []Action {
	successors := []Action{{action.Node, Await}}
	if action.Verb == Await {
		successors = writesOf(g.walk.Done(action.Node))
	}
	successors = append(successors, g.next[action]...)
	delete(g.next, action)
	return g.ready(successors)
}

// ready counts off one predecessor of each action, and keeps those that have no other.
func (g *actionGraph) ready(actions []Action) []Action {
	return slices.DeleteFunc(actions, func(action Action) bool {
		if g.waiting[action] == 0 {
			return false
		}
		g.waiting[action]--
		return true
	})
}

func writesOf(nodes []int) []Action {
	actions := make([]Action, len(nodes))
	for i, node := range nodes {
		actions[i] = Action{node, Write}
	}
	return actions
}
