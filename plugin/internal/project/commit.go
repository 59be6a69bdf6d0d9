package project

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
)

// State is how far an app has got.
type State string

// The states.
const (
	NotStarted State = "not started"
	Running    State = "running"
	Succeeded  State = "succeeded"
	Unchanged  State = "unchanged"
	Deleted    State = "deleted"
	Failed     State = "failed"
	// HeldBack apps follow one that has failed.
	HeldBack State = "held back"
)

// Result is what has become of an app.
type Result struct {
	Target
	State State
	// Detail says why the app has not started.
	Detail string
	Took   time.Duration
}

// commitAll takes the clusters in order, some at a time. The first failure stops those that have not begun.
func commitAll(ctx context.Context, plans []*clusterPlan, ui UI, atOnce int) error {
	results := make([][]Result, len(plans))
	var firstFailed atomic.Pointer[string]
	var changed atomic.Bool
	err := eachOf(plans, atOnce, func(i int, p *clusterPlan) (err error) {
		if first := firstFailed.Load(); first != nil {
			results[i] = p.notStarted(fmt.Sprintf("'%s' failed", *first))
			return nil
		}
		// A plan that has waited for another cluster's deploy is made again.
		if results[i], err = p.commit(ctx, changed.Load()); err != nil {
			firstFailed.CompareAndSwap(nil, &p.Name)
		}
		if slices.ContainsFunc(p.nodes, (*node).hasChanges) {
			changed.Store(true)
		}
		return err
	})
	ui.Summarize(slices.Concat(results...))
	return err
}

func (p *clusterPlan) notStarted(why string) (results []Result) {
	for _, i := range p.sequence() {
		results = append(results, Result{Target: p.nodes[i].target, State: NotStarted, Detail: why})
	}
	return results
}

// commit starts each app when all that it needs is ready. A failure holds only what follows it.
// With replan, each app is planned again at its turn.
func (p *clusterPlan) commit(ctx context.Context, replan bool) ([]Result, error) {
	if err := p.createNamespaces(ctx); err != nil {
		return p.notStarted("a namespace could not be created"), p.Fail(err)
	}
	results, errs := make([]Result, len(p.nodes)), make([]error, len(p.nodes))
	walk(p.order, func(i int) bool {
		n := p.nodes[i]
		if n.skipped {
			return true
		}
		if ctx.Err() != nil {
			return false
		}
		results[i], errs[i] = n.commit(ctx, p.ui, replan)
		return errs[i] == nil
	})
	var ordered []Result
	for _, i := range p.sequence() {
		if results[i].State == "" {
			results[i] = p.unstarted(i, results)
		}
		ordered = append(ordered, results[i])
	}
	err := join(errs)
	if err == nil && slices.ContainsFunc(ordered, func(r Result) bool { return r.State == NotStarted }) {
		err = report.ErrInterrupted
	}
	return ordered, err
}

func (n *node) commit(ctx context.Context, ui UI, replan bool) (Result, error) {
	result, started := Result{Target: n.target, State: Running}, time.Now()
	ui.Update(result)
	outcome, err := n.staged.Commit(ctx, replan || n.among.Tentative)
	result.Took = time.Since(started)
	switch {
	case err != nil:
		result.State = Failed
	case n.deletesAll():
		result.State = Deleted
	case outcome.HasChanges():
		result.State = Succeeded
	default:
		result.State = Unchanged
	}
	ui.Update(result)
	return result, n.fail(err)
}

// unstarted names the failures behind an app that never began.
func (p *clusterPlan) unstarted(i int, results []Result) Result {
	var failed []string
	for earlier, precedes := range p.order.Upstream(i) {
		if precedes && results[earlier].State == Failed {
			failed = append(failed, p.nodes[earlier].Name)
		}
	}
	if len(failed) == 0 {
		return Result{Target: p.nodes[i].target, State: NotStarted}
	}
	return Result{Target: p.nodes[i].target, State: HeldBack, Detail: "by " + report.Abridge(failed, 5)}
}
