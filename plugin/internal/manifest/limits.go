package manifest

import (
	"cmp"

	"go.yaml.in/yaml/v3"
)

// MaxInput is the limit on all input together in bytes, as read and with aliases expanded.
const MaxInput = 128 << 20

const (
	// maxObject is the limit on one object as JSON, and the API server's on a request.
	maxObject = 3 << 20
	// maxDepth is the limit on maps and lists inside one another, the object included.
	maxDepth = 500
	// parserDepth is where the YAML and JSON libraries give up.
	parserDepth = 10_000
)

// extent is what a node would take with its aliases expanded.
type extent struct {
	// size is the length as compact JSON, without escapes. It stops growing past MaxInput.
	size  int
	depth int
}

// measure takes time linear in the text, since each anchor is measured once.
func (r *reader) measure(node *yaml.Node) extent {
	if node.Kind == yaml.AliasNode {
		r.aliases++
		node = node.Alias
	}
	if node.Kind == yaml.ScalarNode {
		return extent{size: scalarSize(node)}
	}
	if node.Anchor != "" {
		if known, found := r.anchors[node]; found {
			return known
		}
		if r.anchors == nil {
			r.anchors = map[*yaml.Node]extent{}
		}
		// If the anchor holds its own alias, that finds this entry and counts as too deep.
		r.anchors[node] = extent{depth: maxDepth + 1}
	}
	total := extent{size: max(len(node.Content)+1, len("{}")), depth: 1}
	for _, child := range node.Content {
		part := r.measure(child)
		total.size = min(total.size+part.size, MaxInput+1)
		total.depth = max(total.depth, part.depth+1)
	}
	if node.Anchor != "" {
		r.anchors[node] = total
	}
	return total
}

func scalarSize(node *yaml.Node) int {
	if node.Style != 0 || node.Tag == tagString {
		return len(node.Value) + len(`""`)
	}
	return cmp.Or(len(node.Value), len("null"))
}

// withinLimits measures the document, and reports each object of it that is too large or too deep.
func (r *reader) withinLimits() bool {
	whole := r.measure(r.root)
	if whole.size > maxObject || whole.depth > maxDepth {
		r.checkItems()
	}
	if r.errors > 0 {
		return false
	}
	r.size = whole.size
	return true
}

// checkItems applies the limits to each item of a List and to the rest of it, or else to the document.
func (r *reader) checkItems() {
	items := r.root
	if items.Kind != yaml.SequenceNode {
		rest := *r.root
		rest.Anchor = ""
		items = &yaml.Node{}
		for i := 0; i < len(rest.Content) && isList(r.root); i += 2 {
			if rest.Content[i].Value == "items" {
				items = resolve(rest.Content[i+1])
				rest.Content = append(rest.Content[:i:i], rest.Content[i+2:]...)
				break
			}
		}
		r.checkExtent(&rest)
	}
	for _, item := range items.Content {
		if !r.hasTooManyErrors() {
			r.checkExtent(item)
		}
	}
}

func (r *reader) checkExtent(node *yaml.Node) {
	switch measured := r.measure(node); {
	case measured.depth > maxDepth:
		r.report(tooDeep(r.at(node)))
	case measured.size > maxObject:
		r.report(objectTooLarge(r.at(node)))
	}
}
