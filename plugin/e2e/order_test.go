//go:build unix

package e2e

import (
	"fmt"
	"os"
	"testing"
)

func migration(image string) string {
	return documents(
		deploymentYAML("web", "web:1", afterGroup("migrations")),
		jobYAML("migrate", image, inGroup("migrations")),
	)
}

func TestOrderHoldsOnARerun(t *testing.T) {
	t.Parallel()
	stops := map[string]func(*Env){
		"timeout": func(e *Env) {
			e.Deploy(migration("hold"), "--wait-timeout=1s").Run().Exits(1).
				Contains("Timed out waiting after 1s", "job/migrate", "Held back", "create deployment/web")
		},
		"interrupt": func(e *Env) {
			e.Deploy(migration("hold")).Start().Await("ongoing: reconcile job/migrate").Signal(os.Interrupt).
				Wait().Exits(1).Contains("Interrupted", "create deployment/web")
		},
	}
	for name, stop := range stops {
		for _, succeeds := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s/job succeeds=%t", name, succeeds), func(t *testing.T) {
				e := New(t)
				stop(e)

				rerun := e.Deploy(migration("hold")).Start().Await("ongoing: reconcile job/migrate")
				if e.Exists("deployment/web") {
					t.Fatal("the Deployment was created while its migration ran")
				}
				e.FinishJob("migrate", succeeds)
				if succeeds {
					rerun.Wait().Exits(0).InOrder("ok: reconcile job/migrate", "create deployment/web")
					return
				}
				rerun.Wait().Exits(1).Contains("Finished unsuccessfully")
				e.Deploy(migration("hold")).Run().Exits(1).Contains("Finished unsuccessfully")
				if e.Exists("deployment/web") {
					t.Fatal("the Deployment was created after its migration failed")
				}
			})
		}
	}
}

func TestOrderPassesThroughLinksThatAreNotWritten(t *testing.T) {
	t.Parallel()
	for name, annotation := range map[string]string{"unchanged": "num-versions: 5", "noop": "noop", "not awaited": "disable-wait"} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			link := configMapYAML("link", "1", inGroup("link"), afterGroup("migrations"), annotation)
			e.Deploy(documents(jobYAML("old", "task", inGroup("migrations")), link, configMapYAML("last", "1", afterGroup("link")))).Run().Exits(0)

			next := documents(jobYAML("new", "hold", inGroup("migrations")), link, configMapYAML("last", "2", afterGroup("link")))
			e.Deploy(next, "--wait-timeout=1s").Run().Exits(1)
			rerun := e.Deploy(next).Start().Await("ongoing: reconcile job/new")
			e.WantField("configmap/last", ".data.value", "1")
			e.FinishJob("new", true)
			rerun.Wait().Exits(0).InOrder("ok: reconcile job/new", "update configmap/last", "delete job/old")
		})
	}
}

func TestNoWavesHoldAnIndependentChain(t *testing.T) {
	e := New(t)
	deploy := e.Deploy(documents(
		jobYAML("slow", "hold"),
		jobYAML("first", "task", inGroup("first")),
		jobYAML("second", "task", afterGroup("first")),
	)).Start().Await("ok: reconcile job/second")
	e.FinishJob("slow", true)
	deploy.Wait().Exits(0)
}

func TestWorstOrderInOneFile(t *testing.T) {
	e := New(t)
	manifest := documents(
		within("$NS-new", deploymentYAML("web", "web:1")),
		within("$NS-new", header("$NS.example.com/v1", "Widget", "first", nil)),
		definitionYAML("$NS.example.com", "Widget"),
		namespaceYAML("$NS-new"),
	)
	e.Deploy(manifest).Run().Exits(0).
		InOrder("ok: reconcile namespace/", "create deployment/web").
		InOrder("ok: reconcile customresourcedefinition/", "create widget/first")
	settled(e, manifest)

	e.Kapp("delete", "-a", "app", "-y")
	if e.Exists("namespace/$NS-new") || e.Exists("crd/widgets.$NS.example.com") {
		t.Error("delete left the Namespace or the CRD")
	}
}

func TestDeleteHonoursTheStoredConfig(t *testing.T) {
	e := New(t)
	e.Deploy(documents(configMapYAML("a", "1"), configMapYAML("b", "1"), `apiVersion: kapp.k14s.io/v1alpha1
kind: Config
changeGroupBindings:
- name: b
  resourceMatchers: [{kindNamespaceNameMatcher: {kind: ConfigMap, namespace: $NS, name: b}}]
changeRuleBindings:
- rules: [upsert after upserting b, delete after deleting b]
  resourceMatchers: [{kindNamespaceNameMatcher: {kind: ConfigMap, namespace: $NS, name: a}}]
`)).Run().Exits(0).InOrder("ok: reconcile configmap/b", "create configmap/a")
	e.Kapp("delete", "-a", "app", "-y").InOrder("ok: delete configmap/b", "delete configmap/a")
}

func TestRolesComeBeforeTheirBindings(t *testing.T) {
	t.Parallel()
	for _, scope := range []string{"", "Cluster"} {
		t.Run(scope+"Role", func(t *testing.T) {
			e := New(t).Restricted(Allow("read,write", "configmaps,roles.rbac.authorization.k8s.io,rolebindings.rbac.authorization.k8s.io"))
			if scope != "" {
				e.Grant("", Allow("read,write", "clusterroles.rbac.authorization.k8s.io,clusterrolebindings.rbac.authorization.k8s.io"), Allow("get", "configmaps"))
			}
			var bindings, roles []string
			for i := range 25 {
				name := fmt.Sprintf("$NS-%d", i)
				bindings = append(bindings, header("rbac.authorization.k8s.io/v1", scope+"RoleBinding", name, nil)+fmt.Sprintf(
					"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: %sRole, name: %s}\nsubjects: [{kind: User, name: $NS-reader}]\n", scope, name))
				roles = append(roles, header("rbac.authorization.k8s.io/v1", scope+"Role", name, nil)+
					"rules: [{apiGroups: [''], resources: [configmaps], verbs: [get]}]\n")
			}
			for range 3 {
				e.Mark()
				e.Deploy(documents(append(bindings, roles...)...)).Run().Exits(0)
				if sent := len(e.Writes().With("rolebindings/")); sent != 25 {
					t.Errorf("25 bindings took %d writes", sent)
				}
				e.Kapp("delete", "-a", "app", "-y").Contains("50 delete")
			}
		})
	}
}
