package app

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// history keeps a session's app change in the background, off the path of the
// objects' writes. It starts only once the record is written, so a record that
// is refused leaves no entry. A nil history does nothing.
type history struct {
	app    *App
	cancel context.CancelFunc
	// The fields after opened are set before it is closed.
	opened  chan struct{}
	own     *object.Object
	earlier []Change
	err     error
}

// openHistory creates the record's last change, if it has a name, and reads the earlier ones.
func (a *App) openHistory(ctx context.Context, previous record.Spec, create bool) *history {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	h := &history{app: a, cancel: cancel, opened: make(chan struct{})}
	spec := a.Record().Spec
	var group errgroup.Group
	if create && spec.LastChangeName != "" {
		group.Go(func() (err error) {
			h.own, err = a.createChange(ctx, spec)
			return err
		})
	}
	group.Go(func() error {
		changes, err := a.Changes(ctx)
		h.earlier = slices.DeleteFunc(changes, func(c Change) bool { return create && c.Name == spec.LastChangeName })
		return cmp.Or(err, h.closeOpen(ctx, previous))
	})
	go func() {
		h.err = group.Wait()
		close(h.opened)
	}()
	return h
}

// closeOpen closes the entries of runs that were killed.
func (h *history) closeOpen(ctx context.Context, previous record.Spec) error {
	for _, change := range h.earlier {
		if _, err := record.DecodeChange(dataOf(change.stored)); err != nil || !change.IsOpen() {
			continue
		}
		closeChange(&change.Change, false)
		if change.Name == previous.LastChangeName && previous.LastChange.Successful != nil {
			change.Change = previous.LastChange // That run got as far as closing its record.
		}
		if err := h.app.rewriteChange(ctx, change.stored, change.Change); err != nil {
			return err
		}
	}
	return nil
}

// settle ends the background work, cutting it short rather than keep the lock waiting.
func (h *history) settle(ctx context.Context) {
	if h != nil {
		settle(ctx, h.opened, h.cancel)
	}
}

func settle(ctx context.Context, done <-chan struct{}, cancel context.CancelFunc) {
	const longestWait = 10 * time.Second
	select {
	case <-done:
	case <-time.After(longestWait):
	case <-ctx.Done():
	}
	cancel()
	<-done
}

// close gives the session's entry its outcome and deletes the oldest entries beyond keep. It follows settle.
func (h *history) close(ctx context.Context, outcome record.Change, keep int) (pruned int, err error) {
	if h == nil {
		return 0, nil
	}
	var group errgroup.Group
	if h.own != nil {
		keep--
		group.Go(func() error { return h.app.rewriteChange(ctx, h.own, outcome) })
	}
	surplus := h.earlier[min(max(keep, 0), len(h.earlier)):]
	if err = h.app.DeleteChanges(ctx, surplus); err == nil {
		pruned = len(surplus)
	}
	return pruned, cmp.Or(group.Wait(), err, h.err)
}

// all returns every entry of the app's history.
func (h *history) all(ctx context.Context, a *App) ([]Change, error) {
	h.settle(ctx)
	if h == nil || h.err != nil || h.own != nil {
		return a.Changes(ctx)
	}
	return h.earlier, nil
}
