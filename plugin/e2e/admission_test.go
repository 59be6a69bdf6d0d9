//go:build unix

package e2e

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// admitWith puts a webhook before the writes to one resource in the test's namespace. decide returns a denial, or "".
func admitWith(e *Env, group, resource string, decide func(context.Context, *admissionv1.AdmissionRequest) string) {
	var called atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) != nil {
			return
		}
		var denial string
		if review.Request.Resource.Resource == resource {
			denial = decide(r.Context(), review.Request)
		}
		called.Store(true)
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: denial == "", Result: &metav1.Status{Message: denial}}
		_ = json.NewEncoder(w).Encode(review) // The API server may have given up.
	}))
	e.T.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	e.Apply(fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: $NS}
webhooks:
- name: judge.example.com
  clientConfig: {url: %q, caBundle: %s}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
  rules:
  - {apiGroups: [%q], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [%s]}
  - {apiGroups: [rbac.authorization.k8s.io], apiVersions: [v1], operations: [CREATE], resources: [roles]}
  sideEffects: None
  timeoutSeconds: 30
  admissionReviewVersions: [v1]
`, server.URL, base64.StdEncoding.EncodeToString(authority), group, resource))
	e.T.Cleanup(func() {
		_ = e.Cluster.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().
			Delete(context.WithoutCancel(e.T.Context()), e.NS, metav1.DeleteOptions{}) // It concerns only this namespace.
	})
	e.Eventually("the webhook is called", func() bool {
		e.Kubectl("create", "role", "probe", "--verb=get", "--resource=pods", "--dry-run=server")
		return called.Load()
	})
}
