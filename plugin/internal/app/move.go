package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// A record moves in four steps, each of which can be the last before a crash:
//
//  1. The old record is locked, and notes the move.
//  2. The history is copied.
//  3. The new record is created, locked and with the same note. From here on it is the app.
//  4. The old history and the old record are deleted, and then the note.
//
// Whichever command next takes the lock reads the note. Before step 3 it undoes the move, and after it finishes it.

// LabelGroup is the label by which a record names the app-group that it belongs to.
const LabelGroup = object.Prefix + "app-group"

// The labels by which a record names its project, and that project's environment if it has any.
const (
	LabelProject     = object.Prefix + "project"
	LabelEnvironment = object.Prefix + "environment"
)

// movedRecord is an old record whose app now has another name.
type movedRecord struct {
	stored *object.Object
	to     Ref
}

func locationOf(cm *object.Object) record.Location {
	return record.Location{Namespace: cm.Namespace(), Name: cm.Name()}
}

func refOf(location record.Location) Ref {
	return Ref{Name: strings.TrimSuffix(location.Name, record.NameSuffix), Namespace: location.Namespace}
}

// followMove looks at the other end of an unfinished move, for an app that is being loaded.
func followMove(ctx context.Context, a *App) error {
	if a.stored == nil || a.Record().Move == nil {
		return nil
	}
	move := a.Record().Move
	other := move.From
	if other == locationOf(a.stored) {
		other = move.To
	}
	cm, err := a.store.get(ctx, other.Namespace, other.Name)
	switch {
	case err != nil:
		return fmt.Errorf("%s has a rename that was cut short: %w", a, err)
	case !isRecord(cm) || !recordsSameApp(cm, a.stored):
	case other == move.From:
		a.leftover = cm
	case locationOf(a.stored) == move.From:
		a.stored, a.leftover, a.movedAway = nil, nil, &movedRecord{a.stored, refOf(move.To)}
	}
	return nil
}

// takeMoved does steps 1 to 3, and so takes the lock on the new record.
func (l *lease) takeMoved(ctx context.Context, prepare edit) (rival *object.Object, err error) {
	a := l.app
	move := &record.Move{From: locationOf(a.stored), To: record.Location{Namespace: a.Namespace(), Name: a.recordName()}}
	unmoved := dataOf(a.stored)
	old := newLease(a, "move")
	if rival, err = old.takeExisting(ctx, func(cm *object.Object) error { return noteMove(cm, move) }); err != nil {
		return rival, err
	}
	from := old.stored
	old.startRenewing(ctx)
	defer old.stopRenewing()

	if err = cmp.Or(a.History().copyFrom(ctx, move.From.Namespace, old.writeOptions()), ctx.Err()); err == nil {
		rival, err = l.takeNew(ctx, from, func(cm *object.Object) error {
			if refOf(move.From) != refOf(move.To) {
				// A group or a project knows its apps by name, and would delete one that it does not know.
				for _, key := range []string{LabelGroup, LabelProject, LabelEnvironment} {
					delete(cm.Map("metadata", "labels"), key)
				}
			}
			cm.SetAnnotation(annotationChangesByLabel, "")
			return errors.Join(prepare(cm), noteMove(cm, move))
		})
	}
	switch {
	case err == nil:
		return nil, nil
	case rejection.IsTransient(err) || ctx.Err() != nil:
		// The new record may exist all the same, so the note stays.
		return nil, errors.Join(err, old.abandon(context.WithoutCancel(ctx)))
	case move.From.Namespace != move.To.Namespace:
		// The copies are of no use, but do no harm if they stay.
		copies, _, _ := a.History().entries(ctx, move.To.Namespace, true)
		_ = a.store.deleteAll(ctx, copies, old.writeOptions())
	}
	return rival, errors.Join(err, old.release(ctx, unmoved, func(*object.Object) bool { return true }))
}

func noteMove(cm *object.Object, move *record.Move) error {
	rec, err := record.Decode(dataOf(cm))
	if rec == nil {
		return err
	}
	rec.Move = move
	data, err := rec.Encode()
	setData(cm, data)
	return err
}

// clearMove removes what is at the other end of a move: that is step 4, or else the undoing of step 2.
func clearMove(ctx context.Context, a *App, locked kube.WriteOptions, note func(text string)) error {
	move := a.Record().Move
	var namespaces []string
	if move != nil {
		namespaces = []string{move.From.Namespace, move.To.Namespace}
	}
	if a.leftover != nil {
		namespaces = append(namespaces, a.leftover.Namespace())
		// An earlier version of the plugin made no note, and created the new record before it copied.
		if move == nil {
			if err := a.History().copyFrom(ctx, a.leftover.Namespace(), locked); err != nil {
				return err
			}
		}
	}
	slices.Sort(namespaces)
	for _, namespace := range slices.Compact(namespaces) {
		if namespace == a.Namespace() {
			continue
		}
		if err := a.History().remove(ctx, namespace, locked, note); err != nil {
			return err
		}
	}
	if a.leftover == nil {
		return nil
	}
	_, err := a.store.client.Delete(ctx, kube.ConfigMaps, a.leftover, locked)
	return err
}

// CheckSoleOwner fails if another record in the namespace has the app's label,
// as one does after a rename by kapp or an earlier version of the plugin was cut short.
func CheckSoleOwner(ctx context.Context, a *App) error {
	if a.stored == nil {
		return nil
	}
	apps, err := List(ctx, a.store.client, a.Namespace(), "")
	for _, other := range apps {
		if other.Name() != a.Name() && !a.Vacates(other.stored) && recordsSameApp(other.stored, a.stored) {
			return fmt.Errorf("%s shares its objects with app '%s', since a rename was cut short; run that rename again first", a, other.Name())
		}
	}
	return err
}
