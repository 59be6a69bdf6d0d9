package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// head is four lines that make what follows an object.
const head = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\n"

func yamlObject(name string) string {
	return "apiVersion: v1\nkind: Secret\nmetadata: {name: " + name + "}\n"
}

func jsonObject(name string) string {
	return `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"` + name + `"}}`
}

func parse(text string) ([]*object.Object, check.Findings) {
	return Parse([]File{{Name: "f", Data: []byte(text)}})
}

func mustParse(t *testing.T, text string) []*object.Object {
	t.Helper()
	objects, findings := parse(text)
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	return objects
}

// summary gives "code:line" for each finding.
func summary(findings check.Findings) string {
	var parts []string
	for _, f := range findings {
		parts = append(parts, fmt.Sprintf("%s:%d", f.Code, f.Position.Line))
	}
	return strings.Join(parts, " ")
}

func TestDocuments(t *testing.T) {
	a, b, jsonA, jsonB := yamlObject("a"), yamlObject("b"), jsonObject("a"), jsonObject("b")
	// Each object is written NAME:LINE/DOCUMENT.
	for name, test := range map[string]struct{ text, want string }{
		"nothing":                      {"", ""},
		"empty values":                 {"null\n---\n~\n---\n{}\n---\n[]\n---\nkind: List\nitems:\n", ""},
		"a leading separator":          {"---\n" + a + "---\n" + b, "a:2/1 b:6/2"},
		"comments count as a document": {"# x\n---\n" + a, "a:3/2"},
		"a comment on the separator":   {a + "---# x\n" + b, "a:1/1 b:5/2"},
		"a value on the separator":     {"--- " + jsonA + "\n--- !!map\n" + b, "a:1/1 b:2/2"},
		"joined files with directives": {"%YAML 1.2\n---\n" + a + "%YAML 1.2\n---\n" + b, "a:3/1 b:8/2"},
		"a mark after the separator":   {a + "---\n\uFEFF# x\n" + b, "a:1/1 b:6/2"},
		"JSON without white space":     {jsonA + jsonB, "a:1/1 b:1/2"},
		"JSON files with marks":        {"\uFEFF" + jsonA + "\uFEFF" + jsonB, "a:1/1 b:1/2"},
		"JSON with comments":           {"# x\n" + jsonA + " # y\n" + jsonB + "\n# z", "a:2/1 b:3/2"},
		"JSON, then YAML":              {jsonA + "\n---\n" + b, "a:1/1 b:3/2"},
		"flow YAML":                    {"{apiVersion: v1, kind: Secret, metadata: {name: 'a'},}", "a:1/1"},
		"an indented document":         {"  apiVersion: v1\n  kind: Secret\n  metadata: {name: a}", "a:1/1"},
		"a sequence":                   {"- " + jsonA + "\n- " + jsonB, "a:1/1 b:2/1"},
		"a List in a List":             {"items:\n- kind: List\n  items:\n  - " + jsonA + "\n- " + jsonB, "a:4/1 b:5/1"},
		"an object with items":         {a + "items: []\n", "a:1/1"},
		"generateName":                 {"apiVersion: v1\nkind: Pod\nmetadata: {generateName: a-}", "a-*:1/1"},
		"a Config":                     {"apiVersion: kapp.k14s.io/v1alpha1\nkind: Config\n", ":1/1"},
		"Flux's Kustomization":         {"apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: a}", "a:1/1"},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, o := range mustParse(t, test.text) {
				got = append(got, fmt.Sprintf("%s:%d/%d", o.DisplayName(), o.Source.Line, o.Source.Document))
			}
			if diff := cmp.Diff(test.want, strings.Join(got, " ")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestFindings(t *testing.T) {
	const secret = "hunter2"
	a := yamlObject("a")
	for name, test := range map[string]struct{ text, want string }{
		"bad indentation":            {head + "data:\n  a:\n    b: c\n   d: hunter2\n", "invalid-syntax:8"},
		"a colon in a value":         {a + "---\n" + head + "x: hunter2: b\n", "invalid-syntax:9"},
		"a key without a colon":      {head + "a: b\nhunter2\n\nc: d\n", "invalid-syntax:6"},
		"an open quote":              {head + "a: \"hunter2\nb: c\n", "invalid-syntax:5"},
		"a value like an alias":      {head + "a: *hunter2\n", "invalid-syntax:5"},
		"an alias across documents":  {head + "a: &x 1\n---\n" + head + "a: *x\n", "invalid-syntax:11"},
		"text after the value":       {"{apiVersion: v1}\n{kind: hunter2}\n", "invalid-syntax:2"},
		"less indented than the top": {"  a: b\n  c: d\n" + a, "invalid-syntax:3"},
		"JSON without a comma":       {"{\n\t\"a\": \"b\",\n\t\"c\": \"hunter2\"\n\t\"d\": 1\n}", "invalid-syntax:4"},
		"JSON cut short":             {jsonObject("a") + "\n{\"kind\":\n\"hunter2\",", "invalid-syntax:3"},
		"a control character":        {head + "a: hunter2\x1b\n", "invalid-encoding:5"},
		"UTF-16 without a mark":      {"a\x00:\x00 \x00b\x00", "invalid-encoding:1"},
		"bad UTF-8 in JSON":          {"{\n\"a\": \"hunter2\xe9\"}", "invalid-encoding:2"},
		"a wrong tag":                {head + "a: !!int hunter2\nb: !!binary hunter2\n", "invalid-value:5 invalid-value:6"},
		"infinity":                   {head + "a: .inf\n", "invalid-value:5"},
		"a JSON number out of range": {strings.Replace(jsonObject("a"), "{", `{"a":1e999,`, 1), "invalid-value:1"},
		"a template":                 {head + "a: {{ hunter2 }}\n", "invalid-value:5"},
		"a null key":                 {head + "~: hunter2\n", "invalid-value:5"},
		"merging a string":           {head + "<<: hunter2\n", "invalid-value:5"},
		"a string":                   {"hunter2", "not-an-object:1"},
		"a null item":                {"items:\n- " + jsonObject("a") + "\n-\n", "not-an-object:3"},
		"a List without items":       {"apiVersion: v1\nkind: List\nitem: []\n", "wrong-field-type:1"},
		"every missing field":        {"metadata: {}\n", "missing-field:1 missing-field:1 missing-field:1"},
		"numbers as names":           {"apiVersion: v1\nkind: Pod\nmetadata:\n  name: 1\n  namespace: 2\n", "wrong-field-type:4 wrong-field-type:5"},
		"metadata as a list":         {"apiVersion: v1\nkind: Pod\nmetadata:\n- name: a\n", "wrong-field-type:3"},
		"labels as a list":           {head + "  labels: [hunter2]\n", "wrong-field-type:5"},
		"a label in a pod template":  {"apiVersion: batch/v1\nkind: Job\nmetadata: {name: a}\nspec:\n  template:\n    metadata:\n      labels:\n        v: 1\n", "wrong-field-type:8"},
		"a key twice in an anchor":   {head + "a: &x\n  b: 1\n  b: hunter2\nc: *x\n", "duplicate-key:7"},
		"a key twice in JSON":        {strings.Replace(jsonObject("a"), "{", "{\"a\":1,\n\"a\":2,", 1), "duplicate-key:2"},
		"keys that read the same":    {head + "on: 1\nyes: 2\n", "duplicate-key:6"},
		"the same kind twice":        {a + "kind: Secret\n", "duplicate-key:4"},
		"two kinds":                  {a + "kind: Pod\n", "missing-separator:4"},
		"two names":                  {a + "metadata: {name: b}\n", "missing-separator:4"},
		"two objects":                {a + a, "missing-separator:4"},
		"two Lists":                  {"items: []\nitems: []\n", "missing-separator:2"},
		"items without a dash":       {"items:\n- kind: Pod\n  metadata: {}\n  kind: Pod\n  metadata: {}\n", "missing-separator:4"},
		"all problems at once":       {"x\n---\n[\n---\n" + a + "a: .nan\n", "not-an-object:1 invalid-syntax:3 invalid-value:8"},
	} {
		t.Run(name, func(t *testing.T) {
			_, findings := parse(test.text)
			if got := summary(findings); got != test.want {
				t.Errorf("got %s, want %s: %v", got, test.want, findings)
			}
			for _, f := range findings {
				if f.Remedy == "" || strings.Contains(f.String(), secret) {
					t.Errorf("no remedy, or a value is quoted: %s", f)
				}
			}
		})
	}
}

func TestCommonMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"```yaml\n" + head:                 "f:1: invalid YAML: a Markdown code fence",
		"a:\u00a0b\n" + head:               "f:1: invalid YAML: a no-break space",
		"{\n// why\n\"a\": 1}":             "f:2: invalid JSON: a comment",
		head + "{{- if .Values.x }}\na: b": "f:5: invalid YAML: a template",
	} {
		if _, findings := parse(text); len(findings) != 1 || !strings.HasPrefix(findings[0].String(), want) {
			t.Errorf("got %v, want %s", findings, want)
		}
	}
}

func TestKappsWordsForMissingFields(t *testing.T) {
	_, findings := Parse([]File{{Name: Stdin, Data: []byte(yamlObject("a") + "---\napiVersion: v1\nkind: Pod\n")}})
	want := "Validation errors:\n- Expected 'metadata.name' on resource 'pod/ (v1) cluster' to be non-empty (stdin doc 2)"
	if err := findings.Err(); err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v", err)
	}
}

