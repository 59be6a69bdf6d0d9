package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Sizes in a comment, in bytes.
const (
	// maxComment stays under GitHub's 65,536 characters, with room for what a pipeline adds.
	maxComment = 60_000
	maxRemarks = maxComment / 4
	maxRemark  = 2_000
	// maxOmissions is kept free in each section, to say what is missing from it.
	maxOmissions = 200
	// leastDiff is the shortest beginning of a diff that is worth showing.
	leastDiff = 500
)

// priority orders diffs by their claim to space.
type priority int

const (
	workloadDiff priority = iota
	riskyDiff
	otherDiff
	definitionDiff
	priorityCount
)

func priorityOf(change assessed) priority {
	switch o := change.Object(); {
	case o.Is(object.CustomResourceDefinition):
		return definitionDiff
	case change.Hook != nil:
		return otherDiff
	case o.PodTemplate() != nil || o.Is(object.Pod):
		return workloadDiff
	case len(change.risks) > 0 && !change.Destroys():
		// The row of a deletion says nearly all that its diff would.
		return riskyDiff
	}
	return otherDiff
}

// budget is the space that is left in a comment.
type budget int

// take uses up some space, if there is that much.
func (b *budget) take(size int) bool {
	if size > int(*b) {
		return false
	}
	*b -= budget(size)
	return true
}

// fit decides what is shown of each section, and returns those that are shown at all. Space goes
// to headings and remarks, then to rows by their risk, and only if all those fit, to diffs.
func fit(sections []*section) []*section {
	space := budget(maxComment)
	for i, s := range sections {
		if !space.take(len(s.heading) + len(s.remarks) + s.reserve()) {
			sections = sections[:i]
			break
		}
	}
	for g := range groupCount {
		if !space.takeRows(sections, g) {
			return sections
		}
	}
	var diffs [priorityCount][]*markdownDiff
	for _, s := range sections {
		for _, d := range s.diffs {
			diffs[d.priority] = append(diffs[d.priority], d)
		}
	}
	for _, equals := range diffs {
		if !space.takeDiffs(equals) {
			break
		}
	}
	return sections
}

// reserve is the space for the lines whose presence depends on what fits.
func (s *section) reserve() int {
	if !slices.ContainsFunc(s.tables[:], func(t markdownTable) bool { return len(t.rows) > 0 }) {
		return len("\n")
	}
	return maxOmissions + len(diffsHeading)
}

// takeRows gives each section a row in turn, so that a large plan cannot hide a small one. It reports whether all fit.
func (b *budget) takeRows(sections []*section, g group) bool {
	for more := true; more; {
		more = false
		for _, s := range sections {
			table := &s.tables[g]
			if table.shown == len(table.rows) {
				continue
			}
			size := len(table.rows[table.shown])
			if table.shown == 0 {
				size += len(table.opening) + len(table.closing)
			}
			if !b.take(size) {
				return false
			}
			table.shown++
			more = true
		}
	}
	return true
}

// takeDiffs shows the short diffs whole, and gives the long ones equal parts of what is left. It reports whether all are whole.
func (b *budget) takeDiffs(diffs []*markdownDiff) (whole bool) {
	slices.SortStableFunc(diffs, func(x, y *markdownDiff) int { return cmp.Compare(len(x.body), len(y.body)) })
	whole = true
	for i, d := range diffs {
		share := int(*b) / (len(diffs) - i)
		markup := len(d.render(d.body)) - len(d.body)
		body := shorten(d.body, max(share-markup-1, leastDiff))
		if b.take(len(d.render(body))) {
			d.shown = body
		}
		whole = whole && d.shown == d.body
	}
	return whole
}

// omissions returns a paragraph that says what did not fit, or "".
func (s *section) omissions() string {
	var risky, riskless, missing, cut int
	for g, table := range s.tables {
		left := len(table.rows) - table.shown
		if group(g) < routine {
			risky += left
		} else {
			riskless += left
		}
	}
	for _, d := range s.diffs {
		if d.shown == "" {
			missing++
		} else if d.shown != d.body {
			cut++
		}
	}
	var parts []string
	add := func(count int, what string) {
		if count > 0 {
			parts = append(parts, fmt.Sprint(what, ": ", count))
		}
	}
	add(risky, "risky objects left out")
	add(riskless, "riskless objects left out")
	add(missing, "diffs left out")
	add(cut, "diffs cut short")
	if len(parts) == 0 {
		return ""
	}
	return "\n**Too long for one comment** (" + strings.Join(parts, "; ") + "). `-o json` has it all.\n"
}
