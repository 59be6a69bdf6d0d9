package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// This file fits the steps of hooks to what is in the cluster: when a plan is made, when
// a saved one is applied, and once more before each is written.

// Progress names a hook's Job or Pod in record.HookRun. It is empty for any other change.
func (c *Change) Progress() string {
	if c.Event() == "" || c.Desired == nil || !runsOnce(c.Desired) {
		return ""
	}
	return string(c.Hook.Event) + " " + c.Desired.Key().String()
}

// FitHooks leaves of the hooks' steps what the plan's HookRun has not done yet, and
// makes each a create, an update or a replacement by what will be there at its turn.
func (p *Plan) FitHooks(live map[object.Key]*object.Object, rules Rules) (err error) {
	if p.Changes, err = fitSteps(p.stepsLeft(p.findProgress(live, rules.Checker)), live, rules); err == nil {
		p.OnFailure, err = fitSteps(p.OnFailure, live, rules)
	}
	return err
}

// progress is how far earlier attempts have got with a plan's hooks.
type progress struct {
	// reached is the stage of the last Job or Pod that was started.
	reached graph.Stage
	// unfinished holds the events with a Job or Pod that has yet to succeed.
	unfinished map[hook.Event]bool
	running    bool
}

// findProgress adds the Jobs and Pods that have succeeded to HookRun, and turns the steps of those that still run into waits.
func (p *Plan) findProgress(live map[object.Key]*object.Object, checker ready.Checker) progress {
	found := progress{reached: startOf(firstPhase), unfinished: map[hook.Event]bool{}}
	for _, c := range p.Changes {
		if c.Progress() == "" {
			continue
		}
		c.Op = Create
		if o := live[c.Desired.Key()]; o != nil && c.wrote(o) {
			found.reached = c.Stage
			switch state := checker.Check(o, ready.Wait{Instance: true, Manifest: c.Desired}); {
			case state.Phase == ready.OK:
				p.HookRun = p.HookRun.With(c.Progress())
			case state.Phase == ready.Ongoing && !o.Terminating():
				c.Op, c.Strategy, c.Live, c.State, found.running = Noop, "", o, state, true
			}
		}
		if slices.Contains(p.HookRun.Succeeded, c.Progress()) {
			found.reached = c.Stage
		} else {
			found.unfinished[c.Hook.Event] = true
		}
	}
	return found
}

// stepsLeft returns the changes without the steps that earlier attempts have done.
func (p *Plan) stepsLeft(done progress) (left []*Change) {
	// Only Jobs and Pods tell of progress, so an event stays open if any hook comes with or after the last of them.
	open, lastEvent, removed := maps.Clone(done.unfinished), map[object.Key]hook.Event{}, map[object.Key]bool{}
	for _, c := range p.Changes {
		switch {
		case c.Hook == nil:
		case c.Op == Delete:
			removed[c.Live.Key()] = true
		default:
			lastEvent[c.Desired.Key()] = c.Event()
			open[c.Event()] = open[c.Event()] || c.Progress() == "" && c.Stage.Compare(done.reached) >= 0
		}
	}
	for _, c := range p.Changes {
		isDone := false
		switch event := c.Event(); {
		case event == "":
		case c.Progress() != "":
			isDone = slices.Contains(p.HookRun.Succeeded, c.Progress())
		case c.Op == Delete:
			// A later event may be using the object by now.
			last, isWritten := lastEvent[c.Live.Key()]
			isDone = !open[event] && isWritten && last != event
		case !open[event] && removed[c.Desired.Key()]:
			isDone = true
		case (!done.unfinished[event] || done.running) && c.Stage.Compare(done.reached) <= 0:
			// Replacing a ServiceAccount would void the token of a pod that runs.
			c.Hook.Recreate = false
		}
		if !isDone {
			left = append(left, c)
		}
	}
	return left
}

// wrote reports whether a live Job or Pod is the one that this step created.
func (c *Change) wrote(live *object.Object) bool {
	mark, _ := c.Desired.Annotation(object.AnnotationHookRun)
	found, _ := live.Annotation(object.AnnotationHookRun)
	return found == mark
}

// fitSteps fits each step to the live object, or to what an earlier step leaves in its place.
func fitSteps(changes []*Change, live map[object.Key]*object.Object, rules Rules) ([]*Change, error) {
	steps := slices.DeleteFunc(slices.Clone(changes), func(c *Change) bool { return c.Hook == nil || c.Progress() != "" && c.Op == Noop })
	slices.SortStableFunc(steps, byStage)
	written := map[object.Key]*object.Object{}
	for _, step := range steps {
		key := step.Object().Key()
		there, known := written[key]
		if !known {
			there = live[key]
		}
		fitted, err := step.ForLive(there, rules)
		if err != nil {
			return nil, fmt.Errorf("Rebasing resource '%s': %w", step.Object(), err)
		}
		*step, written[key] = *fitted, step.Desired
	}
	return slices.DeleteFunc(changes, func(c *Change) bool { return c.Hook != nil && c.Op == Noop && c.Desired == nil }), nil
}

// ForLive returns a hook's step as it has to be done, given the object that has its name, which may be nil.
func (c *Change) ForLive(live *object.Object, rules Rules) (*Change, error) {
	fitted := &Change{Op: Create, Wait: c.Wait, Stage: c.Stage, Hook: c.Hook, Desired: c.Desired, Live: live}
	if live != nil && live.UID() != "" {
		fitted.State = rules.Checker.Check(live, ready.Wait{Instance: true})
	}
	if c.Desired == nil {
		if fitted.Op, fitted.Strategy = Delete, c.Strategy; live == nil || c.Strategy != Orphan && HoldsData(live) {
			fitted.Op, fitted.Live = Noop, cmp.Or(live, c.Live)
		}
		return fitted, nil
	}
	fitted.Write, fitted.After = merge.Create(c.Desired, rules.Merge), c.Desired
	switch {
	case live == nil || live.Terminating():
	case c.Hook.Recreate && !HoldsData(live):
		fitted.Op, fitted.Strategy = Update, AlwaysReplace
	case live.UID() == "":
		fitted.Op = Update
	default:
		manifest := c.Desired.DeepCopy()
		rules.Labeller.Fit(manifest, live)
		result, err := merge.Update(manifest, live, rules.Merge)
		if err != nil {
			return nil, err
		}
		if fitted.Op = Noop; result.Changed {
			fitted.Op, fitted.Write, fitted.Before, fitted.After = Update, result.Write, result.Before, result.After
		}
	}
	return fitted, nil
}
