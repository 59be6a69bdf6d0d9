package diagram

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Why gives the shortest chain of rules between two nodes, whichever of them comes first.
func Why(g *graph.Graph, node, other int) string {
	nodes := g.Nodes()
	a, b := describe(nodes[node]), describe(nodes[other])
	if node == other {
		return fmt.Sprintf("Both names mean %s\n", a)
	}
	var text strings.Builder
	hops := g.Why(node, other)
	if hops == nil {
		if hops = g.Why(other, node); hops == nil {
			return fmt.Sprintf("Nothing orders %s and %s: they may run at the same time\n", a, b)
		}
		fmt.Fprintf(&text, "%s comes before %s, not after it:\n\n", a, b)
	}
	fmt.Fprintln(&text, describe(nodes[hops[0].Later]))
	for _, hop := range hops {
		fmt.Fprintf(&text, "  follows %s\n    because: %s", describe(nodes[hop.Earlier]), printable(hop.Reason.String()))
		if position := hop.Reason.Position(); position.File != "" {
			fmt.Fprintf(&text, " at %s", printable(position.String()))
		}
		text.WriteByte('\n')
	}
	return text.String()
}

// Find returns the one node that a user means by NAME, KIND/NAME or NAMESPACE/KIND/NAME.
// The kind may be in any case, and may have its API group after a dot.
func Find(g *graph.Graph, query string) (int, error) {
	parts := strings.Split(query, "/")
	slices.Reverse(parts)
	var matches []int
	var spellings []string
	for i, node := range g.Nodes() {
		key := node.Object.Key()
		kind := strings.ToLower(key.GroupKind().String())
		nameFits := parts[0] == key.Name || parts[0] != "" && parts[0] == node.Object.GenerateName() ||
			node.Object.HasAnnotation(object.AnnotationVersioned) && strings.HasPrefix(key.Name, parts[0]+"-ver-")
		kindFits := len(parts) < 2 || strings.EqualFold(parts[1], key.Kind) || strings.EqualFold(parts[1], kind)
		namespaceFits := len(parts) < 3 || len(parts) == 3 && parts[2] == key.Namespace
		// A hook may run twice, and stands for its first time.
		repeats := func(match int) bool { return g.Nodes()[match].Object.Key() == key && node.Stage != graph.Stage{} }
		if nameFits && kindFits && namespaceFits && !slices.ContainsFunc(matches, repeats) {
			matches = append(matches, i)
			spellings = append(spellings, printable(strings.TrimPrefix(key.Namespace+"/"+kind+"/"+key.Name, "/")))
		}
	}
	switch len(matches) {
	case 0:
		return 0, fmt.Errorf("no object matches %q; give NAME, KIND/NAME or NAMESPACE/KIND/NAME", query)
	case 1:
		return matches[0], nil
	}
	return 0, fmt.Errorf("%q matches %d objects; give one of %s", query, len(matches), strings.Join(spellings, ", "))
}
