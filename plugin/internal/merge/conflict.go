package merge

import (
	"slices"
	"strings"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Conflict is the error of a write that would no longer do what was approved.
type Conflict struct { //nolint:errname // It is a report first and an error second.
	Fields []FieldConflict
	// Before and After are the two sides of the recalculated diff.
	Before, After *object.Object

	planned, approved *object.Object
}

// FieldConflict is a field that changed after planning. Current is not masked, and is nil if the field is absent.
type FieldConflict struct {
	Path    string
	Current any
	// Manager is empty if the server did not record the writer, as for a removal.
	Manager string
	Time    time.Time

	steps diff.Path
	// wantedIn is the object that has the wanted value.
	wantedIn *object.Object
}

// Error returns kapp's words.
func (c *Conflict) Error() string {
	return "Failed to update due to resource conflict (approved diff no longer matches)"
}

// Reconcile prepares again a write whose object has changed from planned to
// current. It returns the new body of the PUT, which keeps what others have
// changed; nil if nothing is left to write; or a *Conflict.
func Reconcile(desired, planned, current *object.Object, opts Options) (*object.Object, error) {
	approved, err := Update(desired, planned, opts)
	if err != nil {
		return nil, err
	}
	fresh, err := update(desired, current, planned.Content, opts)
	if err != nil || fresh.Noop {
		return nil, err
	}
	c := &Conflict{}
	c.planned, c.approved = approved.sides(planned)
	c.Before, c.After = fresh.sides(current)
	c.findFields(readHistory(current).root)
	if len(c.Fields) > 0 {
		return nil, c
	}
	return fresh.Write, nil
}

func (r *Result) sides(live *object.Object) (before, after *object.Object) {
	if r.Changed {
		return r.Before, r.After
	}
	unchanged := visible(live)
	return unchanged, unchanged
}

func (c *Conflict) findFields(root owners) {
	add := func(path diff.Path, wantedIn *object.Object) {
		f := FieldConflict{Path: path.String(), steps: path, wantedIn: wantedIn}
		if slices.ContainsFunc(c.Fields, func(other FieldConflict) bool { return other.Path == f.Path }) {
			return
		}
		f.Current, _ = path.Find(c.Before.Content)
		f.Manager, f.Time = Writers{root, c.Before.Content}.At(path)
		c.Fields = append(c.Fields, f)
	}
	moved := func(path diff.Path) bool { return path.Differs(c.planned, c.Before) }

	// Fields that changed since the plan, and that the new write would overwrite.
	for _, f := range diff.Fields(c.Before, c.After) {
		if moved(f.Steps) {
			add(f.Steps, c.After)
		}
	}
	// Fields that the approved write was to change, and that someone else has changed differently.
	// Our own write does not count, which matters if its response was lost.
	for _, f := range diff.Fields(c.planned, c.approved) {
		if moved(f.Steps) && f.Steps.Differs(c.After, c.approved) && root.at(f.Steps, c.Before.Content).touchedBy(manual, controller) {
			add(f.Steps, c.approved)
		}
	}
	slices.SortFunc(c.Fields, func(a, b FieldConflict) int { return strings.Compare(a.Path, b.Path) })
}
