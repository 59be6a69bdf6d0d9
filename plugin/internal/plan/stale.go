package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// This file is the one judgement of whether a plan still holds once the cluster has moved on.

// MovedError is a label or annotation that has changed since planning, and so rules out a deletion.
type MovedError struct{ Key, Planned, Current string }

func (e *MovedError) Error() string {
	return fmt.Sprintf("had its %s changed from %q to %q", e.Key, e.Planned, e.Current)
}

// CheckDeletion returns why an object, as it is now, must not be deleted as planned. label is the key of the app's label.
func (c *Change) CheckDeletion(current *object.Object, label string) error {
	if planned, now := c.Live.Labels()[label], current.Labels()[label]; planned != now {
		return &MovedError{label, planned, now}
	}
	if planned, now := DeleteStrategy(c.Live), DeleteStrategy(current); planned != now {
		return &MovedError{object.AnnotationDeleteStrategy, string(planned), string(now)}
	}
	if c.Destroys() && HoldsData(current) && !HoldsData(c.Live) {
		return errors.New("would now take its data along")
	}
	if c.Destroys() && DeleteStrategy(current) == Orphan {
		return errors.New("asks to be kept, which the release that made the plan did not know")
	}
	return nil
}

// HasLeft reports whether an object, as it is now, is gone or no longer has the planned app's label.
func (c *Change) HasLeft(current *object.Object, label string) bool {
	return current == nil || current.UID() != c.Live.UID() || current.Labels()[label] != c.Live.Labels()[label]
}

// Reconcile prepares an update again for an object that has moved since planning: see merge.Reconcile.
func (c *Change) Reconcile(current *object.Object, opts merge.Options) (*object.Object, error) {
	opts.Concessions = c.Concessions
	return merge.Reconcile(c.Desired, c.Live, current, opts)
}

// Refresh brings a saved change up to date with its object, which is nil if there is none.
// If it cannot, it says what has become of the object, or fails as Reconcile does.
func (c *Change) Refresh(current *object.Object, label string, opts merge.Options) (happened string, _ error) {
	recreated := current != nil && (c.Live == nil || c.Live.UID() != current.UID())
	switch {
	case c.Op == Create && recreated && (c.Strategy != FallbackOnUpdate || !ComesWithNamespace(current)):
		if manager := merge.Manager(current); manager != "" {
			return "was created by " + manager, nil
		}
		return "was created", nil
	case c.Op == Create:
	case c.Op == Exists, c.Live == nil, c.Desired == nil && current == nil:
		// An object that has gone by itself is as good as deleted.
		return "", nil
	case recreated && (c.Desired == nil || !c.Desired.IsReference()):
		return "was deleted and created again", nil
	case c.Desired == nil:
		if err := c.CheckDeletion(current, label); err != nil {
			return err.Error(), nil
		}
	case current == nil || current.Terminating():
		// The plan relies on an unchanged object too, unless that had run its course.
		if !c.Listed() && (c.Series != nil || Expires(c.Desired)) {
			return "", nil
		}
		return "was deleted", nil
	case c.Writes() && current.ResourceVersion() != c.Live.ResourceVersion():
		// Live stays as planning saw it, since any later conflict is judged against that.
		body, err := c.Reconcile(current, opts)
		c.Write = cmp.Or(body, c.Write)
		return "", err
	}
	c.Live = current
	return "", nil
}

// Expires reports whether the cluster is meant to delete a manifest's object by itself.
func Expires(manifest *object.Object) bool {
	_, found := manifest.Int("spec", "ttlSecondsAfterFinished")
	return found && manifest.Is(object.Job)
}

// Divergence is an operation in which a fresh plan differs from an approved one. Either side may be nil.
type Divergence struct{ Approved, Fresh *Change }

// Diverges returns nothing if the plan has the operations, paths and values of an approved one.
func (p *Plan) Diverges(approved *Plan) []Divergence {
	unmatched := map[changeID]*Change{}
	for _, change := range approved.Changes {
		if change.Op != Noop && change.Op != Exists {
			unmatched[change.id()] = change
		}
	}
	var divergences []Divergence
	for _, change := range p.Changes {
		if change.Op == Noop || change.Op == Exists {
			continue
		}
		key := change.id()
		if earlier := unmatched[key]; earlier == nil || !sameOperation(earlier, change) {
			divergences = append(divergences, Divergence{earlier, change})
		}
		delete(unmatched, key)
	}
	for _, change := range approved.Changes {
		if unmatched[change.id()] != nil {
			divergences = append(divergences, Divergence{Approved: change})
		}
	}
	return divergences
}

// changeID tells apart the changes of a plan, which may have several for a hook.
type changeID struct {
	key   object.Key
	event hook.Event
	stage graph.Stage
}

func (c *Change) id() changeID {
	if c.Hook == nil {
		return changeID{key: c.Object().Key()}
	}
	return changeID{c.Object().Key(), c.Hook.Event, c.Stage}
}

func sameOperation(a, b *Change) bool {
	if a.Op != b.Op || a.Strategy != b.Strategy {
		return false
	}
	return a.Op == Delete || slices.EqualFunc(diff.Fields(a.Before, a.After), diff.Fields(b.Before, b.After), func(a, b diff.Field) bool {
		return a.Path == b.Path && object.Equal(a.Before, b.Before) && object.Equal(a.After, b.After)
	})
}
