package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// maxOpenLines is the length beyond which a shared change, or the table of riskless changes, is folded.
const maxOpenLines = 20

// group is a table of a comment. They are shown in this order, and lose rows in the reverse.
type group int

const (
	destructive group = iota
	disruptive
	routine
	onlyShared
	groupCount
)

var groupTitles = [groupCount]string{
	"Deleted, replaced or losing data", "Restarts and permissions", "Other changes", "Objects with only a shared change",
}

// section is the part of a comment that is about one plan.
type section struct {
	heading, remarks string
	tables           [groupCount]markdownTable
	diffs            []*markdownDiff
}

type markdownTable struct {
	// opening and closing surround the rows, of which the first few are shown.
	opening, closing string
	rows             []string
	shown            int
}

type markdownDiff struct {
	summary, body string
	priority      priority
	// open diffs need no click.
	open bool
	// shown is the body, its beginning, or nothing.
	shown string
}

// markdownComment returns one comment for a pull request, which the plans share. Each leads with its risks.
// context is the number of unchanged lines around a change.
func markdownComment(plans []appPlan, context int) string {
	sections := make([]*section, len(plans))
	for i, p := range plans {
		sections[i] = newSection(p, context, maxRemarks/len(plans))
	}
	var texts []string
	for _, s := range fit(sections) {
		texts = append(texts, s.String())
	}
	if missing := len(plans) - len(texts); missing > 0 {
		texts = append(texts, fmt.Sprintf("**Left out to fit a comment: the plans of %d more apps.**\n", missing))
	}
	return strings.Join(texts, "\n")
}

func newSection(p appPlan, context, remarksLimit int) *section {
	changes := assessByRisk(p.Plan)
	diffs := compare(changes, p.Masker)
	risky, riskless := diffs.split()
	s := &section{
		heading: markdownHeading(p, changes),
		remarks: markdownRemarks(p.Remarks, remarksLimit),
		diffs: slices.Concat(
			ownDiffs(diffs, risky, p.Namespace, context),
			sharedDiffs(diffs, context),
			ownDiffs(diffs, riskless, p.Namespace, context),
		),
	}
	for g := range groupCount {
		members := slices.DeleteFunc(slices.Clone(diffs.changes), func(change compared) bool { return groupOf(change) != g })
		s.tables[g] = newMarkdownTable(g, members, p.Namespace)
	}
	return s
}

func ownDiffs(diffs comparison, changes []compared, namespace string, context int) (own []*markdownDiff) {
	for _, change := range changes {
		if lines := diffs.ownLines(change); len(lines) > 0 {
			own = append(own, &markdownDiff{
				summary:  change.action() + " " + markdownName(change.Object(), namespace) + change.sharedNote(),
				body:     printable(diff.Format{Context: context}.Render(lines)),
				priority: priorityOf(change.assessed),
			})
		}
	}
	return own
}

// sharedDiffs gives each shared change the highest priority among its objects.
func sharedDiffs(diffs comparison, context int) (all []*markdownDiff) {
	for i, shared := range diffs.shared {
		d := &markdownDiff{summary: diffs.sharedTitle(i), body: diffs.sharedBody(shared, formatter{}, context), priority: definitionDiff}
		for _, member := range shared.In {
			d.priority = min(d.priority, priorityOf(diffs.changes[member].assessed))
		}
		d.open = strings.Count(d.body, "\n") <= maxOpenLines
		all = append(all, d)
	}
	return all
}

func groupOf(change compared) group {
	switch {
	case change.gravest().Destructive():
		return destructive
	case len(change.risks) > 0:
		return disruptive
	case change.onlyShared():
		return onlyShared
	}
	return routine
}

func markdownHeading(p appPlan, changes []assessed) string {
	title := fmt.Sprintf("### Plan for app %s in namespace %s", inlineCode(p.App), inlineCode(p.Namespace))
	if p.Cluster != "" {
		title += " of cluster " + inlineCode(p.Cluster)
	}
	if len(changes) == 0 {
		return title + "\n\nNo changes.\n"
	}
	operations, _ := p.Plan.Counts()
	return fmt.Sprintf("%s\n\n**Risks: %s**\n\n%s\n", title, riskSummary(changes), operations)
}

// markdownRemarks puts warnings before notes, so that those are cut first. No one remark crowds out the others.
func markdownRemarks(remarks []remark, limit int) string {
	if len(remarks) == 0 {
		return ""
	}
	remarks = slices.Clone(remarks)
	slices.SortStableFunc(remarks, func(a, b remark) int { return trueLast(!a.Warning, !b.Warning) })
	lines := make([]string, len(remarks))
	for i, r := range remarks {
		lines[i] = shorten(printable(r.String()), maxRemark)
	}
	all := strings.Join(lines, "\n")
	if len(all) <= limit {
		return "\n" + fenced("text", all)
	}
	return "\n" + fenced("text", shorten(all, limit)) + fmt.Sprintf("\n**All %d warnings and notes are in the command's log.**\n", len(remarks))
}

func newMarkdownTable(g group, changes []compared, namespace string) markdownTable {
	anyShared := slices.ContainsFunc(changes, func(c compared) bool { return len(c.sharedNumbers) > 0 })
	row := func(risks, op, name, shared string) string {
		cells := []string{op, name}
		if g < routine {
			cells = slices.Insert(cells, 0, risks)
		}
		if anyShared {
			cells = append(cells, shared)
		}
		return "| " + strings.Join(cells, " | ") + " |\n"
	}
	title := fmt.Sprintf("%s (%d)", groupTitles[g], len(changes))
	table := markdownTable{opening: "\n#### " + title + "\n\n"}
	if g == onlyShared || g == routine && len(changes) > maxOpenLines {
		table = markdownTable{opening: "\n<details><summary><b>" + title + "</b></summary>\n\n", closing: "\n</details>\n"}
	}
	table.opening += row("Risk", "Op", "Object", "Shared change") + row("---", "---", "---", "---")
	for _, change := range changes {
		name := markdownName(change.Object(), namespace)
		table.rows = append(table.rows, row(change.riskList(), change.action(), name, strings.Join(change.sharedNumbers, ", ")))
	}
	return table
}

// markdownName gives an object's namespace only if that is not the app's.
func markdownName(o *object.Object, appNamespace string) string {
	name := inlineCode(o.Kind() + "/" + o.DisplayName())
	if o.Namespace() != "" && o.Namespace() != appNamespace {
		name += " in " + inlineCode(o.Namespace())
	}
	return name
}

func (s *section) String() string {
	var out strings.Builder
	out.WriteString(s.heading + s.omissions())
	for g, table := range s.tables {
		if group(g) == routine {
			out.WriteString(s.remarks)
		}
		if table.shown > 0 {
			out.WriteString(table.opening + strings.Join(table.rows[:table.shown], "") + table.closing)
		}
	}
	heading := diffsHeading
	for _, d := range s.diffs {
		if d.shown != "" {
			out.WriteString(heading + d.render(d.shown))
			heading = ""
		}
	}
	return out.String()
}

const diffsHeading = "\n#### Diffs\n"

func (d *markdownDiff) render(body string) string {
	tag := "<details>"
	if d.open {
		tag = "<details open>"
	}
	return fmt.Sprintf("\n%s<summary>%s</summary>\n\n%s\n</details>\n", tag, d.summary, fenced("diff", body))
}
