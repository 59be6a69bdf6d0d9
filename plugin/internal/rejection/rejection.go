// Package rejection reads the API server's errors: what kind each is, whether it is
// temporary, and how to explain it. It never touches a cluster.
package rejection

import (
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ErrNoAnswer matches the error of a request that got no complete response.
var ErrNoAnswer = errors.New("no answer from the server")

func statusOf(err error) (metav1.Status, bool) {
	if statusErr, is := errors.AsType[*apierrors.StatusError](err); is {
		return statusErr.ErrStatus, true
	}
	return metav1.Status{}, false
}

// Cause returns the server's message without the name of the object that it refused, or "" for any other error.
func Cause(err error, name string) string {
	status, _ := statusOf(err)
	return strings.ReplaceAll(status.Message, strconv.Quote(name), "")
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

// IsTransient reports whether the same request might succeed later with nothing else changed.
func IsTransient(err error) bool {
	status, found := statusOf(err)
	switch {
	case !found:
		return errors.Is(err, ErrNoAnswer)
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
	return isWebhookDenial(err) || says(err, "AdmissionPolicy '", "policy '") && says(err, " denied request: ")
}

// isWebhookDenial reports a denial by a webhook, which unlike a policy may have looked at other objects.
func isWebhookDenial(err error) bool {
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

// isSettling reports a refusal that lasts until a controller catches up with a new namespace or quota.
func isSettling(err error) bool {
	return apierrors.IsForbidden(err) && says(err, "status unknown for quota", "error looking up service account")
}

// IsWarmingUp reports the 429 that the first list or watch of a new kind gets while the server fills its cache.
func IsWarmingUp(err error) bool {
	return apierrors.IsTooManyRequests(err) && says(err, "storage is (re)initializing") && !IsWebhookUnreachable(err)
}

// MayHaveTakenEffect reports whether a write that failed might be stored all the same.
func MayHaveTakenEffect(err error) bool {
	status, _ := statusOf(err)
	return errors.Is(err, ErrNoAnswer) ||
		status.Code >= http.StatusInternalServerError && IsTransient(err) && !IsWebhookUnreachable(err)
}

// IsInvalid reports whether the server's own validation refused an object.
// An admission denial may carry the same code, and must never lead to a replacement.
func IsInvalid(err error) bool { return apierrors.IsInvalid(err) && !IsAdmissionDenial(err) }

// IsMalformed reports whether the server could not decode or validate the object itself.
func IsMalformed(err error) bool {
	return IsInvalid(err) || apierrors.IsRequestEntityTooLargeError(err) ||
		apierrors.IsBadRequest(err) && !IsAdmissionDenial(err) && !IsDryRunUnsupported(err)
}

var unknownField = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`unknown field "(.*?)"`) })

// isUnknownField reports a refusal under strict field validation.
func isUnknownField(err error) bool {
	return apierrors.IsBadRequest(err) && unknownField().MatchString(err.Error())
}
