package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"runtime/debug"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/webhook/internal/admit"
)

const (
	// bodyLimit is the size from which controller-runtime would refuse a review.
	bodyLimit = 7 << 20
	// lookupTimeout leaves time to answer within the webhook configuration's timeout of five seconds.
	lookupTimeout = 3 * time.Second
)

// handler answers reviews. It wraps controller-runtime's handler, which would
// deny a request that is too large or that makes the handler panic.
type handler struct {
	facts   admit.Facts
	mode    Mode
	metrics *metrics
	log     *slog.Logger
	reviews http.Handler
}

func newHandler(facts admit.Facts, mode Mode, metrics *metrics, log *slog.Logger) *handler {
	h := &handler{facts: facts, mode: mode, metrics: metrics, log: log}
	h.reviews = &admission.Webhook{Handler: admission.HandlerFunc(h.review)}
	return h
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer func(start time.Time) { h.metrics.latency.Observe(time.Since(start).Seconds()) }(time.Now())
	body, err := io.ReadAll(io.LimitReader(r.Body, bodyLimit))
	if err != nil {
		http.Error(w, "reading the review: "+err.Error(), http.StatusBadRequest)
		return
	}
	if len(body) < bodyLimit {
		r.Body = io.NopCloser(bytes.NewReader(body))
		h.reviews.ServeHTTP(w, r)
		return
	}

	// Read the rest, since a client that is still sending may not read the answer. An error means that it has gone.
	_, _ = io.Copy(io.Discard, r.Body)
	request := admission.Request{AdmissionRequest: admissionv1.AdmissionRequest{UID: leadingUID(body)}}
	response := h.respond(request, admit.Unchecked(errors.New("it is too large to review")))
	response.UID = request.UID
	review := admissionv1.AdmissionReview{Response: &response.AdmissionResponse}
	review.SetGroupVersionKind(admissionv1.SchemeGroupVersion.WithKind("AdmissionReview"))
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}

// leadingUID finds the request's UID in the start of a review. The API server writes it before the objects.
func leadingUID(start []byte) types.UID {
	tokens := json.NewDecoder(bytes.NewReader(start))
	for previous := json.Token(nil); ; {
		token, err := tokens.Token()
		if uid, _ := token.(string); err != nil || previous == "uid" {
			return types.UID(uid)
		}
		previous = token
	}
}

func (h *handler) review(ctx context.Context, request admission.Request) admission.Response {
	// A shutdown lets the reviews in flight finish their lookups.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookupTimeout)
	defer cancel()
	return h.respond(request, h.decide(ctx, request))
}

func (h *handler) decide(ctx context.Context, request admission.Request) (verdict admit.Verdict) {
	defer func() {
		if cause := recover(); cause != nil {
			h.log.Error("Panic in a review", "request", request.UID, "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
			verdict = admit.Unchecked(errors.New("the webhook failed; see its log"))
		}
	}()
	if request.SubResource != "" || request.Operation != admissionv1.Create && request.Operation != admissionv1.Update {
		return nil
	}
	r := admit.Request{Object: &object.Object{}, User: request.UserInfo, DryRun: request.DryRun != nil && *request.DryRun}
	err := r.Object.UnmarshalJSON(request.Object.Raw)
	if err == nil && request.Operation == admissionv1.Update {
		r.Old = &object.Object{}
		err = r.Old.UnmarshalJSON(request.OldObject.Raw)
	}
	if err != nil {
		return admit.Unchecked(errors.New("its object could not be decoded"))
	}
	return admit.Decide(ctx, r, h.facts)
}

func (h *handler) respond(request admission.Request, verdict admit.Verdict) admission.Response {
	if h.mode == Warn {
		verdict = verdict.Lenient()
	}
	response, result := admission.Allowed(""), resultAllow
	if denial := verdict.Denial(); denial != "" {
		// Always 403: on a 422, the fallback-on-replace strategy would delete the object.
		response, result = admission.Denied(denial), resultDeny
	} else if len(verdict) > 0 {
		result = resultWarn
	}
	h.metrics.count(result, verdict)
	if len(verdict) > 0 {
		h.report(request, result, verdict)
	}
	return response.WithWarnings(verdict.Warnings()...)
}

// report logs codes rather than messages, which quote annotations.
func (h *handler) report(request admission.Request, result result, verdict admit.Verdict) {
	var codes []check.Code
	for _, finding := range verdict {
		codes = append(codes, finding.Code)
	}
	slices.Sort(codes)
	log := h.log.With("request", request.UID, "verdict", result, "rules", slices.Compact(codes),
		"operation", request.Operation, "kind", request.Kind.Kind, "namespace", request.Namespace, "name", request.Name,
		"user", request.UserInfo.Username, "dryRun", request.DryRun != nil && *request.DryRun)
	if verdict[0].Code == admit.CodeUnchecked {
		log.Warn(verdict[0].Message)
		return
	}
	log.Info("Reviewed a write")
}
