package propose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/gather"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/input"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/planfile"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// StaleError is the refusal of a saved plan, with what has happened since it was made.
func StaleError(happened ...string) error {
	return engine.DetailedError{
		Err:    errors.New("The plan is stale, and nothing was changed; make a new one"),
		Detail: strings.Join(report.Section("Since it was made:", happened), "\n"),
	}
}

// Saved stands in for Plan. It reads every object of a saved plan, and returns that plan if it would still do just what it says.
func Saved(ctx context.Context, out *report.Reporter, file *planfile.File, desired *input.Desired, live *gather.State, opts Options) (*Proposal, error) {
	earlierConfigs, err := learnSecrets(ctx, out, desired, live)
	if err != nil {
		return nil, err
	}
	p, rules := file.Plan(), newRules(desired, live, opts)
	current, err := readTargets(ctx, p, live)
	if err != nil {
		return nil, err
	}
	out.Masker.Learn(slices.Collect(maps.Values(current))...)
	resuming := live.App.History().Releases().Plan == file.ID
	var happened []string
	for _, change := range p.Changes {
		target := change.Target()
		now := current[target.Key()]
		out.Masker.Learn(change.Live)
		if change.Hook != nil {
			// Hooks are fitted to the cluster below, but replace nothing that is not the app's and that the plan has not shown.
			if now != nil && !live.App.Label().Marks(now) && !shows(p, now, live.App) {
				happened = append(happened, fmt.Sprintf("%s was created, or given to another app", target))
			}
			continue
		}
		// The record's Namespace is created before the record can tell of it.
		if (resuming || live.HoldsRecord(target) && !live.App.Exists()) && resume(change, now, live.App, rules) {
			continue
		}
		if now != nil {
			change.State = stateOf(change, now, rules)
		}
		became, err := change.Refresh(now, live.App.Label().Key, rules.Merge)
		if conflict, found := errors.AsType[*merge.Conflict](err); found {
			fields := strings.ReplaceAll(strings.TrimRight(conflict.Moves(out.ActiveMasker()), "\n"), "\n", "\n  ")
			happened = append(happened, fmt.Sprintf("%s was changed:%s", target, fields))
		} else if err != nil {
			return nil, err
		} else if became != "" {
			happened = append(happened, fmt.Sprintf("%s %s", target, became))
		}
	}
	cascades := findCascades(ctx, p, live, nil)
	if happened = append(happened, grownSince(file, cascades)...); len(happened) > 0 {
		return nil, StaleError(happened...)
	}
	if last := live.App.Record().Hooks.Run; last != nil && p.HookRun != nil && last.ID == p.HookRun.ID {
		p.HookRun = last
	}
	if err := cmp.Or(p.FitHooks(current, rules), p.Order(desired.Config.Bindings(), opts.Policy).Err()); err != nil {
		return nil, err
	}
	return &Proposal{p, rules, desired, live, opts.Policy, opts.Siblings, &OtherApps{live: live, override: opts.Override}, cascades, earlierConfigs}, nil
}

// CheckSavedDeletion refuses a fresh plan for deleting an app if it does anything that the saved one does not.
func CheckSavedDeletion(file *planfile.File, p *Proposal) error {
	saved := map[object.Key][]*plan.Change{}
	for _, change := range file.Plan().Changes {
		saved[change.Object().Key()] = append(saved[change.Object().Key()], change)
	}
	happened := grownSince(file, p.Cascades)
	for _, change := range p.Changes {
		same := func(earlier *plan.Change) bool {
			return earlier.Hook != nil || earlier.Op == change.Op && earlier.Strategy == change.Strategy && earlier.Live.UID() == cmp.Or(change.Live, &object.Object{}).UID()
		}
		// What the app's hooks leave is deleted with it.
		if change.Writes() && !slices.ContainsFunc(saved[change.Object().Key()], same) && !slices.ContainsFunc(saved[plan.ManifestKey(change.Object())], same) {
			happened = append(happened, fmt.Sprintf("%s was created or changed", change.Object()))
		}
	}
	if len(happened) > 0 {
		return StaleError(happened...)
	}
	return nil
}

