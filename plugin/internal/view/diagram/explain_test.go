package diagram

import (
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func TestBuiltInRulesHaveSentences(t *testing.T) {
	crd := node("apiextensions.k8s.io/v1", "CustomResourceDefinition", "apps.kappctrl.k14s.io", "", "")
	crd.Object.Content["spec"] = map[string]any{"group": "kappctrl.k14s.io", "names": map[string]any{"kind": "App"}}
	namespace := node("v1", "Namespace", "shop", "", "")
	for _, o := range []*object.Object{crd.Object, namespace.Object} {
		o.SetNamespace("")
	}
	nodes := []graph.Node{
		crd, namespace, node("kappctrl.k14s.io/v1alpha1", "App", "a", "", ""), node("v1", "ServiceAccount", "a", "", ""),
		node(rbac, "Role", "a", "", ""), node(rbac, "RoleBinding", "a", "", ""),
		node("storage.k8s.io/v1", "StorageClass", "a", "", ""), node("v1", "PersistentVolumeClaim", "a", "", ""),
	}
	used := map[string]bool{}
	for _, action := range []graph.Action{graph.Upsert, graph.Delete} {
		for i := range nodes {
			nodes[i].Action = action
		}
		for edge := range build(t, nodes...).Edges() {
			if edge.Reason != nil {
				used[explain(edge.Reason)] = true
			}
		}
	}
	for sentence := range used {
		if strings.Contains(sentence, "upserting") || strings.Contains(sentence, "deleting") {
			t.Errorf("no sentence for %q", sentence)
		}
	}
	for _, builtIn := range builtInSentences {
		if !used[builtIn.sentence] {
			t.Errorf("no rule is explained as %q", builtIn.sentence)
		}
	}
}
