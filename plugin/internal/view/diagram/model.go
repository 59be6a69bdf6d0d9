// Package diagram draws the order of a deploy: as a text tree, DOT, Mermaid or an HTML page.
// Every drawing grows with objects plus rules, and users' text stays text in each.
package diagram

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
)

// model is a graph arranged for drawing. Its vertices are the graph's: nodes, then joins.
type model struct {
	nodes   []graph.Node
	in, out [][]graph.Edge
	// level is the length of the longest chain before each node.
	level []int
	// children lists each node under the last node of its longest chain.
	children [][]int
	roots    []int
}

func newModel(g *graph.Graph) *model {
	m := &model{nodes: g.Nodes()}
	size := len(m.nodes) + g.Joins()
	m.in, m.out = make([][]graph.Edge, size), make([][]graph.Edge, size)
	for edge := range g.Edges() {
		m.out[edge.From] = append(m.out[edge.From], edge)
		m.in[edge.To] = append(m.in[edge.To], edge)
	}

	m.level, m.children = make([]int, len(m.nodes)), make([][]int, len(m.nodes))
	walk := g.Walk()
	m.roots = walk.Start()
	for queue := walk.Start(); len(queue) > 0; queue = queue[1:] {
		node := queue[0]
		m.children[node] = walk.Done(node)
		for _, child := range m.children[node] {
			m.level[child] = m.level[node] + 1
		}
		queue = append(queue, m.children[node]...)
	}
	return m
}

func (m *model) isJoin(vertex int) bool { return vertex >= len(m.nodes) }

// describe names a node in kapp's words, and says so if it is being deleted.
func describe(node graph.Node) string {
	if node.Action == graph.Delete {
		return "delete " + printable(node.Object.String())
	}
	return printable(node.Object.String())
}

func shortName(node graph.Node) string { return printable(fold.Name(node.Object)) }

// brief drops the long prefix of the built-in groups.
func brief(text string) string { return printable(strings.Replace(text, graph.BuiltInPrefix, "", 1)) }

// printable writes control characters, line breaks and invisible formatting as Go escapes.
func printable(text string) string {
	var result strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			result.WriteRune(r)
		} else {
			result.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return result.String()
}
