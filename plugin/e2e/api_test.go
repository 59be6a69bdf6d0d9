//go:build unix

package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

func TestFailingAPIStopsOnlyTheAppsThatUseIt(t *testing.T) {
	e, proxy := New(t).Proxied()
	settings := configMapYAML("settings", "one")
	e.Deploy(documents(settings, header("v1", "ServiceAccount", "web", nil))).Run().Exits(0)
	e.Deploy(configMapYAML("other-settings", "one"), "-a", "other").Run().Exits(0)
	proxy.Add(testcluster.Rule{Match: testcluster.Matching("list", "serviceaccounts", ""), Fault: testcluster.Unavailable, Times: testcluster.Always})

	stopped := e.Deploy(settings).Start()
	e.Kapp("delete", "-a", "other", "-y")
	stopped.Wait().Exits(1).Contains("ServiceUnavailable")

	e.Deploy(configMapYAML("settings", "two"), "--dangerous-ignore-failing-api-services").Run().Exits(0).Contains("will not be pruned")
	e.WantField("configmap/settings", ".data.value", "two")
	e.Admin("get", "configmap/app", "-o", "jsonpath={.data.spec}").Run().Contains(`"Kind":"ServiceAccount"`)
}

// It runs alone, because a broken API keeps the cluster from deleting namespaces.
func TestKindOfAnIgnoredAPIIsNotFound(t *testing.T) {
	e := Another(t)
	if e.Cluster.Attached() {
		t.Skip("other tests share this cluster")
	}
	e.Apply(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.$NS.example.com},
  spec: {group: $NS.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: $NS, name: absent}}}`)
	defer e.Kubectl("delete", "apiservice/v1.$NS.example.com")
	widget := header("$NS.example.com/v1", "Widget", "main", nil)

	e.Eventually("the API counts as failing", func() bool {
		return strings.Contains(e.Deploy(widget).Run().Stderr, "unable to retrieve the complete list of server APIs")
	})
	e.Deploy(widget, "--dangerous-ignore-failing-api-services").Run().Exits(1).
		Contains("Expected to find kind '$NS.example.com/v1/Widget', but did not")
}

func TestRateLimitSpacesRequests(t *testing.T) {
	e := New(t)
	started := time.Now()
	e.Deploy(configMapYAML("settings", "one"), "--kube-api-qps=2", "--kube-api-burst=1", "--logs=false").Run().Exits(0)
	// Only a lower bound, which a slow machine cannot break.
	writes := len(e.Writes())
	if took := time.Since(started); took < time.Duration(writes-1)*time.Second/2 {
		t.Errorf("%d writes took only %s", writes, took)
	}
}
