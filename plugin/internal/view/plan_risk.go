package view

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
)

// printByRisk prints the text diffs and the table of a plan for a person to read, the riskiest changes first.
func printByRisk(c *Console, p *plan.Plan, masker *diff.Masker, format PlanFormat) error {
	changes := assessByRisk(p)
	if format.Diffs {
		printComparison(c, compare(changes, masker), format)
	}
	if !format.Summary {
		return nil
	}
	return c.Table(riskTable(p, changes, masker, time.Now()))
}

// printComparison prints the diffs of the risky changes, then the shared changes, then the rest.
func printComparison(c *Console, diffs comparison, format PlanFormat) {
	printOwn := func(changes []compared) {
		for _, change := range changes {
			lines := diffs.ownLines(change)
			title := change.action() + " " + change.Object().String() + change.sharedNote()
			if len(change.risks) > 0 {
				title = "[" + change.riskList() + "] " + title
			} else if len(lines) == 0 {
				continue
			}
			c.rawBlock("@@ " + oneLine(title) + " @@\n" + c.text.diff(lines, format))
		}
	}
	risky, riskless := diffs.split()
	printOwn(risky)
	for i, shared := range diffs.shared {
		c.rawBlock("@@ " + diffs.sharedTitle(i) + " @@\n" + diffs.sharedBody(shared, c.text, format.Context))
	}
	printOwn(riskless)
}

// riskTable has a row for each change. To stay narrow, it hides the columns that are empty or the same in every row.
func riskTable(p *plan.Plan, changes []assessed, masker *diff.Masker, now time.Time) Table {
	table := Table{
		Title: "Changes", Repeat: true,
		Notes: append(countLines(p), "Risks:   "+riskSummary(changes)),
	}
	namespaces, ages := sets.New[string](), sets.New[string]()
	var anyRisk, anyState bool
	for _, change := range changes {
		o, state := change.Object(), unreadyCell(change.State, masker)
		age := liveAgeCell(change.Change, now)
		table.Rows = append(table.Rows, []string{
			riskWords[change.gravest()], change.action(), namespaceCell(o.Namespace()), o.Kind(), o.DisplayName(), age, state,
		})
		namespaces.Insert(o.Namespace())
		ages.Insert(age)
		anyRisk = anyRisk || len(change.risks) > 0
		anyState = anyState || state != ""
	}
	// An object's kind tells that it is in no namespace, and its action that it has no age.
	namespaces.Delete("")
	ages.Delete("")
	if len(namespaces) == 1 {
		table.Title += " in namespace " + oneLine(sets.List(namespaces)[0])
	}
	table.Columns = []Column{
		riskColumn().hiddenIf(!anyRisk), opColumn(), column("Namespace").hiddenIf(len(namespaces) < 2), column("Kind"), column("Name"),
		column("Age").hiddenIf(len(ages) < 2), column("State").hiddenIf(!anyState),
	}
	return table
}

func riskColumn() Column {
	styles := map[string]style{}
	for r, word := range riskWords {
		styles[word] = yellow
		if r.Destructive() {
			styles[word] = red
		}
	}
	return column("Risk").styled(styles)
}

// unreadyCell is empty for an object that is ready.
func unreadyCell(state ready.State, masker *diff.Masker) string {
	if state.Phase == ready.OK {
		return ""
	}
	return strings.TrimSpace(string(state.Phase) + "\n" + messageCell(state, masker))
}
