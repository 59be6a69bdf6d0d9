//go:build unix

package e2e

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// interfere does what other writers do to an app's objects.
func (w *world) interfere(s step, a *sequenceApp, live snapshot) {
	kubectl := func(verb, kind, item string, args ...string) {
		if live.find(a.namespaceOf(item), a.objectName(item)) != nil {
			w.Kubectl(append([]string{verb, kind, a.objectName(item), "-n", a.namespaceOf(item)}, args...)...)
		}
	}
	switch s.Action {
	case "edit":
		manager := "--field-manager=" + []string{"kubectl-edit", "Mozilla", "some-operator"}[s.Choice%3]
		kubectl("patch", "configmap", "plain", manager, "-p", `{"data": {"value": "edited", "added": "x"}}`)
		kubectl("patch", "role", "reader", manager, "-p", `{"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}]}`)
		if s.Choice%2 == 0 {
			kubectl("patch", "secret", "login", manager, "-p", `{"stringData": {"password": "edited"}}`)
			kubectl("patch", "deployment", "web", manager, "-p", `{"spec": {"replicas": 3, "template": {"spec": {"containers": [
				{"name": "main", "args": ["edited"], "env": [{"name": "WHO", "value": "me", "valueFrom": null}]}]}}}}`)
		}
	case "undo":
		// It fails where there is nothing to go back to.
		w.Admin("rollout", "undo", "deployment", a.objectName("web"), "-n", a.namespace).Run()
	case "delete by hand":
		target := [][2]string{{"configmap", "plain"}, {"deployment", "web"}, {"secret", "login"}, {"service", "service"}}[s.Choice%4]
		kubectl("delete", target[0], target[1])
	case "create by hand":
		for _, item := range []string{"plain", "web", "reader"} {
			if live.find("", a.namespace) != nil && live.find(a.namespace, a.objectName(item)) == nil {
				w.Apply(a.manifests(item, release{item: 1 + s.Choice%3})[0])
			}
		}
	case "extend CRD":
		w.extendCRD()
	default:
		w.T.Fatalf("unknown action %q", s.Action)
	}
	if w.snapshot().find(a.namespace, a.objectName("web")) != nil {
		w.Kubectl("rollout", "status", "deployment", a.objectName("web"), "-n", a.namespace, "--timeout", waitTimeout.String())
	}
}

// extendCRD gives the CRD that belongs to neither app another field.
func (w *world) extendCRD() {
	w.gadgetFields++
	w.Apply(sequenceDefinition(w.group(), "Gadget", w.gadgetFields))
	probe := sequenceResource(w.group(), "Gadget", "probe", w.gadgetFields)
	w.Eventually(fmt.Sprint("Gadgets have field ", w.gadgetFields), func() bool {
		return w.Admin("create", "--dry-run=server", "--validate=strict", "-f", "-").Stdin(probe).Run().Code == 0
	})
}

// cleanUp keeps a long run from slowing the cluster down.
func (w *world) cleanUp() {
	if w.T.Failed() {
		return
	}
	ctx := context.WithoutCancel(w.T.Context())
	// Any of them may not be there.
	for _, name := range w.definitions() {
		_ = w.client.Resource(definitionResource).Delete(ctx, name, metav1.DeleteOptions{})
	}
	for _, name := range w.namespaces() {
		_ = w.client.Resource(namespaceResource).Delete(ctx, name, metav1.DeleteOptions{})
	}
}
