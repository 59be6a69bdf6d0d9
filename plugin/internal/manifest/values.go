package manifest

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
)

// value builds the JSON value of a node. Each alias gets a copy of its own.
func (r *reader) value(node *yaml.Node) any {
	switch node = resolve(node); node.Kind {
	case yaml.MappingNode:
		return r.mapping(node)
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			list[i] = r.value(item)
		}
		return list
	default:
		value, valid := scalar(node)
		if !valid {
			r.fail(CodeValue, node, "the value does not fit its tag", "remove the tag, or correct the value")
			return nil
		}
		if value, valid = jsonScalar(value); !valid {
			r.fail(CodeValue, node, "the number is infinite or undefined, which JSON cannot hold", "quote it")
		}
		return value
	}
}

func (r *reader) mapping(node *yaml.Node) map[string]any {
	content := make(map[string]any, len(node.Content)/2)
	overwritten := false
	for pair := range slices.Chunk(node.Content, 2) {
		if isMerge(pair[0]) {
			r.merge(content, pair[1])
			continue
		}
		key, valid := keyText(pair[0])
		if !valid {
			r.fail(CodeValue, pair[0], "a key must be a string, a number or a boolean", "quote it, or render the file first if it is a template")
			continue
		}
		before := len(content)
		content[key] = r.value(pair[1])
		overwritten = overwritten || len(content) == before
	}
	if overwritten {
		r.reportDuplicates(node)
	}
	return content
}

// merge follows kubectl: merged keys replace those written above the "<<", and the first map of a list wins.
func (r *reader) merge(content map[string]any, value *yaml.Node) {
	for _, source := range slices.Backward(mergeSources(value)) {
		if resolve(source).Kind != yaml.MappingNode {
			r.fail(CodeValue, source, "only maps can be merged with <<", "give it a map or a list of maps, or quote the key")
			continue
		}
		maps.Copy(content, r.mapping(resolve(source)))
	}
}

func isMerge(key *yaml.Node) bool {
	return key.Kind == yaml.ScalarNode && key.Value == "<<" && key.Tag == "!!merge"
}

func mergeSources(value *yaml.Node) []*yaml.Node {
	if value.Kind == yaml.SequenceNode {
		return value.Content
	}
	return []*yaml.Node{value}
}
