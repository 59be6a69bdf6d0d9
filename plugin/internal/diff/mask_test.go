package diff

import (
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func TestMaskNumbersValuesOverARun(t *testing.T) {
	m := NewMasker(config.Builtin())
	secret := objecttest.Parse(t, `{apiVersion: v1, kind: Secret, data: {b: one, a: two, c: one}}`)
	m.Mask(secret)
	got := m.Mask(objecttest.Parse(t, `{apiVersion: v1, kind: Secret, type: Opaque, stringData: {a: three, b: one}}`))
	want := objecttest.Parse(t, `{apiVersion: v1, kind: Secret, type: Opaque, stringData: {a: "<-- value not shown (#3)", b: "<-- value not shown (#2)"}}`)
	if !object.Equal(got.Content, want.Content) {
		t.Errorf("got %v", got.Content)
	}
	if shown := (*Masker)(nil).Mask(secret).Text("data", "a"); shown != "two" {
		t.Errorf("the nil Masker showed %q", shown)
	}
}

func TestMaskClosesSideDoors(t *testing.T) {
	const copied = `'{"apiVersion":"v1","kind":"Secret","stringData":{"old":"canary-old"}}'`
	for _, fields := range []string{
		"kind: Secret, metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: " + copied + "}}",
		"kind: Secret, metadata: {annotations: {kapp.k14s.io/original: 'canary, damaged'}}",
		"kind: ConfigMap, metadata: {annotations: {example.com/source: " + copied + "}}",
		"kind: Secret, data: {a: Y2FuYXJ5LW9uZQ==}, metadata: {annotations: {hint: it is canary-one}}",
		"kind: Secret, stringdata: {a: canary}",
		"kind: Secret, stringData: [canary]",
		"kind: Secret, stringData: {a: {b: canary}}",
	} {
		if text := YAML(NewMasker(config.Builtin()).Mask(objecttest.Parse(t, "{apiVersion: v1, "+fields+"}")).Content); strings.Contains(text, "canary") {
			t.Errorf("shown:\n%s", text)
		}
	}
}

func TestRedact(t *testing.T) {
	m := NewMasker(config.Builtin())
	m.Learn(nil, objecttest.Parse(t, `
apiVersion: v1
kind: Secret
metadata:
  name: postgres
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"apiVersion":"v1","kind":"Secret","stringData":{"a":"canary-old"}}'
data: {encoded: Y2FuYXJ5LW9uZQ==}
stringData: {plain: canary-two-and-more, quoted: 'say "<hi>"', lines: "the first line\nthe second line\n", pin: "4040", flag: "1", user: postgres, word: update, number: 123456}
`))
	for text, want := range map[string]string{
		"xcanary-onex Y2FuYXJ5LW9uZQ== canary-old": "x<redacted>x <redacted> <redacted>",
		"Y2FuYXJ5LXR3by1hbmQtbW9yZQ==":             "<redacted>",
		`value: "canary-two-a..."`:                 `value: "<redacted>..."`,
		`"say \"<hi>\"" "say \"\u003chi\u003e\""`:  `"<redacted>" "<redacted>"`,
		"near the second line":                     "near <redacted>",
		`"4040" is no 123456`:                      `"<redacted>" is no <redacted>`,
		`port 4040 of "postgres" has "1" updated`:  `port 4040 of "postgres" has "1" updated`,
	} {
		if got := m.Redact(text); got != want {
			t.Errorf("Redact(%q) = %q, want %q", text, got, want)
		}
	}
}
