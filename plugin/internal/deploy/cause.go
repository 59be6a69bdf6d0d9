package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diagnose"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const (
	// examinedAtMost objects are looked into, since a run may leave thousands unready, and causesAtMost are shown.
	examinedAtMost = 12
	causesAtMost   = 3
)

// suspects returns the nodes whose waits may have ended the run, those that surely did first.
// It returns none if the run ended for another reason.
func suspects(result *engine.Result) []int {
	var failed, unfinished []int
	writeFailed := false
	for node, outcome := range result.Outcomes {
		switch {
		case outcome.Status == engine.Failed, outcome.Status == engine.Unfinished && outcome.State.Phase == ready.Errored:
			failed = append(failed, node)
		case outcome.Status == engine.Unfinished && !isUntouched(outcome):
			unfinished = append(unfinished, node)
		case outcome.Status == engine.Unapplied:
			writeFailed = true
		}
	}
	if len(failed) > 0 || writeFailed {
		// The others were only cut short.
		return failed
	}
	return unfinished
}

// rootCauses returns the lines that say why waits failed or timed out.
func (d *deployment) rootCauses(ctx context.Context, result *engine.Result, err error) []string {
	if ctx.Err() != nil || errors.Is(err, app.ErrLockLost) {
		return nil
	}
	var objects []*object.Object
	for _, node := range suspects(result) {
		if o := result.Outcomes[node].Object; o != nil && len(objects) < examinedAtMost {
			objects = append(objects, o)
		}
	}
	causes := diagnose.Causes(ctx, d.client, objects, diagnose.Options{Logs: d.Logs, Redact: d.ui.redact})
	anyFaulty := slices.ContainsFunc(causes, func(cause diagnose.Cause) bool { return cause.Faulty })
	causes = slices.DeleteFunc(causes, func(cause diagnose.Cause) bool { return len(cause.Lines) == 0 || anyFaulty && !cause.Faulty })

	var lines []string
	for _, cause := range causes[:min(len(causes), causesAtMost)] {
		lines = append(lines, fmt.Sprintf("Root cause for %s:", cause.Object))
		for _, line := range cause.Lines {
			lines = append(lines, "  "+line)
		}
	}
	return lines
}

// blame returns, for each change that follows a failed or unfinished one, the words that name it.
func blame(p *plan.Plan, result *engine.Result) map[*plan.Change]string {
	culprits := suspects(result)
	for node, outcome := range result.Outcomes {
		if outcome.Status == engine.Unapplied {
			culprits = append(culprits, node)
		}
	}
	blamed := map[*plan.Change]string{}
	for _, culprit := range culprits[:min(len(culprits), examinedAtMost)] {
		words := " (waits for " + p.Changes[culprit].ShortName() + ")"
		for node, follows := range p.Graph.Downstream(culprit) {
			if follows && blamed[p.Changes[node]] == "" {
				blamed[p.Changes[node]] = words
			}
		}
	}
	return blamed
}
