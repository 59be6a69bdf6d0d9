package diagram

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// services makes ten objects for each service, with a migration before the Deployments and a test after them.
func services(count int) []graph.Node {
	var nodes []graph.Node
	for i := range count {
		name := fmt.Sprint("svc-", i)
		binding := node(rbac, "RoleBinding", name, "", "")
		binding.Object.Content["roleRef"] = map[string]any{"kind": "Role", "name": name}
		nodes = append(nodes, binding, node(rbac, "Role", name, "", ""), node("apps/v1", "Deployment", name, "web", "migrations"),
			node("v1", "ConfigMap", name+"-flags", "", ""), node("v1", "ConfigMap", name+"-routes", "", ""))
		for _, kind := range []string{"ConfigMap", "Secret", "ServiceAccount", "Service", "LimitRange"} {
			nodes = append(nodes, node("v1", kind, name, "", ""))
		}
	}
	return append(nodes, node("batch/v1", "Job", "migrate", "migrations", ""), node("batch/v1", "Job", "smoke", "", "web"))
}

func TestPageInBrowser(t *testing.T) {
	b := startBrowser(t)
	expectText := func(id string, wanted ...string) {
		t.Helper()
		got := b.text(fmt.Sprintf("document.getElementById(%q).textContent", id))
		for _, want := range wanted {
			if !strings.Contains(got, want) {
				t.Errorf("#%s lacks %q: %s", id, want, got)
			}
		}
	}
	expectCount := func(selector string, want int) {
		t.Helper()
		if got := b.count(selector); got != want {
			t.Errorf("%d of %s, want %d", got, selector, want)
		}
	}

	// Markup stays text, wherever it is.
	const markup = `</script><img src=x onerror="document.title='run'"><!--{{script}}`
	marked := node(rbac, "Role", markup, "", "")
	marked.Object.SetAnnotation(object.AnnotationWaitFor, markup)
	marked.Object.SetAnnotation(object.AnnotationChangeRule+"."+markup, "upsert before upserting migrations")
	b.open(page(t, build(t, marked, node("batch/v1", "Job", "migrate", "migrations", "")), markup))
	b.click(".object", "role/")
	expectText("title", markup)
	expectText("details", "role/"+markup, object.AnnotationWaitFor+": "+markup)
	b.click(".edge.written", "")
	expectText("details", "Why this order", "upsert before upserting migrations", "change-rule."+markup+", at app.yml:1")
	expectCount("img", 0)

	b.open(page(t, build(t, services(2)...), "shop"))
	b.screenshot("small")
	b.click(".object", "job/smoke")
	expectText("details", "Waits for", "upsert after upserting web", "deployment/svc-1")
	b.click("#details button", "deployment/svc-1")
	expectText("details", "deployment/svc-1 (apps/v1) namespace: shop", "Holds back", "job/smoke")
	b.screenshot("object")

	// A large app opens folded.
	b.open(page(t, build(t, services(100)...), "shop"))
	expectText("status", "1002 objects in 5 steps")
	expectCount(".object", 2)
	b.click(".edge.inferred", "")
	expectText("details", "a binding is written after its role", "role/svc-0", "and 70 more")
	b.screenshot("large")
	b.click(".fold", "ConfigMap")
	expectCount(".object", 302)
	b.click(".fold", "ConfigMap")
	expectCount(".object", 2)
	b.click("#search", "")
	b.call("Input.insertText", params{"text": "SVC-42"})
	expectText("status", "10 of 1002 objects found")
	expectCount(".object", 10)
	b.screenshot("search")
	b.click("#unfold-all", "")
	expectCount(".object", 1002)
	if edges := b.count(".edge"); edges > 200 {
		t.Errorf("%d edges are drawn for 1002 objects", edges)
	}
	b.screenshot("unfolded")
	b.click("#implicit", "")
	expectCount(".edge", 2)
	b.click("#fold-all", "")
	expectCount(".object", 0)

	// Where a rule lost some of its pairs, an object lists only those that hold.
	b.open(page(t, build(t, node("v1", "Secret", "early", "", ""), node("v1", "Pod", "first", "first", ""),
		node("v1", "ConfigMap", "late", "", "first"), node("v1", "Pod", "last", "", "")), "shop"))
	b.click(".object", "pod/last")
	expectText("details", "secret/early", "configmap/late")
	b.click(".object", "secret/early")
	expectText("details", "pod/first", "pod/last")

	b.open(page(t, build(t), "empty"))
	expectText("status", "0 objects")
	if len(b.complaints) > 0 {
		t.Errorf("the browser complained: %s", b.complaints)
	}
}
