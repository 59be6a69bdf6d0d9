package view

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const githubLimit = 65_536

// updateOf returns an update that sets a field, which had the value "old".
func updateOf(apiVersion, kind, name, value string, path ...string) *plan.Change {
	before := manifest(kind, name)
	before.Content["apiVersion"] = apiVersion
	after := before.DeepCopy()
	object.Set(before.Content, "old", path...)
	object.Set(after.Content, value, path...)
	return &plan.Change{Op: plan.Update, Wait: plan.WaitReconcile, Desired: after, Live: before, Before: before, After: after}
}

func restartOf(name, value string) *plan.Change {
	return updateOf("apps/v1", "Deployment", name, value, "spec", "template", "metadata", "annotations", "sum")
}

func deletionOf(kind, name string) *plan.Change {
	o := manifest(kind, name)
	return &plan.Change{Op: plan.Delete, Wait: plan.WaitDelete, Live: o, Before: o}
}

func planOf(name string, changes ...*plan.Change) appPlan {
	return appPlan{App: name, Namespace: "x", Plan: &plan.Plan{Changes: changes}, Masker: diff.NewMasker(config.Builtin())}
}

// wantComment checks the size of a comment, and that it has some texts in order.
func wantComment(t *testing.T, plans []appPlan, texts ...string) string {
	t.Helper()
	comment := markdownComment(plans, 2)
	if len(comment) > githubLimit {
		t.Errorf("the comment has %d bytes", len(comment))
	}
	rest := comment
	for _, text := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			t.Fatalf("%q is missing or out of order in\n%.3000s", text, comment)
		}
	}
	return comment
}

func TestSharedChangesAreShownOnceAndMasked(t *testing.T) {
	var changes []*plan.Change
	for _, name := range []string{"a", "b", "c"} {
		changes = append(changes, updateOf("v1", "Secret", name, "hunter2", "stringData", "password"), restartOf(name, "<b>```"))
	}
	comment := wantComment(t, []appPlan{planOf("app", changes...)},
		"**Risks: 3 restart**", "| restart | update | <code>Deployment/c</code> | 1 |", "only a shared change (3)",
		"shared change 1, in 3 objects", "````diff\n", "shared change 2, in 3 objects", "+   <-- value not shown (#2)")
	if strings.Contains(comment, "hunter2") || strings.Count(comment, "```diff") != 2 {
		t.Errorf("want two masked diffs in\n%s", comment)
	}
}

func TestDiffsOfWorkloadsAreCutLast(t *testing.T) {
	long := func(lines int) string { return strings.Repeat("a line of text\n", lines) + "the end" }
	definition := updateOf("apiextensions.k8s.io/v1", "CustomResourceDefinition", "big", long(5000), "spec", "text")
	first := planOf("first", definition, updateOf("v1", "ConfigMap", "c", "new", "data", "key"))
	wantComment(t, []appPlan{first, planOf("second", restartOf("web", long(2000)))},
		"(diffs cut short: 1)", "+   key: new", "cut to fit", "<code>second</code>", "the end")
	wantComment(t, []appPlan{first, planOf("second", restartOf("web", long(5000)))},
		"(diffs left out: 2)", "CustomResourceDefinition/big", "<code>second</code>", "(diffs cut short: 1)", "a line of text")
}

func TestRisklessObjectsAreLeftOutFirst(t *testing.T) {
	var many, deletions []*plan.Change
	for i := range 3000 {
		many, deletions = append(many, creation(fmt.Sprint("pod-", i))), append(deletions, deletionOf("Pod", fmt.Sprint("pod-", i)))
	}
	small := planOf("small", restartOf("web", "new"), deletionOf("PersistentVolumeClaim", "data"))
	small.Cluster = "eu|1"
	wantComment(t, []appPlan{planOf("large", many...), small},
		"(riskless objects left out: ", "cluster <code>eu&#124;1</code>", "| data loss, delete |", "Deployment/web")
	wantComment(t, []appPlan{planOf("large", deletions...), small}, "(risky objects left out: ", "PersistentVolumeClaim/data")
}

func TestTooManyPlansAreCounted(t *testing.T) {
	var plans []appPlan
	for i := range 500 {
		plans = append(plans, planOf(fmt.Sprint("app-", i), deletionOf("Pod", "p")))
	}
	wantComment(t, plans, "Left out to fit a comment: the plans of ")
}

func TestLongRemarksAreCutInSight(t *testing.T) {
	p := planOf("app", restartOf("web", "new"))
	for range 100 {
		p.Remarks = append(p.Remarks, remark{Text: strings.Repeat("é", 500)})
	}
	p.Remarks = append(p.Remarks, remark{strings.Repeat("long ", 20_000), true}, remark{"short", true})
	wantComment(t, []appPlan{p}, "Warning: long", "cut to fit", "Warning: short", "Note: é", "All 102 warnings and notes", "sum: new")
}
