package rejection

import (
	"errors"
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestIsTransient(t *testing.T) {
	conflict := func(resource string) error {
		return apierrors.NewConflict(schema.GroupResource{Resource: resource}, "x", errors.New("the object has been modified; please apply your changes"))
	}
	internal := func(text string) error { return apierrors.NewInternalError(errors.New(text)) }
	for err, want := range map[error]bool{
		conflict("resourcequotas"):                                       true,
		conflict("clusterresourcequotas"):                                true,
		conflict("configmaps"):                                           false,
		internal("etcdserver: leader changed"):                           true,
		internal("etcdserver: request is too large"):                     false,
		internal(`admission webhook "a.b" denied the request: panic`):    false,
		internal(`failed calling webhook "a.b": no endpoints`):           true,
		apierrors.NewTimeoutError("request did not complete", 0):         true,
		apierrors.NewUnauthorized("the token has expired"):               false,
		errors.New("getting credentials: the plugin exited with code 1"): false,
	} {
		if got := IsTransient(fmt.Errorf("Doing: %w", err)); got != want {
			t.Errorf("IsTransient(%v) = %t", err, got)
		}
	}
}
