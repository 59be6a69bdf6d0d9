package view

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
)

// yaml returns YAML that is safe on a terminal, and still parses to the same content.
func (f formatter) yaml(content map[string]any) string {
	text := diff.YAML(content)
	if f.escape(text) == text {
		return text
	}
	// YAML understands escapes only inside double quotes.
	var document yaml.Node
	var quoted strings.Builder
	encoder := yaml.NewEncoder(&quoted)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if yaml.Unmarshal([]byte(text), &document) != nil || encoder.Encode(quoteControls(&document)) != nil {
		return printable(text)
	}
	return printable(quoted.String())
}

func quoteControls(node *yaml.Node) *yaml.Node {
	if strings.ContainsFunc(node.Value, isControl) {
		node.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteControls(child)
	}
	return node
}
