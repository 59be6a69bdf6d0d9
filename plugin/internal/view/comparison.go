package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const (
	// maxNamed is how many objects a shared change names. More are counted by kind.
	maxNamed     = 8
	kindsPerLine = 4
)

// comparison holds the masked diffs of some changes, and what they have in common.
type comparison struct {
	changes []compared
	// shared refers to changes by their indexes. People see each numbered from 1.
	shared []diff.Shared
	masker *diff.Masker
}

// compared is a change with, if it is a create or update, its masked sides and their differences.
type compared struct {
	assessed
	before, after *object.Object
	fields        []diff.Field
	// sharedFields are those of its fields that the shared changes with these numbers show.
	sharedFields  []diff.Field
	sharedNumbers []string
}

func compare(changes []assessed, masker *diff.Masker) comparison {
	c := comparison{changes: make([]compared, len(changes)), masker: masker}
	updates := make([][]diff.Field, len(changes))
	for i, change := range changes {
		item := compared{assessed: change}
		if change.Op == plan.Create || change.Op == plan.Update {
			item.before, item.after = c.sides(change.Change)
			item.fields = diff.Fields(item.before, item.after)
		}
		// A new object is read whole, and a skipped update changes nothing.
		if item.before != nil && change.Writes() {
			updates[i] = item.fields
		}
		c.changes[i] = item
	}
	c.shared = diff.FindShared(updates)
	for n, shared := range c.shared {
		for _, i := range shared.In {
			item := &c.changes[i]
			item.sharedFields = append(item.sharedFields, shared.Fields...)
			item.sharedNumbers = append(item.sharedNumbers, strconv.Itoa(n+1))
		}
	}
	return c
}

// split returns the changes that have a risk, and the rest.
func (c comparison) split() (risky, riskless []compared) {
	for _, change := range c.changes {
		if len(change.risks) > 0 {
			risky = append(risky, change)
		} else {
			riskless = append(riskless, change)
		}
	}
	return risky, riskless
}

// sides returns the masked sides of a change's diff, either of which may be nil.
func (c comparison) sides(change *plan.Change) (before, after *object.Object) {
	if change.Before != nil {
		before = withoutBookkeeping(c.masker.Mask(change.Before), false)
	}
	if change.After != nil {
		after = withoutBookkeeping(c.masker.Mask(change.After), false)
	}
	return before, after
}

// onlyShared reports whether the shared changes say all that there is to say about this one.
func (c compared) onlyShared() bool { return len(c.fields) > 0 && len(c.fields) == len(c.sharedFields) }

// ownLines returns a change's diff without what it shares, or nil if that leaves nothing to show.
func (c comparison) ownLines(change compared) []diff.Line {
	switch {
	case change.Op == plan.Exists || change.Op == plan.Delete && change.Strategy != plan.Orphan:
		return diff.Lines(c.sides(change.Change))
	case len(change.fields) == len(change.sharedFields):
		return nil
	}
	return diff.Lines(diff.Without(change.before, change.sharedFields), diff.Without(change.after, change.sharedFields))
}

// sharedNote follows the title of a diff that lacks some shared fields.
func (c compared) sharedNote() string {
	if len(c.sharedNumbers) == 0 {
		return ""
	}
	return ", and shared change " + strings.Join(c.sharedNumbers, ", ")
}

// sharedTitle heads the shared change with this index.
func (c comparison) sharedTitle(i int) string {
	return fmt.Sprintf("shared change %d, in %d objects", i+1, len(c.shared[i].In))
}

// sharedBody says which objects have a shared change, and shows each of its fields once.
func (c comparison) sharedBody(shared diff.Shared, text formatter, context int) string {
	var body strings.Builder
	for _, member := range c.members(shared) {
		body.WriteString("# " + oneLine(member) + "\n")
	}
	for _, field := range shared.Fields {
		body.WriteString("  " + oneLine(field.Path) + ":\n" + text.diff(field.Lines(), PlanFormat{Context: context}))
	}
	return body.String()
}

// members returns a line for each object that has a shared change, or if they are many, lines that count their kinds.
func (c comparison) members(shared diff.Shared) []string {
	var names []string
	counts := map[string]int{}
	for _, i := range shared.In {
		o := c.changes[i].Object()
		names = append(names, o.String())
		counts[o.Kind()]++
	}
	if len(names) <= maxNamed {
		return names
	}
	kinds := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for i, kind := range kinds {
		kinds[i] = fmt.Sprint(counts[kind], " ", kind)
	}
	var lines []string
	for some := range slices.Chunk(kinds, kindsPerLine) {
		lines = append(lines, strings.Join(some, ", "))
	}
	return lines
}
