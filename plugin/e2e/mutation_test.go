//go:build unix

package e2e

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
)

// serveMesh registers a webhook on loopback that moves the images of the
// namespace's Deployments to a mirror and gives new ones a sidecar.
func serveMesh(e *Env) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		var deployment appsv1.Deployment
		if json.NewDecoder(r.Body).Decode(&review) != nil || json.Unmarshal(review.Request.Object.Raw, &deployment) != nil {
			http.Error(w, "not a review of a Deployment", http.StatusBadRequest)
			return
		}
		image := strings.Replace(deployment.Spec.Template.Spec.Containers[0].Image, "example.com/", "mirror.test/", 1)
		patch := fmt.Sprintf(`{"op":"replace","path":"/spec/template/spec/containers/0/image","value":%q}`, image)
		if review.Request.Operation == admissionv1.Create {
			patch += `,{"op":"add","path":"/spec/template/spec/containers/-","value":{"name":"proxy","image":"mirror.test/proxy:1"}}`
		}
		review.Response = &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: true, Patch: []byte("[" + patch + "]"), PatchType: new(admissionv1.PatchTypeJSONPatch),
		}
		_ = json.NewEncoder(w).Encode(review)
	}))
	e.T.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	e.Apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: mesh-$NS}
webhooks:
- name: mesh.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {url: %q, caBundle: %s}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
  rules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE, UPDATE]}]
`, server.URL, base64.StdEncoding.EncodeToString(authority)))
	e.Eventually("the webhook is called", func() bool {
		return strings.Contains(e.Kubectl("create", "deployment", "probe", "--image=example.com/probe", "--dry-run=server", "-o", "json"), "mirror.test")
	})
}

func TestUpdateLivesWithAMutatingWebhook(t *testing.T) {
	e := New(t)
	serveMesh(e)
	defer e.Kubectl("delete", "mutatingwebhookconfiguration", "mesh-$NS")
	e.Deploy(basket("1", "")).Run().Exits(0)
	wantSettled(e, basket("1", ""))

	wantDiffLines(e, basket("1", "revisionHistoryLimit: 3,"), "- revisionHistoryLimit: 10", "+ revisionHistoryLimit: 3")
	e.Deploy(basket("2", "")).Run().Exits(0)
	e.WantField("deployment/basket", ".spec.template.spec.containers[*].image", "mirror.test/basket:2 mirror.test/proxy:1")
	wantSettled(e, basket("2", ""))
	wantSettled(e, basket("2", ""), "--diff-against-last-applied=false")

	// A user who gets no dry run is told what could not be checked.
	reader := e.Restricted(Allow("read", "*.*"))
	reader.Deploy(basket("2", ""), "--diff-run", "--diff-exit-status").Run().Exits(2).
		Contains("differs from its manifest at spec.template.spec.containers[name=main].image")
	reader.Deploy(basket("2", ""), "--diff-run", "--diff-exit-status", "--diff-against-last-applied=false").Run().Exits(3)
}