func TestMetadataIsTidied(t *testing.T) {
	o := mustParse(t, head+`  namespace:
  labels:
  annotations: {kapp.k14s.io/versioned: }
  finalizers: [x]
  uid: u
  generation: 2
  managedFields: []
status: {}
`)[0]
	want := map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{
		"name": "a", "annotations": map[string]any{"kapp.k14s.io/versioned": ""}, "finalizers": []any{"x"},
	}}
	if diff := cmp.Diff(want, o.Content); diff != "" {
		t.Error(diff)
	}
}

func TestJSONValues(t *testing.T) {
	text := `{"v": [9007199254740993, -0.5, 1e3, "\ud83d\ude00\/\"", "yes", true, null, {"<<": {}}, []],` + jsonObject("a")[1:]
	want := []any{int64(9007199254740993), -0.5, int64(1000), "😀/\"", "yes", true, nil, map[string]any{"<<": map[string]any{}}, []any{}}
	if diff := cmp.Diff(want, mustParse(t, text)[0].Content["v"]); diff != "" {
		t.Error(diff)
	}
}

func TestAliasesShareNothing(t *testing.T) {
	o := mustParse(t, head+"a: &x {m: {k: old}}\nb: *x\nc: {<<: *x}\n")[0]
	object.Set(o.Content, "new", "a", "m", "k")
	if b, c := o.Text("b", "m", "k"), o.Text("c", "m", "k"); b != "old" || c != "old" {
		t.Errorf("got %q and %q", b, c)
	}
}

