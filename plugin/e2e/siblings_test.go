//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

func claimYAML(name, mode string, annotations ...string) string {
	return header("v1", "PersistentVolumeClaim", name, annotations) + "spec: {accessModes: [" + mode + "], resources: {requests: {storage: 1Gi}}}\n"
}

func mounting(claim, deployment string) string {
	return deployment + "      volumes: [{name: data, persistentVolumeClaim: {claimName: " + claim + "}}]\n"
}

func TestNodePortPassesBetweenServices(t *testing.T) {
	e := New(t)
	service := func(name, spec string) string { return header("v1", "Service", name, nil) + "spec: {" + spec + "}\n" }
	e.Deploy(service("giver", "type: NodePort, ports: [{port: 80}]")).Run().Exits(0)
	port := e.Field("service/giver", ".spec.ports[0].nodePort")
	e.Deploy(documents(service("taker", "type: NodePort, ports: [{port: 80, nodePort: "+port+"}]"), service("giver", "ports: [{port: 80}]"))).
		Run().Exits(0)
	e.WantField("service/taker", ".spec.ports[0].nodePort", port)
}

func TestOneDeployRaisesAQuotaAndUsesIt(t *testing.T) {
	e := New(t)
	quota := func(claims string) string {
		return header("v1", "ResourceQuota", "room", nil) + "spec: {hard: {persistentvolumeclaims: " + claims + "}}\n"
	}
	claim := func(name string) string { return claimYAML(name, "ReadWriteOnce") }
	e.Deploy(quota("1")).Run().Exits(0)
	e.Deploy(documents(quota("1"), claim("a"))).Run().Exits(0)
	e.Deploy(documents(quota("1"), claim("b"))).Run().Exits(1).Contains("exceeded quota", "--prune=first")
	e.Deploy(documents(claim("a"), claim("b"), quota("2"))).Run().Exits(0)
}

func TestOneDeployRelaxesAPolicyAndUsesIt(t *testing.T) {
	e := New(t)
	policy := func(allowed string) string {
		const version = "admissionregistration.k8s.io/v1"
		return documents(header(version, "ValidatingAdmissionPolicy", "$NS", nil)+fmt.Sprintf(`spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [configmaps], resourceNames: [settings]}]
  validations: [{expression: "object.data.value <= '%s'"}]
`, allowed), header(version, "ValidatingAdmissionPolicyBinding", "$NS", nil)+"spec: {policyName: $NS, validationActions: [Deny]}\n")
	}
	e.Deploy(documents(policy("1"), configMapYAML("settings", "1"))).Run().Exits(0)
	e.Eventually("the policy to deny", func() bool {
		return e.Deploy(documents(policy("1"), configMapYAML("settings", "2")), "--diff-run").Run().Code == 1
	})
	e.Deploy(documents(policy("2"), configMapYAML("settings", "2"))).Run().Exits(0)
	e.Deploy(configMapYAML("settings", "3")).Run().Exits(1).Contains("--prune=first")
	e.Deploy(configMapYAML("settings", "3"), "--prune=first").Run().Exits(0)
}

func TestBusyObjectIsStillValidated(t *testing.T) {
	e := New(t)
	web := deploymentYAML("web", "web:1")
	e.Deploy(documents(configMapYAML("settings", "1"), web)).Run().Exits(0)
	proxied, proxy := e.Proxied()
	proxy.Add(testcluster.Rule{Match: func(r testcluster.Call) bool { return r.Verb == "update" && r.Name == "web" }, Before: func(testcluster.Call) {
		e.Kubectl("annotate", "deployment/web", "note=meanwhile")
	}})
	proxied.Deploy(documents(configMapYAML("settings", "2"), web+"  replicas: -1\n")).Run().Exits(1).Contains("spec.replicas", "nothing was changed")
	e.WantField("configmap/settings", ".data.value", "1")
}

func TestClaimInUseIsNeverLeftTerminating(t *testing.T) {
	e := New(t)
	db := mounting("disk", deploymentYAML("db", "db:1", "delete-strategy: orphan"))
	e.Deploy(documents(claimYAML("disk", "ReadWriteOnce"), db)).Run().Exits(0)
	e.Deploy(db).Run().Exits(1).Contains("still uses it")
	e.Deploy(documents(claimYAML("disk", "ReadWriteMany", "update-strategy: fallback-on-replace"), db)).Run().Exits(1).Contains("the data that deployment/db")
	e.Kapp("delete", "-a", "app", "-y").Contains("Keeping persistentvolumeclaim/disk")
	e.WantField("pvc/disk", ".metadata.deletionTimestamp", "")
}

