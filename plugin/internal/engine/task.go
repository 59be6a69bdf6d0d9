package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// task carries out one change, on a goroutine of its own.
type task struct {
	*run
	node   int
	change *plan.Change
	// writing ends when no new request may start, and waiting when nothing may be awaited any more.
	writing, waiting context.Context
	// holdsSlot is set while the task counts towards Limits.Concurrency.
	holdsSlot bool
	// sent is set once a request may have reached the server.
	sent bool
	// replacing is set between the deletion and the creation of a replacement.
	replacing bool
	outcome   Outcome
}

func (t *task) perform() {
	t.outcome = Outcome{Change: t.change}
	err := t.applyAndAwait()
	if errors.Is(err, errStopped) {
		err = nil
	}
	if t.outcome.Status == Succeeded {
		t.outcome.Object = nil
	}
	t.reports <- report{node: t.node, outcome: t.outcome, ended: true, err: err}
}

func (t *task) applyAndAwait() error {
	applied, err := t.apply()
	t.yieldSlot()
	t.precedence.applied[t.node].Store(new(time.Now()))
	if err != nil {
		return t.unapplied(err)
	}
	t.emit(Applied{stamp: now(), Change: t.change})

	t.outcome.Status = Unfinished
	if applied != nil && t.change.Op != plan.Delete {
		t.outcome.UID = applied.UID()
	}
	switch {
	case t.change.Wait == plan.WaitNothing:
		t.observe(ready.State{Phase: ready.OK}, nil)
	case t.change.Strategy == plan.Orphan:
		t.observe(ready.State{Phase: ready.OK, Message: "Resource orphaned"}, nil)
	default:
		err = t.await(applied)
	}

	var cause string
	switch state := t.outcome.State; {
	case errors.Is(err, errStopped):
		return err
	case err != nil:
		t.observe(ready.State{Phase: ready.Errored, Message: err.Error()}, nil)
		cause = "Errored: " + err.Error()
	case state.Phase == ready.OK:
		t.outcome.Status = Succeeded
		return nil
	case state.Phase == ready.Errored:
		cause = "Errored: " + state.Message
	case state.Message == "":
		t.outcome.Status, cause = Failed, "Finished unsuccessfully"
	default:
		t.outcome.Status, cause = Failed, "Finished unsuccessfully ("+state.Message+")"
	}
	return fmt.Errorf("waiting on %s %s: %s", t.change.Wait, t.change.Target(), cause)
}

// unapplied records a write that did not end well.
func (t *task) unapplied(err error) error {
	if t.sent {
		t.outcome.Status = Unapplied
	}
	var lost *lostError
	if !errors.As(err, &lost) && (errors.Is(err, errStopped) || errors.Is(err, context.Canceled)) {
		return errStopped
	}
	t.outcome.Status = Unapplied
	t.emit(Applied{stamp: now(), Change: t.change, Err: err})
	return ApplyError(t.change, err)
}

// observe reports a state of the applied change.
func (t *task) observe(state ready.State, children []Child) {
	t.outcome.State = state
	t.emit(Observed{now(), t.change, state, children})
	if state.Phase == ready.Ongoing {
		t.reports <- report{node: t.node, outcome: t.outcome}
	}
}

// yieldSlot lets another write go ahead. A task never waits while it holds a
// slot, since what it waits for may be queued behind it.
func (t *task) yieldSlot() {
	if t.holdsSlot {
		t.holdsSlot = false
		<-t.writes
	}
}

// pass is the gate before each attempt of a write.
func (t *task) pass(ctx context.Context) (kube.Permit, error) {
	if !t.holdsSlot {
		select {
		case t.writes <- struct{}{}:
			t.holdsSlot = true
		case <-ctx.Done():
			return kube.Permit{}, errStopped
		}
	}
	permit, err := t.Gate(ctx)
	t.sent = t.sent || err == nil && ctx.Err() == nil
	return permit, err
}

// pause waits before another attempt.
func (t *task) pause(delay time.Duration) error {
	t.yieldSlot()
	select {
	case <-time.After(delay):
		return nil
	case <-t.waiting.Done():
		return errStopped
	}
}

// manifest returns the desired object under its real name.
func (t *task) manifest() *object.Object {
	if t.change.Series == nil {
		return t.change.Desired
	}
	manifest := t.change.Desired.DeepCopy()
	manifest.SetName(t.change.Target().Name())
	return manifest
}
