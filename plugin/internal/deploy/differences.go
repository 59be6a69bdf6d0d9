package deploy

import (
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// DifferenceKind says what became of a field or an object.
type DifferenceKind string

// The kinds of difference.
const (
	FieldChanged DifferenceKind = "changed"
	FieldAdded   DifferenceKind = "added"
	FieldRemoved DifferenceKind = "removed"
	// FieldKept is another writer's, and no drift: a deploy leaves it.
	FieldKept DifferenceKind = "kept"
	// ObjectDeleted is in the revision and not in the cluster, and ObjectExtra the reverse.
	ObjectDeleted DifferenceKind = "deleted"
	ObjectExtra   DifferenceKind = "extra"
)

// Difference is one field, or one whole object.
type Difference struct {
	Object *object.Object
	Kind   DifferenceKind
	// Path is empty for a whole object.
	Path string
	// Deployed and Live are masked, and nil where the field is absent.
	Deployed, Live any
	// Writer is empty where the server has recorded none, as for a removal.
	Writer  string
	Written time.Time
}

func differences(change *plan.Change, masker *diff.Masker) []Difference {
	switch {
	case !change.Writes() || change.Retired || change.Op == plan.Create && plan.Expires(change.Desired):
		return nil
	case change.Op == plan.Create:
		return []Difference{{Object: change.Desired, Kind: ObjectDeleted}}
	case change.Op == plan.Delete:
		return []Difference{{Object: change.Live, Kind: ObjectExtra}}
	}
	// The plan goes from the live object to the deployed one, and drift the other way.
	kinds := map[diff.LineKind]DifferenceKind{diff.Changed: FieldChanged, diff.Removed: FieldAdded, diff.Added: FieldRemoved}
	writers := merge.WritersOf(change.Live)
	deployed, live := masker.Mask(change.After), masker.Mask(change.Before)
	var found []Difference
	for _, field := range diff.Fields(live, deployed) {
		difference := Difference{Object: change.Live, Kind: kinds[field.Kind], Path: field.Path, Deployed: field.After, Live: field.Before}
		difference.Writer, difference.Written = writers.At(field.Steps)
		found = append(found, difference)
	}
	return found
}

// keptFields returns what other writers have set on an object, and a deploy would leave.
func keptFields(change *plan.Change, masker *diff.Masker) []Difference {
	if change.Desired == nil || change.Live == nil || change.Desired.IsReference() || change.Op == plan.Create {
		return nil
	}
	writers := merge.WritersOf(change.Live)
	deployed, live := masker.Mask(change.Desired), masker.Mask(change.Live)
	var kept []Difference
	for _, path := range writers.Kept(change.Desired) {
		if change.Writes() && path.Differs(change.Before, change.After) {
			continue
		}
		difference := Difference{Object: change.Live, Kind: FieldKept, Path: path.String()}
		difference.Deployed, _ = path.Find(deployed.Content)
		difference.Live, _ = path.Find(live.Content)
		difference.Writer, difference.Written = writers.At(path)
		kept = append(kept, difference)
	}
	return kept
}
