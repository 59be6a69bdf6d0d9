package projectfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
)

var testKeys = []Key{
	{Name: "files", Flag: "file", Type: List, Path: PathOrURL, Appends: true},
	{Name: "kustomize", Flag: "kustomize", Type: List, Path: PathOrURL},
	{Name: "chart", Flag: "chart", Path: PathOrChart},
	{Name: "chartVersion", Flag: "chart-version"},
	{Name: "repo", Flag: "repo"},
	{Name: "set", Flag: "set", Type: TypedHelmPairs, Appends: true},
	{Name: "setString", Flag: "set-string", Type: HelmPairs},
	{Name: "setFile", Flag: "set-file", Type: HelmPairs, Path: PathOrURL},
	{Name: "setLiteral", Flag: "set-literal", Type: Pairs},
	{Name: "wait", Flag: "wait", Type: Bool},
	{Name: "waitConcurrency", Flag: "wait-concurrency", Type: Int},
	{Name: "maxDeletes", Flag: "max-deletes", Type: StringOrInt},
	{Name: "validate", Flag: "validate", Type: StringOrBool, Choices: []string{"warn", "strict"}},
	{Name: "preflight", Flag: "preflight", Type: List},
	{Name: "diffRun", Flag: "diff-run", Type: Bool, CommandLine: true},
}

// head takes lines 1 to 3.
const head = "apiVersion: kapp.k14s.io/v1alpha1\nkind: Project\nname: p\n"

// oneApp has its keys on line 6.
func oneApp(keys string) string { return head + "apps:\n- {name: a,\n  " + keys + "}\n" }

// read reads a text as dir/p.yaml, beside the files base, prod and "a,b", and the folder charts/db.
func read(t *testing.T, text string) (*File, check.Findings) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.MkdirAll("dir/charts/db", 0o700); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{"p.yaml": text, "base": "", "prod": "", "a,b": ""} {
		if err := os.WriteFile(filepath.Join("dir", name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Read(t.Context(), "dir/p.yaml", testKeys)
}

func readEnvironment(t *testing.T, text, name string) (*Environment, check.Findings) {
	t.Helper()
	file, findings := read(t, text)
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	return file.Environment(name)
}

// checkErrors wants each finding to begin with its line and the words given.
func checkErrors(t *testing.T, findings check.Findings, want ...string) {
	t.Helper()
	if len(findings) != len(want) {
		t.Fatalf("got %q, want %q", findings, want)
	}
	for i, finding := range findings {
		text := finding.String()
		if !strings.HasPrefix(text, "dir/p.yaml:"+want[i]) || finding.Severity != check.Error || finding.Remedy == "" || strings.Contains(text, "hunter2") {
			t.Errorf("got the %s %q, want an error %q with a remedy and no secret", finding.Severity, text, want[i])
		}
	}
}
