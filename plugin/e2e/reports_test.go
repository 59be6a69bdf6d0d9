//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// report returns a manifest from testdata/reports, with its cluster-wide names made the test's own.
func report(e *Env, file string) string {
	data, err := os.ReadFile(filepath.Join("testdata", "reports", file))
	e.Must(err)
	return strings.ReplaceAll(string(data), "case-", "$NS-")
}

func uid(e *Env, ref string, flags ...string) string { return e.Field(ref, ".metadata.uid", flags...) }

func TestReportReplaceDestroys(t *testing.T) {
	t.Parallel()
	for _, strategy := range []string{"fallback-on-replace", "always-replace"} {
		for _, validate := range []string{"warn", "none"} {
			t.Run(strategy+"/"+validate, func(t *testing.T) {
				e := New(t)
				manifest := func(file string) string { return strings.Replace(report(e, file), "fallback-on-replace", strategy, 1) }
				e.Deploy(manifest("replace-destroys/1.yml")).Run().Exits(0)
				first := uid(e, "service/till")
				e.Deploy(manifest("replace-destroys/2.yml"), "--validate="+validate).Run().Exits(1).Contains("80800")
				e.WantField("service/till", ".metadata.uid", first)

				headless := manifest("replace-destroys/1.yml") + "  clusterIP: None\n"
				e.Deploy(headless, "--validate="+validate).Run().Exits(0)
				e.WantField("service/till", ".spec.clusterIP", "None")
				settled(e, headless)
			})
		}
	}
}

func TestReplaceKeepsItsAddressAndFitsItsQuota(t *testing.T) {
	e := New(t)
	service := func(value, extra string) string {
		return header("v1", "Service", "web", []string{"update-strategy: always-replace"}) +
			"spec: {type: NodePort, selector: {app: " + value + "}, " + extra + "}\n"
	}
	e.Deploy(service("a", "ports: [{port: 80}]")).Run().Exits(0)
	first, address, port := uid(e, "service/web"), e.Field("service/web", ".spec.clusterIP"), e.Field("service/web", ".spec.ports[0].nodePort")
	e.Kubectl("create", "quota", "one", "--hard=services=1")
	e.Kubectl("wait", "quota/one", "--for=jsonpath={.status.used.services}=1")

	e.Deploy(service("b", "clusterIP: "+address+", ports: [{port: 80, nodePort: "+port+"}]")).Run().Exits(0)
	if uid(e, "service/web") == first {
		t.Error("the Service was not replaced")
	}
	e.WantField("service/web", ".spec.clusterIP", address)
}

func TestAdmissionDenialNeverReplaces(t *testing.T) {
	e := New(t)
	manifest := func(value string) string {
		return configMapYAML("guarded", value, "update-strategy: fallback-on-replace")
	}
	e.Deploy(manifest("1")).Run().Exits(0)
	first := uid(e, "configmap/guarded")
	e.Apply(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: $NS}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [configmaps], resourceNames: [guarded]}]
  validations: [{expression: "false", message: frozen, reason: Invalid}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: $NS}
