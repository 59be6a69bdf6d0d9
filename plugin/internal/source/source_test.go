package source

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func input(name string) string { return filepath.Join("testdata", "inputs", name) }

// shop is what every valid form of the input describes.
func shop() map[string]map[string]any {
	return map[string]map[string]any{
		"ConfigMap": {
			"apiVersion": "v1", "kind": "ConfigMap",
			"metadata": map[string]any{
				"name":        "shop-settings",
				"labels":      map[string]any{"tier": "1"},
				"annotations": map[string]any{"example.com/scrape": "true"},
			},
			"data": map[string]any{"greeting": "Grüße aus Köln", "motd": "first line\n---\nlast line\n"},
		},
		"Service": {
			"apiVersion": "v1", "kind": "Service",
			"metadata": map[string]any{"name": "shop"},
			"spec": map[string]any{
				"selector": map[string]any{"app": "shop"},
				"ports":    []any{map[string]any{"port": int64(80), "targetPort": int64(8080)}},
			},
		},
	}
}

func wantShop(t *testing.T, opts Options) []*object.Object {
	t.Helper()
	objects, findings := Read(t.Context(), opts)
	if len(findings) > 0 || len(objects) != 2 {
		t.Fatalf("got %d objects and findings %v", len(objects), findings)
	}
	got := map[string]map[string]any{}
	for _, o := range objects {
		got[o.Kind()] = o.Content
	}
	if diff := cmp.Diff(shop(), got); diff != "" {
		t.Error(diff)
	}
	return objects
}

// wantFinding expects exactly one finding, whose text holds each phrase.
func wantFinding(t *testing.T, opts Options, phrases ...string) check.Finding {
	t.Helper()
	_, findings := Read(t.Context(), opts)
	if len(findings) != 1 {
		t.Fatalf("want one finding, got %v", findings)
	}
	for _, phrase := range phrases {
		if !strings.Contains(filepath.ToSlash(findings[0].String()), phrase) {
			t.Errorf("%q lacks %q", findings[0], phrase)
		}
	}
	return findings[0]
}

func TestValidForms(t *testing.T) {
	for _, name := range strings.Fields(`clean.yaml utf16le-bom.yaml utf8-bom.yaml bom-each-document.yaml crlf.yaml
		cr-only.yaml separator-comment.yaml terminators.yaml terminator-only.yaml yaml-directive.yaml
		comment-only-documents.yaml list.yaml typed-lists.yaml typed-lists-bare-items.yaml concatenated.json
		json-lines.json array.json helm-template.yaml kubectl-get.yaml dir-upper-case dir-readme`) {
		t.Run(name, func(t *testing.T) { wantShop(t, Options{Files: []string{input(name)}}) })
	}
	t.Run("a kustomization", func(t *testing.T) { wantShop(t, Options{Kustomizations: []string{input("dir-kustomization")}}) })
	t.Run("beside an empty file", func(t *testing.T) {
		wantShop(t, Options{Files: []string{input("bad-empty.yaml"), input("clean.yaml")}})
	})
}

func TestBadForms(t *testing.T) {
	for name, phrases := range map[string][]string{
		"dir-values":                  {"values.yaml:1", "not a Kubernetes object"},
		"dir-kustomization":           {"kustomization.yaml:1:", "a kustomization", "use -k"},
		"bad-duplicate-key.yaml":      {".yaml:11:", `duplicate key "greeting", first on line 10`, "last one wins"},
		"bad-missing-separator.yaml":  {".yaml:15:", `duplicate key "apiVersion"`, "is --- missing"},
		"bad-number-label.yaml":       {".yaml:6:", "a label value must be a string", "quote it"},
		"bad-boolean-annotation.yaml": {".yaml:8:", "an annotation value must be a string", "quote it"},
		"bad-tab-indent.yaml":         {".yaml:22:", "tab is used for indentation"},
		"bad-latin1.yaml":             {".yaml:10:", "not valid UTF-8"},
		"bad-missing-kind.yaml": {
			".yaml:16", "kind is missing",
			"Expected 'kind' on resource '/shop (v1) cluster' to be non-empty (file 'testdata/inputs/bad-missing-kind.yaml' doc 2)",
		},
		"absent.yaml": {"absent.yaml: cannot be read"},
	} {
		t.Run(name, func(t *testing.T) {
			finding := wantFinding(t, Options{Files: []string{input(name)}}, phrases...)
			if warns := name == "bad-duplicate-key.yaml"; warns != (finding.Severity == check.Warning) {
				t.Errorf("severity is %s", finding.Severity)
			}
		})
	}
}

// Later stages judge these files, and need the lines from here.
func TestLinesForLaterFindings(t *testing.T) {
	objects, _ := Read(t.Context(), Options{Files: []string{input("bad-misspelt-field.yaml"), input("bad-same-object-twice.yaml")}})
	if len(objects) != 5 {
		t.Fatalf("got %d objects", len(objects))
	}
	got := []int{objects[1].Locate("spec", "ports", "0", "targetport").Line, objects[3].Source.Line, objects[4].Source.Line}
	if diff := cmp.Diff([]int{25, 16, 27}, got); diff != "" {
		t.Error(diff)
	}
}
