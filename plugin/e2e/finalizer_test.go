//go:build unix

package e2e

import (
	"os"
	"testing"
)

// addFinalizer gives an object a finalizer that only the returned function clears.
func addFinalizer(e *Env, ref string, flags ...string) (release func()) {
	patch := func(list string) {
		e.Kubectl(append([]string{"patch", ref, "--type=merge", "-p", `{"metadata": {"finalizers": ` + list + `}}`}, flags...)...)
	}
	patch(`["example.com/cleanup"]`)
	return func() { patch("null") }
}

func TestOperatorOutlivesItsResources(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]func(*Env) *Command{
		"delete": func(e *Env) *Command { return e.Command("delete", "-a", "app", "-y") },
		"prune":  func(e *Env) *Command { return e.Deploy(configMapYAML("other", "1")) },
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			e.Apply(definitionYAML("$NS.example.com", "Widget"))
			e.Kubectl("wait", "--for=condition=Established", "crd/widgets.$NS.example.com")
			e.Deploy(documents(deploymentYAML("operator", "operator"), configMapYAML("settings", "1"),
				header("$NS.example.com/v1", "Widget", "a", nil))).Run().Exits(0)
			release := addFinalizer(e, "widgets.$NS.example.com/a")

			removal := remove(e).Start().Await("Waiting on finalizers: example.com/cleanup")
			if !e.Exists("deployment/operator") || !e.Exists("configmap/settings") {
				t.Error("the operator or its settings went before the finalizer was cleared")
			}
			release()
			removal.Wait().Exits(0).InOrder("ok: delete widget/a", "delete deployment/operator")
		})
	}
}

func TestOperatorOutlivesTheResourcesThatItMade(t *testing.T) {
	e := New(t)
	e.Apply(definitionYAML("$NS.example.com", "Widget"))
	e.Kubectl("wait", "--for=condition=Established", "crd/widgets.$NS.example.com")
	e.Deploy(documents(deploymentYAML("operator", "operator"), header("$NS.example.com/v1", "Widget", "parent", nil))).Run().Exits(0)
	e.Apply(e.Kubectl("get", "widgets.$NS.example.com/parent", "-o", `jsonpath=apiVersion: {.apiVersion}
kind: Widget
metadata:
  name: child
  labels: {.metadata.labels}
  ownerReferences:
  - apiVersion: {.apiVersion}
    kind: Widget
    name: parent
    uid: {.metadata.uid}
`))
	release := addFinalizer(e, "widgets.$NS.example.com/child")

	// The second run finds the child without its owner.
	for range 2 {
		deletion := e.Command("delete", "-a", "app", "-y").Start().Await("ongoing: delete widget/child")
		// The garbage collector may take 30 seconds to learn of a new kind.
		e.Kubectl("delete", "widgets.$NS.example.com/child", "--wait=false")
		deletion.Signal(os.Interrupt).Wait().Contains("delete deployment/operator (apps/v1) namespace: $NS (waits for widget/child)")
	}
	release()
	e.Kapp("delete", "-a", "app", "-y")
}

func TestStuckDefinitionNamesItsHolder(t *testing.T) {
	e := New(t)
	e.Deploy(documents(definitionYAML("$NS.example.com", "Widget"), deploymentYAML("operator", "operator"))).Run().Exits(0)
	e.Apply(header("$NS.example.com/v1", "Widget", "stray", nil))
	release := addFinalizer(e, "widgets.$NS.example.com/stray")

	e.Run("delete", "-a", "app", "-y", "--wait-timeout=3s").Exits(1).
		Matches(`widget/stray .* is waiting on finalizers: example.com/cleanup`).
		Matches(`Not deleted yet, since they go with another object:\n(.*\n)*  pod/operator-`).
		Lacks("^ Deleting", ": Deleting\n")

	deletion := e.Command("delete", "-a", "app", "-y").Terminal(120, 8).Start().Await("widget/stray: Waiting on finalizers: example.com/cleanup")
	release()
	deletion.Wait().Exits(0)
}

func TestStuckNamespaceNamesItsHolder(t *testing.T) {
	e := New(t)
	e.Deploy(namespaceYAML("$NS-held")).Run().Exits(0)
	e.Apply(within("$NS-held", configMapYAML("stray", "1")))
	release := addFinalizer(e, "configmap/stray", "-n", "$NS-held")

	deletion := e.Command("delete", "-a", "app", "-y").Start().Await("L ongoing: waiting on configmap/stray")
	release()
	deletion.Wait().Exits(0).Contains("^ Waiting on finalizers: example.com/cleanup")
}
