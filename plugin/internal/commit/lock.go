package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
)

// awaitedAtMost names go in the lock.
const awaitedAtMost = 5

// begin takes the app's lock. The context that it returns also ends if another run asks this one to stop.
func (c committer) begin(ctx context.Context, opening app.Opening) (context.Context, context.CancelFunc, *app.Session, error) {
	opening.Waiter, opening.OnNote, opening.Awaiting = c.out.Waiter(c.Live.App, c.opts.InterruptFor), c.out.Note, c.underWay.String
	session, err := app.Begin(ctx, c.Live.App, opening)
	if err != nil {
		return nil, nil, nil, err
	}
	ctx, stop := session.Interruptible(ctx)
	return ctx, stop, session, nil
}

// unlock releases the lock after a run that ended with runErr, and returns the error that matters most.
func (c committer) unlock(ctx context.Context, session *app.Session, closing app.Closing, runErr error) error {
	pruned, err := session.Finish(ctx, closing)
	if pruned > 0 {
		c.out.Say(fmt.Sprintf("Deleted %d older app changes", pruned))
	}
	if err != nil && runErr != nil && !errors.Is(runErr, app.ErrLockLost) {
		c.out.Warn("The record could not be closed: " + err.Error())
	}
	return cmp.Or(runErr, err)
}

// underWay holds the changes that are being written or awaited, which the lock tells to whoever asks for the app's status.
type underWay struct{ changes sync.Map }

func (u *underWay) note(event engine.Event) {
	switch e := event.(type) {
	case engine.Released:
		for _, change := range e.Changes {
			u.changes.Store(change, true)
		}
	case engine.Observed:
		if e.State.Phase != ready.Ongoing {
			u.changes.Delete(e.Change)
		}
	case engine.Finished:
		u.changes.Clear()
	}
}

func (u *underWay) String() string {
	var names []string
	for key := range u.changes.Range {
		change := key.(*plan.Change)
		if change.Desired == nil {
			names = append(names, "the deletion of "+change.ShortName())
		} else {
			names = append(names, change.ShortName())
		}
	}
	slices.Sort(names)
	return report.Abridge(names, awaitedAtMost)
}