spec: {policyName: $NS, validationActions: [Deny]}
`)
	e.Eventually("the policy applies", func() bool {
		return e.Admin("label", "configmap/guarded", "a=b", "--dry-run=server").Run().Code != 0
	})
	for _, validate := range []string{"warn", "none"} {
		e.Deploy(manifest("2"), "--validate="+validate).Run().Exits(1).Contains("frozen")
		e.WantField("configmap/guarded", ".metadata.uid", first)
	}
}

func TestReportPruneContainer(t *testing.T) {
	e := New(t)
	e.Deploy(report(e, "prune-container/1.yml")).Run().Exits(0)
	e.Kubectl("create", "secret", "generic", "foreign", "-n", "$NS-pantry")
	e.Mark()
	e.Deploy(report(e, "prune-container/2.yml")).Run().Exits(1).Contains("namespace/$NS-pantry", "configmap/stock", "still wants")
	e.WantWrites()

	e.Deploy(configMapYAML("other", "1")).Run().Exits(0).Contains("also deletes 1 objects that are not the app's: secret/foreign")
	if e.Exists("namespace/$NS-pantry") {
		t.Error("dropping both did not prune both")
	}
}

func TestPruningACRDKeepsWantedResources(t *testing.T) {
	e := New(t)
	widget := header("$NS.example.com/v1", "Widget", "first", nil)
	e.Deploy(documents(definitionYAML("$NS.example.com", "Widget"), widget)).Run().Exits(0)
	e.Mark()
	e.Deploy(widget).Run().Exits(1).Contains("widget/first", "still wants")
	e.WantWrites()
	e.Kapp("delete", "-a", "app", "-y")
}

func TestReportPruneBeforeReady(t *testing.T) {
	e := New(t)
	e.Deploy(report(e, "prune-before-ready/1.yml")).Run().Exits(0)
	next := report(e, "prune-before-ready/2.yml")
	e.Deploy(next, "--wait-timeout=2s").Run().Exits(1).Contains("delete deployment/front-old", "--prune=first")
	e.WantField("deployment/front-old", ".status.readyReplicas", "1")

	e.Deploy(strings.Replace(next, "missing", "front", 1)).Run().Exits(0).InOrder("ok: reconcile deployment/front-new", "delete deployment/front-old")
	e.Deploy(report(e, "prune-before-ready/1.yml"), "--prune=first").Run().Exits(0).InOrder("ok: delete deployment/front-new", "create deployment/front-old")
}

func TestRenamedServiceTakesOverItsNodePort(t *testing.T) {
	e := New(t)
	service := func(name, port string) string {
		return header("v1", "Service", name, nil) + "spec: {type: NodePort, ports: [{port: 80, nodePort: " + port + "}]}\n"
	}
	e.Deploy(service("old", "0")).Run().Exits(0)
	port := e.Field("service/old", ".spec.ports[0].nodePort")
	e.Deploy(service("new", port)).Run().Exits(0).InOrder("ok: delete service/old", "create service/new")
}

func TestReportAdoptWorkload(t *testing.T) {
	t.Parallel()
	for from, install := range map[string]func(*Env, string){
		"kubectl":     func(e *Env, manifest string) { e.Apply(manifest) },
		"app 'other'": func(e *Env, manifest string) { e.Deploy(manifest, "-a", "other").Run().Exits(0) },
	} {
		t.Run(strings.Fields(from)[0], func(t *testing.T) {
			e := New(t)
			manifest := documents(report(e, "adopt-workload/app.yml"), jobYAML("once", "task"))
			install(e, manifest)
			deployment, job, selector := uid(e, "deployment/ledger"), uid(e, "job/once"), e.Field("service/ledger", ".spec.selector")

			e.Deploy(manifest, "--dangerous-ownership-override-allowed-apps=other").Run().Exits(0).
				Matches(`Adopting deployment/ledger .* by ` + from)
			e.WantField("deployment/ledger", ".metadata.uid", deployment)
			e.WantField("job/once", ".metadata.uid", job)
			e.WantField("service/ledger", ".spec.selector", selector)
			settled(e, manifest)

			e.Kapp("delete", "-a", "other", "-y", "--wait-timeout=30s")
			e.WantField("deployment/ledger", ".status.readyReplicas", "1")
		})
	}
}

func TestReportRejectedHalfway(t *testing.T) {
	e := New(t)
	e.Deploy(report(e, "rejected-halfway/1.yml")).Run().Exits(0)
	next := report(e, "rejected-halfway/2.yml")
	e.Mark()
	e.Deploy(next).Run().Exits(1).Contains("deployment/oven", "spec.replicas", ":13")
	e.Deploy(documents(strings.Replace(report(e, "rejected-halfway/1.yml"), "180", "200", 1), namespaceYAML("$NS-new"), within("$NS-new", configMapYAML("Bad_Name", "1")))).
		Run().Exits(1).Contains("Bad_Name")
	e.WantWrites()

	e.Deploy(next, "--exit-early-on-apply-error=false").Run().Exits(1).Contains("spec.replicas")
	e.WantField("configmap/oven", ".data.heat", "220")
	e.Deploy(strings.Replace(next, "220", "230", 1), "--validate=none").Run().Exits(1)
	e.WantField("configmap/oven", ".data.heat", "230")
}

func TestValidationPassesWhatTheDeployItselfMakesValid(t *testing.T) {
	e := New(t)
	widgets := func(schema, spec string) string {
		definition := strings.Replace(definitionYAML("$NS.example.com", "Widget"), "x-kubernetes-preserve-unknown-fields: true", "properties: {spec: {type: object, properties: "+schema+"}}", 1)
		return documents(header("$NS.example.com/v1", "Widget", "first", nil)+"spec: "+spec+"\n", definition)
	}
	e.Deploy(widgets("{size: {type: integer, maximum: 1}}", "{size: 1}")).Run().Exits(0)
	next := documents(widgets("{size: {type: integer, maximum: 2}, colour: {type: string}}", "{size: 2, colour: red}"),
		namespaceYAML("$NS-new"), within("$NS-new", configMapYAML("settings", "1")))
	e.Deploy(next, "--validate=strict").Run().Exits(0)
	e.WantField("widgets.$NS.example.com/first", ".spec.colour", "red")
	settled(e, next)
	e.Kapp("delete", "-a", "app", "-y", "--wait=false")
}

func TestReportTokenBeforeAccount(t *testing.T) {
	e := New(t)
	manifest := report(e, "token-before-account/app.yml")
	e.Deploy(manifest).Run().Exits(0)
	e.Eventually("the Secret holds a token", func() bool { return e.Field("secret/robot-token", ".data.token") != "" })
	settled(e, manifest)
}

func TestReportOwnNamespace(t *testing.T) {
	e := New(t)
	manifest := report(e, "own-namespace/app.yml")
	e.Deploy(manifest, "-n", "$NS-newhome", "--diff-run").Run().Exits(0)
	e.WantWrites()
	e.Deploy(manifest, "-n", "$NS-newhome").Run().Exits(0)
	settled(e, manifest, "-n", "$NS-newhome")
	e.Kapp("delete", "-a", "app", "-n", "$NS-newhome", "-y").Lacks("not the app's")
	if e.Exists("namespace/$NS-newhome") {
		t.Error("the Namespace is still there")
	}
	e.Deploy(configMapYAML("stock", "1"), "-n", "$NS-absent").Run().Exits(1).Contains("$NS-absent", "not found")
}

func TestAppMayHoldAConfigMapOfItsOwnName(t *testing.T) {
	e := New(t)
	e.Deploy(configMapYAML("first", "1")).Run().Exits(0)
	manifest := documents(configMapYAML("first", "2"), configMapYAML("app", "mine"))
	e.Deploy(manifest).Run().Exits(0)
	e.WantField("configmap/app", ".data.value", "mine")
	settled(e, manifest)
	e.Kapp("delete", "-a", "app", "-y")
	wantInstances(t, e, "configmaps", 1) // The cluster's own kube-root-ca.crt.
}

func TestReportNeverRollsOut(t *testing.T) {
	e := New(t)
	e.Deploy(report(e, "never-rolls-out/1.yml")).Run().Exits(0)
	e.Deploy(report(e, "never-rolls-out/2.yml"), "--wait-timeout=1m").Run().Exits(0).Contains("old revision")
}

func TestReportDeleteLeftovers(t *testing.T) {
	t.Parallel()
	for name, annotations := range map[string]string{"kept": "{}", "owned": `{kapp.k14s.io/owned-for-deletion: ""}`} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			manifest := strings.Replace(report(e, "delete-leftovers/app.yml"), "{name: disk}", "{name: disk, annotations: "+annotations+"}", 1)
			e.Deploy(manifest).Run().Exits(0)
			e.Kapp("delete", "-a", "app", "-y", "--wait-timeout=1m").Contains("persistentvolumeclaim/disk-archive-0")
			if e.Exists("configmap/app") || e.Exists("pvc/disk-archive-0") != (name == "kept") {
				t.Errorf("left %v", e.Names("configmaps,pvc"))
			}
		})
	}
}

func TestDeleteDoesNotAwaitAnOrphansPods(t *testing.T) {
	e := New(t)
	e.Deploy(deploymentYAML("web", "web:1", "delete-strategy: orphan")).Run().Exits(0)
	e.Kapp("delete", "-a", "app", "-y", "--wait-timeout=30s")
	e.WantField("deployment/web", appLabelPath, "")
	e.WantField("deployment/web", ".status.readyReplicas", "1")
}

func TestReportPartialDeployForgets(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--patch", "--filter-kind=ConfigMap", `--diff-filter={"ops":["update"]}`} {
		t.Run(strings.Split(flag, "=")[0], func(t *testing.T) {
			e := New(t)
			e.Deploy(report(e, "partial-deploy-forgets/all.yml")).Run().Exits(0)
			part := report(e, "partial-deploy-forgets/part.yml")
			e.Deploy(part, flag).Run().Exits(0).Contains("1 update").Lacks("waiter")
			e.Deploy(part).Run().Exits(0).Contains("ok: delete serviceaccount/waiter")
		})
	}
}

func TestReportOldVersionsGoAtOnce(t *testing.T) {
	e := New(t)
	for _, file := range []string{"versioned-1.yml", "versioned-2.yml", "versioned-3.yml"} {
		e.Deploy(report(e, "never-settles/"+file)).Run().Exits(0)
	}
	settled(e, report(e, "never-settles/versioned-3.yml"))
	versions := slices.DeleteFunc(instances(e, "configmaps"), func(name string) bool { return !strings.HasPrefix(name, "prices") })
	if !slices.Equal(versions, []string{"prices-ver-2", "prices-ver-3"}) {
		t.Errorf("kept %v", versions)
	}
}
