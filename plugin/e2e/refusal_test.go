//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"sync"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

func TestRefusalThatAnotherUpdateCuresIsNotFinal(t *testing.T) {
	e := New(t)
	var mu sync.Mutex
	values := map[string]string{}
	admitWith(e, "", "configmaps", func(_ context.Context, request *admissionv1.AdmissionRequest) string {
		var written corev1.ConfigMap
		_ = json.Unmarshal(request.Object.Raw, &written) // It is the API server's own encoding.
		mu.Lock()
		defer mu.Unlock()
		for name, value := range values {
			if value != "" && value == written.Data["value"] && name != written.Name {
				return value + " is taken"
			}
		}
		if !*request.DryRun {
			values[written.Name] = written.Data["value"]
		}
		return ""
	})
	app := func(a, b string) string { return documents(configMapYAML("a", a), configMapYAML("b", b)) }
	e.Deploy(app("x", "y")).Run().Exits(0)
	e.Deploy(app("y", "z")).Run().Exits(0)

	// In a swap, neither can go first.
	e.Mark()
	e.Deploy(app("z", "y")).Run().Exits(1).Contains("is taken", "nothing was changed")
	e.WantWrites()
}

func TestRefusedUpdateOfAJobNamesTheFieldAndTheWayOut(t *testing.T) {
	e := New(t)
	e.Deploy(jobYAML("once", "job:1")).Run().Exits(0)
	result := e.Deploy(jobYAML("once", "job:2")).Run().Exits(1).Contains("containers[0].image", "fallback-on-replace")
	if len(result.Stderr) > 1000 {
		t.Errorf("the error is too long to read:\n%s", result.Stderr)
	}
}

func TestNoteOnARetriedDryRunIsMasked(t *testing.T) {
	e, proxy := New(t).Proxied()
	e.Deploy(passwordYAML("first-password")).Run().Exits(0)
	proxy.Add(testcluster.Rule{Match: func(call testcluster.Call) bool { return call.DryRun }, Fault: testcluster.ServerError})
	// These words are in the proxy's error, as a value of the request may be in a webhook's.
	const password = "injected fault"
	e.Deploy(passwordYAML(password)).Run().Exits(0).Contains("trying again").Lacks(password)
}
