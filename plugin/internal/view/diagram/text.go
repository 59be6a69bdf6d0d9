package diagram

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
)

// maxIndent is where a long chain is cut, to go on at the left margin.
const maxIndent = 12

// Text draws the order as a tree. Each object appears once, under the
// last step of the longest chain before it, with all that it waits for.
func Text(g *graph.Graph) string {
	t := tree{model: newModel(g)}
	t.countAwaited()
	t.compareRules()
	for _, root := range t.roots {
		t.draw(root, "", "")
	}
	for ; len(t.cut) > 0; t.cut = t.cut[1:] { // Drawing one may add more.
		fmt.Fprintf(&t.text, "%s (continued)\n", describe(t.nodes[t.cut[0]]))
		t.drawChildren(t.cut[0], "")
	}
	return t.text.String()
}

type tree struct {
	*model
	text strings.Builder
	// awaited counts the nodes that each join waits for.
	awaited map[int]int
	// mixed marks the joins whose awaited nodes each have the rule, in different places.
	// Those nodes show it themselves, since listing them under every follower would grow with the product.
	mixed map[int]bool
	// feedsMixed marks those joins, and the joins that they follow.
	feedsMixed map[int]bool
	cut        []int
}

func (t *tree) countAwaited() {
	t.awaited = map[int]int{}
	// A join only ever follows joins with a lower number.
	for join := len(t.nodes); join < len(t.in); join++ {
		for _, edge := range t.in[join] {
			t.awaited[join] += max(t.awaited[edge.From], 1)
		}
	}
}

func (t *tree) compareRules() {
	t.mixed, t.feedsMixed = map[int]bool{}, map[int]bool{}
	for join := len(t.nodes); join < len(t.in); join++ {
		first := t.in[join][0].Reason
		t.mixed[join] = first != nil && slices.ContainsFunc(t.in[join], func(edge graph.Edge) bool {
			if t.isJoin(edge.From) {
				return t.mixed[edge.From] || t.in[edge.From][0].Reason.String() != first.String()
			}
			return edge.Reason.String() != first.String()
		})
	}
	for join := len(t.in) - 1; join >= len(t.nodes); join-- {
		t.feedsMixed[join] = t.mixed[join] || slices.ContainsFunc(t.out[join], func(edge graph.Edge) bool { return t.feedsMixed[edge.To] })
	}
}

func (t *tree) draw(node int, branch, indent string) {
	fmt.Fprintf(&t.text, "%s%s\n", branch, describe(t.nodes[node]))
	isCut := len(t.children[node]) > 0 && t.level[node] > 0 && t.level[node]%maxIndent == 0
	margin := indent + "   "
	if len(t.children[node]) > 0 {
		margin = indent + "│  "
	}
	t.drawRules(node, margin)
	if isCut {
		fmt.Fprintf(&t.text, "%s└─ (continued below)\n", indent)
		t.cut = append(t.cut, node)
		return
	}
	t.drawChildren(node, indent)
}

func (t *tree) drawRules(node int, margin string) {
	for _, edge := range t.in[node] {
		source := t.in[edge.From][0]
		what := fmt.Sprintf("%d objects", t.awaited[edge.From])
		if t.awaited[edge.From] == 1 {
			what = shortName(t.nodes[source.From])
		}
		why := cmp.Or(edge.Reason, source.Reason).String()
		if t.mixed[edge.From] {
			why = source.Reason.Text + " (each one's own rule)"
		}
		fmt.Fprintf(&t.text, "%safter %s: %s\n", margin, what, brief(why))
	}
	for _, edge := range t.out[node] {
		if t.feedsMixed[edge.To] {
			fmt.Fprintf(&t.text, "%sown rule: %s\n", margin, brief(edge.Reason.String()))
		}
	}
}

func (t *tree) drawChildren(node int, indent string) {
	for i, child := range t.children[node] {
		if i == len(t.children[node])-1 {
			t.draw(child, indent+"└─ ", indent+"   ")
		} else {
			t.draw(child, indent+"├─ ", indent+"│  ")
		}
	}
}
