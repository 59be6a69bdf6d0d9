package commit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/propose"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// hookLogLines is how much of a hook's log is shown.
const hookLogLines = 100

// hookSucceeded returns an engine's OnSuccess. It records a hook's Job or Pod before a policy or a TTL can remove the evidence,
// and the end of the last step of a delete's hooks.
func (c committer) hookSucceeded(session *app.Session, records bool) func(context.Context, *plan.Change) error {
	var stepsLeft atomic.Int64
	for _, change := range c.Changes {
		if change.Event() != "" && change.Listed() {
			stepsLeft.Add(1)
		}
	}
	return func(ctx context.Context, change *plan.Change) error {
		if records && change.Event() != "" && c.Desired.Action == hook.Delete && stepsLeft.Add(-1) == 0 {
			// The delete now takes the Namespaces and CRDs without which a rerun could not write the hooks.
			return c.forgetHooks(ctx, session)
		}
		if change.Progress() == "" {
			return nil
		}
		if records {
			if err := session.SaveHooks(ctx, func(hooks *record.Hooks) { hooks.Run = hooks.Run.With(change.Progress()) }); err != nil {
				return fmt.Errorf("Recording that %s has succeeded: %w", change.Desired, err)
			}
		}
		if change.Hook.LogOnSuccess && c.opts.Logs {
			c.showLogs(ctx, change.Desired)
		}
		return nil
	}
}

// showLogs prints what the pods of a hook wrote, as far as that can be read.
func (c committer) showLogs(ctx context.Context, o *object.Object) {
	pods := []*object.Object{o}
	if !o.Is(object.Pod) {
		pods, _ = c.Live.Client.Children(ctx, pods, object.Pod)
	}
	for _, pod := range pods {
		for _, container := range kube.ContainerNames(pod) {
			lines, _ := c.Live.Client.LastLines(ctx, pod, container, false, hookLogLines)
			for _, line := range lines {
				c.out.Log(kube.LogEvent{Pod: pod.Name(), Container: container, Kind: kube.Text, Text: line})
			}
		}
	}
}

// afterFailure does what hooks ask for once a run has failed. The causes must have been read, since this may delete their pods.
func (c committer) afterFailure(ctx context.Context, session *app.Session, result *engine.Result, runErr error) {
	if ctx.Err() != nil || errors.Is(runErr, app.ErrLockLost) {
		return
	}
	var failed []*plan.Change
	for _, outcome := range result.With(engine.Failed, engine.WriteFailed) {
		if outcome.Change.Event() != "" && outcome.Change.Desired != nil {
			failed = append(failed, outcome.Change)
		}
	}
	after := *c.Proposal
	if after.Plan = c.AfterFailure(failed); !after.HasChanges() {
		return
	}
	c.Proposal, c.checked.Rejected = &after, nil
	err := after.Order(after.Desired.Config.Bindings(), plan.Policy{}).Of(check.Error).Err()
	if err == nil {
		options := c.engineOptions(session)
		options.OnSuccess = c.hookSucceeded(session, false)
		_, err = c.run(ctx, session, options)
	}
	if err != nil {
		c.out.Warn("The hooks that follow a failure did not finish: " + err.Error())
	}
}

// afterWrites returns the edges that start the post- hooks once the objects are written, under --post-hooks=written.
func afterWrites(p *plan.Plan) []engine.Edge {
	first := slices.IndexFunc(p.Changes, func(c *plan.Change) bool { return c.Stage.Phase == graph.PostHooks && c.Listed() })
	if first < 0 {
		return nil
	}
	// Hooks are in their order, and those that share the first stage start together.
	var edges []engine.Edge
	for hook := first; hook < len(p.Changes) && p.Changes[hook].Stage == p.Changes[first].Stage; hook++ {
		follows := p.Graph.Downstream(hook)
		for node, change := range p.Changes {
			if change.Stage.Phase == graph.Objects && change.Desired != nil && change.Writes() && !follows[node] {
				edges = append(edges, engine.Edge{Before: engine.Action{Node: node, Verb: engine.Write}, After: engine.Action{Node: hook, Verb: engine.Write}})
			}
		}
	}
	return edges
}

// openHooks notes in the record what a rerun, or a delete, has to know if this release does not succeed.
func (r release) openHooks(rec *record.Record) {
	rec.History.Installing = r.app.History().Installing()
	if r.HookRun != nil || !r.Partial {
		rec.Hooks.Run = r.HookRun
	}
	if r.HookRun != nil {
		// The hooks stay due even if a delete that fails takes the place of this run.
		rec.Hooks.Digest = ""
	}
	// A partial deploy or a rollback may leave objects that rely on Argo CD's sync options.
	rec.Hooks.Argo = r.Desired.Settings.Hooks == hook.Argo || rec.Hooks.Argo && (r.Partial || r.Desired.Origin.RollbackTo != 0)
	rec.Hooks.OnDelete = rec.Hooks.OnDelete || r.hasDeleteHooks()
}

// closeHooks notes a success. A partial one leaves for the next whole deploy what it has not done.
func (r release) closeHooks(rec *record.Record) {
	if r.HookRun != nil {
		rec.Hooks.Run = nil
	}
	rec.History.Installing = rec.History.Installing && (r.HooksOwed || rec.Hooks.Run != nil)
	rec.Hooks.OnDelete = r.hasDeleteHooks() || r.Partial && rec.Hooks.OnDelete
	if r.HooksOwed {
		rec.Hooks.Digest = ""
	} else if len(r.Desired.Hooks) > 0 || !r.Partial {
		rec.Hooks.Digest = propose.HookDigest(r.Desired)
	}
}

func (r release) hasDeleteHooks() bool {
	return slices.ContainsFunc(r.Desired.Hooks, func(h hook.Hook) bool { return h.At(hook.Delete.Events()...) })
}