// shows reports whether a plan has a live object as it is now.
func shows(p *plan.Plan, live *object.Object, a *app.App) bool {
	return slices.ContainsFunc(p.Changes, func(c *plan.Change) bool { return c.Live != nil && !c.HasLeft(live, a.Label().Key) })
}

// grownSince describes what has come into the Namespaces and CRDs that a saved plan deletes.
func grownSince(file *planfile.File, cascades map[object.Key]gather.Cascade) (grown []string) {
	for key, c := range cascades {
		named, saved := file.Cascades[key.String()]
		if c = c.Without(named); !saved {
			c.Contents = slices.DeleteFunc(c.Contents, func(o *object.Object) bool { return o.Created().Before(file.Created) })
		}
		if len(c.Contents) > 0 {
			grown = append(grown, fmt.Sprintf("%s, which the plan deletes, has gained %s", c.Container, c))
		}
	}
	slices.Sort(grown)
	return grown
}

// resume leaves of a change what an earlier run of its plan did not get to. It reports whether that run had begun it.
// A plain update or deletion needs no help, since finding it done is no conflict.
func resume(change *plan.Change, current *object.Object, a *app.App, rules plan.Rules) bool {
	planned := change.Live
	// What --create-namespace makes has no label.
	renewed := current != nil && (a.Label().Marks(current) || change.Write != nil && !a.Label().Marks(change.Write)) && (planned == nil || planned.UID() != current.UID())
	switch {
	case renewed && (change.Op == plan.Create || change.MayReplace()):
		*change = plan.Change{Op: plan.Noop, Wait: change.Wait, Stage: change.Stage, Desired: change.Desired, Live: current, Series: change.Series}
		change.State = stateOf(change, current, rules)
	case change.MayReplace() && (current == nil || current.Terminating()):
		change.Op, change.Strategy, change.Live, change.Write = plan.Create, "", current, merge.Create(change.Desired, rules.Merge)
		change.Before, change.After = nil, change.Desired
	case change.Strategy == plan.Orphan && current != nil && !a.Label().Marks(current):
		*change = plan.Change{Op: plan.Noop, Wait: plan.WaitNothing, Stage: change.Stage, Live: current}
	case change.Op == plan.Create && change.Series != nil && instanceSucceeded(change, a.Record()):
		// The instance ran, and its TTL removed it.
		*change = plan.Change{Op: plan.Noop, Wait: plan.WaitNothing, Stage: change.Stage, Desired: change.Desired, Series: change.Series}
	default:
		return false
	}
	return true
}

func instanceSucceeded(change *plan.Change, rec *record.Record) bool {
	last := rec.Series[change.Series.Key]
	return last.Name == change.Write.Name() && last.Outcome == record.Succeeded
}

func stateOf(change *plan.Change, current *object.Object, rules plan.Rules) ready.State {
	return rules.Checker.Check(current, ready.Wait{Instance: change.Series != nil, Manifest: change.Desired})
}

// readTargets returns the live objects by key, having looked up those of the plan that gathering did not ask for.
func readTargets(ctx context.Context, p *plan.Plan, live *gather.State) (map[object.Key]*object.Object, error) {
	current := map[object.Key]*object.Object{}
	for _, o := range slices.Concat(live.Others, live.Members) {
		current[o.Key()] = o
	}
	var wanted []kube.Wanted
	for _, change := range slices.Concat(p.Changes, p.OnFailure) {
		target := change.Target()
		kind := target.GroupVersionKind()
		if _, known := live.Resources[kind]; !known {
			resource, err := live.Client.Resource(ctx, kind)
			if errors.Is(err, kube.ErrUnknownKind) {
				return nil, StaleError(fmt.Sprintf("the cluster has stopped serving the kind of %s", target))
			} else if err != nil {
				return nil, err
			}
			live.Resources[kind] = resource
		}
		unasked := change.Live != nil || change.Op == plan.Create && (change.Series != nil || change.Hook != nil || target.IsNamespace())
		if unasked && current[target.Key()] == nil {
			wanted = append(wanted, kube.Wanted{Resource: live.Resource(target), Namespace: target.Namespace(), Name: target.Name()})
		}
	}
	found, err := live.Client.Lookup(ctx, wanted, live.LookupConcurrency)
	for _, o := range found {
		current[o.Key()] = o
	}
	return current, err
}
