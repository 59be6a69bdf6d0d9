package graph

import (
	"encoding/binary"
	"slices"
)

// addOptional adds links to an acyclic graph, except for the pairs that would close a cycle.
// Where two links conflict, the earlier one wins.
func (n *digraph) addOptional(links []link) {
	links = slices.DeleteFunc(slices.Clone(links), link.empty)
	if len(links) == 0 {
		return
	}
	firstJoin := n.add(links...)
	component := n.cyclicComponents(firstJoin, nil)
	if component == nil {
		return
	}
	n.remove(links)

	// Any cycle that some of the links could close lies within one component of all of them.
	// So a link outside the components is safe, and a search need not leave its own.
	componentOfLink := slices.Clone(component[firstJoin:])
	component = component[:firstJoin]
	for i, l := range links {
		if id := componentOfLink[i]; id == 0 {
			n.add(l)
		} else {
			n.addPart(l, func(vertex int) bool { return component[vertex] == id })
		}
		for len(component) < len(n.out) {
			component = append(component, componentOfLink[i])
		}
	}
}

// addPart adds as many of a link's pairs as can be added without a cycle.
//
// It lines up the link's earlier nodes so that each later node can follow a prefix of the line,
// and already precedes the rest. A chain of joins, one for each prefix, then holds all the pairs.
func (n *digraph) addPart(l link, within func(vertex int) bool) {
	line := newLineUp(n, l.earlier, within)
	isLater := make(map[int]bool, len(l.later))
	for _, a := range l.later {
		isLater[a.vertex] = true
	}
	// Placing a node after its descendants lets each search stop at those.
	enter := visitOnce(within)
	var descend func(vertex int)
	descend = func(vertex int) {
		if !enter(vertex) {
			return
		}
		for _, a := range n.out[vertex] {
			descend(a.vertex)
		}
		if isLater[vertex] {
			line.place(vertex)
		}
	}
	followers := map[int][]arc{}
	for _, a := range l.later {
		descend(a.vertex)
		prefix, placed := line.prefixes[a.vertex]
		if !placed {
			prefix = len(line.order)
		}
		followers[prefix] = append(followers[prefix], a)
	}

	start, previous := 0, -1
	for end := 1; end <= len(line.order); end++ {
		if followers[end] == nil {
			continue
		}
		join := n.addJoin()
		n.connect(line.order[start:end], join)
		if previous >= 0 {
			n.connect([]arc{{vertex: previous}}, join)
		}
		n.out[join] = followers[end]
		start, previous = end, join
	}
}

// lineUp orders the earlier nodes of a link by partition refinement. The line is cut into
// blocks. Nodes move only within their block, and none precedes a node of an earlier block.
type lineUp struct {
	net    *digraph
	within func(vertex int) bool
	order  []arc
	index  map[int]int // of a node in order
	blocks []*block    // by index
	// prefixes says how many nodes of the line each placed node follows. It is where a block starts.
	prefixes map[int]int
	// bySuccessors caches prefixes by a node's successors, so that the members of a group share one search.
	bySuccessors map[string]int
}

type block struct{ start, end int }

func newLineUp(n *digraph, earlier []arc, within func(vertex int) bool) *lineUp {
	line := &lineUp{
		net: n, within: within, order: slices.Clone(earlier),
		index: make(map[int]int, len(earlier)), prefixes: map[int]int{}, bySuccessors: map[string]int{},
		blocks: slices.Repeat([]*block{{end: len(earlier)}}, len(earlier)),
	}
	for i, a := range earlier {
		line.index[a.vertex] = i
	}
	return line
}

// place decides which prefix of the line a later node follows.
func (l *lineUp) place(node int) {
	if _, inLine := l.index[node]; inLine {
		l.prefixes[node] = l.cut(node)
		return
	}
	var successors []byte
	for _, a := range l.net.out[node] {
		if l.within(a.vertex) {
			successors = binary.AppendUvarint(successors, uint64(a.vertex))
		}
	}
	prefix, known := l.bySuccessors[string(successors)]
	if !known {
		prefix = l.cut(node)
		l.bySuccessors[string(successors)] = prefix
	}
	l.prefixes[node] = prefix
}

// cut finds the first block that holds the node or descendants of it, moves those into
// a block of their own behind the rest, and returns where that block starts.
func (l *lineUp) cut(node int) int {
	limit := len(l.order) // The node is known to precede the whole line from here on.
	var found []int       // The descendants in the block that ends at limit.
	enter := visitOnce(l.within)
	var search func(vertex int)
	search = func(vertex int) {
		if !enter(vertex) {
			return
		}
		if prefix, placed := l.prefixes[vertex]; placed {
			if prefix < limit {
				limit, found = prefix, nil
			}
			return
		}
		if i, inLine := l.index[vertex]; inLine {
			if i >= limit {
				return
			}
			if end := l.blocks[i].end; end < limit {
				limit, found = end, nil
			}
			found = append(found, vertex)
		}
		for _, a := range l.net.out[vertex] {
			search(a.vertex)
		}
	}
	search(node)

	behind := &block{start: limit - len(found), end: limit}
	for offset, vertex := range found {
		from, to := l.index[vertex], behind.start+offset
		l.order[from], l.order[to] = l.order[to], l.order[from]
		l.index[l.order[from].vertex], l.index[vertex] = from, to
		l.blocks[to].end = behind.start
		l.blocks[to] = behind
	}
	return behind.start
}
