package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const firstDelay = 20 * time.Millisecond

// blockedError is a write that was still blocked when its time ran out.
type blockedError struct {
	after time.Duration
	last  error
}

func (e *blockedError) Error() string {
	return fmt.Sprintf("Timed out waiting after %s: Last error: %v", e.after, e.last)
}

func (e *blockedError) Unwrap() error { return e.last }

// send makes a write, again and again for as long as the plan's other changes may cure its refusal.
// Faults that the server gets over by itself are retried by the client.
func (w *writer) send(write func(context.Context, kube.WriteOptions) (*object.Object, error)) (*object.Object, error) {
	options := kube.WriteOptions{
		Gate: w.admit, FieldValidation: w.FieldValidation,
		OnWarning: func(text string) { w.OnWarning(w.planned(), text) },
		OnRetry:   func(err error) { w.emit(Retrying{now(), w.planned(), err}) },
	}
	if w.pending.Redefines(w.node) {
		// The server goes on applying a CRD's old schema for a while, and would drop a new field with only a warning.
		options.FieldValidation = metav1.FieldValidationStrict
	}

	started := time.Now()
	for delay := firstDelay; ; delay *= 2 {
		result, err := write(w.writing, options)
		if err == nil {
			return result, nil
		}
		elapsed := time.Since(started)
		within := func(limit time.Duration) bool { return elapsed < min(limit, w.ApplyTimeout) }
		switch {
		case rejection.IsWebhookUnreachable(err):
			if !within(w.ApplyTimeout) {
				return nil, &blockedError{w.ApplyTimeout, err}
			}
			options.OnRetry(err)
			delay = w.ApplyInterval
		case within(rejection.ServingLag) && rejection.IsOverQuota(err) && w.MakeRoom(w.writing, w.change.Target().Key(), err):
		case within(w.ApplyTimeout) && slices.ContainsFunc(w.pending.Cures(w.node, err), w.mayYetTakeEffect):
			if elapsed > rejection.CacheLag {
				options.OnRetry(err)
			}
		case within(w.pending.RetryFor(w.node, err, w.replacing)):
		case options.FieldValidation != w.FieldValidation && w.pending.LacksField(w.node, err):
			options.FieldValidation = w.FieldValidation
		default:
			return nil, err
		}

		w.yieldSlot()
		delay = min(delay, w.ApplyInterval)
		if parallel.Sleep(w.waiting, delay) != nil {
			return nil, errStopped
		}
	}
}

// mayYetTakeEffect reports whether a change is still to be written, or was written only just now.
func (r *run) mayYetTakeEffect(node int) bool {
	written := r.written[node].Load()
	return written == nil || time.Since(*written) < rejection.AdmissionLag
}

// admit is the gate before each attempt of a write.
func (w *writer) admit(ctx context.Context) (kube.Permit, error) {
	if !w.holdsSlot {
		select {
		case w.writes <- struct{}{}:
			w.holdsSlot = true
		case <-ctx.Done():
			return kube.Permit{}, errStopped
		}
	}
	permit, err := w.Gate(ctx)
	w.sent = w.sent || err == nil && ctx.Err() == nil
	return permit, err
}

// yieldSlot lets another write go ahead. A write never waits while it holds a
// slot, since what it waits for may be queued behind it.
func (w *writer) yieldSlot() {
	if w.holdsSlot {
		w.holdsSlot = false
		<-w.writes
	}
}
