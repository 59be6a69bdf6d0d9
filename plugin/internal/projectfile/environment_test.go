package projectfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const platform = head + `apps:
- {name: certs, chart: repo/certs}
- name: shop
  namespace: shop
  needs: [certs, debug]
  files: base
  set: {b: 1}
  preflight: [A]
- {name: debug, files: missing, enabled: false}
environments:
- {name: staging, contexts: staging}
- name: prod
  contexts: [eu, us]
  apps:
    certs: {enabled: false}
    shop: {namespace: live, needs: debug, files: prod, set: a=2, preflight: []}
    debug: {enabled: true}
- {name: edge, contexts: edge, apps: {shop: {namespace: live, needs: [], files: prod, set: a=2, preflight: []}, certs: {enabled: false}}}
`

func at(line int) object.Position { return object.Position{File: "dir/p.yaml", Line: line} }

func TestEnvironment(t *testing.T) {
	for _, want := range []*Environment{
		{Project: "p", Name: "staging", Contexts: []Named{{"staging", at(14)}}, Apps: []App{
			{Name: "certs", Position: at(5), Flags: []Flag{{"chart", []string{"repo/certs"}, at(5)}}},
			{Name: "shop", Namespace: "shop", Position: at(6), Needs: []Named{{"certs", at(8)}}, Flags: []Flag{
				{"file", []string{"dir/base"}, at(9)}, {"set", []string{"b=1"}, at(10)}, {"preflight", []string{"A"}, at(11)},
			}},
		}},
		{Project: "p", Name: "edge", Contexts: []Named{{"edge", at(21)}}, Apps: []App{
			{Name: "shop", Namespace: "live", Position: at(6), Flags: []Flag{
				{"file", []string{"dir/base", "dir/prod"}, at(21)}, {"set", []string{"b=1", "a=2"}, at(21)}, {"preflight", nil, at(21)},
			}},
		}},
	} {
		t.Run(want.Name, func(t *testing.T) {
			got, findings := readEnvironment(t, platform, want.Name)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(findings, diff)
			}
		})
	}
}

func TestEnvironmentErrors(t *testing.T) {
	for name, test := range map[string]struct{ text, environment, want string }{
		"none chosen":      {platform, "", "13: no environment was chosen; give -e one of staging, prod, edge"},
		"unknown":          {platform, "dev", `13: unknown environment "dev"; give -e one of staging, prod, edge`},
		"file without any": {oneApp("chart: c"), "dev", `1: unknown environment "dev"; the project has none`},
		"app turned on":    {platform, "prod", `12: cannot read "dir/missing" of files`},
		"line of the item": {oneApp("files: [base,\n  gone]"), "", `7: cannot read "dir/gone" of files`},
		"chart folder":     {oneApp("chart: ./gone"), "", `6: cannot read "dir/gone" of chart`},
		"chart archive":    {oneApp("chart: gone.tgz"), "", `6: cannot read "dir/gone.tgz" of chart`},
		"setFile":          {oneApp("chart: c, setFile: a=hunter2"), "", "6: cannot read a file of setFile"},
	} {
		t.Run(name, func(t *testing.T) {
			_, findings := readEnvironment(t, test.text, test.environment)
			checkErrors(t, findings, test.want)
		})
	}
}

func TestFlags(t *testing.T) {
	absolute := t.TempDir()
	for keys, want := range map[string]string{
		"files: ['a,b', 'https://host/a', " + absolute + "]": "file[dir/a,b https://host/a " + absolute + "]",

		"kustomize: ../dir/charts":                   "kustomize[dir/charts]",
		"chart: charts/db":                           "chart[dir/charts/db]",
		"chart: charts/other":                        "chart[charts/other]",
		"chart: 'oci://host/a.tgz'":                  "chart[oci://host/a.tgz]",
		"chart: base, repo: r":                       "chart[base]repo[r]",
		"chart: base, repo: ''":                      "chart[dir/base]repo[]",
		"chart: c, wait: no, waitConcurrency: 3":     "chart[c]wait[false]wait-concurrency[3]",
		"chart: c, maxDeletes: 3, validate: true":    "chart[c]max-deletes[3]validate[true]",
		"chart: c, maxDeletes: 5%, validate: warn":   "chart[c]max-deletes[5%]validate[warn]",
		"chart: c, set: {c: null, b: true, a.b: 1}":  "chart[c]set[a.b=1 b=true c=null]",
		"chart: c, set: 'a=1,b={c,d}'":               "chart[c]set[a=1,b={c,d}]",
		"chart: c, setLiteral: {a: 'b,c'}":           "chart[c]set-literal[a=b,c]",
		"chart: c, setFile: {a: 'a,b'}":              `chart[c]set-file[a=dir/a\,b]`,
		`chart: c, setFile: 'a\.b=a\,b,c[0]=./base'`: `chart[c]set-file[a\.b=dir/a\,b c[0]=dir/base]`,
	} {
		t.Run(keys, func(t *testing.T) {
			e, findings := readEnvironment(t, oneApp(keys), "")
			checkErrors(t, findings)
			got := ""
			for _, flag := range e.Apps[0].Flags {
				got += fmt.Sprintf("%s%s", flag.Name, flag.Values)
			}
			if got != want || e.Name != "" || e.Contexts != nil {
				t.Errorf("got %s in %+v, want %s", got, e, want)
			}
		})
	}
}

func TestHelmReadsAMapAsWritten(t *testing.T) {
	for _, text := range []string{"", "a,b=c", `C:\dir\`, `a\,b`, "{a,b}", "a{b}", "$1", "two\nlines"} {
		e, findings := readEnvironment(t, oneApp(fmt.Sprintf(`chart: c, setString: {'a\.b,c': %q}`, text)), "")
		checkErrors(t, findings)
		got, err := strvals.ParseString(e.Apps[0].Flags[1].Values[0])
		if diff := cmp.Diff(map[string]any{"a.b,c": text}, got); diff != "" {
			t.Error(err, diff)
		}
	}
}

func TestFormsOfAFile(t *testing.T) {
	const plain = head + "apps:\n- name: a\n  files: [base]\n- name: b\n  files: [base]\n"
	crlf := strings.ReplaceAll(plain, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	want, _ := readEnvironment(t, plain, "")
	for name, text := range map[string]string{
		"BOM": "\ufeff" + plain, "CRLF": crlf, "UTF-16": wide,
		"separators": "# note\n---\n" + plain + "---\n",
		"anchor":     head + "apps:\n- {name: a, files: &f [base]}\n- {name: b, files: *f}\n",
		"merge key":  head + "apps:\n- &a {name: a, files: [base]}\n- {<<: *a, name: b}\n",
		"JSON": "{\n\t" + `"apiVersion": "kapp.k14s.io\/v1alpha1", "kind": "Project", "name": "p",
			"apps": [{"name": "a", "files": ["base"]}, {"name": "b", "files": ["base"]}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			got, findings := readEnvironment(t, text, "")
			if diff := cmp.Diff(want, got, cmpopts.IgnoreTypes(object.Position{})); diff != "" {
				t.Error(findings, diff)
			}
		})
	}
}