func TestReplacingAClaimIsAWarning(t *testing.T) {
	e := New(t)
	e.Deploy(claimYAML("disk", "ReadWriteOnce")).Run().Exits(0)
	for _, strategy := range []string{"fallback-on-replace", "always-replace"} {
		e.Deploy(claimYAML("disk", "ReadWriteMany", "update-strategy: "+strategy), "--diff-run").Run().Exits(0).Contains("loses any data")
	}
}

func TestDeletingTheOldAppSparesAMovedStatefulSetsClaims(t *testing.T) {
	e := New(t)
	manifest := strings.Replace(report(e, "delete-leftovers/app.yml"), "{name: disk}", `{name: disk, annotations: {kapp.k14s.io/owned-for-deletion: ""}}`, 1)
	e.Deploy(manifest, "-a", "old").Run().Exits(0)
	e.Deploy(manifest, "--dangerous-ownership-override-allowed-apps=old").Run().Exits(0)
	e.Kapp("delete", "-a", "old", "-y").Contains("Keeping persistentvolumeclaim/disk-archive-0")
	e.WantField("pvc/disk-archive-0", ".metadata.deletionTimestamp", "")
}

func TestMovedServiceSelectsItsNewAppsWorkload(t *testing.T) {
	e := New(t)
	release := func(name string) string {
		return documents(deploymentYAML(name, "web:1"), header("v1", "Service", "web", nil)+"spec: {selector: {app: "+name+"}, ports: [{port: 80}]}\n")
	}
	e.Deploy(release("blue"), "-a", "old").Run().Exits(0)
	e.Deploy(release("blue"), "--dangerous-ownership-override-allowed-apps=old").Run().Exits(0)
	e.Deploy(release("green")).Run().Exits(0).Lacks("matches none")
	e.WantField("service/web", ".spec.selector", `{"app":"green"}`)
	settled(e, release("green"))
}

func TestAppMayHoldTheDefaultAccountOfItsNewNamespace(t *testing.T) {
	e := New(t)
	manifest := documents(namespaceYAML("$NS-new"), within("$NS-new", header("v1", "ServiceAccount", "default", nil)+"imagePullSecrets: [{name: registry}]\n"))
	proxied, proxy := e.Proxied()
	proxy.Add(testcluster.Rule{Match: testcluster.Matching("create", "serviceaccounts", ""), Before: func(testcluster.Call) {
		e.Kubectl("wait", "--for=create", "--timeout=2m", "serviceaccount/default", "-n", "$NS-new")
	}})
	proxied.Deploy(manifest).Run().Exits(0)
	settled(e, manifest)
	e.Kapp("delete", "-a", "app", "-y", "--wait=false")
}

func TestRedeployWaitsForWhatADeletedAppLeftTerminating(t *testing.T) {
	e := New(t)
	manifest := configMapYAML("settings", "1")
	e.Deploy(manifest).Run().Exits(0)
	e.Kubectl("patch", "configmap/settings", "--type=merge", "-p", `{"metadata":{"finalizers":["example.com/hold"]}}`)
	e.Kapp("delete", "-a", "app", "-y", "--wait=false")

	deploy := e.Deploy(manifest).Start()
	deploy.Await("applying 1 changes")
	e.Kubectl("patch", "configmap/settings", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	deploy.Wait().Exits(0)
	settled(e, manifest)
}

// setOnItsOwnVolume is a volume, and a StatefulSet whose claim binds to it.
func setOnItsOwnVolume() string {
	volume := header("v1", "PersistentVolume", "$NS", nil) +
		"spec: {storageClassName: $NS-missing, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /data}}\n"
	set := strings.Replace(deploymentYAML("db", "db:1"), "Deployment", "StatefulSet", 1) + `  volumeClaimTemplates:
  - metadata: {name: disk}
    spec: {storageClassName: $NS-missing, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`
	return documents(volume, set)
}

func TestVolumeGoesWithTheAppsOwnNamespace(t *testing.T) {
	e := New(t)
	e.Deploy(documents(namespaceYAML("$NS-home"), setOnItsOwnVolume()), "-n", "$NS-home").Run().Exits(0)
	e.Kapp("delete", "-a", "app", "-y", "-n", "$NS-home")
	if e.Exists("pv/$NS") {
		t.Error("the volume is left")
	}
}

func TestVolumeStaysWithAClaimFromATemplate(t *testing.T) {
	e := New(t)
	e.Deploy(setOnItsOwnVolume()).Run().Exits(0)
	e.Deploy(configMapYAML("settings", "1")).Run().Exits(0).Contains("Keeping persistentvolume/")
	e.WantField("pv/$NS", ".metadata.deletionTimestamp", "")
	e.Kubectl("delete", "pv/$NS", "pvc/disk-db-0", "--wait=false")
}
