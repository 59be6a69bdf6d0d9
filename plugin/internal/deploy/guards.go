package deploy

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// DeleteLimit is --max-deletes. The zero value is no limit.
type DeleteLimit struct {
	text    string
	amount  int
	percent bool
}

// ParseDeleteLimit reads "N" or "N%". The empty text is no limit.
func ParseDeleteLimit(text string) (DeleteLimit, error) {
	if text == "" {
		return DeleteLimit{}, nil
	}
	number, percent := strings.CutSuffix(text, "%")
	amount, err := strconv.Atoi(number)
	if err != nil || amount < 0 || percent && amount > 100 {
		return DeleteLimit{}, fmt.Errorf("%q is neither a count such as 10 nor a percentage such as 25%%", text)
	}
	return DeleteLimit{text: text, amount: amount, percent: percent}, nil
}

func (l DeleteLimit) check(p *proposal) error {
	deletes, owned := count(p.Changes, (*plan.Change).Destroys), p.live.owned()
	within := deletes <= l.amount
	if l.percent {
		within = deletes*100 <= l.amount*owned
	}
	if l.text == "" || within {
		return nil
	}
	return fmt.Errorf("Refusing to delete %d of the app's %d objects, which is more than --max-deletes=%s allows; "+
		"check that the input is complete, or raise the limit", deletes, owned, l.text)
}

func (live *inventory) owned() int { return count(live.members, (*object.Object).HasOwnIdentity) }

func count[T any](items []T, matches func(T) bool) int {
	total := 0
	for _, item := range items {
		if matches(item) {
			total++
		}
	}
	return total
}

// warnOfPruning is the guard without --max-deletes: a pipe cut between two documents looks like a smaller app.
func (d *deployment) warnOfPruning(p *proposal) {
	if d.MaxDeletes.text != "" {
		return
	}
	dropped := count(p.Changes, func(change *plan.Change) bool { return change.Destroys() && !change.Retired })
	if owned := p.live.owned(); dropped*2 > owned {
		d.warnOnce(fmt.Sprintf("This deploy deletes %d of the app's %d objects, over half of it; "+
			"check that the input is complete (--max-deletes refuses such plans)", dropped, owned))
	}
	for _, change := range p.Changes {
		if change.Destroys() && plan.HoldsData(change.Live) {
			d.warnOnce(fmt.Sprintf("This deploy deletes %s, and with it any data that it holds", change.Live))
		}
	}
}
