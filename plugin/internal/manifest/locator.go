package manifest

import (
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// locator finds the lines of one object's fields.
type locator struct {
	tree func() *yaml.Node
	// path leads from the top of the document to the object.
	path []string
	// offset is the number of lines above the document.
	offset int
}

// Line implements object.Locator.
func (l locator) Line(path ...string) int {
	node := l.tree()
	line := node.Line
	for _, step := range slices.Concat(l.path, path) {
		var start *yaml.Node
		if start, node = child(node, step); start == nil {
			break
		}
		line = start.Line
	}
	return l.offset + line
}

// child returns where an entry of a map or list starts, and its value.
func child(node *yaml.Node, step string) (start, value *yaml.Node) {
	if node.Kind != yaml.SequenceNode {
		return field(node, step)
	}
	index, err := strconv.Atoi(step)
	if err != nil || index < 0 || index >= len(node.Content) {
		return nil, nil
	}
	return node.Content[index], resolve(node.Content[index])
}

// field returns the entry of a map that gives a key its value, or nils.
func field(node *yaml.Node, name string) (key, value *yaml.Node) {
	return findField(node, name, map[*yaml.Node]bool{})
}

// findField skips the merged maps that it has seen, since a map may merge itself until the limits have been checked.
func findField(node *yaml.Node, name string, seen map[*yaml.Node]bool) (key, value *yaml.Node) {
	if node == nil || node.Kind != yaml.MappingNode {
		return nil, nil
	}
	for i := len(node.Content) - 2; i >= 0; i -= 2 {
		key, value = node.Content[i], node.Content[i+1]
		if !isMerge(key) {
			if text, valid := keyText(key); valid && text == name {
				return key, resolve(value)
			}
			continue
		}
		for _, source := range mergeSources(value) {
			if source = resolve(source); seen[source] {
				continue
			}
			seen[source] = true
			if key, value := findField(source, name, seen); key != nil {
				return key, value
			}
		}
	}
	return nil, nil
}

// text returns the scalar under a key as it is written, or "".
func text(node *yaml.Node, name string) string {
	if _, value := field(node, name); value != nil && !isNull(value) {
		return value.Value
	}
	return ""
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
