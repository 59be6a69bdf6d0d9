package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
)

// Rename moves an app's record and history to another name or namespace, either of
// which may be empty to keep it. It waits for the lock. The objects stay where they are.
func Rename(ctx context.Context, a *App, name, namespace string, onNote func(text string)) error {
	for conflicts := 1; ; conflicts++ {
		renamed, err := Renamed(ctx, a, name, namespace)
		if err == nil {
			err = finishMove(ctx, renamed, onNote)
		}
		if !errors.Is(err, ErrStale) || conflicts == mostAttempts {
			return err
		}
		if a, err = load(ctx, a.store, a.ref); err != nil {
			return err
		}
	}
}

// Renamed returns the app as Rename would leave it, or the reason why it cannot. It writes nothing.
func Renamed(ctx context.Context, a *App, name, namespace string) (*App, error) {
	if !a.Recorded() {
		return nil, fmt.Errorf("%s cannot be renamed, since it has no record", a)
	}
	to := Ref{Name: cmp.Or(name, a.Name()), Namespace: cmp.Or(namespace, a.Namespace()), Suffixed: a.ref.Suffixed}
	if err := checkName(to.Name); err != nil {
		return nil, err
	}
	renamed, err := Open(ctx, a.store.client, to)
	if err != nil {
		return nil, err
	}
	// The app need not exist, if this finishes a rename that was cut short.
	switch move := renamed.record.Move; {
	case !a.Exists() && (move == nil || refOf(move.From) != Ref{Name: a.Name(), Namespace: a.Namespace()}):
		return nil, a.NotFound(ctx)
	case a.stored != nil && renamed.stored != nil && !recordsSameApp(renamed.stored, a.stored):
		return nil, fmt.Errorf("%s already exists", renamed)
	}
	return renamed.RenamedFrom(a), nil
}

// FinishRename completes a rename away from the app's name that was cut short, if there is one.
// The app does not exist, before or after.
func FinishRename(ctx context.Context, a *App, onNote func(text string)) (*App, error) {
	for a.movedAway != nil {
		to := a.movedAway.to
		onNote(fmt.Sprintf("%s was renamed to '%s' (namespace: %s); finishing that", a, to.Name, to.Namespace))
		renamed, err := Open(ctx, a.store.client, to)
		if err == nil && renamed.stored != nil && recordsSameApp(renamed.stored, a.movedAway.stored) {
			renamed.leftover = a.movedAway.stored
			err = finishMove(ctx, renamed, onNote)
		}
		if err != nil && !errors.Is(err, ErrStale) {
			return nil, err
		}
		if a, err = load(ctx, a.store, a.ref); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// finishMove runs a session that does nothing else, since every session moves the record if it has to.
func finishMove(ctx context.Context, a *App, onNote func(text string)) error {
	if err := a.CheckWritable(nil); err != nil || !a.Exists() || !a.NeedsWrite(nil) {
		return err
	}
	session, err := Begin(ctx, a, Opening{Operation: "rename", OnNote: onNote})
	if err == nil {
		_, err = session.Finish(ctx, Closing{Successful: true})
	}
	return err
}
