package diagram

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
)

// arrow leads from what comes first to what follows it.
type arrow struct {
	from, to int
	label    string
	// implicit marks an order that no user wrote.
	implicit bool
}

// arrows returns the edges to draw and the joins that they meet in.
// A join with a single node on either side is drawn as direct arrows.
func (m *model) arrows() (arrows []arrow, joins []int) {
	drawn := map[[2]int]bool{}
	add := func(from, to int, reason *graph.Reason, labelled bool) {
		// Users' rules come first, so theirs is the reason shown for a pair that has several.
		if drawn[[2]int{from, to}] {
			return
		}
		drawn[[2]int{from, to}] = true
		a := arrow{from: from, to: to, implicit: reason == nil || reason.Origin == graph.BuiltIn || reason.Origin == graph.Inferred}
		if labelled {
			a.label = brief(reason.Text)
		}
		arrows = append(arrows, a)
	}
	for join := len(m.nodes); join < len(m.in); join++ {
		in, out := m.in[join], m.out[join]
		// Edges between joins sort last, so only the last edge in and the last edge out can be one.
		chained := m.isJoin(in[len(in)-1].From) || m.isJoin(out[len(out)-1].To)
		if !chained && (len(in) == 1 || len(out) == 1) {
			for _, earlier := range in {
				for _, later := range out {
					add(earlier.From, later.To, cmp.Or(earlier.Reason, later.Reason), true)
				}
			}
			continue
		}
		joins = append(joins, join)
		reason := cmp.Or(in[0].Reason, out[0].Reason)
		for _, edge := range in {
			add(edge.From, join, cmp.Or(edge.Reason, reason), false)
		}
		for _, edge := range out {
			add(join, edge.To, cmp.Or(edge.Reason, reason), false)
		}
	}
	return arrows, joins
}

// joinLabel is the rule that a join stands for.
func (m *model) joinLabel(join int) string {
	return brief(cmp.Or(m.in[join][0].Reason, m.out[join][0].Reason).Text)
}

// nodeLabel returns the lines of a node's box, each escaped.
func nodeLabel(node graph.Node, escape func(string) string) []string {
	name := shortName(node)
	if node.Action == graph.Delete {
		name = "delete " + name
	}
	lines := []string{escape(name)}
	if namespace := node.Object.Namespace(); namespace != "" {
		lines = append(lines, escape(printable(namespace)))
	}
	return lines
}

// DOT draws the order for Graphviz. Arrows that no user's rule asks for are dashed.
func DOT(g *graph.Graph) string {
	// Graphviz gives backslashes and HTML entities a meaning inside quotes.
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace
	m := newModel(g)
	arrows, joins := m.arrows()
	var text strings.Builder
	text.WriteString("digraph order {\n  rankdir=LR;\n  node [shape=box, style=rounded];\n  edge [fontsize=10];\n")
	for i, node := range m.nodes {
		fmt.Fprintf(&text, "  n%d [label=\"%s\"];\n", i, strings.Join(nodeLabel(node, escape), `\n`))
	}
	for _, join := range joins {
		fmt.Fprintf(&text, "  n%d [label=\"%s\", shape=ellipse, fontsize=10];\n", join, escape(m.joinLabel(join)))
	}
	for _, a := range arrows {
		style := "solid"
		if a.implicit {
			style = "dashed"
		}
		fmt.Fprintf(&text, "  n%d -> n%d [label=\"%s\", style=%s];\n", a.from, a.to, escape(a.label), style)
	}
	text.WriteString("}\n")
	return text.String()
}

// Mermaid draws the order as a flowchart. Arrows that no user's rule asks for are dotted.
func Mermaid(g *graph.Graph) string {
	m := newModel(g)
	arrows, joins := m.arrows()
	var text strings.Builder
	text.WriteString("flowchart LR\n")
	for i, node := range m.nodes {
		fmt.Fprintf(&text, "  n%d[\"%s\"]\n", i, strings.Join(nodeLabel(node, escapeMermaid), "<br>"))
	}
	for _, join := range joins {
		fmt.Fprintf(&text, "  n%d([\"%s\"])\n", join, escapeMermaid(m.joinLabel(join)))
	}
	for _, a := range arrows {
		line := "-->"
		if a.implicit {
			line = "-.->"
		}
		if a.label != "" {
			line += `|"` + escapeMermaid(a.label) + `"|`
		}
		fmt.Fprintf(&text, "  n%d %s n%d\n", a.from, line, a.to)
	}
	return text.String()
}

// escapeMermaid writes nearly all punctuation as entity codes, because a label may otherwise
// be read as HTML, Markdown, an icon, a formula or a directive.
func escapeMermaid(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" -./,", r) {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, "#%d;", r)
		}
	}
	return escaped.String()
}
