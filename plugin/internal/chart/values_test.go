package chart

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func TestReadValuesMerges(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"a.yaml": "m: {a: 1, b: 2}\nlist: [1, 2]\ngone: x\n---\nm: {b: yes}",
		"b.yaml": "m: null\n---\nm: {c: 010}\nlist: [3]\ngone: null",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	values, findings := ReadValues(t.Context(), ValueSources{
		Files: []string{"a.yaml", "b.yaml"}, JSON: []string{`{"m": {"j": 1}}`, "k=[true],i=0"},
		Set: []string{"i=1,s=1,list[1]=x"}, String: []string{"s=2"}, File: []string{"f=-"}, Literal: []string{"l=a,b"},
		Stdin: strings.NewReader("text\r\n"),
	})
	want := map[string]any{
		"m": map[string]any{"a": 1.0, "b": true, "c": 8.0, "j": 1.0}, "list": []any{3.0, "x"}, "gone": nil,
		"k": []any{true}, "i": int64(1), "s": "2", "f": "text\r\n", "l": "a,b",
	}
	if len(findings) > 0 || !reflect.DeepEqual(values.merged, want) {
		t.Errorf("got %#v, %v", values.merged, findings)
	}
	for key, want := range map[string]string{"m.a": "a.yaml:1", "m.b": "a.yaml:5", "list.0": "b.yaml:4", "list.1": "--set", "s": "--set-string", "m.z": ""} {
		if got := values.locate(strings.Split(key, ".")); got.String() != want {
			t.Errorf("%s is at %q, want %q", key, got, want)
		}
	}
}

func TestReadValuesAsPeopleSaveThem(t *testing.T) {
	const clean = "a:\n  b: |\n    é\n    x\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{"\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), wide, "\t#\ta\n---\n" + clean + "#\tb\n---\n"} {
		if got := valuesOf(t, text).merged; !reflect.DeepEqual(got, valuesOf(t, clean).merged) {
			t.Errorf("%q gives %v", text, got)
		}
	}
}

func TestReadValuesErrorsQuoteNoValue(t *testing.T) {
	stdin := func(text string) ValueSources {
		return ValueSources{Files: []string{"-"}, Stdin: strings.NewReader(text)}
	}
	for _, test := range []struct {
		sources ValueSources
		want    string
	}{
		{stdin("a: 1\nb: hunter: 2"), "stdin:2: invalid YAML"},
		{stdin("a: *hunter"), "stdin:1: invalid YAML: an alias"},
		{stdin("hunter"), "stdin:1: the document is not a map"},
		{ValueSources{Files: []string{"."}}, ".: values cannot be read from a folder"},
		{ValueSources{File: []string{"a=no-such-file"}}, "no-such-file: cannot be read"},
		{ValueSources{Set: []string{"pw=a,hunter"}}, `--set: the argument that starts with the key "pw" has a key without a value`},
		{ValueSources{Set: []string{"a=1", "hunter"}}, "--set: argument 2 has a key without a value"},
		{ValueSources{Set: []string{"a=1", "a.b=hunter"}}, `--set: the argument that starts with the key "a.b" takes an earlier value`},
		{ValueSources{String: []string{"pw={hunter"}}, `--set-string: the argument that starts with the key "pw" has a list`},
		{ValueSources{Set: []string{"pw=a,b[hunter]"}}, `--set: the argument that starts with the key "pw" has an invalid list index`},
		{ValueSources{JSON: []string{`{"pw": "hunter=`}}, "--set-json: argument 1 is not valid JSON"},
		{ValueSources{JSON: []string{"pw=hunter"}}, `--set-json: the argument that starts with the key "pw" is not valid JSON`},
	} {
		_, findings := ReadValues(t.Context(), test.sources)
		if got := findingLines(findings); len(findings) != 1 || !strings.HasPrefix(got, test.want) || strings.Contains(got, "hunter") {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestMisspeltKeys(t *testing.T) {
	c := sources{
		"Chart.yaml": demoMetadata + "dependencies: [{name: db, version: 2.0.0, alias: store, condition: store.enabled}]",
		"values.yaml": `image: {tag: a}  # Prefer fixed tags.
port: 1
# ports: []
podAnnotations: {tag: a}
config: {port: 1}
extra: {LEVEL_A: 1}`,
		"values.schema.json":         `{"properties": {"timeout": {}}}`,
		"templates/a.yaml":           "# {{ .Values.image.tag }}{{ .Values.port }}{{ .Values.hidden }}{{ toJson .Values.config }}{{ with .Values.extra }}{{ toJson . }}{{ end }}",
		"charts/db/Chart.yaml":       "apiVersion: v2\nname: db\nversion: 2.0.0",
		"charts/db/templates/a.yaml": "# {{ .Values.size }}",
	}.chart(t)
	for values, want := range map[string]string{
		"image:\n  tags: b":         `stdin:2: "image.tags" is not a key that the chart knows; did you mean "tag"?`,
		"Image: {tag: b}":           `did you mean "image"?`,
		"timeuot: 1":                `did you mean "timeout"?`,
		"hiden: 1":                  `did you mean "hidden"?`,
		"store: {sise: 1}":          `did you mean "size"?`,
		"store: {enable: true}":     `did you mean "enabled"?`,
		"store: {enabled: 'false'}": "write true or false, without quotes",
		"ports: [1]":                "",
		"unrelated: 1":              "",
		"podAnnotations: {tab: a}":  "",
		"config: {sort: 1}":         "",
		"extra: {LEVEL_B: 1}":       "",
	} {
		if got := findingLines(c.checkKeys(valuesOf(t, values))); !strings.HasSuffix(got, want) || (got == "") != (want == "") {
			t.Errorf("%q: got %q, want %q", values, got, want)
		}
	}
}

func TestSchemaWithRemoteReference(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/silent" {
			<-r.Context().Done()
		}
		_, _ = w.Write([]byte(`{"required": ["a"]}`))
	}))
	defer server.Close()
	schema, err := compileSchema(t.Context(), []byte(`{"$ref": "`+server.URL+`/s.json"}`))
	if err != nil || schema.Validate(map[string]any{}) == nil {
		t.Errorf("the reference was not followed: %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := compileSchema(ctx, []byte(`{"$ref": "`+server.URL+`/silent"}`)); err == nil {
		t.Error("a server that never answers gave no error")
	}
}
