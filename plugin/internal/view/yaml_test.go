package view

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func TestYAMLIsSafeAndReadsBackTheSame(t *testing.T) {
	content := map[string]any{
		"plain": "a\u202eb", "key\u2066": "yes", "block": "one\n\u200ftwo\n", "quoted": "'\u061c: \\u202e",
		"others": []any{"\x1b[2J\u0085\r\n", "0644", "on", "2026-01-02", "", nil, true, 1.5, strings.Repeat("long \u202e ", 40)},
	}
	out, _ := capture(t, Options{}, func(c *Console) { PrintManifests(c, []*object.Object{{Content: content}}, true) })
	if strings.ContainsFunc(out, isControl) {
		t.Errorf("a control character is printed: %q", out)
	}
	var got map[string]any
	must(t, yaml.Unmarshal([]byte(out), &got))
	if difference := cmp.Diff(content, got); difference != "" {
		t.Error(difference)
	}
}
