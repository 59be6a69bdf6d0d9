package chart

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const demoMetadata = "apiVersion: v2\nname: demo\nversion: 1.0.0\n"

// sources maps a path in a chart to its text.
type sources map[string]string

func (s sources) chart(t *testing.T) *Chart {
	t.Helper()
	setUpHelmLoader()
	all := sources{"Chart.yaml": demoMetadata}
	maps.Copy(all, s)
	var files []*archive.BufferedFile
	for _, name := range slices.Sorted(maps.Keys(all)) {
		files = append(files, &archive.BufferedFile{Name: name, Data: []byte(all[name])})
	}
	loaded, err := loader.LoadFiles(files)
	if err != nil {
		t.Fatal(err)
	}
	return &Chart{helm: loaded, digest: fmt.Sprint(all)}
}

func configMapText(name, data string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\ndata:\n  " + data + "\n"
}

func crdText(kind string) string {
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %ss.example.com}
spec: {group: example.com, names: {kind: %s}, versions: [{name: v1, served: true}, {name: v0, served: false}]}
`, strings.ToLower(kind), kind)
}

func valuesOf(t *testing.T, text string) Values {
	t.Helper()
	values, findings := ReadValues(t.Context(), ValueSources{Files: []string{"-"}, Stdin: strings.NewReader(text)})
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	return values
}

func mustRender(t *testing.T, c *Chart, values string, release Release) *Rendering {
	t.Helper()
	rendering, findings := c.Render(t.Context(), valuesOf(t, values), release)
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	return rendering
}

// outline gives each object's name, and its data if it has any.
func (r *Rendering) outline() string {
	var parts []string
	for _, o := range r.Objects {
		parts = append(parts, o.Name()+strings.TrimPrefix(strings.TrimPrefix(fmt.Sprint(o.Map("data")), "map[]"), "map"))
	}
	return strings.Join(parts, " ")
}

func findingLines(findings check.Findings) string {
	var lines []string
	for _, finding := range findings {
		lines = append(lines, finding.String())
	}
	return strings.Join(lines, "\n")
}

func TestRenderAcceptsWhatHelmDoes(t *testing.T) {
	a, b := configMapText("a", "k: v"), configMapText("b", "k: v")
	for name, test := range map[string]struct{ template, want string }{
		"comments only":         {"# one\n---\n# two\n---\n" + a + "---\nnull\n---\n{}", "a[k:v]"},
		"text after ---":        {a + "--- " + b, "a[k:v] b[k:v]"},
		"text right after ---":  {a + "---" + b, "a[k:v] b[k:v]"},
		"indented first line":   {"\n  " + a + "---\n\t" + b, "a[k:v] b[k:v]"},
		"repeated key":          {configMapText("a", "k: v\n  k: w"), "a[k:w]"},
		"repeated identity":     {a + b, "b[k:v]"},
		"List with a null item": {"apiVersion: v1\nkind: List\nitems:\n-\n- {apiVersion: v1, kind: Pod, metadata: {name: p, labels: {a: }}}", "p"},
		"unended block":         {strings.TrimSpace(configMapText("a", "k: |\n    v")), "a[k:v\n]"},
		"sorted keys":           {configMapText("a", `k: {{ $d := dict "c" 1 "a" 2 "b" 3 }}x{{ keys $d | join "" }}{{ values $d | join "" }}`), "a[k:xabc231]"},
		"lookup offline":        {configMapText("a", `k: x{{ lookup "v1" "Pod" "" "" | len }}`), "a[k:x0]"},
		"release":               {configMapText("a", `k: {{ with .Release }}{{ .Name }}{{ .Namespace }}{{ .Revision }}{{ .IsUpgrade }}{{ end }}`), "a[k:webprod3true]"},
	} {
		t.Run(name, func(t *testing.T) {
			got := mustRender(t, sources{"templates/a.yaml": test.template}.chart(t), "", Release{Name: "web", Namespace: "prod", Revision: 3})
			if got.outline() != test.want {
				t.Errorf("got %q, want %q", got.outline(), test.want)
			}
			if got.Chart.Calls != nil || got.Chart.Lookups != nil {
				t.Errorf("recorded %+v", got.Chart)
			}
		})
	}
}

func TestRenderDependencies(t *testing.T) {
	c := sources{
		"Chart.yaml": demoMetadata + `dependencies:
