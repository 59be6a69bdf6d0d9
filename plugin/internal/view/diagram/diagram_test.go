package diagram

import (
	"fmt"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const rbac = "rbac.authorization.k8s.io/v1"

// node makes an upsert in the namespace "shop", which is in group and follows after, unless they are empty.
func node(apiVersion, kind, name, group, after string) graph.Node {
	o := object.New(map[string]any{"apiVersion": apiVersion, "kind": kind})
	o.SetName(name)
	o.SetNamespace("shop")
	if group != "" {
		o.SetAnnotation(object.AnnotationChangeGroup, group)
	}
	if after != "" {
		o.SetAnnotation(object.AnnotationChangeRule, "upsert after upserting "+after)
	}
	return graph.Node{Object: o}
}

func build(t *testing.T, nodes ...graph.Node) *graph.Graph {
	t.Helper()
	for i, n := range nodes {
		n.Object.Source.Position = object.Position{File: "app.yml", Line: 10*i + 1}
	}
	g, problems := graph.Build(nodes, graph.Options{})
	if len(problems) > 0 {
		t.Fatalf("unexpected problems: %+v", problems)
	}
	return g
}

func release(t *testing.T) *graph.Graph {
	old := node("batch/v1", "Job", "old", "", "")
	old.Action = graph.Delete
	return build(t,
		node("v1", "ConfigMap", "web", "", ""), node("v1", "Secret", "web", "", ""),
		node("batch/v1", "Job", "migrate", "migrations", ""), node("apps/v1", "Deployment", "web", "", "migrations"), old)
}

func TestFormats(t *testing.T) {
	g := release(t)
	for name, c := range map[string]struct{ got, want string }{
		"text": {Text(g), `configmap/web (v1) namespace: shop
secret/web (v1) namespace: shop
└─ job/migrate (batch/v1) namespace: shop
   │  after 2 objects: upsert after upserting pod-related (built-in)
   └─ deployment/web (apps/v1) namespace: shop
      │  after job/migrate: upsert after upserting migrations (annotation kapp.k14s.io/change-rule)
      │  after 2 objects: upsert after upserting pod-related (built-in)
      └─ delete job/old (batch/v1) namespace: shop
            after 4 objects: pruning follows the upserts (built-in)
`},
		"why": {Why(g, 3, 2), `deployment/web (apps/v1) namespace: shop
  follows job/migrate (batch/v1) namespace: shop
    because: upsert after upserting migrations (annotation kapp.k14s.io/change-rule) at app.yml:31
`},
		"why, reversed": {Why(g, 0, 2), `configmap/web (v1) namespace: shop comes before job/migrate (batch/v1) namespace: shop, not after it:

job/migrate (batch/v1) namespace: shop
  follows configmap/web (v1) namespace: shop
    because: upsert after upserting change-groups.kapp.k14s.io/pod-related (built-in)
`},
		"why, unordered": {Why(g, 0, 1), "Nothing orders configmap/web (v1) namespace: shop and secret/web (v1) namespace: shop: they may run at the same time\n"},
		"mermaid": {Mermaid(g), `flowchart LR
  n0["configmap/web<br>shop"]
  n1["secret/web<br>shop"]
  n2["job/migrate<br>shop"]
  n3["deployment/web<br>shop"]
  n4["delete job/old<br>shop"]
  n6(["upsert after upserting pod-related"])
  n2 -->|"upsert after upserting migrations"| n3
  n0 -.-> n6
  n1 -.-> n6
  n6 -.-> n2
  n6 -.-> n3
  n0 -.->|"pruning follows the upserts"| n4
  n1 -.->|"pruning follows the upserts"| n4
  n2 -.->|"pruning follows the upserts"| n4
  n3 -.->|"pruning follows the upserts"| n4
`},
		"dot": {DOT(build(t, node("v1", "Pod", "a", "a", ""), node("v1", "Pod", "b", "", "a"))), `digraph order {
  rankdir=LR;
  node [shape=box, style=rounded];
  edge [fontsize=10];
  n0 [label="pod/a\nshop"];
  n1 [label="pod/b\nshop"];
  n0 -> n1 [label="upsert after upserting a", style=solid];
}
`},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

// ownRules makes two Jobs that each ask to precede the group "web", and two Pods that each ask to follow it.
func ownRules(t *testing.T) *graph.Graph {
	ruled := func(apiVersion, kind, name, timing string) graph.Node {
		n := node(apiVersion, kind, name, "", "")
		n.Object.SetAnnotation(object.AnnotationChangeRule+"."+name, "upsert "+timing+" upserting web")
		return n
	}
	return build(t, ruled("batch/v1", "Job", "a", "before"), ruled("batch/v1", "Job", "b", "before"),
		node("apps/v1", "Deployment", "web", "web", ""), ruled("v1", "Pod", "c", "after"), ruled("v1", "Pod", "d", "after"))
}

func TestEachObjectShowsItsOwnRule(t *testing.T) {
	g := ownRules(t)
	want := `job/a (batch/v1) namespace: shop
   own rule: upsert before upserting web (annotation kapp.k14s.io/change-rule.a)
job/b (batch/v1) namespace: shop
│  own rule: upsert before upserting web (annotation kapp.k14s.io/change-rule.b)
└─ deployment/web (apps/v1) namespace: shop
   │  after 2 objects: upsert before upserting web (each one's own rule)
   ├─ pod/c (v1) namespace: shop
   │     after deployment/web: upsert after upserting web (annotation kapp.k14s.io/change-rule.c)
   └─ pod/d (v1) namespace: shop
         after deployment/web: upsert after upserting web (annotation kapp.k14s.io/change-rule.d)
`
	if diff := cmp.Diff(want, Text(g)); diff != "" {
		t.Errorf("text (-want +got):\n%s", diff)
	}
	for other, want := range map[int]string{0: "a) at app.yml:1\n", 1: "b) at app.yml:11\n", 3: "c) at app.yml:31\n", 4: "d) at app.yml:41\n"} {
		if got := Why(g, 2, other); !strings.HasSuffix(got, "change-rule."+want) {
			t.Errorf("want why to end in change-rule.%sgot:\n%s", want, got)
		}
	}
}

func page(t *testing.T, g *graph.Graph, title string) string {
	t.Helper()
	html, err := HTML(g, title)
	if err != nil {
		t.Fatal(err)
	}
	return html
}

func TestUsersTextStaysText(t *testing.T) {
	const name = "x\"];<b>&lt;\\N`%%\x1b[2J\n\u009b\u202e\x7f"
	g := build(t, node(rbac, "Role", name, "", ""), node("v1", "Pod", "pod", "", ""))
	for format, c := range map[string]struct{ got, want string }{
		"text":    {Text(g), `x"];<b>&lt;\N` + "`" + `%%\x1b[2J\n\u009b\u202e\x7f`},
		"why":     {Why(g, 1, 0), `\x1b[2J\n\u009b`},
		"dot":     {DOT(g), `"role/x\"];<b>&amp;lt;\\N` + "`" + `%%\\x1b[2J\\n\\u009b\\u202e\\x7f\nshop"`},
		"mermaid": {Mermaid(g), `"role/x#34;#93;#59;#60;b#62;#38;lt#59;#92;N#96;#37;#37;#92;x1b`},
		"html":    {page(t, g, name), `\u003cb\u003e`},
	} {
		if !strings.Contains(c.got, c.want) {
			t.Errorf("%s lacks %s:\n%s", format, c.want, c.got)
		}
		if strings.ContainsFunc(c.got, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
			t.Errorf("%s has a raw control character", format)
		}
	}
}

func TestPageHoldsNoSecret(t *testing.T) {
	secret := node("v1", "Secret", "password", "", "")
	secret.Object.Content["stringData"] = map[string]any{"key": "canary"}
	secret.Object.SetAnnotation(object.AnnotationOriginal, "canary")
	secret.Object.SetAnnotation(object.AnnotationLastApplied, "canary")
	if html := page(t, build(t, secret), "app"); strings.Contains(html, "canary") || !strings.Contains(html, "secret/password") {
		t.Error("want the Secret's name on the page, and not its value")
	}
}

func TestDrawingsGrowWithObjects(t *testing.T) {
	nodes := []graph.Node{node("v1", "Pod", "0", "0", "")}
	for i := 1; i < 1000; i++ {
		// A chain that alternates kinds also splits the built-in rule into a chain of joins.
		nodes = append(nodes, node("v1", []string{"Pod", "ConfigMap"}[i%2], fmt.Sprint(i), fmt.Sprint(i), fmt.Sprint(i-1)))
	}
	g := build(t, nodes...)
	for format, drawing := range map[string]string{"text": Text(g), "dot": DOT(g), "mermaid": Mermaid(g), "html": page(t, g, "app")} {
		if !strings.Contains(drawing, "configmap/999") || len(drawing) > 600*len(nodes) {
			t.Errorf("%s has %d bytes, or lacks the last object", format, len(drawing))
		}
	}
}

func TestFind(t *testing.T) {
	g := release(t)
	for query, want := range map[string]string{
		"migrate": "2", "Secret/web": "1", "deployment.apps/web": "3", "shop/configmap/web": "0",
		"web":              "give one of shop/configmap/web, shop/secret/web, shop/deployment.apps/web",
		"other/secret/web": "no object matches", "a/shop/secret/web": "no object matches", "": "no object matches",
	} {
		found, err := Find(g, query)
		if err == nil && fmt.Sprint(found) != want || err != nil && (len(want) == 1 || !strings.Contains(err.Error(), want)) {
			t.Errorf("Find(%q) = %d, %v; want %s", query, found, err, want)
		}
	}
}
