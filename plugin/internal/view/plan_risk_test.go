package view

import (
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
)

func TestPlanByRisk(t *testing.T) {
	changes := []*plan.Change{restartOf("web", "new")}
	for _, name := range []string{"b", "a"} {
		changes = append(changes, updateOf("v1", "ConfigMap", name, "two", "metadata", "labels", "version"))
	}
	changes[0].Before.SetLabel("version", "old")
	changes[0].After.SetLabel("version", "two")
	out, _ := capture(t, Options{Decorated: true}, func(c *Console) {
		must(t, PrintPlan(c, &plan.Plan{Changes: changes}, nil, PlanFormat{ByRisk: true, Diffs: true, Summary: true}))
	})
	wantText(t, out, `@@ [restart] update deployment/web (apps/v1) namespace: x, and shared change 1 @@
  ...
-         sum: old
+         sum: new
@@ shared change 1, in 3 objects @@
# deployment/web (apps/v1) namespace: x
# configmap/a (v1) namespace: x
# configmap/b (v1) namespace: x
  metadata.labels.version:
-   old
+   two

Changes in namespace x

Risk     Op      Kind        Name  $
restart  update  Deployment  web  $
-        update  ConfigMap   a  $
-        update  ConfigMap   b  $

Op:      0 create, 0 delete, 3 update, 0 noop, 0 exists
Wait to: 3 reconcile, 0 delete, 0 noop
Risks:   1 restart
`)
}

func TestByRiskYieldsToJSONAndColumns(t *testing.T) {
	for _, opts := range []Options{{JSON: true}, {Columns: []string{"op_strategy"}}} {
		format := PlanFormat{Diffs: true, Summary: true, Mask: true}
		kapps := showPlan(t, opts, format)
		format.ByRisk = true
		wantText(t, showPlan(t, opts, format), kapps)
	}
}
