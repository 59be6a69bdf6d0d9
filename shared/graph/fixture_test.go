package graph

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

var apiVersions = map[string]string{
	"Deployment": "apps/v1", "DaemonSet": "apps/v1", "StatefulSet": "apps/v1",
	"Job": "batch/v1", "PodDisruptionBudget": "policy/v1", "RuntimeClass": "node.k8s.io/v1",
	"Role": "rbac.authorization.k8s.io/v1", "RoleBinding": "rbac.authorization.k8s.io/v1",
	"ClusterRole": "rbac.authorization.k8s.io/v1", "ClusterRoleBinding": "rbac.authorization.k8s.io/v1",
	"CustomResourceDefinition": "apiextensions.k8s.io/v1", "APIService": "apiregistration.k8s.io/v1",
	"ValidatingWebhookConfiguration": "admissionregistration.k8s.io/v1", "StorageClass": "storage.k8s.io/v1",
	"Widget": "example.com/v1", "App": "kappctrl.k14s.io/v1alpha1",
}

var clusterScoped = []string{
	"Namespace", "ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition", "APIService",
	"ValidatingWebhookConfiguration", "StorageClass", "PersistentVolume", "RuntimeClass", "Node",
}

type trait func(*Node)

// node makes an upsert of a kind in the namespace "shop".
func node(kind, name string, traits ...trait) Node {
	o := object.New(map[string]any{"apiVersion": "v1", "kind": kind})
	if version, grouped := apiVersions[kind]; grouped {
		o.Content["apiVersion"] = version
	}
	o.SetName(name)
	if !slices.Contains(clusterScoped, kind) {
		o.SetNamespace("shop")
	}
	n := Node{Object: o}
	for _, apply := range traits {
		apply(&n)
	}
	return n
}

func numbered(stem, value string) trait {
	return func(n *Node) { n.Object.SetAnnotation(fmt.Sprintf("%s.%d", stem, len(n.Object.Annotations())), value) }
}

func in(group string) trait  { return numbered(object.AnnotationChangeGroup, group) }
func rule(text string) trait { return numbered(object.AnnotationChangeRule, text) }
func after(group string) trait {
	return rule("upsert after upserting " + group)
}

func annotated(key, value string) trait {
	return func(n *Node) { n.Object.SetAnnotation(key, value) }
}

func set(path string, value any) trait {
	return func(n *Node) { object.Set(n.Object.Content, value, strings.Split(path, ".")...) }
}

func deleted(n *Node) { n.Action = Delete }
func foreign(n *Node) { n.Foreign = true }
func exists(n *Node)  { n.Exists = true }
func unready(n *Node) { n.Exists, n.Unchanged = true, true }
func settled(n *Node) { n.Exists, n.Unchanged, n.Settled = true, true, true }

// withUID makes an object's name its UID, for ownedBy.
func withUID(n *Node) { set("metadata.uid", n.Object.Name())(n) }

func ownedBy(uid string) trait {
	return set("metadata.ownerReferences", []any{map[string]any{"uid": uid}})
}

func roleRef(kind, name string) trait {
	return set("roleRef", map[string]any{"kind": kind, "name": name})
}

func nodePort(port int64) trait { return set("spec.ports", []any{map[string]any{"nodePort": port}}) }

func named(names ...string) func(*object.Object) bool {
	return func(o *object.Object) bool { return slices.Contains(names, o.Name()) }
}

func optional(text string, names ...string) Binding {
	return Binding{Matches: named(names...), Rules: []string{text}, IgnoreIfCyclical: true}
}

func mustBuild(t testing.TB, nodes []Node, opts Options) *Graph {
	t.Helper()
	g, problems := Build(nodes, opts)
	if len(problems) > 0 {
		t.Fatalf("unexpected problems: %+v", problems)
	}
	return g
}

// expectOrder checks claims about nodes by name: "a < b" (b follows a), or "a | b" (neither follows the other).
func expectOrder(t *testing.T, g *Graph, claims ...string) {
	t.Helper()
	index := func(name string) int {
		i := slices.IndexFunc(g.Nodes(), func(n Node) bool { return n.Object.Name() == name })
		if i < 0 {
			t.Fatalf("no node is named %q", name)
		}
		return i
	}
	for _, claim := range claims {
		words := strings.Fields(claim)
		a, b := index(words[0]), index(words[2])
		got := "|"
		if g.Downstream(a)[b] {
			got = "<"
		} else if g.Downstream(b)[a] {
			got = ">"
		}
		if got != words[1] {
			t.Errorf("want %s, got %s %s %s", claim, words[0], got, words[2])
		}
	}
}
