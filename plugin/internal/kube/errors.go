package kube

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ErrUnknownKind matches the error for a kind that the cluster does not serve.
var ErrUnknownKind = errors.New("unknown kind")

type unknownKindError struct{ kind schema.GroupVersionKind }

func (e *unknownKindError) Error() string {
	return fmt.Sprintf("Expected to find kind '%s/%s/%s', but did not", e.kind.Group, e.kind.Version, e.kind.Kind)
}

func (e *unknownKindError) Is(target error) bool { return target == ErrUnknownKind }

// DiscoveryError means that a group version is registered but does not say what it serves.
type DiscoveryError struct {
	GroupVersion schema.GroupVersion
	Err          error
}

func (e *DiscoveryError) Error() string {
	return fmt.Sprintf("unable to retrieve the complete list of server APIs: %s: %v", e.GroupVersion, e.Err)
}

func (e *DiscoveryError) Unwrap() error { return e.Err }

// UnreachableError means that the cluster has not answered a single request.
type UnreachableError struct {
	Host string
	Err  error
}

func (e *UnreachableError) Error() string {
	return fmt.Sprintf("Cannot reach the cluster at %s: %v; check that it is running, and that the kubeconfig and context are the right ones", e.Host, e.Err)
}

func (e *UnreachableError) Unwrap() error { return e.Err }

// connectionError is a request that got no complete response.
type connectionError struct{ err error }

func (e *connectionError) Error() string { return e.err.Error() }
func (e *connectionError) Unwrap() error { return e.err }

// requestError words a failure as kapp does.
type requestError struct {
	what string
	err  error
}

func (e *requestError) Error() string {
	if status, found := statusOf(e.err); found {
		return fmt.Sprintf("%s: API server says: %s (reason: %s)", e.what, status.Message, status.Reason)
	}
	return e.what + ": " + e.err.Error()
}

func (e *requestError) Unwrap() error { return e.err }

func failed(what string, err error) error {
	if unreachable, is := errors.AsType[*UnreachableError](err); is {
		return unreachable // Which request came first does not matter.
	}
	return &requestError{what: what, err: err}
}

func statusOf(err error) (metav1.Status, bool) {
	if statusErr, is := errors.AsType[*apierrors.StatusError](err); is {
		return statusErr.ErrStatus, true
	}
	return metav1.Status{}, false
}

// says reports whether the server's message holds one of the phrases. The
// server gives admission and storage failures no reason or cause of their own.
func says(err error, phrases ...string) bool {
	status, _ := statusOf(err)
	for _, phrase := range phrases {
		if strings.Contains(status.Message, phrase) {
			return true
		}
	}
	return false
}

func isConnectionError(err error) bool {
	_, is := errors.AsType[*connectionError](err)
	return is
}

// IsTransient reports whether the same request might succeed later with nothing else changed.
func IsTransient(err error) bool {
	status, found := statusOf(err)
	switch {
	case !found:
		return isConnectionError(err)
	case IsAdmissionDenial(err), says(err, "request is too large", "larger than max"):
		return false
	case status.Code == http.StatusConflict:
		return contendedQuota(err) != ""
	}
	return status.Code == http.StatusTooManyRequests || status.Code == http.StatusRequestTimeout ||
		status.Code >= http.StatusInternalServerError && status.Code != http.StatusNotImplemented
}

// contendedQuota returns the resource of the quota, Kubernetes' or OpenShift's, that a
// conflict is about, or "". Admission charges a quota with a write of its own, which can lose a race.
func contendedQuota(err error) string {
	status, _ := statusOf(err)
	if status.Code != http.StatusConflict || status.Details == nil || !says(err, "the object has been modified") {
		return ""
	}
	if plural := status.Details.Kind; plural == "resourcequotas" || plural == "clusterresourcequotas" {
		return plural
	}
	return ""
}

// IsWebhookUnreachable reports whether the server could not call an admission or conversion webhook.
func IsWebhookUnreachable(err error) bool {
	status, _ := statusOf(err)
	return (status.Code >= http.StatusInternalServerError || status.Code == http.StatusTooManyRequests) &&
		!IsAdmissionDenial(err) && says(err, "failed calling webhook", "failed calling admission webhook", "conversion webhook for")
}

// IsDryRunUnsupported reports whether a webhook with side effects kept the server from trying a dry run.
func IsDryRunUnsupported(err error) bool {
	return apierrors.IsBadRequest(err) && says(err, "does not support dry run")
}

// IsAdmissionDenial reports whether a webhook or an admission policy refused the request, whatever the code.
func IsAdmissionDenial(err error) bool {
	return IsWebhookDenial(err) || says(err, "AdmissionPolicy '", "policy '") && says(err, " denied request: ")
}

// IsWebhookDenial reports a denial by a webhook, which unlike a policy may have looked at other objects.
func IsWebhookDenial(err error) bool {
	return says(err, "admission webhook ") && says(err, " denied the request")
}

// IsOverQuota reports whether a ResourceQuota has no room for the write.
func IsOverQuota(err error) bool {
	return apierrors.IsForbidden(err) && !IsAdmissionDenial(err) && says(err, "exceeded quota: ")
}

// IsKindNotServed tells a 404 for a resource's path from one for an object or its namespace.
func IsKindNotServed(err error) bool {
	status, _ := statusOf(err)
	return status.Code == http.StatusNotFound && !IsAdmissionDenial(err) &&
		(status.Details == nil || status.Details.Name == "" || apierrors.IsUnexpectedServerError(err))
}

// isAbsent reports whether the server itself said that an object does not exist.
func isAbsent(err error) bool {
	return apierrors.IsNotFound(err) && !IsKindNotServed(err) && !IsAdmissionDenial(err)
}

// isSettling reports a refusal that lasts until a controller catches up with a new namespace or quota.
func isSettling(err error) bool {
	return apierrors.IsForbidden(err) && says(err, "status unknown for quota", "error looking up service account")
}

// isWarmingUp reports the 429 that the first list or watch of a new kind gets while the server fills its cache.
func isWarmingUp(err error) bool {
	return apierrors.IsTooManyRequests(err) && says(err, "storage is (re)initializing") && !IsWebhookUnreachable(err)
}

// mayHaveTakenEffect reports whether a write that failed might be stored all the same.
func mayHaveTakenEffect(err error) bool {
	status, _ := statusOf(err)
	return isConnectionError(err) ||
		status.Code >= http.StatusInternalServerError && IsTransient(err) && !IsWebhookUnreachable(err)
}
