package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
)

// Rename moves an app's record and history to another name or namespace, either of
// which may be empty to keep it. It waits for the lock. The objects stay where they are.
func (a *App) Rename(ctx context.Context, name, namespace string, onNote func(text string)) error {
	for conflicts := 1; ; conflicts++ {
		renamed, err := a.Renamed(ctx, name, namespace)
		if err == nil {
			err = renamed.finishMove(ctx, onNote)
		}
		if !errors.Is(err, ErrStale) || conflicts == mostConflicts {
			return err
		}
		if err := a.load(ctx); err != nil {
			return err
		}
	}
}

// Renamed returns the app as Rename would leave it, or the reason why it cannot. It writes nothing.
func (a *App) Renamed(ctx context.Context, name, namespace string) (*App, error) {
	if !a.Recorded() {
		return nil, fmt.Errorf("%s cannot be renamed, since it has no record", a)
	}
	to := Ref{Name: cmp.Or(name, a.Name()), Namespace: cmp.Or(namespace, a.Namespace()), Suffixed: a.ref.Suffixed}
	if err := checkName(to.Name); err != nil {
		return nil, err
	}
	renamed, err := Open(ctx, a.client, to)
	switch {
	case err != nil:
		return nil, err
	case !a.Exists() && !renamed.movesFrom(a):
		return nil, a.NotFound(ctx)
	case a.stored != nil && renamed.stored != nil && !recordsSameApp(renamed.stored, a.stored):
		return nil, fmt.Errorf("%s already exists", renamed)
	}
	renamed.Succeed(a)
	return renamed, nil
}

// movesFrom reports whether a rename of the other app to this one was cut short.
func (a *App) movesFrom(other *App) bool {
	move := a.Record().Move
	return move != nil && refOf(move.From) == Ref{Name: other.Name(), Namespace: other.Namespace()}
}

// FinishRename completes a rename away from the app's name that was cut short, if there is one.
// The app does not exist, before or after.
func (a *App) FinishRename(ctx context.Context, onNote func(text string)) error {
	for a.movedAway != nil {
		to := a.movedAway.to
		onNote(fmt.Sprintf("%s was renamed to '%s' (namespace: %s); finishing that", a, to.Name, to.Namespace))
		renamed, err := Open(ctx, a.client, to)
		if err == nil && renamed.stored != nil && recordsSameApp(renamed.stored, a.movedAway.stored) {
			renamed.leftover = a.movedAway.stored
			err = renamed.finishMove(ctx, onNote)
		}
		if err != nil && !errors.Is(err, ErrStale) {
			return err
		}
		if err := a.load(ctx); err != nil {
			return err
		}
	}
	return nil
}

// finishMove runs a session that does nothing else, since every session moves the record if it has to.
func (a *App) finishMove(ctx context.Context, onNote func(text string)) error {
	if pending, err := a.Pending(nil); err != nil || !pending {
		return err
	}
	session, err := a.Begin(ctx, Opening{Operation: "rename", OnNote: onNote})
	if err == nil {
		_, err = session.Finish(ctx, true, nil)
	}
	return err
}
