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

// await follows the applied object until its state is final, which it leaves in the outcome.
func (t *task) await(applied *object.Object) error {
	ctx := t.waiting
	if t.ResourceTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, t.ResourceTimeout,
			fmt.Errorf("Resource timed out waiting after %s", t.ResourceTimeout))
		defer cancel()
	}
	if t.change.Wait == plan.WaitReconcile {
		return t.awaitReadiness(ctx, applied)
	}
	if applied != nil {
		if err := t.awaitDeletion(ctx, applied, t.observe); err != nil {
			return err
		}
	}
	t.observe(ready.State{Phase: ready.OK}, nil)
	return nil
}

func (t *task) awaitReadiness(ctx context.Context, current *object.Object) error {
	wait := ready.Wait{Instance: t.change.Series != nil, Started: time.Now(), Manifest: t.change.Desired, Memory: &ready.Memory{}}
	if t.change.Writes() || t.precedence.FollowsWrite(t.node) {
		wait.BeforeChanges = t.change.Live
	}
	deciding := ready.NeedsChildren(current)
	if len(deciding) > 0 {
		if err := t.observer.watchChildren(ctx, current, deciding); err != nil {
			return err
		}
	}
	cursor := t.follow(current)
	defer cursor.close()

	progress := reporter{task: t}
	for {
		// The watch may be ahead of the write's response, and far ahead of what planning saw.
		event := cursor.subject.since(current)
		current, t.outcome.Object = event.Object, event.Object
		if len(deciding) > 0 {
			wait.Children = t.observer.children(current)
		}
		state := t.check(current, wait)
		if state.Phase != ready.Ongoing {
			t.observe(state, nil)
			return nil
		}
		if event.Deleted {
			return errors.New("Resource was deleted before it was done")
		}

		wake := progress.report(ctx, current, state)
		if recheck := min(state.Recheck, t.WaitInterval); recheck > 0 && (wake == 0 || recheck < wake) {
			wake = recheck
		}
		if err := cursor.next(ctx, wake); err != nil {
			return err
		}
	}
}

func (t *task) check(o *object.Object, wait ready.Wait) ready.State {
	t.checks <- struct{}{}
	defer func() { <-t.checks }()
	wait.Now = time.Now()
	return t.Checker.Check(o, wait)
}

// The pause between two searches for what holds a CRD or Namespace. It doubles, since a search may list every kind.
const (
	firstHolderPause   = time.Second
	longestHolderPause = time.Minute
)

// awaitDeletion returns once an object is gone or another has its name.
func (t *task) awaitDeletion(ctx context.Context, current *object.Object, report func(ready.State, []Child)) error {
	cursor := t.follow(current)
	defer cursor.close()
	var reported ready.State
	var holders []Child
	pause, searched := firstHolderPause, time.Now()
	for uid := current.UID(); ; {
		event := cursor.subject.since(current)
		if event.Deleted || event.Object.UID() != uid {
			return nil
		}
		current, t.outcome.Object = event.Object, event.Object
		state := ready.Deleting(current)
		if !t.change.Writes() && !current.Terminating() {
			state = ready.NotYetDeleted()
		}

		reportedHolders := holders
		var wake time.Duration
		if !ready.HeldByContents(current) {
			holders = nil
		} else if wake = pause - time.Since(searched); wake <= 0 {
			holders = t.holders(ctx, current)
			pause, searched = min(2*pause, longestHolderPause), time.Now()
			wake = pause
		}
		if state != reported || !slices.EqualFunc(holders, reportedHolders, sameChild) {
			reported = state
			report(state, holders)
		}
		if err := cursor.next(ctx, wake); err != nil {
			return err
		}
	}
}

func (t *task) holders(ctx context.Context, container *object.Object) []Child {
	var holders []Child
	for _, o := range diagnose.Holders(ctx, t.cluster.Client, container) {
		holders = append(holders, Child{o, ready.Deleting(o)})
	}
	return holders
}

// awaitFreeName waits for a terminating object that stands in the way of a create.
func (t *task) awaitFreeName(terminating *object.Object) error {
	t.yieldSlot()
	limit := min(t.ApplyTimeout, t.WaitTimeout)
	ctx, cancel := context.WithTimeout(t.waiting, limit)
	defer cancel()
	var last ready.State
	err := t.awaitDeletion(ctx, terminating, func(state ready.State, _ []Child) { last = state })
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("Timed out waiting after %s for the old object to go (%s)", limit, last.Message)
	}
	return err
}

// errAbsent is in kapp's words, which scripts match.
var errAbsent = errors.New("External resource doesn't exists")

// awaitExistence waits for something else to create the object.
func (t *task) awaitExistence() (*object.Object, error) {
	if found, err := t.get(); err != nil || found != nil {
		return found, err
	}
	t.yieldSlot()
	t.emit(Retrying{now(), t.change, errAbsent})
	ctx, cancel := context.WithTimeoutCause(t.waiting, t.ApplyTimeout, &blockedError{t.ApplyTimeout, errAbsent})
	defer cancel()

	cursor := t.follow(t.change.Desired)
	defer cursor.close()
	for {
		if err := cursor.next(ctx, 0); err != nil {
			return nil, err
		}
		if event := cursor.subject.since(nil); event.Object != nil && !event.Deleted {
			return event.Object, nil
		}
	}
}

// whyEnded tells a wait's own timeout from the run stopping.
func whyEnded(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return context.Cause(ctx)
	}
	return errStopped
}
