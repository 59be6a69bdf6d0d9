package kube

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// conflictAttempts bounds the race against a writer that keeps touching an object.
const conflictAttempts = 10

// ErrConflict begins the error of a write that another writer has defeated. The words are kapp's.
var ErrConflict = errors.New("Failed to update due to resource conflict")

// RetryOnConflict writes body. Each time that another writer has come first, it reads the object
// again and asks revise for the next body, given that object (nil if it is gone) and the server's error.
// If revise has no body, nothing is left to write, and the object as it was read is the result.
func (c *Client) RetryOnConflict(ctx context.Context, r Resource, body *object.Object,
	write func(body *object.Object) (*object.Object, error),
	revise func(current *object.Object, conflict error) (*object.Object, error),
) (*object.Object, error) {
	for attempt := 1; ; attempt++ {
		written, conflict := write(body)
		if !apierrors.IsConflict(conflict) && !apierrors.IsAlreadyExists(conflict) && (body.UID() == "" || !isAbsent(conflict)) {
			return written, conflict
		}
		if attempt == conflictAttempts {
			return nil, fmt.Errorf("%w (tried multiple times): %w", ErrConflict, conflict)
		}
		current, err := c.Get(ctx, r, body.Namespace(), body.Name())
		if err != nil {
			return nil, err
		}
		if body, err = revise(current, conflict); err != nil {
			return nil, err
		}
		if body == nil {
			return current, nil
		}
	}
}
