//go:build linux

package e2e

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectlkapp/kubectl-kapp/krew/image"
	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

// The binary comes out of the image here. Like every replica, it has only the shipped ServiceAccount's rights.
func TestReleaseUnderTheWebhook(t *testing.T) {
	admin := install(t, "")
	built, err := webhookBinary()
	must(t, err)
	img, err := image.New(built, runtime.GOARCH, "0.0.0")
	must(t, err)
	binary, err := image.Extract(img, t.TempDir())
	must(t, err)
	webhook := startReplica(t, binary, serviceAddress(t))
	eventually(t, admin.probe)
	admin.kubectl("get", "deployment", "-n", home, name, "-o", "yaml").succeeds("image: " + image.Repository + ":")
	admin.kubectl("rollout", "status", "-n", home, "deployment", name).succeeds() // Its pods pass Pod Security.

	access, err := cluster.User("editor")
	must(t, err)
	must(t, cluster.Grant(t.Context(), "editor", admin.namespace, rbacv1.PolicyRule{
		APIGroups: []string{"apps"}, Resources: []string{"*"}, Verbs: []string{"*"},
	}))
	editor := newUser(t, access, admin.namespace)

	mark, err := cluster.Mark()
	must(t, err)
	admin.deploy("shop", strings.Replace(release(t, 1), "upserting migrations", "upserting migratoins", 1)).isRefused("migratoins", `did you mean "migrations"`)
	writes, err := cluster.Requests(t.Context(), testcluster.Query{Since: mark, User: admin.name, Writes: true})
	must(t, err)
	for _, write := range writes {
		if write.Code < 300 {
			t.Errorf("the refused deploy got as far as %s", write)
		}
	}

	admin.deploy("shop", release(t, 1)).isAdmitted()
	admin.deploy("shop", release(t, 2)).isAdmitted()
	admin.deploy("shop", release(t, 2)+configMap("first", "kapp.k14s.io/change-group: new")+
		configMap("second", "kapp.k14s.io/change-rule: upsert after upserting new")).isAdmitted()

	admin.kubectl("annotate", "deployment", "web", "kapp.k14s.io/change-rule.more=upsert after upserting migration").isRefused("did you mean", "optional-groups")
	admin.kubectl("annotate", "job", "migrate-2", "kapp.k14s.io/change-rule=upsert after upserting web").isRefused("Detected cycle", "Remove one of these rules")
	editor.kubectl("label", "deployment", "web", "--overwrite", "kapp.k14s.io/app=1234").isRefused("app 'shop'", "keep the label", "configmap/shop")
	editor.kubectl("label", "deployment", "web", "kapp.k14s.io/app-").isRefused("leaves app 'shop'", "keep the label")

	for _, command := range []string{
		"label deployment web team=shop", "annotate deployment web note=hello", "scale deployment web --replicas=3",
		"rollout restart deployment web", "rollout undo deployment web", "rollout undo deployment web --to-revision=1",
	} {
		editor.kubectl(strings.Fields(command)...).isAdmitted()
		editor.kubectl("rollout", "status", "deployment", "web").succeeds()
	}
	admin.kapp("", "rename", "-a", "shop", "--new-name", "store").isAdmitted()
	admin.deploy("store", release(t, 2)+"---\n{apiVersion: v1, kind: Service, metadata: {name: kept, annotations: "+
		"{kapp.k14s.io/delete-strategy: orphan}}, spec: {ports: [{port: 80}]}}").isAdmitted()
	admin.kapp("", "delete", "-a", "store").isAdmitted()

	for _, unwanted := range []string{`"user":"system:`, "forbidden", `"level":"ERROR"`, "migratoins"} {
		if strings.Contains(webhook.log(), unwanted) {
			t.Errorf("the log has %s", unwanted)
		}
	}
}

func TestSingleWrites(t *testing.T) {
	admin := install(t, "")
	webhook := admin.serve()

	admin.create(configMap("a", malformedRule)).isRefused("(Forbidden)", "Malformed change rule", "write it as")
	admin.create("{apiVersion: v1, kind: ConfigMap, metadata: {generateName: a-, annotations: {kapp.k14s.io/versioned: ''}}}").
		isRefused("needs a stable name", "set metadata.name instead")
	admin.create("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a, annotations: {" + malformedRule + "}}}").isRefused()
	admin.create(configMap("a", "kapp.k14s.io/hook: pre-instal")).isRefused("kapp.k14s.io/hook")

	// The registration keeps these from the webhook.
	admin.create(configMap("a", malformedRule), "-n", "kube-system", "--dry-run=server").isAdmitted()
	admin.create(strings.Replace(configMap("a", malformedRule), "ConfigMap", "Secret", 1)).isAdmitted()

	// JSON escapes "<", so this update's review is larger than the webhook reads.
	configMaps := cluster.Client.CoreV1().ConfigMaps(admin.namespace)
	large, err := configMaps.Create(t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "large"}, Data: map[string]string{"text": strings.Repeat("<", 1_000_000)},
	}, metav1.CreateOptions{})
	must(t, err)
	admin.kubectl("annotate", "configmap", large.Name, "kapp.k14s.io/change-group=a").succeeds("admitted unchecked")

	health, _, err := webhook.get("/healthz")
	must(t, err)
	metrics, _, err := webhook.get("/metrics")
	must(t, err)
	for _, want := range []string{"ok", `kapp_webhook_verdicts_total{rule="malformed-rule",verdict="deny"} 2`, "kapp_webhook_review_duration_seconds_count"} {
		if !strings.Contains(health+metrics, want) {
			t.Errorf("no %s in:\n%s\n%s", want, health, metrics)
		}
	}
}

// The check is the one that docs/webhook.md gives.
func TestShippedPortAndDenialCheck(t *testing.T) {
	admin := install(t, "")
	admin.kubectl("get", "deployment", name, "-n", home, "-o", "jsonpath={..args} port={..containerPort}").succeeds("--listen=:10250", "port=10250")
	admin.serve()
	admin.create(configMap("webhook-check", "kapp.k14s.io/change-rule: nonsense"), "--dry-run=server", "-n", "default").
		isRefused(`admission webhook "objects.kapp.k14s.io" denied the request`)
}

func TestRecordsFromBeforeAndAfterTheStart(t *testing.T) {
	admin := install(t, "")
	record := func(name string, value int) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, labels: {kapp.k14s.io/is-app: ""}},
 data: {spec: '{"labelKey":"kapp.k14s.io/app","labelValue":"%d"}'}}`, name, value)
	}
	admin.create(record("before", 1)).succeeds()
	admin.serve()
	admin.create(record("after", 2)).isAdmitted()

	access, err := cluster.User("outsider")
	must(t, err)
	other := newAdmin(t).namespace
	must(t, cluster.Grant(t.Context(), "outsider", other, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"*"}}))
	outsider := newUser(t, access, other)

	outsider.create(record("copy", 1)).isRefused("would claim the objects of app 'before'")
	eventually(t, func() error {
		return outsider.create(record("copy", 2), "--dry-run=server").check(false, "app 'after'")
	})
	admin.kubectl("delete", "configmap", "before").succeeds()
	outsider.create(record("copy", 1)).isAdmitted()
}

func TestWarnMode(t *testing.T) {
	admin := install(t, "overlays/warn")
	admin.serve()
	admin.create(configMap("a", malformedRule)).succeeds("Would be refused", "Malformed change rule")
}
