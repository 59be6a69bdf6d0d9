package view

import (
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func samplePlan() *plan.Plan {
	before, after := manifest("Secret", "login"), manifest("Secret", "login")
	before.Content["data"] = map[string]any{"password": "b2xk"}
	after.Content["data"] = map[string]any{"password": "bmV3"}
	object.Set(before.Content, []any{}, "metadata", "managedFields")
	object.Set(after.Content, []any{}, "metadata", "managedFields")
	namespace := manifest("Namespace", "x")
	namespace.SetNamespace("")
	return &plan.Plan{Changes: []*plan.Change{
		{
			Op: plan.Update, Wait: plan.WaitReconcile, Strategy: plan.AlwaysReplace, Desired: after, Live: before, Before: before, After: after,
			State: ready.State{Phase: ready.Ongoing, Message: "Waiting for generation 12 to be observed"},
		},
		{Op: plan.Noop, Wait: plan.WaitNothing, Desired: manifest("Pod", "unchanged")},
		{Op: plan.Noop, Wait: plan.WaitDelete, Live: manifest("Pod", "child"), State: ready.State{Phase: ready.OK}},
		{Op: plan.Delete, Wait: plan.WaitNothing, Strategy: plan.Orphan, Live: namespace, Before: namespace},
	}}
}

func showPlan(t *testing.T, opts Options, format PlanFormat) string {
	t.Helper()
	out, _ := capture(t, opts, func(c *Console) {
		must(t, NewDeploy(c, format).ShowPlan(samplePlan(), diff.NewMasker(config.Builtin())))
	})
	return out
}

func TestChangesTable(t *testing.T) {
	wantText(t, showPlan(t, Options{Decorated: true}, PlanFormat{Summary: true}), `Changes

Namespace  Name   Kind       Age  Op      Op st.          Wait to    Rs       Ri  $
(cluster)  x      Namespace  -    delete  orphan          -          -        -  $
x          child  Pod        -    -       -               delete     ok       -  $
^          login  Secret     -    update  always replace  reconcile  ongoing  Waiting for generation 12 to be  $
                                                                              observed  $

Op:      0 create, 1 delete, 1 update, 1 noop, 0 exists
Wait to: 1 reconcile, 1 delete, 1 noop
`)
}

func TestTextDiffsKeepTheirHeadersInPlainOutput(t *testing.T) {
	wantText(t, showPlan(t, Options{}, PlanFormat{Diffs: true, Context: 2, LineNumbers: true, Mask: true}),
		`@@ update secret/login (v1) namespace: x @@
  ...
  1,  1   data:
  2     -   password: <-- value not shown (#1)
      2 +   password: <-- value not shown (#2)
  3,  3   kind: Secret
  4,  4   metadata:
@@ noop pod/child (v1) namespace: x @@
@@ delete namespace/x (v1) cluster @@
  0     - apiVersion: v1
  1     - kind: Namespace
  2     - metadata:
  3     -   name: x
  4     - $
`)
}

func TestUnmaskedDiffInColour(t *testing.T) {
	out := showPlan(t, Options{Color: true}, PlanFormat{Diffs: true})
	if want := "\x1b[31m-   password: b2xk\x1b[0m\n\x1b[32m+   password: bmV3\x1b[0m\n"; !strings.Contains(out, want) {
		t.Errorf("%q lacks %q", out, want)
	}
}

func TestYAMLIsAlwaysMasked(t *testing.T) {
	wantText(t, showPlan(t, Options{}, PlanFormat{YAML: true}), `---
# update: secret/login (v1) namespace: x (strategy: always-replace)
apiVersion: v1
data:
  password: <-- value not shown (#1)
kind: Secret
metadata:
  name: login
  namespace: x

---
# delete: namespace/x (v1) cluster (strategy: orphan)

`)
}

func TestTheTableHidesASecretThatAMessageQuotes(t *testing.T) {
	secret, change := manifest("Secret", "login"), creation("web")
	secret.Content["stringData"] = map[string]any{"password": "correct-horse-battery"}
	change.State = ready.State{Phase: ready.Failed, Message: "bad correct-horse-battery"}
	masker := diff.NewMasker(config.Builtin())
	masker.Learn(secret)
	out, _ := capture(t, Options{Columns: []string{"reconcile_info"}}, func(c *Console) {
		must(t, PrintPlan(c, &plan.Plan{Changes: []*plan.Change{change}}, masker, PlanFormat{Summary: true, Mask: true}))
	})
	wantText(t, out, "bad <redacted>\t\n")
}

func TestDeployLogs(t *testing.T) {
	out, errOut := capture(t, Options{Decorated: true}, func(c *Console) {
		for _, event := range []kube.LogEvent{
			{Kind: kube.Waiting}, {Kind: kube.Starting}, {Kind: kube.Text, Text: "\x1b[1mhello"}, {Kind: kube.Stopped}, {Kind: kube.Ending, Text: "forbidden"},
		} {
			event.Pod, event.Container = "web", "main"
			NewDeploy(c, PlanFormat{}).Log(event)
		}
	})
	wantText(t, out, `logs | # waiting for 'web > main' logs to become available...
logs | # starting tailing 'web > main' logs
logs | web > main | \x1b[1mhello
logs | # container stopped 'web > main' logs
logs | # ending tailing 'web > main' logs
`)
	wantText(t, errOut, "Warning: the log of 'web > main' could not be read: forbidden\n")
}
