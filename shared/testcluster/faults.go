package testcluster

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httputil"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Fault is a way for a request to go wrong. The zero Fault is none.
type Fault string

// Only under LostResponse and DroppedStream does the request reach the API server.
const (
	Refused         Fault = "refused"           // the connection is closed, with whatever else it carries
	ServerError     Fault = "server-error"      // 500
	Unavailable     Fault = "unavailable"       // 503
	TooManyRequests Fault = "too-many-requests" // 429, with Retry-After: 1
	Expired         Fault = "expired"           // 410; for a watch, as an error event
	LostResponse    Fault = "lost-response"     // it takes effect, then the connection is closed
	DroppedStream   Fault = "dropped-stream"    // the response's headers arrive, then its stream alone is cut
)

// Always is the Times of a Rule that never runs out.
const Always = -1

// Rule says which requests a proxy interferes with, and how. To kill a client
// in mid-request, do so in Before with [Refused], or in After with [LostResponse].
type Rule struct {
	Match func(Call) bool // nil matches every request; it must not call the proxy
	Nth   int             // start at this matching request, counting from 1
	Times int             // apply to so many of them; 0 means 1

	Before func(Call) // runs first, while the request is held
	After  func(Call) // runs once the API server has answered, while the answer is held
	Fault  Fault

	matched int
}

// Matching returns a Rule's Match for requests with this verb, resource and name,
// other than dry runs. An empty string matches any.
func Matching(verb, resource, name string) func(Call) bool {
	return func(call Call) bool {
		if call.DryRun || !(Query{Verb: verb, Resource: resource}).matches(call.Request) {
			return false
		}
		return name == "" || name == call.Name
	}
}

// Add makes a rule apply to the requests from now on. Where several are due, the first added wins.
func (p *Proxy) Add(rule Rule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = append(p.rules, &rule)
}

// count notes a call, and reports whether the rule is due for it.
func (r *Rule) count(call Call) bool {
	if r.Match != nil && !r.Match(call) {
		return false
	}
	r.matched++
	applied := r.matched - max(r.Nth, 1)
	return applied >= 0 && (r.Times == Always || applied < max(r.Times, 1))
}

func (r *Rule) apply(w http.ResponseWriter, request *http.Request, call Call, forward *httputil.ReverseProxy) {
	if r.Before != nil {
		r.Before(call)
	}
	switch r.Fault {
	case Refused:
		closeConnection(request.Context())
		panic(http.ErrAbortHandler)
	case ServerError:
		reject(w, call, http.StatusInternalServerError, metav1.StatusReasonInternalError)
	case Unavailable:
		reject(w, call, http.StatusServiceUnavailable, metav1.StatusReasonServiceUnavailable)
	case TooManyRequests:
		reject(w, call, http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests)
	case Expired:
		reject(w, call, http.StatusGone, metav1.StatusReasonExpired)
	default:
		intercepted := *forward
		intercepted.ModifyResponse = func(response *http.Response) error { return r.answered(w, response, call) }
		intercepted.ServeHTTP(w, request)
	}
}

// answered runs while the API server's response is held. An error aborts the client's stream.
func (r *Rule) answered(w http.ResponseWriter, response *http.Response, call Call) error {
	if r.After != nil {
		call.Code = response.StatusCode
		r.After(call)
	}
	switch r.Fault {
	case LostResponse:
		closeConnection(response.Request.Context())
	case DroppedStream:
		w.Header().Set("Content-Type", response.Header.Get("Content-Type"))
		w.WriteHeader(response.StatusCode)
		_ = http.NewResponseController(w).Flush() // The stream is cut either way.
	default:
		return nil
	}
	return http.ErrAbortHandler
}

func closeConnection(ctx context.Context) { _ = ctx.Value(connectionKey{}).(net.Conn).Close() }

// reject answers as the API server would.
func reject(w http.ResponseWriter, call Call, code int32, reason metav1.StatusReason) {
	status := metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: code, Reason: reason,
		Message: "injected fault: " + http.StatusText(int(code)),
	}
	if code == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
		status.Details = &metav1.StatusDetails{RetryAfterSeconds: 1}
	}
	var body any = status
	if code == http.StatusGone && call.Verb == "watch" {
		body, code = map[string]any{"type": "ERROR", "object": status}, http.StatusOK
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(code))
	_ = json.NewEncoder(w).Encode(body) // A client that has left needs no answer.
}
