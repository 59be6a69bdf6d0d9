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

	"golang.org/x/sync/semaphore"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/webhook/internal/admit"
)

const (
	// bodyLimit leaves room for two objects of the largest size that the API server accepts by default.
	bodyLimit = 7 << 20
	// Reviews above smallBody take turns, so that together they stay within bodyBudget.
	smallBody, bodyBudget = 64 << 10, 4 << 20
	// These two leave time to answer within the webhook configuration's timeout of five seconds.
	turnTimeout, lookupTimeout = 1500 * time.Millisecond, 3 * time.Second
)

var (
	errTooLarge    = errors.New("it is too large to review")
	errUndecodable = errors.New("its object could not be decoded")
)

// handler answers reviews. The one in controller-runtime would deny a request
// that is too large or that causes a panic, and it copies each object twice.
type handler struct {
	facts   admit.Facts
	mode    Mode
	metrics *metrics
	log     *slog.Logger
	bodies  *semaphore.Weighted
}

func newHandler(facts admit.Facts, mode Mode, metrics *metrics, log *slog.Logger) *handler {
	return &handler{facts: facts, mode: mode, metrics: metrics, log: log, bodies: semaphore.NewWeighted(bodyBudget)}
}

// reviewRequest hides the raw objects of an AdmissionRequest, so that they are decoded along with it.
type reviewRequest struct {
	admissionv1.AdmissionRequest
	Object    map[string]any `json:"object"`
	OldObject map[string]any `json:"oldObject"`
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer func(start time.Time) { h.metrics.latency.Observe(time.Since(start).Seconds()) }(time.Now())
	// A shutdown lets the reviews in flight finish.
	ctx := context.WithoutCancel(r.Context())
	release := h.awaitTurn(ctx, r.ContentLength)
	defer release()

	var verdict admit.Verdict
	request, err := readRequest(r.Body)
	switch {
	case request.UID == "":
		http.Error(w, "expected an AdmissionReview", http.StatusBadRequest)
		return
	case err != nil:
		verdict = admit.Unchecked(err)
	default:
		verdict = h.decide(ctx, request)
	}
	review := admissionv1.AdmissionReview{Response: h.respond(request, verdict)}
	review.SetGroupVersionKind(admissionv1.SchemeGroupVersion.WithKind("AdmissionReview"))
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review) // An error means that the client has gone.
}

// awaitTurn holds back a large review while its body is still unread. It waits only
// so long, since memory is not worth a write that goes unchecked.
func (h *handler) awaitTurn(ctx context.Context, size int64) (release func()) {
	if size < 0 || size > bodyBudget {
		size = bodyBudget
	}
	ctx, cancel := context.WithTimeout(ctx, turnTimeout)
	defer cancel()
	if size <= smallBody || h.bodies.Acquire(ctx, size) != nil {
		return func() {}
	}
	return func() { h.bodies.Release(size) }
}

// readRequest returns what it could read of a request, even with an error.
func readRequest(r io.Reader) (reviewRequest, error) {
	body, err := io.ReadAll(io.LimitReader(r, bodyLimit))
	if err != nil {
		return reviewRequest{}, err
	}
	var review struct {
		Request reviewRequest `json:"request"`
	}
	if len(body) == bodyLimit {
		// Read the rest, since a client that is still sending may not read the answer. An error means that it has gone.
		_, _ = io.Copy(io.Discard, r)
		review.Request.UID = leadingUID(body)
		return review.Request, errTooLarge
	}
	if utiljson.Unmarshal(body, &review) != nil {
		return review.Request, errUndecodable
	}
	return review.Request, nil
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

func (h *handler) decide(ctx context.Context, request reviewRequest) (verdict admit.Verdict) {
	defer func() {
		if cause := recover(); cause != nil {
			h.log.Error("Panic in a review", "request", request.UID, "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
			verdict = admit.Unchecked(errors.New("the webhook failed; see its log"))
		}
	}()
	if request.SubResource != "" || request.Operation != admissionv1.Create && request.Operation != admissionv1.Update {
		return nil
	}
	r := admit.Request{Object: object.New(request.Object), User: request.UserInfo, DryRun: request.DryRun != nil && *request.DryRun}
	if request.Operation == admissionv1.Update {
		r.Old = object.New(request.OldObject)
	}
	if request.Object == nil || r.Old != nil && request.OldObject == nil {
		return admit.Unchecked(errUndecodable)
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	return admit.Decide(ctx, r, h.facts)
}

func (h *handler) respond(request reviewRequest, verdict admit.Verdict) *admissionv1.AdmissionResponse {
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
	response.UID, response.Warnings = request.UID, verdict.Warnings()
	return &response.AdmissionResponse
}

// report logs codes rather than messages, which quote annotations.
func (h *handler) report(request reviewRequest, result result, verdict admit.Verdict) {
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
