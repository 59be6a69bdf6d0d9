//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/kubectlkapp/kubectl-kapp/plugin/bench/workload"
)

// monitoringChart writes a revision of the large chart, with its CRDs in a group of this test's own.
func monitoringChart(e *Env, revision int) string {
	files, dir := workload.Chart(revision), filepath.Join(e.Dir, fmt.Sprint("chart-", revision))
	for name, text := range files {
		files[name] = strings.ReplaceAll(text, "monitoring.example.com", e.NS+".test")
		if revision > 1 && strings.HasPrefix(name, "crds/") {
			// Real upgrades reword descriptions all over their CRDs, which no comment has room for.
			files[name] = strings.ReplaceAll(files[name], "reload", "reload of "+name)
		}
	}
	e.Must(files.Write(dir))
	return dir
}

func TestPlanOfALargeUpgradeLeadsWithRisk(t *testing.T) {
	e := New(t)
	installed := monitoringChart(e, 1)
	e.Kapp("deploy", "-a", "app", "-y", "--wait=false", "--chart", installed)
	// Other tests list CRDs, and should not have to read these.
	defer e.Kubectl("delete", "--wait=false", "-f", filepath.Join(installed, "crds"))
	upgrade := []string{"plan", "-a", "app", "--chart", monitoringChart(e, 2), "--set", "components.gateway=null"}
	plan := func(flags ...string) *Command { return e.Command(append(upgrade, flags...)...) }
	deleted := []string{
		"ClusterRole/app-" + e.NS + "-gateway", "ClusterRoleBinding/app-" + e.NS + "-gateway",
		"ConfigMap/app-gateway", "Deployment/app-gateway", "Secret/app-gateway", "Service/app-gateway", "ServiceAccount/app-gateway",
	}
	restarted := []string{
		"DaemonSet/app-node-exporter", "Deployment/app-operator", "Deployment/app-state-exporter", "Deployment/app-viewer", "StatefulSet/app-store",
	}

	comment := plan("-o", "markdown").Run().Exits(0).Contains("**Risks: 7 delete, 5 restart, 2 permissions**", "diffs cut short").Lacks("objects left out", "bm90LWEtc2VjcmV0")
	if size := utf8.RuneCountInString(comment.Stdout); size > 65_536 {
		t.Errorf("the comment has %d characters", size)
	}
	for _, name := range deleted {
		comment.InOrder("#### Deleted", "| delete | <code>"+name+"</code>", "#### Restarts")
	}
	for _, name := range restarted {
		_, component, _ := strings.Cut(name, "/app-")
		comment.InOrder("#### Restarts", "| restart | update | <code>"+name+"</code>", "#### Other changes").
			Matches(`^\+ .* image: example.com/monitoring/` + component + ":2.0.0$")
	}
	comment.InOrder("in 123 objects", `metadata.labels["helm.sh/chart"]:`, "-   monitoring-1.0.0", "+   monitoring-2.0.0")

	var document struct {
		Risks         map[string]int
		SharedChanges []struct{ Count int }
	}
	e.Must(json.Unmarshal([]byte(plan("-o", "json").Run().Exits(0).Stdout), &document))
	want := map[string]int{"dataLoss": 0, "delete": 7, "replace": 0, "mayReplace": 0, "scaleToZero": 0, "restart": 5, "permissions": 2}
	if !maps.Equal(document.Risks, want) || len(document.SharedChanges) == 0 || document.SharedChanges[0].Count != 123 {
		t.Errorf("the JSON plan has %+v", document)
	}

	const columns = 100
	terminal := plan("-c", "--color=false").Terminal(columns, 40).Run().Exits(0).
		InOrder("@@ [delete] delete ", "@@ [restart] update ", "@@ shared change 1, in 123 objects @@", "Changes in namespace")
	_, table, _ := strings.Cut(terminal.Stdout, "Changes in namespace")
	table, _, _ = strings.Cut(table, "Op:")
	if !regexp.MustCompile(`\nRisk .*\n(delete .*\n){7}(restart .*\n){5}(- .*\n){118}`).MatchString(table) {
		t.Errorf("the table does not have one line for each object, by risk:\n%s", table)
	}
	for row := range strings.Lines(table) {
		if utf8.RuneCountInString(strings.TrimRight(row, "\r\n")) > columns {
			t.Errorf("this row wraps: %q", row)
		}
	}

	plan("--tty").Run().Exits(0).Contains("Op st.").Lacks("Risk")
}

func TestARoleThatAHookHasOnlyWhileItRunsIsARisk(t *testing.T) {
	e := New(t)
	e.File("hook.yaml", `
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: migrate
  annotations: {kapp.k14s.io/hook: pre-install, kapp.k14s.io/hook-delete-policy: hook-succeeded}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: default}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}`)
	e.Kapp("plan", "-a", "app", "-f", "hook.yaml", "-o", "markdown").Contains("**Risks: 1 permissions**", "1 delete")
}
