//go:build unix

package e2e

import (
	"fmt"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

func TestWriteIsRetriedAndReported(t *testing.T) {
	t.Parallel()
	for _, fault := range []testcluster.Fault{testcluster.TooManyRequests, testcluster.Unavailable, testcluster.Refused, testcluster.LostResponse} {
		t.Run(string(fault), func(t *testing.T) {
			e, proxy := New(t).Proxied()
			for _, step := range []struct{ verb, manifest string }{
				{"create", deploymentYAML("web", "web:1")},
				{"update", deploymentYAML("web", "web:2")},
				{"delete", configMapYAML("other", "1")},
			} {
				proxy.Add(testcluster.Rule{Match: testcluster.Matching(step.verb, "deployments", ""), Fault: fault})
				e.Deploy(step.manifest).Run().Exits(0).Contains("Retryable error")
				settled(e, step.manifest)
			}
		})
	}
}

func TestRetriesAreBounded(t *testing.T) {
	e, proxy := New(t).Proxied()
	proxy.Add(testcluster.Rule{Match: testcluster.Matching("create", "deployments", ""), Fault: testcluster.ServerError, Times: testcluster.Always})
	e.Deploy(deploymentYAML("web", "web:1")).Run().Exits(1).Contains("create deployment/web", "InternalError")
	e.WantField("configmap/app", lockPath, "")
}

func TestWaitSurvivesDroppedAndExpiredWatches(t *testing.T) {
	e, proxy := New(t).Proxied()
	deploy := e.Deploy(migration("hold")).Start().Await("ongoing: reconcile job/migrate")
	proxy.Add(testcluster.Rule{Match: testcluster.Matching("watch", "jobs", ""), Fault: testcluster.Expired})
	proxy.Add(testcluster.Rule{Match: testcluster.Matching("list", "jobs", ""), Fault: testcluster.Expired})
	e.Eventually("a watch is open", func() bool { return proxy.DropWatches() > 0 })
	proxy.Close()
	e.FinishJob("migrate", true)
	e.Kubectl("wait", "--for=condition=Complete", "job/migrate")
	e.Must(proxy.Listen())
	deploy.Wait().Exits(0)
}

func TestBlockedWritesWaitForTheirWebhook(t *testing.T) {
	e := New(t)
	e.Apply(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: $NS}
webhooks:
- name: away.example.com
  clientConfig: {url: "https://127.0.0.1:1/"}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
  rules: [{apiGroups: [rbac.authorization.k8s.io], apiVersions: [v1], operations: [CREATE], resources: [roles]}]
  sideEffects: None
  admissionReviewVersions: [v1]
`)
	e.Eventually("the webhook is called", func() bool {
		return e.Admin("create", "role", "probe", "--verb=get", "--resource=pods", "--dry-run=server").Run().Code != 0
	})
	var manifests []string
	for i := range 3 {
		manifests = append(manifests, header("rbac.authorization.k8s.io/v1", "Role", fmt.Sprint("blocked-", i), nil))
	}
	manifest := documents(append(manifests, configMapYAML("free", "1"))...)
	e.Deploy(manifests[0], "--apply-timeout=1s").Run().Exits(1).Contains("Timed out waiting after 1s", "Last error", "failed calling webhook")

	deploy := e.Deploy(manifest, "--apply-concurrency=1").Start().Await("create configmap/free")
	e.Kubectl("delete", "validatingwebhookconfiguration", "$NS")
	deploy.Wait().Exits(0).Contains("Retryable error")
}
