//go:build unix

package e2e

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func sampleInput(e *Env, name string) string {
	path, err := filepath.Abs(filepath.Join("..", "internal", "source", "testdata", "inputs", name))
	e.Must(err)
	return path
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	e := New(t)
	deploy := func(name string, flags ...string) Result {
		return e.Run(append([]string{"deploy", "-a", "app", "-y", "-f", sampleInput(e, name)}, flags...)...)
	}
	deploy("clean.yaml").Exits(0)
	e.Mark()

	refusals := map[string][]string{
		"dir-values":                  {"values.yaml:1", "not a Kubernetes object"},
		"dir-kustomization":           {"kustomization.yaml:1", "-k"},
		"bad-duplicate-key.yaml":      {":11", "line 10"},
		"bad-missing-separator.yaml":  {":15", "apiVersion", "---"},
		"bad-misspelt-field.yaml":     {":25", "targetport"},
		"bad-number-label.yaml":       {":6", "quote it"},
		"bad-boolean-annotation.yaml": {":8", "quote it"},
		"bad-tab-indent.yaml":         {":22", "tab"},
		"bad-missing-kind.yaml":       {":16", "kind"},
		"bad-latin1.yaml":             {":10", "UTF-8"},
		"bad-same-object-twice.yaml":  {":27", ":16"},
		"bad-empty.yaml":              {"no objects in the input"},
	}
	entries, err := os.ReadDir(sampleInput(e, ""))
	e.Must(err)
	for _, entry := range entries {
		if want, bad := refusals[entry.Name()]; bad {
			deploy(entry.Name(), "--validate=strict").Exits(1).Contains(entry.Name()).Contains(want...)
		} else if !strings.HasPrefix(entry.Name(), ".") && entry.Name() != "README.md" {
			deploy(entry.Name(), "-c", "--apply-exit-status").Exits(2)
		}
	}
	e.Run("deploy", "-a", "app", "-k", sampleInput(e, "dir-kustomization"), "--apply-exit-status").Exits(2)
	deploy("clean.yaml", "-f", sampleInput(e, "bad-empty.yaml"), "--apply-exit-status").Exits(2)
	e.WantWrites()

	for _, name := range []string{"bad-duplicate-key.yaml", "bad-misspelt-field.yaml"} {
		if warnings := deploy(name).Exits(0).Stderr; !strings.Contains(warnings, name+refusals[name][0]) {
			t.Errorf("%s gave the warnings %q", name, warnings)
		}
	}
}

func TestAMisspeltFieldIsWarnedAboutOnce(t *testing.T) {
	e := New(t)
	// The first deploy meets it in a create, the second in a dry run and an update.
	for _, value := range []string{"one", "two"} {
		misspelt := configMapYAML("settings", value) + "imutable: true\n"
		result := e.Deploy(misspelt).Run().Exits(0)
		if output := result.Stdout + result.Stderr; strings.Count(output, "unknown field") != 1 || !strings.Contains(result.Stderr, `: unknown field "imutable"`) {
			t.Errorf("want one warning with its line, got:\n%s", output)
		}
	}
}

// endless is a stream of comment lines.
type endless struct{}

func (endless) Read(buffer []byte) (int, error) {
	for i := range buffer {
		buffer[i] = "# more\n"[i%7]
	}
	return len(buffer) / 7 * 7, nil
}

func TestLimitsHoldUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	aliased := header("v1", "ConfigMap", "bomb", nil) + "data:\n  first: &a " + strings.Repeat("x", 200_000) + "\n"
	for i := range 8100 {
		aliased += fmt.Sprintf("  k%d: *a\n", i)
	}
	nested := header("v1", "ConfigMap", "deep", nil) + "data: " + strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000)
	for limit, input := range map[string]io.Reader{"128 MiB": endless{}, "3 MiB": strings.NewReader(aliased), "500 levels": strings.NewReader(nested)} {
		t.Run(limit, func(t *testing.T) {
			e := New(t)
			capped := "ulimit -d 1048576 && "
			if Race() {
				capped = "" // Its shadow memory would count.
			}
			e.Command("-c", capped+"exec kubectl-kapp deploy -a app -y -f -").Named("sh").StdinFrom(input).Run().Exits(1).Contains(limit)
			e.WantWrites()
		})
	}
}

func TestObjectAtTheServersLimitSettles(t *testing.T) {
	e := New(t)
	random := rand.New(rand.NewPCG(1, 2))
	var value strings.Builder
	for value.Len() < 1<<20-100 {
		fmt.Fprintf(&value, "%x ", random.Uint64())
	}
	for _, prefix := range []string{"one", "two"} {
		manifest := configMapYAML("large", prefix+value.String())
		e.Deploy(manifest).Run().Exits(0).Contains("configmap/large")
		settled(e, manifest)
	}
}