- {name: db, version: 2.0.0, alias: one, condition: one.enabled, import-values: [shared]}
- {name: db, version: 2.0.0, alias: two, tags: [extra]}`,
		"values.yaml":                   "global: {zone: eu}\ntags: {extra: false}",
		"templates/top.yaml":            configMapText("top", "k: x{{ .Values.port }}"),
		"templates/NOTES.txt":           "top notes",
		"charts/db/Chart.yaml":          "apiVersion: v2\nname: db\nversion: 2.0.0",
		"charts/db/values.yaml":         "exports: {shared: {port: 5}}",
		"charts/db/crds/a.yaml":         crdText("Table"),
		"charts/db/templates/NOTES.txt": "db notes",
		"charts/db/templates/db.yaml":   configMapText("{{ .Chart.Name }}", `k: {{ .Values.global.zone }}{{ $_ := set .Values.global "zone" "spoilt" }}`),
	}.chart(t)
	// One chart serves all, to show that a rendering leaves it as it was.
	for _, test := range []struct{ values, want string }{
		{"one: {enabled: false}", "top[k:x]"},
		{"", "tables.example.com one[k:eu] top[k:x5]"},
		{"tags: {extra: true}\nglobal: {zone: us}", "tables.example.com one[k:us] two[k:us] top[k:x5]"},
		{"", "tables.example.com one[k:eu] top[k:x5]"},
	} {
		got := mustRender(t, c, test.values, Release{})
		if got.outline() != test.want || got.Chart.Notes != "top notes" {
			t.Errorf("%q: got %q with notes %q, want %q", test.values, got.outline(), got.Chart.Notes, test.want)
		}
		if crd := got.Objects[0]; crd.Is(object.CustomResourceDefinition) {
			want := map[string]string{object.AnnotationChartCRD: "v1;db;2.0.0", object.AnnotationDeleteStrategy: "orphan"}
			if !maps.Equal(crd.Annotations(), want) {
				t.Errorf("the CRD has %v", crd.Annotations())
			}
		}
	}
}

func TestRenderCRDsAndAPIs(t *testing.T) {
	c := sources{
		"crds/a.yaml":      crdText("Table") + "---\n" + crdText("Chair"),
		"crds/b.yaml":      crdText("Table") + "# {{ not a template",
		"templates/a.yaml": crdText("Chair"),
		"templates/b.yaml": configMapText("has", `k: x{{ range list "apps/v1" "a/v1" "example.com/v1/Table" "example.com/v0" }}
			{{- if $.Capabilities.APIVersions.Has . }} {{ . }}{{ end }}{{ end }}`),
	}.chart(t)
	const both, cluster = "tables.example.com chairs.example.com ", "a/v1"
	for _, test := range []struct {
		release Release
		want    string
	}{
		{Release{Install: true}, both + "has[k:x apps/v1 example.com/v1/Table]"},
		{Release{APIVersions: []string{cluster}}, both + "has[k:x a/v1 example.com/v1/Table]"},
		{Release{APIVersions: []string{cluster}, Offline: true}, both + "has[k:x apps/v1 a/v1 example.com/v1/Table]"},
		{Release{SkipCRDs: true}, "chairs.example.com has[k:x apps/v1]"},
	} {
		if got := mustRender(t, c, "", test.release).outline(); got != test.want {
			t.Errorf("%+v: got %q, want %q", test.release, got, test.want)
		}
	}
}

func TestRenderPositions(t *testing.T) {
	c := sources{"crds/a.yaml": "\n" + crdText("Table"), "templates/a.yaml": "\n" + configMapText("a", "k: v")}.chart(t)
	c.folder = t.TempDir()
	onDisk := filepath.Join(c.folder, "templates", "a.yaml")
	if err := os.MkdirAll(onDisk, 0o700); err != nil {
		t.Fatal(err)
	}
	objects := mustRender(t, c, "", Release{}).Objects
	if got := objects[0].Locate("kind").String(); got != "demo/crds/a.yaml:3" {
		t.Errorf("the CRD's kind is at %s", got)
	}
	if got := objects[1].Locate("kind").String(); got != onDisk {
		t.Errorf("the ConfigMap's kind is at %s", got)
	}
}

func TestRenderFindings(t *testing.T) {
	template := func(text string) sources {
		return sources{"templates/a.yaml": "\n" + text, "templates/_h.tpl": "{{ define \"h\" }}\n\n{{ .Values.no.such }}{{ end }}"}
	}
	schema := func(property string) sources {
		return sources{"values.schema.json": `{"properties": {"a": ` + property + `}}`}
	}
	const at, refuses = "demo/templates/a.yaml:2: ", `: the schema of chart demo refuses "a`
	for name, test := range map[string]struct {
		chart        sources
		values, want string
	}{
		"parse":    {template("{{ nope }}"), "", at + `function "nope" not defined`},
		"required": {template(`{{ required "give a" .Values.a }}`), "", at + "give a"},
		"in a helper": {template(`{{ include "h" . }}`), "",
			"demo/templates/_h.tpl:3: at <.Values.no.such>: nil pointer evaluating interface {}.such (reached from demo/templates/a.yaml:2)"},
		"fail": {template(`{{ fail (printf "%s %q %s %s" .Values.env .Values.a .Values.password (b64enc .Values.password)) }}`),
			`{env: prod, a: 'hunter"22', password: abc}`, at + `prod "<redacted>" <redacted> <redacted>`},
		"short values": {template(`{{ fail (printf "cannot apply to %s://u:%s@db" .Values.key .Values.password) }}`),
			`{key: app, password: a+b}`, at + `cannot apply to <redacted>://u:<redacted>@db`},
		"function's error": {template("{{ mustToDate `2006` .Values.a }}"), "a: hunter22",
			at + "at <mustToDate `2006` .Values.a>: " + `error calling mustToDate: parsing time "<redacted>" as "2006": cannot parse "<redacted>" as "2006"`},
		"tpl's text": {template("{{ tpl (toYaml .Values) . }}"), "a: x{{hunter}}",
			at + "at <tpl (toYaml .Values) .>: error calling tpl: its text is no valid template: function <redacted> not defined"},
		"tpl's run": {template("{{ tpl .Values.a . }}"), "a: hunter{{ .Values.x.z }}", at + "at <.Values.x.z>: nil pointer evaluating interface {}.z"},
		"YAML": {template("{{ repeat 3 \"\\n\" }}a: b: c"), "",
			"demo/templates/a.yaml: invalid YAML: mapping values are not allowed in this context (line 5 of the rendered output); check the indentation, quotes and brackets here"},
		"subchart's values": {sources{"charts/db/Chart.yaml": "apiVersion: v2\nname: db\nversion: 2.0.0"}, "db: hunter22", "stdin:1: the values of the subchart db must be a map"},
		"kubeVersion": {sources{"Chart.yaml": demoMetadata + "kubeVersion: '>=1.40'"}, "",
			"the chart demo needs Kubernetes >=1.40, not v1.30.1-eks-1; use another version of the chart"},
		"deprecated": {sources{"Chart.yaml": demoMetadata + "deprecated: true"}, "", "the chart demo is deprecated; look for its successor"},
		"pattern":    {schema(`{"pattern": "^x"}`), "\na: hunter22", "stdin:2" + refuses + `": it must match ^x`},
		"item":       {schema(`{"items": {"maximum": 3}}`), "a:\n- 1\n- 77", "stdin:3" + refuses + `.1": it must be at most 3`},
		"extra key":  {schema(`{"additionalProperties": false}`), "a:\n  b: 1", "stdin:2" + refuses + `.b": it has no such key`},
		"alternatives": {schema(`{"anyOf": [{"type": "null"}, {"enum": ["x"]}]}`), "a: hunter22",
			"stdin:1" + refuses + `": it fits none of the alternatives (got string, want null; value must be 'x')`},
		"URN": {schema(`{"$ref": "urn:x:y"}`), "a: 1", ""},
		"subchart's schema": {sources{"charts/db/Chart.yaml": "apiVersion: v2\nname: db\nversion: 2.0.0", "charts/db/values.schema.json": `{"required": ["a"]}`}, "",
			`demo/charts/db/values.schema.json: the schema of chart db refuses "db": missing property 'a'`},
		"what Helm logs": {sources{"values.yaml": "a: {b: {c: 1}}"}, "a: {b: hunter22}", `stdin:1: "a.b" is not a map, but the chart's default is; write its keys below it`},
	} {
		t.Run(name, func(t *testing.T) {
			rendering, findings := test.chart.chart(t).Render(t.Context(), valuesOf(t, test.values), Release{KubeVersion: "v1.30.1-eks-1"})
			if got := findingLines(findings); got != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
			if (rendering == nil) != (findings.Err() != nil) {
				t.Errorf("got the rendering %v", rendering)
			}
		})
	}
}

func TestRenderEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	c := sources{"templates/a.yaml": "{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}"}.chart(t)
	if _, findings := c.Render(ctx, Values{}, Release{}); findingLines(findings) != "stopped while rendering the chart: context deadline exceeded" {
		t.Errorf("got %v", findings)
	}
}

func TestRenderMarksCRDs(t *testing.T) {
	annotated := func(annotation string) string {
		return strings.Replace(crdText("Table"), "metadata: {", "metadata: {annotations: {"+annotation+"}, ", 1)
	}
	const copied = `{{ .Files.Get "crds/a.yaml" }}`
	for name, test := range map[string]struct {
		chart      sources
		file, mark string
	}{
		"also a hook of Helm 2":  {sources{"crds/a.yaml": annotated("helm.sh/hook: crd-install"), "templates/a.yaml": copied}, "demo/crds/a.yaml", "v1;demo;1.0.0"},
		"also a hook to upgrade": {sources{"crds/a.yaml": crdText("Table"), "templates/a.yaml": annotated("helm.sh/hook: pre-upgrade")}, "demo/crds/a.yaml", "v1;demo;1.0.0"},
		"also a template":        {sources{"crds/a.yaml": crdText("Table"), "templates/a.yaml": copied}, "demo/templates/a.yaml", "v1;demo;1.0.0"},
		"only a template":        {sources{"templates/a.yaml": crdText("Table")}, "demo/templates/a.yaml", ""},
		"in a subchart that has no version of its own": {
			sources{"charts/crds/Chart.yaml": "apiVersion: v2\nname: crds\nversion: 0.0.0", "charts/crds/crds/a.yaml": crdText("Table")},
			"demo/charts/crds/crds/a.yaml", "v1;crds;1.0.0",
		},
	} {
		t.Run(name, func(t *testing.T) {
			objects := mustRender(t, test.chart.chart(t), "", Release{}).Objects
			if len(objects) != 1 {
				t.Fatalf("got %v", objects)
			}
			file, annotations := objects[0].Source.File, objects[0].Annotations()
			if file != test.file || annotations[object.AnnotationChartCRD] != test.mark || (annotations[object.AnnotationDeleteStrategy] == "orphan") != (test.mark != "") {
				t.Errorf("got %v from %s, want the mark %q from %s", annotations, file, test.mark, test.file)
			}
		})
	}
}
