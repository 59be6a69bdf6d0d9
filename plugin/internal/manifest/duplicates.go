package manifest

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
)

// reportDuplicates warns of each key that a map writes again.
func (r *reader) reportDuplicates(node *yaml.Node) {
	if r.document.dialect != Plain {
		return
	}
	first := map[string]*yaml.Node{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, valid := keyText(pair[0])
		switch {
		case !valid || isMerge(pair[0]):
		case first[key] == nil:
			first[key] = pair[0]
		default:
			r.report(check.Finding{
				Code: CodeDuplicateKey, Severity: check.Warning, Position: r.at(pair[0]),
				Message: r.describeDuplicate(key, first[key]),
				Remedy:  "the last one wins, so remove the other",
			})
		}
	}
}

// lacksSeparator reports a map that is two objects with no --- between them. Letting the last key
// win would drop the first object, and a deploy would then prune it.
func (r *reader) lacksSeparator(node *yaml.Node) bool {
	identifying := []string{"apiVersion", "kind", "metadata", "items"}
	var first [4][]*yaml.Node
	var earliest, original *yaml.Node
	lost := false
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0].Value
		i := slices.Index(identifying, key)
		if i < 0 {
			continue
		}
		if first[i] == nil {
			first[i] = pair
			continue
		}
		// One such key that only says the same thing twice loses nothing.
		lost = lost || earliest != nil || key == "items" || pair[1].Value != first[i][1].Value ||
			text(pair[1], "name") != "" && text(first[i][1], "name") != "" && text(pair[1], "name") != text(first[i][1], "name")
		if earliest == nil {
			earliest, original = pair[0], first[i][0]
		}
		if lost {
			r.fail(CodeMissingSeparator, earliest, r.describeDuplicate(earliest.Value, original), "is --- missing between two objects?")
			return true
		}
	}
	return false
}

func (r *reader) describeDuplicate(key string, first *yaml.Node) string {
	return fmt.Sprintf("duplicate key %.253q, first on line %d", key, r.at(first).Line)
}
