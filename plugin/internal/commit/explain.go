package commit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diagnose"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const (
	// examinedAtMost objects are looked into, since a run may leave thousands unready, and causesAtMost are shown.
	examinedAtMost = 12
	causesAtMost   = 3
)

// explain adds to a run's error its root causes, what was left undone, and any last lines.
// With prunesLast, the deletions were waiting for everything else to be ready.
func (c committer) explain(ctx context.Context, result *engine.Result, err error, prunesLast bool, lastLines ...string) error {
	if cause := context.Cause(ctx); errors.Is(cause, app.ErrInterrupted) {
		if !errors.Is(err, cause) {
			err = fmt.Errorf("%w: %w", cause, err)
		}
	} else if cause != nil && errors.Is(err, cause) {
		err = report.ErrInterrupted
	}
	var unfinished, undeleted, unanswered, held, heldDeletions []string
	for _, outcome := range result.With(engine.Unfinished) {
		if goesWithAnother(outcome) {
			undeleted = append(undeleted, outcome.Change.Target().String())
			continue
		}
		line := fmt.Sprintf("%s %s", outcome.Change.Wait, outcome.Change.Target())
		if outcome.State.Message != "" {
			line += ": " + outcome.State.Message
		}
		unfinished = append(unfinished, line)
	}
	blocked := blockers(c.Plan, result)
	for _, outcome := range result.With(engine.NotStarted, engine.WriteFailed) {
		line := fmt.Sprintf("%s %s%s", outcome.Change.Op, outcome.Change.Object(), blocked[outcome.Change])
		switch {
		case outcome.Change.Op == plan.Noop, outcome.Status == engine.WriteFailed && ctx.Err() == nil:
		case outcome.Status == engine.WriteFailed:
			unanswered = append(unanswered, line)
		case outcome.Change.Op == plan.Delete && outcome.Change.Hook == nil && prunesLast && (len(unfinished) > 0 || rejection.IsInTheWay(c.Plan, err)) && ctx.Err() == nil:
			heldDeletions = append(heldDeletions, line)
		default:
			held = append(held, line)
		}
	}

	sections := slices.Concat(
		report.Section("Not finished:", unfinished),
		c.rootCauses(ctx, result, err),
		report.Section("Cut short, and may have taken effect:", unanswered),
		report.Section("Held back, and left for the next run:", held),
		report.Section("Not deleted yet, since they go with another object:", undeleted),
		report.Section("Deletions held until the rest is ready (if one of them is in the way, pass --prune=first):", heldDeletions),
		hookAdvice(result, len(unfinished) > 0 && !c.Policy.EarlyPostHooks, ctx.Err() != nil),
		lastLines,
	)
	if len(sections) == 0 {
		return err
	}
	return engine.DetailedError{Err: err, Detail: strings.Join(sections, "\n")}
}

// hookAdvice names the flag that gets past a hook that has failed, or that waits for objects which may be waiting for it.
func hookAdvice(result *engine.Result, timedOut, interrupted bool) []string {
	if interrupted {
		return nil
	}
	has := func(phase graph.Phase, statuses ...engine.Status) bool {
		return slices.ContainsFunc(result.With(statuses...), func(o engine.Outcome) bool { return o.Change.Stage.Phase == phase && o.Change.Desired != nil })
	}
	for _, outcome := range result.With(engine.Failed, engine.WriteFailed) {
		if event := outcome.Change.Event(); event != "" && event != hook.Event(hook.Test) {
			return []string{fmt.Sprintf("The %s hook %s failed. A rerun tries it again, and --skip-hooks goes on without any hook.", event, outcome.Change.ShortName())}
		}
	}
	if timedOut && has(graph.Objects, engine.Unfinished) && has(graph.PostHooks, engine.NotStarted) {
		return []string{"The post- hooks wait until the objects are ready. If those need the hooks in order to get ready, pass --post-hooks=written."}
	}
	return nil
}

// goesWithAnother reports whether an object was only awaited to go with another, and nothing has deleted it.
func goesWithAnother(outcome engine.Outcome) bool { return outcome.State == ready.NotYetDeleted() }

// endingWaits returns the nodes whose waits may have ended the run, those that surely did first.
// It returns none if the run ended for another reason.
func endingWaits(result *engine.Result) []int {
	var failed, unfinished []int
	writeFailed := false
	for node, outcome := range result.Outcomes {
		switch {
		case outcome.Status == engine.Failed, outcome.Status == engine.Unfinished && outcome.State.Phase == ready.Errored:
			failed = append(failed, node)
		case outcome.Status == engine.Unfinished && !goesWithAnother(outcome):
			unfinished = append(unfinished, node)
		case outcome.Status == engine.WriteFailed:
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
func (c committer) rootCauses(ctx context.Context, result *engine.Result, err error) []string {
	if ctx.Err() != nil || errors.Is(err, app.ErrLockLost) {
		return nil
	}
	var objects []*object.Object
	opts := diagnose.Options{Logs: c.opts.Logs, Redact: c.out.Redact}
	for _, node := range endingWaits(result) {
		if c.Changes[node].Event() != "" {
			opts.LogLines = hookLogLines
		}
		if o := result.Outcomes[node].Object; o != nil && len(objects) < examinedAtMost {
			objects = append(objects, o)
		}
	}
	causes := diagnose.Causes(ctx, c.Live.Client, objects, opts)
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

// blockers returns, for each change that follows a failed or unfinished one, the words that name it.
func blockers(p *plan.Plan, result *engine.Result) map[*plan.Change]string {
	causes := endingWaits(result)
	for node, outcome := range result.Outcomes {
		if outcome.Status == engine.WriteFailed {
			causes = append(causes, node)
		}
	}
	blocked := map[*plan.Change]string{}
	for _, cause := range causes[:min(len(causes), examinedAtMost)] {
		words := " (waits for " + p.Changes[cause].ShortName() + ")"
		for node, follows := range p.Graph.Downstream(cause) {
			if follows && blocked[p.Changes[node]] == "" {
				blocked[p.Changes[node]] = words
			}
		}
	}
	return blocked
}
