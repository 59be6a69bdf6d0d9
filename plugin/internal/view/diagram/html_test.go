package diagram

import (
	"fmt"
	"regexp"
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

// TestPageInBrowser runs its parts in one browser, which is slow to start.
func TestPageInBrowser(t *testing.T) {
	b := startBrowser(t)
	b.call("Page.addScriptToEvaluateOnNewDocument", params{"source": `
		delete Map.groupBy; delete Object.groupBy; delete Array.prototype.toSorted; delete Set.prototype.union;
		for (const helper of ["map", "filter", "find", "some", "reduce", "toArray"]) delete Iterator.prototype[helper];`})
	for name, check := range map[string]func(*testing.T, *browser){
		"markup": checkMarkup, "own rules": checkOwnRules, "partial rule": checkPartialRule, "names": checkNames,
		"fit": checkFit, "panel": checkPanel, "folding": checkFolding, "search": checkSearch,
		"keyboard": checkKeyboard, "large": checkLarge, "colours": checkColours, "empty": checkEmpty,
		"search in a partial rule": checkSearchInPartialRule, "coming back": checkComingBack,
	} {
		t.Run(name, func(t *testing.T) {
			b.t = t
			check(t, b)
		})
	}
}

func checkMarkup(t *testing.T, b *browser) {
	const markup = `</script><img src=x onerror="document.title='run'"><!--{{script}}`
	marked := node(rbac, "Role", markup, "", "")
	marked.Object.SetAnnotation(object.AnnotationWaitFor, markup)
	marked.Object.SetAnnotation(object.AnnotationChangeRule+"."+markup, "upsert before upserting migrations")
	b.open(page(t, build(t, marked, node("batch/v1", "Job", "migrate", "migrations", "")), markup))
	b.expectTexts("#title", markup)
	b.click(".object", "script")
	b.expectPanel("role/"+markup, object.AnnotationWaitFor+": "+markup)
	b.clickEdge(".edge.written")
	b.expectPanel("Why this order", "upsert before upserting migrations", "change-rule."+markup+", at app.yml:1")
	b.expectCount("img", 0)
}

func checkOwnRules(t *testing.T, b *browser) {
	own := func(name string, line int) string {
		return fmt.Sprintf("%[1]s Annotation kapp.k14s.io/change-rule.%[1]s, at app.yml:%d", name, line)
	}
	b.open(page(t, ownRules(t), "shop"))
	b.clickEdge(".edge.written")
	b.expectPanel(own("a", 1), own("b", 11))
	b.click(".object", "web")
	b.expectPanel(own("a", 1), own("b", 11), own("c", 31), own("d", 41))
	b.screenshot("own-rules")
	b.click(".link", "d")
	b.expectTexts(".reason p", "Annotation kapp.k14s.io/change-rule.d, at app.yml:41")
}

// Where a rule lost some of its pairs, an object lists only those that hold.
func checkPartialRule(t *testing.T, b *browser) {
	b.open(page(t, build(t, node("v1", "Secret", "early", "", ""), node("v1", "Pod", "first", "first", ""),
		node("v1", "ConfigMap", "late", "", "first"), node("v1", "Pod", "last", "", "")), "shop"))
	b.click(".object", "last")
	b.expectTexts(".link", "late", "early")
	b.click(".object", "early")
	b.expectTexts(".link", "first", "last")
	b.click(".object", "first")
	b.expectTexts(".reason.built-in .link", "early")
}

// A search that hides the ends of a partial rule's pairs leaves no line between the rest, which the rule does not order.
func checkSearchInPartialRule(t *testing.T, b *browser) {
	nodes := []graph.Node{
		node("v1", "Secret", "early", "", ""), node("v1", "Pod", "found-first", "first", ""), node("v1", "Pod", "last", "", ""),
		node("v1", "ConfigMap", "found-late", "", "first"), node("v1", "Secret", "wide", "", "first"), node("v1", "ServiceAccount", "wide", "", "first"),
	}
	// With this many steps the first two share a column, which has no gap to its left.
	for wave := range 3 {
		later := node("v1", "Service", fmt.Sprint("wave-", wave), "", "")
		later.Stage.Wave = wave + 1
		nodes = append(nodes, later)
	}
	b.open(page(t, build(t, nodes...), "shop"))
	b.search("found")
	b.expectTexts("#status", "2 of 9 objects found")
	b.expectCount(".edge.written", 1)
	b.expectCount(".edge.built-in", 0)
}

func checkNames(t *testing.T, b *browser) {
	long := strings.Repeat("long", 60)
	elsewhere, hook := node("v1", "Pod", "web", "a.example/db", ""), node("v1", "Pod", "web", "", "")
	elsewhere.Object.SetNamespace("other")
	hook.Stage.Phase = graph.PostHooks
	b.open(page(t, build(t, node("v1", "Pod", "web", "a.example/db", ""), elsewhere, node("v1", "Service", "web", "b.example/db", ""),
		node("serving.knative.dev/v1", "Service", "web", "", ""), node("v1", "Pod", long, "Pod", ""), hook), "shop"))
	b.expectTexts(".card",
		"group a.example/ db 2 Pod in shop web Pod in other web",
		"group b.example/ db 1 Service in shop web",
		"group Pod 1 Pod in shop "+long,
		"Service.serving.knative.dev 1 in shop web",
		"Pod 1 post-hook in shop web")
	b.expectTrue(visible(".card, .card button") + ".every((e) => e.scrollWidth <= e.clientWidth && e.offsetWidth <= 330)")
	b.screenshot("names")
}

func checkFit(t *testing.T, b *browser) {
	const allInView = `document.querySelector(".column:last-child").getBoundingClientRect().right <= byId("viewport").clientWidth && byId("viewport").scrollLeft === 0`
	steps := func(count int, kinds ...string) string {
		var nodes []graph.Node
		for i := range count {
			for _, kind := range kinds {
				n := node("v1", kind, "a-name-of-usual-length", "", "")
				n.Object.SetName(fmt.Sprint(n.Object.Name(), i))
				n.Stage.Wave = i
				nodes = append(nodes, n)
			}
		}
		return page(t, build(t, nodes...), "shop")
	}
	b.open(steps(5, "Pod", "Service", "Endpoints"))
	b.expectTrue(allInView)
	b.click("#zoom-in", "")
	b.expectTrue("!(" + allInView + ")")

	// Too many steps open at a size that can be read.
	b.open(steps(15, "Pod", "Service", "Endpoints"))
	b.expectTexts("#scale", "60%")
	b.click("#zoom-out", "")
	b.expectTexts("#scale", "48%")
	b.click("#fit", "")
	b.expectTrue(allInView)

	// Small steps share a column.
	b.open(steps(15, "Pod"))
	b.expectCount(".column", 1)
	b.expectCount(".step", 15)
	b.expectTexts("#scale", "100%")
}

func checkPanel(t *testing.T, b *browser) {
	b.open(page(t, build(t, services(40)...), "shop"))
	b.click(".object", "smoke")
	b.expectPanel("WAITS FOR 360 OBJECTS", "What pods may need", "ConfigMap 120", "Nothing waits for this object.")
	b.expectTexts(".reason code", "upsert after upserting web")
	b.expectCount(".link", 0)
	b.screenshot("object")

	// Every object of a long list can be reached, and its panel starts at the top.
	b.click("summary", "ConfigMap")
	b.expectCount(".link", 120)
	b.click(".link", "svc-39-routes")
	b.expectPanel("configmap/svc-39-routes (v1) namespace: shop", "Nothing. It starts at once.")
	b.expectTexts(".object.chosen", "svc-39-routes")
	b.call("Runtime.evaluate", params{"expression": `details.style.maxHeight = "100px"; details.scrollTop = 50`})
	b.click(".object", "smoke")
	b.expectTrue("details.scrollTop === 0")
}

func checkFolding(t *testing.T, b *browser) {
	b.open(page(t, build(t, node("v1", "Pod", "web-1", "", ""), node("v1", "Pod", "other", "", ""),
		node("batch/v1", "Job", "migrate", "Pod", ""), node("v1", "Pod", "web-2", "", "Pod")), "shop"))
	b.click(".fold", "Pod2")
	b.expectTexts(".object", "migrate", "web-2")

	// A search opens every card, and a fold keeps both it and the choice.
	b.search("web")
	b.click(".object", "web-1")
	b.click(".fold", "1 of 2")
	b.expectTexts(".object", "web-2")
	b.expectTexts(".fold.chosen", "Pod 1 of 2")
	b.click("#fold-all", "")
	b.expectTexts(".object")
	b.click("#unfold-all", "")
	b.expectTexts(".object", "web-1", "web-2")
	b.expectTexts(".object.chosen", "web-1")
	b.expectPanel("pod/web-1")
}

func checkSearch(t *testing.T, b *browser) {
	b.open(page(t, build(t, services(2)...), "shop"))
	for _, hidden := range []string{"v1", "pod-related", "namespace", "k8s.io"} {
		b.search(hidden)
		b.expectTexts("#status", "0 of 22 objects found")
	}
	b.search("Deployment/SVC-1")
	b.expectTexts(".card", "group web 1 of 2 Deployment svc-1")

	// A link shows its object without ending the search.
	b.click(".object", "svc-1")
	b.click(".link", "smoke")
	b.expectTexts(".object", "svc-1", "smoke")
	b.expectTexts("#status", "1 of 22 objects found")
}

func checkKeyboard(t *testing.T, b *browser) {
	// The manifests are not in the order of their steps.
	b.open(page(t, build(t, node("v1", "Pod", "web-2", "", ""), node("v1", "Secret", "web-1", "", "")), "shop"))
	b.click("#fit", "")
	for _, want := range []string{"Secret 1", "web-1", "Pod 1", "web-2"} {
		b.press("Tab")
		b.expectTexts(":focus", want)
	}
	b.press("Enter")
	b.press("Tab")
	b.press("Tab")
	b.expectTexts(".link:focus", "web-1")
	b.press("Enter")
	b.expectPanel("secret/web-1")
	b.press("Escape")
	b.expectTexts(".object:focus", "web-1")
	b.expectCount(".chosen", 0)

	b.search("web")
	for _, want := range []string{"web-1", "web-2", "web-1"} {
		b.press("Enter")
		b.expectTexts(".object.chosen", want)
	}
	b.press("Escape")
	b.expectTexts("#status", "2 objects in 2 steps, namespace shop")
	b.expectTexts(".object.chosen", "web-1")
}

func checkLarge(t *testing.T, b *browser) {
	b.open(page(t, build(t, services(100)...), "shop"))
	b.expectTexts("#status", "1002 objects in 5 steps, namespace shop")
	b.expectTexts(".object", "migrate", "smoke")
	b.screenshot("large")
	b.clickEdge(".edge.inferred")
	b.expectPanel("A binding is written after its role.", "Role 100", "RoleBinding 100")
	b.press("Escape")
	b.click("#unfold-all", "")
	b.expectCount(".object", 1002)
	b.expectTrue(`document.getElementById("edges").innerHTML.length < 10000`)
	b.click("#implicit", "")
	b.expectCount(".edge", 2)
}

func checkColours(t *testing.T, b *browser) {
	b.open(page(t, build(t, services(2)...), "shop"))
	for _, c := range [][2]string{{"dark", "rgb(15, 20, 27)"}, {"light", "rgb(244, 246, 249)"}} {
		b.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": c[0]}}})
		b.expectTrue(fmt.Sprintf("getComputedStyle(document.body).backgroundColor === %q", c[1]))
		b.screenshot(c[0])
	}
}

// A browser fills a page's controls in again, without telling its script.
func checkComingBack(t *testing.T, b *browser) {
	b.open(page(t, build(t, services(2)...), "shop"))
	b.click("#implicit", "")
	b.search("smoke")
	b.open(page(t, build(t), "elsewhere"))
	b.load("Runtime.evaluate", params{"expression": "history.back()"})
	b.expectTexts("#status", "22 objects in 5 steps, namespace shop")
	b.expectTrue(`byId("search").value === "" && byId("implicit").checked`)
}

func checkEmpty(t *testing.T, b *browser) {
	b.open(page(t, build(t), "empty"))
	b.expectTexts("#status", "0 objects in 0 steps")
}

// A browser cannot be made to forget these, as it can the recent parts of JavaScript.
func TestPageAvoidsRecentCSS(t *testing.T) {
	recent := regexp.MustCompile(`light-dark\(|color-mix\(|:has\(|@container|@layer|@scope|&`)
	if found := recent.FindString(readPage("page.css")); found != "" {
		t.Errorf("the style uses %s, which older browsers lack", found)
	}
}