func TestLocator(t *testing.T) {
	objects := mustParse(t, `# 1
---
kind: SecretList
apiVersion: v1
base: &base
  shared: 6
items:
- metadata:
    name: a
  spec:
    <<: *base
    on: 12
    list:
    - 14
    - key: 15
---
[{"apiVersion": "v1", "kind": "Secret",
  "metadata": {"name": "b"},
  "list": [19,
    {"key": 20}]}]
`)
	for _, test := range []struct {
		object int
		path   string
		want   int
	}{
		{0, "", 8}, {0, "kind", 8}, {0, "metadata name", 9}, {0, "spec shared", 6}, {0, "spec true", 12},
		{0, "spec list 1 key", 15}, {0, "spec list 2", 13}, {0, "spec list 0 absent", 14},
		{1, "", 17}, {1, "metadata name", 18}, {1, "list 0", 19}, {1, "list 1 key", 20},
	} {
		if got := objects[test.object].Locate(strings.Fields(test.path)...).Line; got != test.want {
			t.Errorf("object %d, %q: got line %d, want %d", test.object, test.path, got, test.want)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	var text strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&text, `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web-%[1]d
  labels: {app: web-%[1]d}
spec:
  replicas: 2
  selector:
    matchLabels: {app: web-%[1]d}
  template:
    metadata:
      labels: {app: web-%[1]d}
    spec:
      containers:
      - name: web
        image: example.com/web:1.%[1]d
        ports:
        - containerPort: 8080
`, i)
	}
	files := []File{{Name: "f", Data: []byte(text.String())}}
	b.SetBytes(int64(text.Len()))
	b.ReportAllocs()
	for b.Loop() {
		if objects, findings := Parse(files); len(objects) != 1000 {
			b.Fatal(findings)
		}
	}
}

func TestCommentsInJSON(t *testing.T) {
	const fields = `"apiVersion":"v1","kind":"Secret","metadata":{"name":"a"}`
	for text, want := range map[string]string{
		"// why\n{" + fields + "}":                        "f:1: invalid JSON: a comment",
		"{" + fields + "} // why":                         "f:1: invalid JSON: a comment",
		"{" + fields + "}\n// why\n" + jsonObject("b"):    "f:2: invalid JSON: a comment",
		"{" + fields + ",\n// why\n\"type\": \"x\"}":      "f:2: invalid JSON: a comment",
		"{" + fields + ",\n\"immutable\": true // why\n}": "f:2: invalid JSON: a comment",
		"[\n\n/* why */ {" + fields + "}]":                "f:3: invalid JSON: a comment",
		"{" + fields + "},\n" + jsonObject("b"):           "f:1: invalid JSON: a comma after a whole object",
	} {
		if _, findings := parse(text); len(findings) != 1 || !strings.HasPrefix(findings[0].String(), want) {
			t.Errorf("%q gave %v, want %s", text, findings, want)
		}
	}
	mustParse(t, "{"+fields+`, "type": "http://a/*\"//",}`)
	mustParse(t, "{"+fields+", type: //a}")
}
