package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// PlanFormat says which forms of a plan are printed.
type PlanFormat struct {
	// YAML prints the objects to be written, always masked.
	YAML bool
	// Diffs prints a text diff of each change.
	Diffs bool
	// Summary prints the table.
	Summary bool
	// Context is the number of unchanged lines around a change. Negative shows all.
	Context     int
	LineNumbers bool
	// Mask hides secret values in the text diffs.
	Mask bool
	// Reasons notes which fields differ in each update.
	Reasons bool
	// ByRisk puts the riskiest changes first, in a narrow table, and shows a change that many objects share once.
	// It yields to --json and --column, which name the parts of kapp's layout.
	ByRisk bool
}

// PrintPlan prints the YAML, the text diffs and the table of a plan. A nil masker hides nothing.
func PrintPlan(c *Console, p *plan.Plan, masker *diff.Masker, format PlanFormat) error {
	changes := p.Listed()
	if format.YAML {
		for _, change := range changes {
			printYAML(c, change, masker)
		}
	}
	if format.Reasons {
		for _, change := range changes {
			printReasons(c, change)
		}
	}
	if !format.Mask {
		masker = nil
	}
	if format.ByRisk && !c.opts.JSON && len(c.opts.Columns) == 0 {
		return printByRisk(c, p, masker, format)
	}
	if format.Diffs {
		for _, change := range changes {
			printDiff(c, change, masker, format)
		}
	}
	if !format.Summary {
		return nil
	}
	return c.Table(changesTable(p, masker, time.Now()))
}

func printYAML(c *Console, change *plan.Change, masker *diff.Masker) {
	if change.Op == plan.Noop {
		return
	}
	comment := fmt.Sprintf("# %s: %s", change.Op, change.Object())
	if change.Strategy != "" {
		comment += fmt.Sprintf(" (strategy: %s)", change.Strategy)
	}
	var body string
	if change.Op == plan.Create || change.Op == plan.Update {
		body = c.text.yaml(withoutBookkeeping(masker.Mask(change.After), false).Content)
	}
	c.rawBlock("---\n" + oneLine(comment) + "\n" + body + "\n")
}

// withoutBookkeeping returns a copy without the annotations and managedFields that only record earlier writes.
func withoutBookkeeping(o *object.Object, keepManagedFields bool) *object.Object {
	o = o.CopyMetadata()
	o.RemoveAnnotations(object.Bookkeeping...)
	if !keepManagedFields {
		object.Remove(o.Content, "metadata", "managedFields")
	}
	return o
}

func printReasons(c *Console, change *plan.Change) {
	if change.Op != plan.Update {
		return
	}
	var paths []string
	for _, field := range diff.Fields(change.Before, change.After) {
		paths = append(paths, field.Path)
	}
	c.Note(fmt.Sprintf("%s differs in %s", change.Object(), strings.Join(paths, ", ")))
}

func printDiff(c *Console, change *plan.Change, masker *diff.Masker, format PlanFormat) {
	header := fmt.Sprintf("@@ %s %s @@", change.Op, change.Object())
	if c.opts.JSON {
		c.lines(header)
	} else {
		// Plain output keeps the header too: a body means little without it.
		c.Block(oneLine(header) + "\n")
	}
	var lines []diff.Line
	if change.Op != plan.Noop {
		// The old side goes first, since masked values are numbered in the order they are seen.
		before := masker.Mask(change.Before)
		lines = diff.Lines(before, masker.Mask(change.After))
	}
	c.rawBlock(c.text.diff(lines, format))
}

// diff returns the body of a text diff. It escapes the lines in place.
func (f formatter) diff(lines []diff.Line, format PlanFormat) string {
	for i := range lines {
		lines[i].Text = f.escape(lines[i].Text)
	}
	return diff.Format{Context: format.Context, LineNumbers: format.LineNumbers, Paint: f.paintDiffLine}.Render(lines)
}

func (f formatter) paintDiffLine(kind diff.LineKind, text string) string {
	switch kind {
	case diff.Added:
		return f.paint(green, text)
	case diff.Removed:
		return f.paint(red, text)
	default:
		return text
	}
}

func changesTable(p *plan.Plan, masker *diff.Masker, now time.Time) Table {
	table := Table{
		Title: "Changes",
		Columns: objectColumns(
			column("Age"),
			opColumn(),
			Column{Key: "op_strategy", Title: "Op st."},
			column("Wait to"), stateColumn(), messageColumn(),
		),
		Notes: countLines(p),
	}
	for _, change := range p.Listed() {
		var op, wait string
		if change.Op != plan.Noop {
			op = string(change.Op)
		}
		if change.Wait != plan.WaitNothing {
			wait = string(change.Wait)
		}
		table.Rows = append(table.Rows, objectCells(change.Object(),
			liveAgeCell(change, now), op, change.StrategyTitle(), wait, string(change.State.Phase), messageCell(change.State, masker)))
	}
	// The rows of one hook stay in the order of its steps.
	identity := len(objectColumns())
	slices.SortStableFunc(table.Rows, func(a, b []string) int { return slices.Compare(a[:identity], b[:identity]) })
	return table
}

func opColumn() Column {
	return column("Op").styled(map[string]style{string(plan.Create): green, string(plan.Update): yellow, string(plan.Delete): red})
}

// liveAgeCell is empty for an object that does not exist yet.
func liveAgeCell(change *plan.Change, now time.Time) string {
	if change.Live == nil {
		return ""
	}
	return ageCell(change.Live.Created(), now)
}

// countLines are the two lines under a plan's table.
func countLines(p *plan.Plan) []string {
	operations, waits := p.Counts()
	return []string{"Op:      " + operations, "Wait to: " + waits}
}
