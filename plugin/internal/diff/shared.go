package diff

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// leastShared is the number of diffs from which a change is easier to read once than in each.
const leastShared = 3

// Shared is a change that several diffs have in common.
type Shared struct {
	Fields []Field
	// In holds the indexes of those diffs.
	In []int
}

// FindShared returns the fields that change alike in several diffs, grouped by
// the diffs that have them. The most widely shared come first.
func FindShared(diffs [][]Field) []Shared {
	type identity struct {
		kind         LineKind
		path, values string
	}
	var distinct []*Shared
	seen := map[identity]*Shared{}
	for i, fields := range diffs {
		for _, field := range fields {
			// An item without a name cannot be left out of a diff, since the next one would take its place.
			if last := field.Steps[len(field.Steps)-1]; last.Item && last.Key == "" {
				continue
			}
			id := identity{field.Kind, field.Path, Value([]any{field.Before, field.After}, math.MaxInt)}
			if seen[id] == nil {
				seen[id] = &Shared{Fields: []Field{field}}
				distinct = append(distinct, seen[id])
			}
			seen[id].In = append(seen[id].In, i)
		}
	}

	var groups []Shared
	positions := map[string]int{}
	for _, change := range distinct {
		if len(change.In) < leastShared {
			continue
		}
		members := fmt.Sprint(change.In)
		if i, found := positions[members]; found {
			groups[i].Fields = append(groups[i].Fields, change.Fields...)
		} else {
			positions[members], groups = len(groups), append(groups, *change)
		}
	}
	slices.SortStableFunc(groups, func(a, b Shared) int { return len(b.In) - len(a.In) })
	return groups
}

// Without returns an object less some shared fields, and less the maps and lists that held nothing else. o is not modified.
func Without(o *object.Object, fields []Field) *object.Object {
	if o == nil {
		return nil
	}
	content := o.Content
	for _, field := range fields {
		content, _ = field.Steps.remove(content).(map[string]any)
	}
	return object.New(content)
}

// remove returns a value without what is at the path, or nil if nothing is left. It copies what it changes.
func (p Path) remove(value any) any {
	if len(p) == 0 {
		return nil
	}
	step := p[0]
	child, found := step.find(value)
	if !found {
		return value
	}
	child = p[1:].remove(child)
	if fields, isMap := value.(map[string]any); isMap {
		fields = maps.Clone(fields)
		if fields[step.Key] = child; child == nil {
			delete(fields, step.Key)
		}
		if len(fields) == 0 {
			return nil
		}
		return fields
	}
	items, i := slices.Clone(value.([]any)), step.Index
	if step.Key != "" {
		i = slices.IndexFunc(items, func(item any) bool { return ItemName(item) == step.Key })
	}
	switch {
	case child != nil:
		items[i] = child
	case step.Key == "":
		items[i] = map[string]any{}
	case len(items) == 1:
		return nil
	default:
		items = slices.Delete(items, i, i+1)
	}
	return items
}

// Lines compares the YAML of a field's two values, indented to stand under its path.
func (f Field) Lines() []Line {
	side := func(value any, absent bool) (lines []string) {
		if absent {
			return nil
		}
		for line := range strings.Lines(YAML(value)) {
			lines = append(lines, "  "+strings.TrimSuffix(line, "\n"))
		}
		return lines
	}
	return compareLines(side(f.Before, f.Kind == Added), side(f.After, f.Kind == Removed))
}
