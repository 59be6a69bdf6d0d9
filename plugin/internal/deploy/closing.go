package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// listedAtMost bounds each list in the explanation of a failure.
const listedAtMost = 20

// explain adds to a run's error its root causes, and what was left undone.
func (d *deployment) explain(ctx context.Context, p *plan.Plan, result *engine.Result, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		err = errInterrupted
	}
	var unfinished, untouched, held, heldDeletions []string
	for _, outcome := range result.With(engine.Unfinished) {
		if isUntouched(outcome) {
			untouched = append(untouched, outcome.Change.Target().String())
			continue
		}
		line := fmt.Sprintf("%s %s", outcome.Change.Wait, outcome.Change.Target())
		if outcome.State.Message != "" {
			line += ": " + outcome.State.Message
		}
		unfinished = append(unfinished, line)
	}
	blamed := blame(p, result)
	for _, outcome := range result.With(engine.Held, engine.Unapplied) {
		line := fmt.Sprintf("%s %s%s", outcome.Change.Op, outcome.Change.Object(), blamed[outcome.Change])
		switch {
		case outcome.Change.Op == plan.Noop, outcome.Status == engine.Unapplied && ctx.Err() == nil:
		case outcome.Change.Op == plan.Delete && !d.deleting && !d.PruneFirst && (len(unfinished) > 0 || rejection.IsInTheWay(p, err)) && ctx.Err() == nil:
			heldDeletions = append(heldDeletions, line)
		default:
			held = append(held, line)
		}
	}

	sections := slices.Concat(
		section("Not finished:", unfinished),
		d.rootCauses(ctx, result, err),
		section("Held back, and left for the next run:", held),
		section("Not deleted yet, since they go with another object:", untouched),
		section("Deletions held until the rest is ready (if one of them is in the way, pass --prune=first):", heldDeletions),
	)
	if d.deleting && d.app.Recorded() {
		sections = append(sections, "The app's record is kept, so that delete can be run again.")
	}
	if len(sections) == 0 {
		return err
	}
	return engine.DetailedError{Err: err, Detail: strings.Join(sections, "\n")}
}

// isUntouched reports whether an object was only awaited to go with another, and nothing has deleted it.
func isUntouched(outcome engine.Outcome) bool { return outcome.State == ready.NotYetDeleted() }

func section(title string, items []string) []string {
	if len(items) == 0 {
		return nil
	}
	lines := []string{title}
	for _, item := range items[:min(len(items), listedAtMost)] {
		lines = append(lines, "  "+item)
	}
	if len(items) > listedAtMost {
		lines = append(lines, fmt.Sprintf("  and %d more", len(items)-listedAtMost))
	}
	return lines
}

// noteStates passes on what is worth knowing about objects that count as done.
// The result is nil if there was nothing to run.
func (d *deployment) noteStates(p *plan.Plan, result *engine.Result) {
	for node, change := range p.Changes {
		state := change.State
		if result != nil {
			state = result.Outcomes[node].State
		}
		if change.Desired != nil && state.Note != "" && !d.isUnawaitedCustom(change) {
			d.noteState(change.Target(), state)
		}
	}
}

func (d *deployment) noteState(o *object.Object, state ready.State) {
	d.ui.Note(fmt.Sprintf("%s: %s", o, state.Note))
}

// isUnawaitedCustom reports whether the change writes a custom resource that is done once written.
func (d *deployment) isUnawaitedCustom(change *plan.Change) bool {
	return change.Writes() && change.Wait == plan.WaitReconcile && change.Series == nil &&
		!object.IsBuiltInGroup(change.Desired.GroupKind().Group) && !d.checker().Awaits(change.Desired)
}

// noteUnreadyCustomResources looks again at those, since their controllers have had until now to speak.
func (d *deployment) noteUnreadyCustomResources(ctx context.Context, p *plan.Plan) {
	written := map[object.Key]bool{}
	var kinds []schema.GroupVersionKind
	for _, change := range p.Changes {
		if d.isUnawaitedCustom(change) {
			written[change.Desired.Key()] = true
			kinds = append(kinds, change.Desired.GroupVersionKind())
		}
	}
	for _, kind := range union(kinds, nil) {
		// The deploy has succeeded, and a note that cannot be had does not change that.
		listing, err := d.client.List(ctx, d.cluster.Resources[kind], d.cluster.Members)
		if err != nil {
			continue
		}
		for _, o := range listing.Objects {
			if state := d.checker().Check(o, ready.Wait{}); written[o.Key()] && state.Note != "" {
				d.noteState(o, state)
			}
		}
	}
}
