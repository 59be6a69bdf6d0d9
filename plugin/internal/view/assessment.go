package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/risk"
)

// riskWords spell the risks for people.
var riskWords = map[risk.Risk]string{
	risk.DataLoss: "data loss", risk.Delete: "delete", risk.Replace: "replace", risk.MayReplace: "may replace",
	risk.ScaleToZero: "scale to 0", risk.Restart: "restart", risk.Permissions: "permissions",
}

// assessed is a listed change with its risks, the gravest first.
type assessed struct {
	*plan.Change
	risks []risk.Risk
}

// assess returns the listed changes in the plan's order.
func assess(p *plan.Plan) []assessed {
	var changes []assessed
	for _, change := range p.Listed() {
		changes = append(changes, assessed{change, risk.Of(change)})
	}
	return changes
}

// assessByRisk returns the listed changes with the riskiest first. The steps of one hook stay in order among their equals.
func assessByRisk(p *plan.Plan) []assessed {
	changes := assess(p)
	slices.SortStableFunc(changes, func(a, b assessed) int {
		x, y := a.Object(), b.Object()
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), trueLast(a.Hook != nil, b.Hook != nil),
			cmp.Compare(x.Namespace(), y.Namespace()), cmp.Compare(x.Kind(), y.Kind()), cmp.Compare(x.DisplayName(), y.DisplayName()))
	})
	return changes
}

func trueLast(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// gravest returns the first risk, or "".
func (a assessed) gravest() risk.Risk {
	if len(a.risks) == 0 {
		return ""
	}
	return a.risks[0]
}

// rank is the lower the graver a change is.
func (a assessed) rank() int {
	if len(a.risks) == 0 {
		return len(risk.All)
	}
	return slices.Index(risk.All, a.gravest())
}

// riskList returns the words for all its risks.
func (a assessed) riskList() string {
	words := make([]string, len(a.risks))
	for i, r := range a.risks {
		words[i] = riskWords[r]
	}
	return strings.Join(words, ", ")
}

// action says what is done to the object, in words that need no other column.
func (a assessed) action() string {
	switch {
	case a.Op == plan.Noop && a.Wait == plan.WaitDelete:
		return "wait until gone"
	case a.Op == plan.Noop && a.Hook == nil:
		return "wait"
	case a.Op == plan.Exists:
		return "wait until it exists"
	case a.StrategyTitle() != "":
		return fmt.Sprintf("%s (%s)", a.Op, a.StrategyTitle())
	case a.Retired:
		return "delete (old version)"
	}
	return string(a.Op)
}

// countRisks returns how many changes have each risk, also where none has.
func countRisks(changes []assessed) map[risk.Risk]int {
	counts := map[risk.Risk]int{}
	for _, r := range risk.All {
		counts[r] = 0
	}
	for _, change := range changes {
		for _, r := range change.risks {
			counts[r]++
		}
	}
	return counts
}

// riskSummary returns a line such as "2 delete, 6 restart".
func riskSummary(changes []assessed) string {
	var parts []string
	counts := countRisks(changes)
	for _, r := range risk.All {
		if counts[r] > 0 {
			parts = append(parts, fmt.Sprint(counts[r], " ", riskWords[r]))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "none found")
}
