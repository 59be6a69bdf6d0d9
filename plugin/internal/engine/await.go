package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diagnose"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// waiter is the action that follows a written change until its state is final.
type waiter struct {
	task
	// outcome begins as the write left it.
	outcome Outcome
	// ongoing is told of each state that is not final.
	ongoing func(Outcome)
}

func (w *waiter) perform(ctx context.Context) (Outcome, error) {
	err := w.await(ctx)
	var cause string
	switch state := w.outcome.State; {
	case errors.Is(err, errStopped):
		return w.outcome, err
	case err != nil:
		w.observe(ready.State{Phase: ready.Errored, Message: err.Error()}, nil)
		cause = "Errored: " + err.Error()
	case state.Phase == ready.OK:
		if w.OnSuccess != nil {
			if err := w.OnSuccess(ctx, w.change); err != nil {
				return w.outcome, err
			}
		}
		w.outcome.Status, w.outcome.Object = Succeeded, nil
		return w.outcome, nil
	case state.Phase == ready.Errored:
		cause = "Errored: " + state.Message
	case state.Message == "":
		w.outcome.Status, cause = Failed, "Finished unsuccessfully"
	default:
		w.outcome.Status, cause = Failed, "Finished unsuccessfully ("+state.Message+")"
	}
	return w.outcome, fmt.Errorf("waiting on %s %s: %s", w.change.Wait, w.change.Target(), cause)
}

// await leaves the final state in the outcome.
func (w *waiter) await(ctx context.Context) error {
	if w.ResourceTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, w.ResourceTimeout, fmt.Errorf("Resource timed out waiting after %s", w.ResourceTimeout))
		defer cancel()
	}
	done := ready.State{Phase: ready.OK}
	switch written := w.outcome.Object; {
	case w.change.Wait == plan.WaitNothing:
	case w.change.Wait == plan.WaitReconcile:
		return w.awaitReadiness(ctx, written)
	case w.change.Strategy == plan.Orphan:
		done.Message = "Resource orphaned"
	case written != nil:
		if err := w.awaitDeletion(ctx, written, w.observe); err != nil {
			w.outcome.Object = w.observer.subjects[written.Key()].since(written).Object
			return err
		}
	}
	w.observe(done, nil)
	return nil
}

func (w *waiter) observe(state ready.State, children []Child) {
	w.outcome.State = state
	w.emit(Observed{now(), w.change, state, children})
	if state.Phase == ready.Ongoing {
		// The scheduler would keep this copy of the object long after the watch has replaced it.
		news := w.outcome
		news.Object = nil
		w.ongoing(news)
	}
}

func (w *waiter) awaitReadiness(ctx context.Context, current *object.Object) error {
	wait := ready.Wait{Instance: w.change.AwaitsEnd(), Started: time.Now(), Manifest: w.change.Desired, Memory: &ready.Memory{}}
	if w.change.Hook == nil && (w.change.Writes() || w.pending.FollowsWrite(w.node)) {
		wait.BeforeChanges = w.change.Live
	}
	deciding := ready.NeedsChildren(current)
	if len(deciding) > 0 {
		if err := w.observer.watchChildren(ctx, current, deciding); err != nil {
			return err
		}
	}
	cursor := w.follow(current)
	defer cursor.close()

	progress := progress{waiter: w}
	for {
		// The watch may be ahead of the write's response, and far ahead of what planning saw.
		event := cursor.subject.since(current)
		current, w.outcome.Object = event.Object, event.Object
		if len(deciding) > 0 {
			wait.Children = w.observer.children(current)
		}
		state := w.check(current, wait)
		if state.Phase != ready.Ongoing {
			w.observe(state, nil)
			return nil
		}
		if event.Deleted {
			return errors.New("Resource was deleted before it was done")
		}

		wake := progress.report(ctx, current, state)
		if recheck := min(state.Recheck, w.WaitInterval); recheck > 0 && (wake == 0 || recheck < wake) {
			wake = recheck
		}
		if err := cursor.next(ctx, wake); err != nil {
			return err
		}
	}
}

func (w *waiter) check(o *object.Object, wait ready.Wait) ready.State {
	w.checks <- struct{}{}
	defer func() { <-w.checks }()
	wait.Now = time.Now()
	return w.Checker.Check(o, wait)
}

// The pause between two searches for what holds a CRD or Namespace. It doubles, since a search may list every kind.
const (
	firstBlockerPause   = time.Second
	longestBlockerPause = time.Minute
)

// awaitDeletion returns once an object is gone or another has its name.
func (t task) awaitDeletion(ctx context.Context, current *object.Object, report func(ready.State, []Child)) error {
	cursor := t.follow(current)
	defer cursor.close()
	var reported ready.State
	var blockers []Child
	pause, searched := firstBlockerPause, time.Now()
	for uid := current.UID(); ; {
		event := cursor.subject.since(current)
		if event.Deleted || event.Object.UID() != uid {
			return nil
		}
		current = event.Object
		state := ready.Deleting(current)
		if !t.change.Writes() && !current.Terminating() {
			state = ready.NotYetDeleted()
		}

		reportedBlockers := blockers
		var wake time.Duration
		if !ready.HeldByContents(current) {
			blockers = nil
		} else if wake = pause - time.Since(searched); wake <= 0 {
			blockers = t.blockers(ctx, current)
			pause, searched = min(2*pause, longestBlockerPause), time.Now()
			wake = pause
		}
		if state != reported || !slices.EqualFunc(blockers, reportedBlockers, sameChild) {
			reported = state
			report(state, blockers)
		}
		if err := cursor.next(ctx, wake); err != nil {
			return err
		}
	}
}

func (t task) blockers(ctx context.Context, container *object.Object) []Child {
	var blockers []Child
	for _, o := range diagnose.Blockers(ctx, t.cluster.Client, container) {
		blockers = append(blockers, Child{o, ready.Deleting(o)})
	}
	return blockers
}
