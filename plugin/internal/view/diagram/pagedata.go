package diagram

import (
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// pageData is all of the page that comes from the user. The script shows it as text nodes only.
type pageData struct {
	Title   string       `json:"title"`
	Nodes   []pageNode   `json:"nodes"`
	Joins   []pageJoin   `json:"joins"`
	Reasons []pageReason `json:"reasons"`
}

type pageNode struct {
	Name string `json:"name"`
	// Kind has its API group after a dot if another of the app's kinds has the same name.
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	// Phase is set for a hook, which may appear once for each time that it runs.
	Phase       string `json:"phase,omitempty"`
	Delete      bool   `json:"delete,omitempty"`
	Description string `json:"description"`
	Position    string `json:"position"`
	Level       int    `json:"level"`
	// Groups leaves out the built-in ones. The node is drawn in the first.
	Groups      []string `json:"groups"`
	Annotations []string `json:"annotations"`
}

// pageJoin puts Earlier, and all that the Previous join waits for, before Later.
type pageJoin struct {
	Earlier  []pageEnd `json:"earlier"`
	Later    []pageEnd `json:"later"`
	Previous int       `json:"previous"` // -1 for none
}

// pageEnd is a node, and an index into the reasons or -1.
type pageEnd [2]int

type pageReason struct {
	Text       string       `json:"text"`
	Origin     graph.Origin `json:"origin"`
	Annotation string       `json:"annotation"`
	Position   string       `json:"position"`
}

func newPageData(g *graph.Graph, title string) pageData {
	m := newModel(g)
	data := pageData{Title: printable(title), Nodes: []pageNode{}, Joins: []pageJoin{}, Reasons: []pageReason{}}
	ambiguous := ambiguousKinds(m.nodes)
	for i, node := range m.nodes {
		shown := newPageNode(node, m.level[i], g.Groups(i))
		if ambiguous[node.Object.Kind()] {
			shown.Kind = printable(node.Object.GroupKind().String())
		}
		data.Nodes = append(data.Nodes, shown)
	}

	indexes := map[pageReason]int{}
	index := func(reason *graph.Reason) int {
		if reason == nil {
			return -1
		}
		shown := pageReason{printable(explain(reason)), reason.Origin, printable(reason.Annotation), printable(reason.Position().String())}
		if _, known := indexes[shown]; !known {
			indexes[shown] = len(data.Reasons)
			data.Reasons = append(data.Reasons, shown)
		}
		return indexes[shown]
	}
	for vertex := len(m.nodes); vertex < len(m.in); vertex++ {
		join := pageJoin{Previous: -1}
		for _, edge := range m.in[vertex] {
			if m.isJoin(edge.From) {
				join.Previous = edge.From - len(m.nodes)
			} else {
				join.Earlier = append(join.Earlier, pageEnd{edge.From, index(edge.Reason)})
			}
		}
		for _, edge := range m.out[vertex] {
			if !m.isJoin(edge.To) {
				join.Later = append(join.Later, pageEnd{edge.To, index(edge.Reason)})
			}
		}
		data.Joins = append(data.Joins, join)
	}
	return data
}

// ambiguousKinds finds the kinds that are in more than one API group.
func ambiguousKinds(nodes []graph.Node) map[string]bool {
	groups, ambiguous := map[string]string{}, map[string]bool{}
	for _, node := range nodes {
		kind := node.Object.GroupKind()
		if group, seen := groups[kind.Kind]; seen && group != kind.Group {
			ambiguous[kind.Kind] = true
		}
		groups[kind.Kind] = kind.Group
	}
	return ambiguous
}

var hookPhases = map[graph.Phase]string{graph.PreHooks: "pre-hook", graph.PostHooks: "post-hook"}

func newPageNode(node graph.Node, level int, groups []string) pageNode {
	o := node.Object
	shown := pageNode{
		Name: printable(o.DisplayName()), Kind: printable(o.Kind()), Namespace: printable(o.Namespace()),
		Phase: hookPhases[node.Stage.Phase], Delete: node.Action == graph.Delete,
		Description: describe(node), Position: printable(o.Source.String()),
		Level: level, Groups: []string{}, Annotations: []string{},
	}
	for _, group := range groups {
		if !strings.HasPrefix(group, graph.BuiltInPrefix) {
			shown.Groups = append(shown.Groups, printable(group))
		}
	}
	// Other annotations, and our own bookkeeping, can hold a copy of a Secret.
	for key, value := range o.Annotations() {
		if strings.HasPrefix(key, object.Prefix) && !slices.Contains(object.Bookkeeping, key) {
			shown.Annotations = append(shown.Annotations, printable(key+": "+value))
		}
	}
	slices.Sort(shown.Annotations)
	return shown
}
