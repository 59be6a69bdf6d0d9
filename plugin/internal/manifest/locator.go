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
	return new(search).field(node, name)
}

// search remembers the merged maps that it has been through, since an
// unmeasured document may merge a map into itself.
type search struct{ merged map[*yaml.Node]bool }

func (s *search) field(node *yaml.Node, name string) (key, value *yaml.Node) {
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
			if !s.enter(resolve(source)) {
				continue
			}
			if key, value := s.field(resolve(source), name); key != nil {
				return key, value
			}
		}
	}
	return nil, nil
}

func (s *search) enter(node *yaml.Node) bool {
	if s.merged[node] {
		return false
	}
	if s.merged == nil {
		s.merged = map[*yaml.Node]bool{}
	}
	s.merged[node] = true
	return true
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
