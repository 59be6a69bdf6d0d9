package view

import (
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
)

// ExpectReader says that the next plan is a preview or needs consent. Even quiet output then shows it whole, with its cluster and notes.
func (c *Console) ExpectReader() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.muted = false
	if c.target != nil {
		c.printTarget(c.target)
		c.target = nil
	}
}

func (c *Console) mute() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.muted = true
}

func (c *Console) isMuted() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.muted
}

// printCounts is PrintPlan with only the counts in place of the table.
func printCounts(c *Console, p *plan.Plan, masker *diff.Masker, format PlanFormat) error {
	format.Summary = false
	if err := PrintPlan(c, p, masker, format); err != nil {
		return err
	}
	c.Block(strings.Join(countLines(p), "\n") + "\n")
	return nil
}
