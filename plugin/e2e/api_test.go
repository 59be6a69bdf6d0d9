//go:build unix

package e2e

import (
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
