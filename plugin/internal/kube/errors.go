package kube

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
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

func (e *connectionError) Error() string   { return e.err.Error() }
func (e *connectionError) Unwrap() []error { return []error{e.err, rejection.ErrNoAnswer} }

// requestError words a failure as kapp does.
type requestError struct {
	what string
	err  error
}

func (e *requestError) Error() string {
	if status, found := errors.AsType[*apierrors.StatusError](e.err); found {
		return fmt.Sprintf("%s: API server says: %s (reason: %s)", e.what, status.ErrStatus.Message, status.ErrStatus.Reason)
	}
	return e.what + ": " + e.err.Error()
}

func (e *requestError) Unwrap() error { return e.err }

// failed says which request an error is about. It returns nil for nil.
func failed(what string, err error) error {
	if err == nil {
		return nil
	}
	if unreachable, is := errors.AsType[*UnreachableError](err); is {
		return unreachable // Which request came first does not matter.
	}
	return &requestError{what: what, err: err}
}

// isAbsent reports whether the server itself said that an object does not exist.
func isAbsent(err error) bool {
	return apierrors.IsNotFound(err) && !rejection.IsKindNotServed(err) && !rejection.IsAdmissionDenial(err)
}
