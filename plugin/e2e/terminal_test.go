package e2e

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

// manyConfigMaps returns 30 manifests that differ only in name. Each ends with the extra text.
func manyConfigMaps(value, extra string) string {
	var manifests []string
	for i := range 30 {
		manifests = append(manifests, configMapYAML(fmt.Sprintf("settings-%02d", i), value)+extra)
	}
	return documents(manifests...)
}

func wantCount(t *testing.T, r Result, text string, want int) {
	t.Helper()
	if got := strings.Count(r.Output, text); got != want {
		t.Errorf("%q is there %d times, want %d:\n%s", text, got, want, r.Output)
	}
}

func TestTablesFitTheTerminal(t *testing.T) {
	const columns, name = 72, "settings-of-the-storefront-for-the-northern-region-and-its-islands"
	e := New(t)
	onTerminal := func(c *Command) Result {
		t.Helper()
		r := c.Terminal(columns, 24).Env("NO_COLOR=1").Run()
		for line := range strings.SplitSeq(r.Stdout, "\r\n") {
			if utf8.RuneCountInString(line) > columns && !strings.HasPrefix(line, "Note:") && !strings.HasPrefix(line, "kapp: Error:") {
				t.Errorf("%q is too wide in:\n%s", line, r.Stdout)
			}
		}
		return r
	}
	manifest := configMapYAML(name, "a")
	onTerminal(e.Deploy(manifest, "--diff-run", "--progress=plain")).Exits(0).Contains("islands").Lacks("Op st.")
	e.Deploy(manifest).Run().Exits(0).Contains(name, "Op st.")
	e.Kubectl("patch", "configmap", name, "-p", `{"data":{"value":"b"}}`)

	onTerminal(e.Command("inspect", "-a", "app")).Exits(0).InOrder("State", "Message", "settings-of-", "islands").Lacks("Rs", "Ri")
	onTerminal(e.Command("inspect", "-a", "app", "--column", "name,rs,message")).Exits(0).Matches(`^Name +State +Message\r$`)
	onTerminal(e.Command("list")).Exits(0).Contains("Last change").Lacks("Lcs", "Lca")
	onTerminal(e.Command("history", "-a", "app")).Exits(0).Contains("succeeded", "1 create").Lacks("0 delete")
	e.Kapp("history", "-a", "app", "--tty").Contains("1 create, 0 delete")
	onTerminal(e.Command("app-change", "list", "-a", "app")).Exits(0).Contains("1 app changes")
	onTerminal(e.Command("drift", "-a", "app")).Contains("data.value", "islands")
	e.Kapp("inspect", "-a", "app", "--tty").Contains(name, "Rs: Reconcile state")
	e.Command("list", "--json").Terminal(columns, 24).Run().Exits(0).Contains(`"Lcs"`, "Lcs: Last Change Successful")
}

func TestRepeatsAreFolded(t *testing.T) {
	e := New(t)
	// Each is folded in text, and whole in JSON.
	wantFolded := func(manifest, text string, code int, flags ...string) Result {
		t.Helper()
		wantCount(t, e.Deploy(manifest, append(flags, "--json")...).Run().Exits(code), text, 30)
		r := e.Deploy(manifest, flags...).Run().Exits(code).Matches(`^    The same for 29 more: (configmap/settings-\d\d, ){3}\.\.\.$`)
		wantCount(t, r, text, 1)
		return r
	}
	manifest := manyConfigMaps("a", "")
	e.Apply(manifest)
	wantFolded(manifest, "Note: Adopting configmap/settings-", 0, "--diff-run")
	wantCount(t, e.Kapp("plan", "-a", "app", "-f", e.File("app.yaml", manifest), "-o", "json"), `"Note: Adopting`, 30)
	e.Deploy(manifest).Run().Exits(0)

	e.Apply(manyConfigMaps("edited", ""))
	wantFolded(manifest, "Note: Reverting drift on", 0, "--diff-run")
	wantFolded(manyConfigMaps("b", "bogus: 1\n"), "unknown field", 0, "--diff-run")

	invalid := manyConfigMaps("b", "binaryData: {'a b': YQ==}\n")
	wantFolded(invalid, "API server says", 1).Contains("update configmap/settings-00", "(reason: Invalid)").Matches(`The same for 29 more: \S+\.yaml:\d+, `)
	wantFolded(invalid, "API server says", 1, "--validate=none", "--exit-early-on-apply-error=false", "--progress=quiet")
}

func TestWarningsOfLostDataNameEveryObject(t *testing.T) {
	e := New(t)
	kept := configMapYAML("kept", "a")
	manifests := []string{kept}
	for i := range 8 {
		manifests = append(manifests, header("v1", "PersistentVolumeClaim", fmt.Sprint("data-", i), nil)+
			"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}\n")
	}
	e.Deploy(documents(manifests...), "--wait=false").Run().Exits(0)
	wantCount(t, e.Deploy(kept, "--wait=false", "--progress=quiet").Run().Exits(0), "and with it any data that it holds", 8)
}

func TestQuietProgress(t *testing.T) {
	e := New(t)
	const quiet = "--progress=quiet"
	e.Apply(configMapYAML("settings", "a"))
	release := func(value string) string {
		return documents(configMapYAML("settings", value), strings.ReplaceAll(jobYAML("job-"+value, "done"), "    spec:\n",
			"    metadata: {annotations: {kapp.k14s.io/deploy-logs: '', testcluster/log: working}}\n    spec:\n"))
	}
	e.Deploy(release("a"), quiet, "--diff-run").Run().Exits(0).Contains("Target cluster", "Changes", "job-a", "Note: Adopting")

	const want = "Op:      1 create, 0 delete, 1 update, 0 noop, 0 exists\nWait to: 2 reconcile, 0 delete, 0 noop\n\nSucceeded\n"
	if r := e.Deploy(release("a"), quiet).Run().Exits(0); r.Output != want {
		t.Errorf("got %q, want %q", r.Output, want)
	}
	e.Deploy(release("a"), quiet, "--yes=false", "--logs-all").Run().Exits(0).Contains("Op:      0 create", "--logs-all shows nothing").Lacks("Changes")
	e.Deploy(release("b"), quiet, "--yes=false").Terminal(120, 40).Start().Answer("Continue? [yN]: ", "y").Wait().Exits(0).
		InOrder("Target cluster", "job-b", "Continue?", "Succeeded").Lacks("✓", "applying", "logs |")
	e.Deploy(release("c"), quiet, "--json").Run().Exits(0).Contains(`"name": "job-c"`, `"Succeeded"`).Lacks("Target cluster", "applying", "logs |")
	e.Deploy(release("d"), quiet, "-c").Run().Exits(0).InOrder("@@ update configmap/settings", "Op: ").Lacks("Changes")
	e.Deploy(jobYAML("broken", "fail"), quiet).Run().Exits(1).Contains("Warning: This deploy deletes", "Root cause for job/broken").Lacks("applying")
}
