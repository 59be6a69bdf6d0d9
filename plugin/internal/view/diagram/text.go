package diagram

import (
	"cmp"
	"fmt"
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
	cut     []int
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

func (t *tree) draw(node int, branch, indent string) {
	fmt.Fprintf(&t.text, "%s%s\n", branch, describe(t.nodes[node]))
	isCut := len(t.children[node]) > 0 && t.level[node] > 0 && t.level[node]%maxIndent == 0
	margin := indent + "   "
	if len(t.children[node]) > 0 {
		margin = indent + "│  "
	}
	for _, edge := range t.in[node] {
		source := t.in[edge.From][0]
		what := fmt.Sprintf("%d objects", t.awaited[edge.From])
		if t.awaited[edge.From] == 1 {
			what = shortName(t.nodes[source.From])
		}
		fmt.Fprintf(&t.text, "%safter %s: %s\n", margin, what, brief(cmp.Or(edge.Reason, source.Reason).String()))
	}
	if isCut {
		fmt.Fprintf(&t.text, "%s└─ (continued below)\n", indent)
		t.cut = append(t.cut, node)
		return
	}
	t.drawChildren(node, indent)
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
