package server

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/kubectlkapp/kubectl-kapp/webhook/internal/admit"
)

type panickingFacts struct{ admit.Facts }

func (panickingFacts) Holders(string) ([]admit.App, error) { panic("a bug") }

func TestHandler(t *testing.T) {
	const (
		private   = "not for logs"
		malformed = `{"metadata":{"annotations":{"kapp.k14s.io/change-rule":"` + private + `"}}}`
		owned     = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a","labels":{"kapp.k14s.io/app":"1"},
			"annotations":{"kapp.k14s.io/identity":"v1;//Pod/a;v1"}}}`
	)
	cold := newClusterFacts(nil, newRecordCache())
	for _, c := range []struct {
		name              string
		mode              Mode
		facts             admit.Facts
		operation, object string
		denial, warning   string
	}{
		{name: "denial", operation: "CREATE", object: malformed, denial: private},
		{name: "warn mode", mode: Warn, operation: "CREATE", object: malformed, warning: private},
		{name: "another operation", operation: "DELETE", object: "null"},
		{name: "no metadata", operation: "CREATE", object: "{}"},
		{name: "undecodable", operation: "UPDATE", object: "7", warning: "could not be decoded"},
		{name: "no object", operation: "CREATE", object: "null", warning: "could not be decoded"},
		{name: "no old object", operation: "UPDATE", object: malformed, warning: "could not be decoded"},
		{name: "cold cache", facts: cold, operation: "CREATE", object: owned, warning: "still being read"},
		{name: "panic", facts: panickingFacts{}, operation: "CREATE", object: owned, warning: "the webhook failed"},
		{name: "oversize", operation: "CREATE", object: `{"data":"` + strings.Repeat("x", 12<<20) + `",` + malformed[1:], warning: "too large"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var logs bytes.Buffer
			request := httptest.NewRequest(http.MethodPost, "/validate", strings.NewReader(
				`{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1","request":{"uid":"42","operation":"`+c.operation+`","object":`+c.object+"}}"))
			request.Header.Set("Content-Type", "application/json")
			reply := httptest.NewRecorder()
			newHandler(c.facts, c.mode, newMetrics(newRecordCache()), slog.New(slog.NewTextHandler(&logs, nil))).ServeHTTP(reply, request)

			var review admissionv1.AdmissionReview
			if err := json.Unmarshal(reply.Body.Bytes(), &review); err != nil || review.Kind != "AdmissionReview" || review.Response.UID != "42" {
				t.Fatalf("the API server would not accept %s (%v)", reply.Body, err)
			}
			got, warnings := review.Response, strings.Join(review.Response.Warnings, "")
			if got.Allowed != (c.denial == "") || !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
				t.Errorf("got %s", reply.Body)
			}
			if !got.Allowed && (got.Result.Code != http.StatusForbidden || !strings.Contains(got.Result.Message, c.denial)) {
				t.Errorf("denied with %v", got.Result)
			}
			if strings.Contains(logs.String(), private) {
				t.Errorf("an annotation is in the log: %s", &logs)
			}
		})
	}
}

func TestHandlerRefusesWhatIsNoReview(t *testing.T) {
	h := newHandler(nil, Enforce, newMetrics(newRecordCache()), slog.New(slog.DiscardHandler))
	for _, body := range []string{"", "{", "{}", `{"request":null}`} {
		reply := httptest.NewRecorder()
		if h.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/validate", strings.NewReader(body))); reply.Code != http.StatusBadRequest {
			t.Errorf("%q got %d %s", body, reply.Code, reply.Body)
		}
	}
}

func TestLargeReviewsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHandler(nil, Enforce, nil, nil)
		waits := func(size int64, want time.Duration) {
			t.Helper()
			start := time.Now() // The clock is fake.
			h.awaitTurn(t.Context(), size)()
			if waited := time.Since(start); waited != want {
				t.Errorf("a review of %d bytes waited %v, want %v", size, waited, want)
			}
		}
		release := h.awaitTurn(t.Context(), bodyLimit)
		waits(smallBody, 0)
		waits(smallBody+1, turnTimeout)
		waits(-1, turnTimeout)
		time.AfterFunc(time.Second, release)
		waits(bodyLimit, time.Second)
		waits(bodyLimit, 0)
	})
}
