//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// These tests are about plans that would be empty, or invalid, if they trusted our own bookkeeping.

func TestDeployAfterRolloutUndoRestoresTheWholeManifest(t *testing.T) {
	e := New(t)
	first := basket("1", "replicas: 2,")
	second := strings.Replace(basket("2", "replicas: 1, minReadySeconds: 1, strategy: {type: Recreate},"), "{name: basket}", "{name: basket, labels: {new: x}}", 1)
	e.Deploy(first).Run().Exits(0)
	e.Deploy(second).Run().Exits(0)
	e.Kubectl("rollout", "undo", "deployment/basket")
	e.Deploy(first).Run().Exits(0)
	e.WantField("deployment/basket", ".spec['replicas', 'minReadySeconds']}{.spec.strategy.type}{.metadata.labels.new", "2RollingUpdate")
	wantSettled(e, first)
}

func TestValueChangedUnderOurNameIsRestored(t *testing.T) {
	e := New(t)
	e.Deploy(configMapYAML("a", "1")).Run().Exits(0)
	e.Kubectl("patch", "configmap/a", "--field-manager=kubectl-kapp", "-p", `{"data": {"value": "from a backup"}}`)
	e.Run("drift", "-a", "app").Exits(3)
	e.Deploy(configMapYAML("a", "1")).Run().Exits(0)
	e.WantField("configmap/a", ".data.value", "1")
}

func TestRestoringOverAControllerSuggestsARuleThatWorks(t *testing.T) {
	e := New(t)
	role := header("rbac.authorization.k8s.io/v1", "Role", "reader", nil) + "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]\n"
	tune := func(manager string) {
		e.Kubectl("patch", "role/reader", "--field-manager", manager, "--type=json", "-p", `[{"op": "add", "path": "/rules/0/resourceNames", "value": ["x"]}]`)
	}
	e.Deploy(role).Run().Exits(0)
	tune("headlamp")
	e.Deploy(role).Run().Exits(0).Contains("Reverting drift").Lacks("rebaseRules")
	tune("tuner")
	wantSettled(e, role, "--foreign-fields=keep")
	warning := e.Deploy(role).Run().Exits(0).Contains("rules (by tuner)").Stderr
	e.WantField("role/reader", ".rules[0].resourceNames", "")

	tune("tuner")
	_, rule, _ := strings.Cut(warning, "---\n")
	wantSettled(e, documents(role, rule))
}

func TestDriftAllListsWhatADeployKeeps(t *testing.T) {
	e := New(t)
	e.Deploy(documents(configMapYAML("a", "1"), passwordYAML("first-password"))).Run().Exits(0)
	e.Kubectl("patch", "configmap/a", "--field-manager=new-console", "-p", `{"data": {"extra": "x"}}`)
	e.Kubectl("patch", "secret/login", "--field-manager=rotator", "-p", `{"stringData": {"token": "their-token"}}`)
	e.Kapp("drift", "-a", "app").Lacks("extra")
	e.Kapp("drift", "-a", "app", "--all").Matches(`kept\s+data.extra\s+-\s+"x"\s+new-console`).Matches(`kept\s+data.token\s.*rotator`).
		Lacks(plainAndEncoded("their-token", "first-password")...).Lacks("data.value", "data.password")

	e.Kubectl("patch", "configmap/a", "--field-manager=tuner", "-p", `{"data": {"value": "2"}}`)
	e.Run("drift", "-a", "app", "--all").Exits(3).Matches(`changed\s+data.value`).Matches(`kept\s+data.extra`)
}

func TestChangeThatTheServerIgnores(t *testing.T) {
	t.Parallel()
	service := func(fields string, annotations ...string) string {
		return header("v1", "Service", "db", annotations) + "spec: {" + fields + "ports: [{port: 5432}]}\n"
	}
	for _, strategy := range []string{"", "fallback-on-replace", "always-replace"} {
		t.Run("strategy "+strategy, func(t *testing.T) {
			e := New(t)
			annotation := "update-strategy: " + strategy
			e.Deploy(service("clusterIP: None, ", annotation)).Run().Exits(0)
			result := e.Deploy(service("", annotation)).Run().Exits(0)
			if strategy == "" {
				result.Contains("does not make this change: spec.clusterIP")
			}
			if headless := e.Field("service/db", ".spec.clusterIP") == "None"; headless != (strategy == "") {
				t.Errorf("headless is %v", headless)
			}
			wantSettled(e, service("", annotation))
		})
	}
	t.Run("a default", func(t *testing.T) {
		e := New(t)
		e.Deploy(service("ipFamilyPolicy: SingleStack, ", "update-strategy: always-replace")).Run().Exits(0)
		e.Deploy(service("", "update-strategy: always-replace")).Run().Exits(0).Contains("0 update").Lacks("Warning")
	})
	t.Run("an object with data", func(t *testing.T) {
		e := New(t)
		namespace := func(finalizers string) string {
			return namespaceYAML("$NS-own", "update-strategy: fallback-on-replace") + "spec: {finalizers: [" + finalizers + "]}\n"
		}
		e.Deploy(namespace("kubernetes")).Run().Exits(0)
		before := uid(e, "namespace/$NS-own")
		e.Deploy(namespace("kubernetes, example.com/more")).Run().Exits(0).Contains("does not make this change: spec.finalizers")
		e.WantField("namespace/$NS-own", ".metadata.uid", before)
	})
}

