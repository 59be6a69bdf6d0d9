package graph

import "slices"

// arc leads to a vertex. Of the arcs on a path from one node to the next, exactly one has a reason.
type arc struct {
	vertex int
	reason *Reason
}

// link puts every node of one set before every node of another. A node appears at most once in each.
type link struct {
	earlier, later []arc
}

func (l link) empty() bool { return len(l.earlier) == 0 || len(l.later) == 0 }

// digraph is a directed graph whose first vertices are nodes. The rest are joins.
type digraph struct {
	nodes int
	out   [][]arc
}

func newDigraph(nodes int) *digraph { return &digraph{nodes: nodes, out: make([][]arc, nodes)} }

func (n *digraph) addJoin() int {
	n.out = append(n.out, nil)
	return len(n.out) - 1
}

func (n *digraph) connect(from []arc, join int) {
	for _, a := range from {
		n.out[a.vertex] = append(n.out[a.vertex], arc{join, a.reason})
	}
}

// add gives each link a join, in order, and returns the first of them.
func (n *digraph) add(links ...link) (firstJoin int) {
	firstJoin = len(n.out)
	for _, l := range links {
		join := n.addJoin()
		n.connect(l.earlier, join)
		n.out[join] = l.later
	}
	return firstJoin
}

// remove undoes the last call of add.
func (n *digraph) remove(links []link) {
	for _, l := range links {
		for _, a := range l.earlier {
			n.out[a.vertex] = n.out[a.vertex][:len(n.out[a.vertex])-1]
		}
	}
	n.out = n.out[:len(n.out)-len(links)]
}

// cyclicComponents finds the strongly connected components that have a cycle and can be reached from
// a vertex numbered first or higher. It returns each vertex's component, counted from 1 with
// 0 for none, or nil if there is no cycle. Vertices for which skip is true are left out.
func (n *digraph) cyclicComponents(first int, skip func(vertex int) bool) []int {
	// Tarjan's algorithm. A vertex's low value is 0 before its visit, and finished after its component is known.
	finished := len(n.out) + 1
	low := make([]int, len(n.out))
	var component, stack []int
	clock, count := 0, 0
	var visit func(v int)
	visit = func(v int) {
		clock++
		entered, base := clock, len(stack)
		low[v] = entered
		stack = append(stack, v)
		for _, a := range n.out[v] {
			if skip != nil && skip(a.vertex) {
				continue
			}
			if low[a.vertex] == 0 {
				visit(a.vertex)
			}
			low[v] = min(low[v], low[a.vertex])
		}
		if low[v] < entered {
			return
		}
		members := stack[base:]
		stack = stack[:base]
		for _, member := range members {
			low[member] = finished
		}
		// Every cycle passes through a join, so it has two vertices or more.
		if len(members) > 1 {
			if count++; component == nil {
				component = make([]int, len(n.out))
			}
			for _, member := range members {
				component[member] = count
			}
		}
	}
	for v := first; v < len(n.out); v++ {
		if low[v] == 0 {
			visit(v)
		}
	}
	return component
}

// neighbours calls found for each node that arcs lead to from a vertex, directly or through joins.
// It skips the vertices for which enter is false.
func (n *digraph) neighbours(arcs [][]arc, from int, reason *Reason, enter func(vertex int) bool, found func(node int, reason *Reason)) {
	for _, a := range arcs[from] {
		if !enter(a.vertex) {
			continue
		}
		if a.reason == nil {
			a.reason = reason
		}
		if a.vertex < n.nodes {
			found(a.vertex, a.reason)
		} else {
			n.neighbours(arcs, a.vertex, a.reason, enter, found)
		}
	}
}

// visitOnce returns a filter that accepts each allowed vertex only the first time.
func visitOnce(allowed func(vertex int) bool) func(vertex int) bool {
	seen := map[int]bool{}
	return func(vertex int) bool {
		if seen[vertex] || allowed != nil && !allowed(vertex) {
			return false
		}
		seen[vertex] = true
		return true
	}
}

// chain returns a shortest chain of hops by which later follows earlier, starting at later,
// or nil. If the two are the same, that is a loop.
func (n *digraph) chain(later, earlier int, allowed func(vertex int) bool) []Hop {
	reachedBy := map[int]arc{}
	enter := visitOnce(allowed)
	for queue := []int{earlier}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		n.neighbours(n.out, from, nil, enter, func(node int, reason *Reason) {
			reachedBy[node] = arc{from, reason}
			queue = append(queue, node)
		})
		if _, reached := reachedBy[later]; !reached {
			continue
		}
		var hops []Hop
		for node := later; len(hops) == 0 || node != earlier; node = reachedBy[node].vertex {
			hops = append(hops, Hop{Later: node, Earlier: reachedBy[node].vertex, Reason: *reachedBy[node].reason})
		}
		return hops
	}
	return nil
}

// maxLoopsPerComponent bounds the report when thousands of objects share one mistake.
const maxLoopsPerComponent = 5

// loops returns, for each component, a shortest loop through each wanted node that is in no earlier loop.
func (n *digraph) loops(component []int, wanted func(node int) bool) [][]Hop {
	var loops [][]Hop
	reported := make([]bool, n.nodes)
	counts := map[int]int{}
	for node, id := range component[:min(n.nodes, len(component))] {
		if id == 0 || reported[node] || counts[id] == maxLoopsPerComponent || wanted != nil && !wanted(node) {
			continue
		}
		loop := n.chain(node, node, func(vertex int) bool { return component[vertex] == id })
		for _, hop := range loop {
			reported[hop.Later] = true
		}
		counts[id]++
		loops = append(loops, loop)
	}
	return loops
}

// reversed returns the arcs that lead into each vertex, pointing back.
func (n *digraph) reversed() [][]arc {
	in := make([][]arc, len(n.out))
	for from, arcs := range n.out {
		for _, a := range arcs {
			in[a.vertex] = append(in[a.vertex], arc{from, a.reason})
		}
	}
	return in
}

// reach marks the nodes at the end of any path of one arc or more from the given ones.
func (n *digraph) reach(arcs [][]arc, from []int) []bool {
	reached := make([]bool, len(arcs))
	for stack := slices.Clone(from); len(stack) > 0; {
		vertex := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		for _, a := range arcs[vertex] {
			if !reached[a.vertex] {
				reached[a.vertex] = true
				stack = append(stack, a.vertex)
			}
		}
	}
	return reached[:n.nodes:n.nodes]
}
