package engine

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// The server's caches trail its writes, and nothing can be watched for them to
// catch up. These bound the retries that bridge the gap.
const (
	// cacheLag covers new roles, service accounts, quotas and freed ports.
	cacheLag = 3 * time.Second
	// servingLag covers a new kind or field reaching every API server, and a quota noticing a deletion.
	servingLag = time.Minute
	// admissionLag covers a changed webhook, policy, quota or schema being written and taking effect.
	admissionLag = 15 * time.Second
	firstDelay   = 20 * time.Millisecond
)

// precedence knows which earlier writes of the run can explain a refusal.
type precedence struct {
	afterWrite, afterDelete, afterQuota []bool
	// definitions maps a kind to the change of its CRD.
	definitions map[schema.GroupKind]*plan.Change
	handovers   Handovers
	// applied holds, for each node, when its write ended.
	applied []atomic.Pointer[time.Time]
}

func newPrecedence(p *plan.Plan) precedence {
	return precedence{
		afterWrite:  p.Graph.Following(func(node int) bool { return p.Changes[node].Writes() }),
		afterDelete: p.Graph.Following(func(node int) bool { return p.Changes[node].Destroys() }),
		afterQuota: p.Graph.Following(func(node int) bool {
			return p.Changes[node].Op == plan.Update && p.Changes[node].Live.Is(schema.GroupKind{Kind: "ResourceQuota"})
		}),
		definitions: p.PendingDefinitions(),
		handovers:   NewHandovers(p),
		applied:     make([]atomic.Pointer[time.Time], len(p.Changes)),
	}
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
	definition := t.precedence.definitions[t.change.Target().GroupKind()]
	options.FieldValidation = t.FieldValidation
	if definition != nil && definition.Op == plan.Update {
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
		case kube.IsWebhookUnreachable(err):
			if elapsed >= t.ApplyTimeout {
				return nil, &blockedError{t.ApplyTimeout, err}
			}
			options.OnRetry(err)
			delay = t.ApplyInterval
		case elapsed < min(servingLag, t.ApplyTimeout) && t.makeRoom(err):
		case elapsed < t.ApplyTimeout && t.awaitsHandover(err):
			if elapsed > cacheLag {
				options.OnRetry(err)
			}
		case elapsed < min(t.patience(err, definition), t.ApplyTimeout):
		case options.FieldValidation != t.FieldValidation && isUnknownField(err) && !usedOldSchema(err, definition.Desired, t.change.Target()):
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

// patience returns how long after the first attempt a refusal may still be the server's caches lagging.
func (t *task) patience(err error, definition *plan.Change) time.Duration {
	switch {
	case Denier(t.plan, err) != nil:
		return admissionLag
	case kube.IsAdmissionDenial(err):
		return 0
	case kube.IsKindNotServed(err) && definition != nil:
		return servingLag
	case t.replacing && (kube.IsOverQuota(err) || apierrors.IsInvalid(err)):
		return servingLag
	case isUnknownField(err) && definition != nil && usedOldSchema(err, definition.Desired, t.change.Target()):
		return servingLag
	case apierrors.IsInvalid(err) && definition != nil && definition.Op == plan.Update && t.change.Strategy != plan.FallbackOnReplace:
		return admissionLag
	case apierrors.IsInvalid(err) && (definition != nil || t.precedence.afterDelete[t.node]), isUnknownField(err) && definition != nil:
		return cacheLag
	case kube.IsOverQuota(err) && t.precedence.afterDelete[t.node]:
		return servingLag
	case kube.IsOverQuota(err) && t.precedence.afterQuota[t.node]:
		return admissionLag
	case apierrors.IsForbidden(err) && t.precedence.afterWrite[t.node] && t.change.Op != plan.Delete:
		return cacheLag
	}
	return 0
}

// makeRoom reports whether a quota refused the write, and has been given room for it.
func (t *task) makeRoom(refusal error) bool {
	return t.MakeRoom != nil && kube.IsOverQuota(refusal) && t.MakeRoom(t.writing, t.change.Target().Key(), refusal)
}

// awaitsHandover reports whether an update that may cure a refusal has yet to be written, or to take effect.
func (t *task) awaitsHandover(refusal error) bool {
	return slices.ContainsFunc(t.precedence.handovers.Cures(t.node, refusal), func(cure int) bool {
		applied := t.precedence.applied[cure].Load()
		return applied == nil || time.Since(*applied) < admissionLag
	})
}
