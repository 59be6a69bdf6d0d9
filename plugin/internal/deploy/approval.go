package deploy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// compareWithApproved returns the conflict report, unless a fresh plan has the
// operations, paths and values of the approved one.
func (d *deployment) compareWithApproved(approved, fresh *plan.Plan) error {
	before := operations(approved)
	var moved []string
	for _, change := range fresh.Changes {
		key := change.Object().Key()
		earlier := before[key]
		if change.Op == plan.Noop {
			continue
		}
		delete(before, key)
		if earlier == nil || !sameOperation(earlier, change) {
			moved = append(moved, d.describeMove(earlier, change))
		}
	}
	for _, change := range approved.Changes {
		if before[change.Object().Key()] != nil {
			moved = append(moved, fmt.Sprintf("%s %s: no longer needed", change.Op, change.Object()))
		}
	}
	if len(moved) == 0 {
		return nil
	}
	return fmt.Errorf("Failed to update due to resource conflict (approved diff no longer matches): "+
		"Updating %s: the object has been modified; please apply your changes to the latest version and try again (reason: Conflict): "+
		"Recalculated diff:\n%s", d.app, strings.Join(moved, "\n"))
}

func operations(p *plan.Plan) map[object.Key]*plan.Change {
	byKey := map[object.Key]*plan.Change{}
	for _, change := range p.Changes {
		if change.Op != plan.Noop {
			byKey[change.Object().Key()] = change
		}
	}
	return byKey
}

func sameOperation(a, b *plan.Change) bool {
	if a.Op != b.Op || a.Strategy != b.Strategy {
		return false
	}
	return a.Op == plan.Delete || slices.EqualFunc(diff.Fields(a.Before, a.After), diff.Fields(b.Before, b.After), func(a, b diff.Field) bool {
		return a.Path == b.Path && object.Equal(a.Before, b.Before) && object.Equal(a.After, b.After)
	})
}

// describeMove says how a change differs from the approved one, which is nil if there was none.
func (d *deployment) describeMove(approved, fresh *plan.Change) string {
	heading := fmt.Sprintf("%s %s", fresh.Op, fresh.Object())
	if fresh.Op != plan.Update {
		return heading + ": not as approved"
	}
	masker := d.ui.hiding()
	if approved != nil && approved.Op == plan.Update {
		_, err := approved.Reconcile(fresh.Live, d.mergeOptions())
		if conflict, moved := errors.AsType[*merge.Conflict](err); moved {
			return heading + ": " + conflict.Report(masker)
		}
	}
	changed := slices.DeleteFunc(diff.Lines(masker.Mask(fresh.Before), masker.Mask(fresh.After)), func(line diff.Line) bool { return line.Kind == diff.Same })
	return heading + ":\n" + strings.TrimRight(diff.Format{Context: -1, LineNumbers: true}.Render(changed), "\n")
}
