package diff

import (
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func thing(t *testing.T, name, decrypted, spec string) *object.Object {
	t.Helper()
	o := objecttest.Parse(t, "{apiVersion: x.io/v1, kind: Thing, metadata: {name: "+name+"}, spec: "+spec+"}")
	if decrypted != "" {
		o.SetAnnotation(object.AnnotationDecrypted, decrypted)
	}
	return o
}

func TestMaskHidesDecryptedFields(t *testing.T) {
	const spec = "{a/b: canary, env: [{name: public, value: canary}, {name: other, value: canary}]}"
	m := NewMasker(config.Builtin())
	m.Learn(thing(t, "learnt", "v1;spec/a%2Fb;spec/env/*/value", "{}"))
	for name, c := range map[string]struct {
		o          *object.Object
		showsNames bool
	}{
		"by its annotation":  {thing(t, "a", "v1;spec/a%2Fb;spec/env/*/value;spec/gone", spec), true},
		"by its manifest's":  {thing(t, "learnt", "", spec), true},
		"an earlier version": {thing(t, "learnt-ver-1", "", spec), true},
		"a later format":     {thing(t, "a", "v2;spec/other", spec), false},
		"a damaged one":      {thing(t, "a", "v1;spec/%", spec), false},
	} {
		if text := YAML(m.Mask(c.o).Content); strings.Contains(text, "canary") || strings.Contains(text, "public") != c.showsNames {
			t.Errorf("%s:\n%s", name, text)
		}
	}
	if text := YAML(m.Mask(thing(t, "unrelated", "", spec)).Content); strings.Contains(text, notShown) {
		t.Errorf("hidden:\n%s", text)
	}
}

func TestRedactSparesPlainWordsOfDecryptedManifests(t *testing.T) {
	m := NewMasker(config.Builtin())
	m.Learn(thing(t, "a", "v1;spec", "{resource: memory, password: hunter2, both: swordfish}"),
		objecttest.Parse(t, "{apiVersion: v1, kind: Secret, stringData: {a: swordfish}}"))
	if got, want := m.Redact(`out of memory, "memory", hunter2, swordfish`), `out of memory, "<redacted>", <redacted>, <redacted>`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
