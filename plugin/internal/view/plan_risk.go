package view

import (
	"maps"
	"slices"
	"strings"
	"time"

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
			lines, title := diffs.ownLines(change), change.action()+" "+change.Object().String()+change.sharedNote()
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
	namespaces, ages := map[string]bool{}, map[string]bool{}
	var anyRisk, anyState bool
	for _, change := range changes {
		o, state := change.Object(), unreadyCell(change.State, masker)
		var age string
		if change.Live != nil {
			age = ageCell(change.Live.Created(), now)
		}
		table.Rows = append(table.Rows, []string{
			riskWords[change.gravest()], change.action(), namespaceCell(o.Namespace()), o.Kind(), o.DisplayName(), age, state,
		})
		namespaces[o.Namespace()], ages[age] = true, true
		anyRisk, anyState = anyRisk || len(change.risks) > 0, anyState || state != ""
	}
	// An object's kind tells that it is in no namespace, and its action that it has no age.
	delete(namespaces, "")
	delete(ages, "")
	if names := slices.Collect(maps.Keys(namespaces)); len(names) == 1 {
		table.Title += " in namespace " + oneLine(names[0])
	}
	table.Columns = []Column{
		riskColumn().hiddenIf(!anyRisk), opColumn(), column("Namespace").hiddenIf(len(namespaces) < 2), column("Kind"), column("Name"),
		column("Age").hiddenIf(len(ages) < 2), column("State").hiddenIf(!anyState),
	}
	return table
}

func riskColumn() Column {
	risks := Column{Key: "risk", Title: "Risk", styles: map[string]style{}}
	for r, word := range riskWords {
		if risks.styles[word] = yellow; r.Destructive() {
			risks.styles[word] = red
		}
	}
	return risks
}

// unreadyCell is empty for an object that is ready.
func unreadyCell(state ready.State, masker *diff.Masker) string {
	if state.Phase == ready.OK {
		return ""
	}
	return strings.TrimSpace(string(state.Phase) + "\n" + messageCell(state, masker))
}
