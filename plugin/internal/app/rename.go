package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Rename moves the record to another name or namespace, either of which may be
// empty to keep it. It waits for the lock. Objects and app changes stay where they are.
func (a *App) Rename(ctx context.Context, name, namespace string) error {
	if !a.Recorded() {
		return fmt.Errorf("%s cannot be renamed, since it has no record", a)
	}
	to := Ref{Name: cmp.Or(name, a.Name()), Namespace: cmp.Or(namespace, a.Namespace()), Suffixed: a.ref.Suffixed}
	if err := checkName(to.Name); err != nil {
		return err
	}
	for conflicts := 1; ; conflicts++ {
		if err := a.moveTo(ctx, to); !errors.Is(err, ErrStale) || conflicts == mostConflicts {
			return err
		}
		if err := a.load(ctx); err != nil {
			return err
		}
	}
}

func (a *App) moveTo(ctx context.Context, to Ref) error {
	if a.stored == nil {
		return a.NotFound(ctx)
	}
	renamed, err := Open(ctx, a.client, to)
	if err != nil {
		return err
	}
	if renamed.stored != nil && !recordsSameApp(renamed.stored, a.stored) {
		return fmt.Errorf("%s already exists", renamed)
	}
	renamed.Succeed(a)
	if pending, err := renamed.Pending(nil); err != nil || !pending {
		return err
	}
	held := newLease(renamed, "rename")
	if err := held.acquire(ctx, func(*object.Object) error { return nil }, nil); err != nil {
		return err
	}
	return errors.Join(renamed.removeLeftover(ctx), held.abandon(context.WithoutCancel(ctx)))
}

// removeLeftover finishes a move that was cut short. The old record would otherwise claim the app's objects too.
func (a *App) removeLeftover(ctx context.Context) error {
	if a.leftover == nil {
		return nil
	}
	if err := a.carryRevisions(ctx, a.leftover.Namespace()); err != nil {
		return err
	}
	_, err := a.client.Delete(ctx, kube.ConfigMaps, a.leftover, recordWrite())
	return err
}

// takeMoved takes the lock on a copy of the record under its new name, and removes the old record.
func (l *lease) takeMoved(ctx context.Context, prepare draft) (rival *object.Object, err error) {
	a := l.app
	// The old record stays locked until the new one stands, so that nobody deploys under the old name.
	old := newLease(a, "move")
	if rival, err = old.takeExisting(ctx, func(*object.Object) error { return nil }); err != nil {
		return rival, err
	}
	if rival, err = l.takeNew(ctx, old.stored, prepare); err != nil {
		return rival, errors.Join(err, old.abandon(ctx))
	}
	if err := a.carryRevisions(ctx, old.stored.Namespace()); err != nil {
		return nil, errors.Join(err, l.abandon(ctx), old.abandon(ctx))
	}
	if err := old.removeRecord(ctx); err != nil {
		return nil, errors.Join(err, l.abandon(ctx))
	}
	return nil, nil
}
