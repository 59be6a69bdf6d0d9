package engine

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const firstDelay = 20 * time.Millisecond

type precedence struct {
	*rejection.Pending
	applied []atomic.Pointer[time.Time]
}

func newPrecedence(p *plan.Plan) precedence {
	return precedence{rejection.NewPending(p), make([]atomic.Pointer[time.Time], len(p.Changes))}
}

// blockedError is a write that was still blocked when its time ran out.
type blockedError struct {
	after time.Duration
	last  error
}

func (e *blockedError) Error() string {
	return fmt.Sprintf("Timed out waiting after %s: Last error: %v", e.after, e.last)
}

func (e *blockedError) Unwrap() error { return e.last }

type request func(context.Context, kube.WriteOptions) (*object.Object, error)

// send makes a write, again and again for as long as its refusal can be expected to pass.
func (t *task) send(write request) (*object.Object, error) {
	options := kube.WriteOptions{
		Gate:      t.pass,
		OnWarning: func(text string) { t.OnWarning(t.change, text) },
		OnRetry:   func(err error) { t.emit(Retrying{now(), t.change, err}) },
	}
	options.FieldValidation = t.FieldValidation
	if t.precedence.Redefines(t.node) {
		// The server goes on applying a CRD's old schema for a while, and would drop a new field with only a warning.
		options.FieldValidation = metav1.FieldValidationStrict
	}

	started := time.Now()
	for delay := firstDelay; ; delay *= 2 {
		result, err := write(t.writing, options)
		if err == nil {
			return result, nil
		}

		elapsed := time.Since(started)
		switch {
		case rejection.IsWebhookUnreachable(err):
			if elapsed >= t.ApplyTimeout {
				return nil, &blockedError{t.ApplyTimeout, err}
			}
			options.OnRetry(err)
			delay = t.ApplyInterval
		case elapsed < min(rejection.ServingLag, t.ApplyTimeout) && t.makeRoom(err):
		case elapsed < t.ApplyTimeout && t.awaitsHandover(err):
			if elapsed > rejection.CacheLag {
				options.OnRetry(err)
			}
		case elapsed < min(t.precedence.RetryFor(t.node, err, t.replacing), t.ApplyTimeout):
		case options.FieldValidation != t.FieldValidation && t.precedence.LacksField(t.node, err):
			// The new schema lacks the field too.
			options.FieldValidation = t.FieldValidation
		default:
			return nil, err
		}
		delay = min(delay, t.ApplyInterval)
		if err := t.pause(delay); err != nil {
			return nil, err
		}
	}
}

// makeRoom reports whether a quota refused the write, and has been given room for it.
func (t *task) makeRoom(refusal error) bool {
	return t.MakeRoom != nil && rejection.IsOverQuota(refusal) && t.MakeRoom(t.writing, t.change.Target().Key(), refusal)
}

// awaitsHandover reports whether an update that may cure a refusal has yet to be written, or to take effect.
func (t *task) awaitsHandover(refusal error) bool {
	return slices.ContainsFunc(t.precedence.Cures(t.node, refusal), func(cure int) bool {
		applied := t.precedence.applied[cure].Load()
		return applied == nil || time.Since(*applied) < rejection.AdmissionLag
	})
}
