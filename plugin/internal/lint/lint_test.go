package lint

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/source"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func lintText(t *testing.T, text string) check.Findings {
	return Files(t.Context(), Options{Files: source.Options{Files: []string{"-"}, Stdin: strings.NewReader(text)}, Namespace: "default"})
}

func wantDocumented(t *testing.T, code check.Code) {
	t.Helper()
	if manual, err := os.ReadFile("../../../docs/lint.md"); err != nil || !strings.Contains(string(manual), "`"+string(code)+"`") {
		t.Errorf("docs/lint.md does not list %s (%v)", code, err)
	}
}

// Each archive is named for a code, and has a failing and a passing file.
// In the first, a comment gives the severity on the line of the one finding.
func TestEachFinding(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			code, _, _ := strings.Cut(filepath.Base(path), ".")
			failing, passing := string(archive.Files[0].Data), string(archive.Files[1].Data)
			before, after, _ := strings.Cut(failing, " # ")
			severity, _, _ := strings.Cut(after, "\n")
			at := object.Position{File: "stdin", Line: 1 + strings.Count(before, "\n")}

			got := lintText(t, failing)
			if len(got) != 1 || string(got[0].Code) != code || string(got[0].Severity) != severity || got[0].Position != at || got[0].Remedy == "" {
				t.Errorf("want one %s %s with a remedy at %s, got %#v", severity, code, at, got)
			}
			if got := lintText(t, passing); len(got) > 0 {
				t.Errorf("the passing file has findings: %v", got)
			}
			wantDocumented(t, check.Code(code))
		})
	}
}

func TestFindingsOfWholeInputs(t *testing.T) {
	const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: VALUE}}\n"
	with := func(value string) source.Options {
		return source.Options{Files: []string{"-"}, Stdin: strings.NewReader(strings.Replace(configMap, "VALUE", value, 1))}
	}
	for code, opts := range map[check.Code]source.Options{
		CodeEmptyInput:              {Files: []string{"-"}, Stdin: strings.NewReader("# nothing\n")},
		source.CodeUnreadable:       {Files: []string{filepath.Join(t.TempDir(), "absent.yaml")}},
		source.CodeKustomize:        {Kustomizations: []string{t.TempDir()}},
		manifest.CodeEncoding:       with("caf\xe9"),
		manifest.CodeTooDeep:        with(strings.Repeat("[", 2000) + strings.Repeat("]", 2000)),
		manifest.CodeObjectTooLarge: with(strings.Repeat("x", 4<<20)),
		manifest.CodeTooManyErrors:  {Files: []string{"-"}, Stdin: strings.NewReader(strings.Repeat("---\na: b\n", 5000))},
	} {
		got := Files(t.Context(), Options{Files: opts, Namespace: "default"})
		if !slices.ContainsFunc(got, func(f check.Finding) bool {
			return f.Code == code && f.Severity == check.Error && f.Position.File != "" && f.Remedy != ""
		}) {
			t.Errorf("want an error %s with a file and a remedy, got %.1000v", code, got.Err())
		}
		wantDocumented(t, code)
	}
}

func TestNoGroupDanglesForWantOfABrokenDocument(t *testing.T) {
	got := lintText(t, `{apiVersion: v1, metadata: {name: a, annotations: {kapp.k14s.io/change-group: a}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: b, annotations: {kapp.k14s.io/change-rule: upsert after upserting a}}}`)
	if len(got) != 1 || got[0].Code != manifest.CodeMissingField {
		t.Errorf("want only the missing kind, got %v", got)
	}
}

func TestTheExamplesPass(t *testing.T) {
	for _, opts := range []source.Options{
		{Files: []string{"../../../manifests/examples/shop"}},
		{Kustomizations: []string{"../../../manifests/webhook"}},
	} {
		if got := Files(t.Context(), Options{Files: opts, Namespace: "default"}); len(got) > 0 {
			t.Errorf("%v has findings: %v", opts, got)
		}
	}
}
