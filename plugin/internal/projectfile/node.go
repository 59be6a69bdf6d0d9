package projectfile

import (
	"maps"
	"slices"
	"strconv"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// node is a value of the document that knows where it is.
type node struct {
	document *object.Object
	path     []string
	// label is what messages call it.
	label string
	value any
}

func (n node) position() object.Position { return n.document.Locate(n.path...) }

func (n node) child(step, label string, value any) node {
	return node{document: n.document, path: append(slices.Clip(n.path), step), label: label, value: value}
}

// keys returns the keys of a map, sorted.
func (n node) keys() []string {
	content, _ := n.value.(map[string]any)
	return slices.Sorted(maps.Keys(content))
}

// field returns an entry of a map. One that is missing has the position of the map.
func (n node) field(key string) (field node, found bool) {
	content, _ := n.value.(map[string]any)
	value, found := content[key]
	return n.child(key, key, value), found
}

// items returns the items of a list.
func (n node) items() []node {
	list, _ := n.value.([]any)
	items := make([]node, len(list))
	for i, value := range list {
		items[i] = n.child(strconv.Itoa(i), "an item of "+n.label, value)
	}
	return items
}

func is[T any](n node) bool {
	_, ok := n.value.(T)
	return ok
}

func (n node) isEmptyList() bool { return is[[]any](n) && len(n.items()) == 0 }

// describe names the type of the value without quoting it.
func (n node) describe() string {
	switch n.value.(type) {
	case nil:
		return "empty"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	case []any:
		return "a list"
	case map[string]any:
		return "a map"
	default:
		return "a number"
	}
}
