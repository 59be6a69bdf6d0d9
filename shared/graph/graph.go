package graph

import (
	"cmp"
	"iter"
	"slices"
)

// Graph is an acyclic order of nodes, which are numbered as they were given to Build.
// It never changes, and is safe for concurrent use.
type Graph struct {
	nodes    []Node
	profiles []profile
	// skipped are the objects of the app that are not part of this run.
	skipped   []profile
	net       *digraph
	in        [][]arc
	declared  groupSet
	bound     []string // the groups that bindings declare whatever they match
	handovers []handover
}

// Nodes returns the nodes that the graph was built from.
func (g *Graph) Nodes() []Node { return g.nodes }

// Groups returns the groups that a node is in, sorted.
func (g *Graph) Groups(node int) []string { return slices.Clone(g.profiles[node].groups) }

// Declared returns the names of the app's groups, sorted.
func (g *Graph) Declared() []string { return g.declared.names() }

// DanglingDeletions reports the rules that name the deletions of an undeclared group.
// Build does not, since such a rule may be meant for objects that an earlier deploy left.
func (g *Graph) DanglingDeletions() []Problem {
	var problems []Problem
	for i := range g.profiles {
		problems = append(problems, g.profiles[i].dangling(Delete, g.declared)...)
	}
	return problems
}

// Before returns the nodes that a node directly follows, in order.
func (g *Graph) Before(node int) []Dependency {
	var dependencies []Dependency
	g.net.neighbours(g.in, node, nil, visitOnce(nil), func(earlier int, reason *Reason) {
		dependencies = append(dependencies, Dependency{Node: earlier, Reason: *reason})
	})
	slices.SortFunc(dependencies, func(a, b Dependency) int { return cmp.Compare(a.Node, b.Node) })
	return dependencies
}

// Downstream marks every node that follows one of the given nodes, directly or not.
func (g *Graph) Downstream(nodes ...int) []bool { return g.net.reach(g.net.out, nodes) }

// Upstream marks every node that one of the given nodes follows, directly or not.
func (g *Graph) Upstream(nodes ...int) []bool { return g.net.reach(g.in, nodes) }

// Following marks every node that follows a pending node, directly or not.
func (g *Graph) Following(pending func(node int) bool) []bool {
	var nodes []int
	for node := range g.nodes {
		if pending(node) {
			nodes = append(nodes, node)
		}
	}
	return g.Downstream(nodes...)
}

// Why returns a shortest chain by which node follows earlier, starting at node. It is nil if there is none.
func (g *Graph) Why(node, earlier int) []Hop { return g.net.chain(node, earlier, nil) }

// Freed returns the deletions and updates that come before an upsert and free a node port or cluster IP that it asks for.
func (g *Graph) Freed(upsert int) []int {
	var holders []int
	for _, h := range g.handovers {
		if h.allocated && slices.Contains(h.takers, upsert) {
			holders = append(holders, h.holders...)
		}
	}
	return slices.DeleteFunc(sortedSet(holders), func(holder int) bool { return !g.Downstream(holder)[upsert] })
}

// Edge leads from a vertex to one that follows it. Vertices past the nodes are joins:
// points at which a whole set of nodes is done.
type Edge struct {
	From, To int
	// Reason is set on exactly one edge of each path from a node through joins to the next node.
	Reason *Reason
}

// Joins returns the number of joins. Each has a node before it and a node after it,
// and follows at most one other join, which has a lower number.
func (g *Graph) Joins() int { return len(g.net.out) - len(g.nodes) }

// Edges yields every edge, in order of From. Each has a join at one end or both.
func (g *Graph) Edges() iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for from, arcs := range g.net.out {
			for _, a := range arcs {
				if !yield(Edge{From: from, To: a.vertex, Reason: a.reason}) {
					return
				}
			}
		}
	}
}

// Summary returns the groups and rules of this deploy, by class.
func (g *Graph) Summary() *Summary {
	// Deleted members do not count, so that AtRest gives the same summary as running the deploy again.
	populated := groupSet{}
	for _, profiles := range [][]profile{g.profiles, g.skipped} {
		for i := range profiles {
			if profiles[i].Action == Upsert {
				populated.add(profiles[i].groups)
			}
		}
	}
	var classes []Class
	add := func(p *profile, op Operation) {
		class := p.class(op, populated)
		if !class.equal(Class{Op: op}) {
			classes = append(classes, class)
		}
	}
	for i := range g.profiles {
		switch p := &g.profiles[i]; {
		case p.Action == Delete:
			add(p, OpDelete)
		case p.Unchanged:
			add(p, OpKeep)
		default:
			add(p, OpUpsert)
		}
	}
	for i := range g.skipped {
		add(&g.skipped[i], OpSkip)
	}
	return newSummary(classes, g.bound)
}

// Walk tracks which nodes may start. It is not safe for concurrent use.
type Walk struct {
	graph *Graph
	// waiting counts each vertex's unfinished predecessors.
	waiting []int
	done    []bool
}

// Walk begins a pass over the graph.
func (g *Graph) Walk() *Walk {
	w := &Walk{graph: g, waiting: make([]int, len(g.in)), done: make([]bool, len(g.nodes))}
	for vertex, arcs := range g.in {
		w.waiting[vertex] = len(arcs)
	}
	return w
}

// Start returns the nodes with nothing before them, in order.
func (w *Walk) Start() []int {
	var nodes []int
	for node := range w.graph.nodes {
		if len(w.graph.in[node]) == 0 {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// Done records that a node has finished, and returns the nodes that this releases, in order.
// A second call for the same node releases nothing.
func (w *Walk) Done(node int) []int {
	if w.done[node] {
		return nil
	}
	w.done[node] = true
	var released []int
	net := w.graph.net
	lastAwaited := func(vertex int) bool {
		w.waiting[vertex]--
		return w.waiting[vertex] == 0
	}
	net.neighbours(net.out, node, nil, lastAwaited, func(next int, _ *Reason) { released = append(released, next) })
	slices.Sort(released)
	return released
}