// poolDefinition defines Pools with some properties under spec, and further text in its schema.
func poolDefinition(properties, more string) string {
	return strings.Replace(definitionYAML("$NS.example.com", "Pool"), "x-kubernetes-preserve-unknown-fields: true",
		fmt.Sprintf("properties: {spec: {type: object, properties: {%s}, %s}}", properties, more), 1)
}

func poolYAML(spec string) string {
	return header("$NS.example.com/v1", "Pool", "main", nil) + "spec: {" + spec + "}\n"
}

func TestResourceIsJudgedByItsNewSchema(t *testing.T) {
	e := New(t)
	pool := poolYAML("size: 1, limit: 5, never: 1")
	e.Deploy(documents(poolDefinition("size: {type: integer}", ""), pool)).Run().Exits(0)
	e.Deploy(documents(poolDefinition("size: {type: integer}", ""), pool)).Run().Exits(0).Contains("0 update", "spec.limit, spec.never")
	next := documents(poolDefinition("size: {type: integer}, limit: {type: integer}", ""), pool)
	e.Deploy(next).Run().Exits(0).Contains("2 update")
	e.WantField("pools.$NS.example.com/main", ".spec", `{"limit":5,"size":1}`)
	wantSettled(e, next)
}

func TestKeptFieldYieldsToOneThatExcludesIt(t *testing.T) {
	e := New(t)
	definition := poolDefinition("replicas: {type: integer}, upTo: {type: integer}, fixed: {type: integer}, id: {type: string}",
		`x-kubernetes-validations: [{rule: "!(has(self.fixed) && has(self.upTo))"}]`)
	e.Deploy(documents(definition, poolYAML("replicas: 2"))).Run().Exits(0)
	e.Kubectl("patch", "pools.$NS.example.com/main", "--type=merge", "--field-manager=operator", "-p", `{"spec": {"fixed": 3, "id": "x"}}`)
	next := documents(definition, poolYAML("upTo: 9"))
	savePlan(e, "next.plan", next).Contains("spec.fixed (by operator)")
	e.Kubectl("annotate", "pools.$NS.example.com/main", "--field-manager=operator", "busy=yes")
	e.Kapp("apply", "next.plan")
	e.WantField("pools.$NS.example.com/main", ".spec", `{"id":"x","upTo":9}`)
	wantSettledLocally(e, next)
}

func TestDeadConversionWebhookCanBeRepaired(t *testing.T) {
	e := New(t)
	app := func(conversion, size string) string {
		definition := definitionYAML("$NS.example.com", "Pool") + `  - name: v2
    served: true
    storage: false
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
  conversion: ` + conversion + "\n"
		return documents(definition, strings.Replace(poolYAML("size: "+size), "/v1", "/v2", 1))
	}
	e.Deploy(app("{strategy: None}", "1")).Run().Exits(0)
	broken := app("{strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: $NS, name: absent}}}}", "1")
	e.Deploy(broken).Run().Exits(0)
	e.Eventually("conversion fails", func() bool { return e.Admin("get", "pools.v2.$NS.example.com", "main").Run().Code != 0 })

	e.Deploy(app("{strategy: None}", "2")).Run().Exits(0).Contains("its conversion webhook fails", "Planning again")
	e.WantField("pools.v2.$NS.example.com/main", ".spec.size", "2")
	e.Kapp("drift", "-a", "app")
}

func TestOverlaySeesManagedFields(t *testing.T) {
	e := New(t)
	config := `apiVersion: kapp.k14s.io/v1alpha1
kind: Config
rebaseRules:
- resourceMatchers: [{allMatcher: {}}]
  ytt:
    overlayContractV1:
      overlay.yml: |
        #@ load("@ytt:data", "data")
        #@ load("@ytt:overlay", "overlay")
        #@overlay/match by=overlay.all
        ---
        data:
          value: #@ data.values.existing.metadata.managedFields[0].manager + " " + data.values._current.metadata.managedFields[0].manager
`
	for range 2 {
		e.Deploy(documents(config, configMapYAML("a", "1"))).Run().Exits(0)
	}
	e.WantField("configmap/a", ".data.value", "kubectl-kapp kubectl-kapp")
}
