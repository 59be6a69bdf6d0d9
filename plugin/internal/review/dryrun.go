package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// dryRunAll dry-runs a plan's writes, so that a deploy that cannot finish does not start. It returns the
// changes to leave out. A plan that only creates is not tried, since it can leave nothing half changed.
func dryRunAll(ctx context.Context, r Review) (map[*plan.Change]error, error) {
	altersLive := slices.ContainsFunc(r.Changes, func(c *plan.Change) bool { return c.Writes() && c.Op != plan.Create })
	if r.opts.Validate == ValidateNone || r.opts.Validate != ValidateStrict && !altersLive {
		return nil, nil
	}
	defer r.out.Flush()
	d := dryRunner{r, rejection.NewPending(r.Plan), map[string]bool{}}
	for _, change := range r.Changes {
		if change.Op == plan.Create && change.Desired.Is(object.Namespace) {
			d.newNamespaces[change.Desired.Name()] = true
		}
	}

	refusals := make([]error, len(r.Changes))
	err := parallel.Each(r.Changes, r.opts.Concurrency, func(node int, change *plan.Change) error {
		if change.Writes() && change.Strategy.Suits(change.Op) && d.Live.Resource(change.Target()).SupportsDryRun() {
			refusals[node] = d.try(ctx, node)
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	d.dropCurable(refusals)

	var errs []error
	rejected := map[*plan.Change]error{}
	for node, err := range refusals {
		if change := r.Changes[node]; err != nil {
			rejected[change], errs = err, append(errs, engine.ApplyError(change, err))
		}
	}
	if len(errs) > 0 && (!r.opts.KeepGoing || r.opts.Preview) {
		return nil, engine.DetailedError{Err: engine.Join(errs), Detail: d.explain(rejected)}
	}
	for _, err := range errs {
		line := engine.ErrorLine(err)
		line.Text = "The server refuses this change, so it and what follows it will be left out: " + line.Text
		r.out.WarnFolded(line)
	}
	return rejected, nil
}

// dryRunner tells a real refusal from one that the deploy itself would cure.
type dryRunner struct {
	Review
	pending *rejection.Pending
	// newNamespaces holds those that the plan creates.
	newNamespaces map[string]bool
}

// dropCurable clears each refusal that another change cures by giving something up, unless that one is refused for good.
func (d dryRunner) dropCurable(refusals []error) {
	for dropped := true; dropped; {
		dropped = false
		for node, err := range refusals {
			if err != nil && slices.ContainsFunc(d.pending.Cures(node, err), func(cure int) bool { return refusals[cure] == nil }) {
				refusals[node], dropped = nil, true
			}
		}
	}
}

func (d dryRunner) explain(rejected map[*plan.Change]error) string {
	lines := []string{"The server refused this in a dry run, and nothing was changed (--validate=none skips the check)."}
	var places []fold.Line
	inTheWay, isHook := false, false
	for _, change := range d.Changes {
		if err := rejected[change]; err != nil && change.Desired != nil {
			inTheWay = inTheWay || rejection.IsInTheWay(d.Plan, err)
			isHook = isHook || change.Event() != ""
			place := report.LocateRefusal(change.Desired, err).String()
			places = append(places, fold.Line{Text: fmt.Sprintf("  %s: %s", place, change.Desired), Gist: rejection.Cause(err, change.Target().Name()), Name: place})
		}
	}
	if d.out.Folds() {
		lines = append(lines, fold.Repeats(places)...)
	} else {
		lines = append(lines, fold.Texts(places)...)
	}
	if inTheWay && !d.Policy.PruneFirst {
		lines = append(lines, "Dropped objects are deleted last; if one of them is in the way, pass --prune=first.")
	}
	if isHook {
		lines = append(lines, "--skip-hooks goes on without any hook.")
	}
	return strings.Join(lines, "\n")
}

// try returns the reason why a change cannot succeed, or nil if it may.
func (d dryRunner) try(ctx context.Context, node int) error {
	change := d.Changes[node]
	var warnings []string
	err := d.send(ctx, node, kube.WriteOptions{DryRun: true, FieldValidation: metav1.FieldValidationWarn, OnWarning: func(text string) {
		// The webhook has yet to see the summary that this deploy is about to store.
		if !check.SettledBySummary(text) {
			warnings = append(warnings, text)
		}
	}})
	if d.isRedefined(node) {
		return nil
	}
	if d.opts.Validate == ValidateStrict && len(warnings) > 0 {
		for i, text := range warnings {
			warnings[i] = report.LocateWarning(change, text).String()
		}
		return fmt.Errorf("%s (a warning, under --validate=strict)", strings.Join(warnings, "; "))
	}
	for _, text := range warnings {
		d.out.WriteWarning(change, text)
	}
	switch a := d.Live.App; {
	case err == nil, errors.Is(err, engine.ErrTakesAlong):
		return err
	case d.opts.Preview && apierrors.IsForbidden(err) && !rejection.IsAdmissionDenial(err):
		// Whoever previews a deploy need not be whoever runs it.
		return nil
	case d.opts.Tentative && !rejection.IsMalformed(err):
		return nil
	case !d.pending.IsFinal(node, err, d.Policy.PruneFirst), change.Target().Namespace() == a.Namespace() && a.History().CanMakeRoom(ctx, err):
		return nil
	}
	return err
}

// isRedefined reports whether the server judges a change by a schema that this app or an earlier one is about to change.
func (d dryRunner) isRedefined(node int) bool {
	return d.pending.Definition(node) != nil || d.Siblings.Defines(d.Changes[node].Target().GroupKind())
}

func (d dryRunner) send(ctx context.Context, node int, options kube.WriteOptions) (err error) {
	change := d.Changes[node]
	switch {
	case change.Hook != nil && change.Desired != nil && (change.Strategy != "" || change.Before == nil):
		// What will be in a hook's place is not there yet, or will be gone.
		if err = d.create(ctx, change, options); apierrors.IsAlreadyExists(err) || rejection.IsOverQuota(err) {
			return nil
		}
		return err
	case change.Op == plan.Delete:
		if resource := d.Live.Resource(change.Live); change.Destroys() && !d.pending.FollowsChange(node) && resource.Supports("delete") {
			_, err = d.Live.Client.Delete(ctx, resource, change.Live, options)
		}
		return err
	case change.Op == plan.Create:
		return d.create(ctx, change, options)
	case change.Strategy != plan.AlwaysReplace:
		err = d.update(ctx, node, options)
		if change.Strategy != plan.FallbackOnReplace || !rejection.IsInvalid(err) {
			return err
		}
	}
	refusal := engine.CheckReplacement(ctx, d.Live.Cluster, change, d.Merge, options)
	if refusal == nil && err != nil && len(d.Graph.Freed(node)) == 0 {
		d.out.Note(fmt.Sprintf("%s cannot be updated in place, so it will be deleted and created again", change.Live))
		if d.warnOfReplacement(change.Live); plan.IsNamespaceOrCRD(change.Live) {
			d.Live.CascadeOf(ctx, change.Live).Announce(d.out)
		}
	}
	return refusal
}

// update is not put off by a busy object: the server reports a stale
// resourceVersion before it validates anything, and that would hide a refusal.
func (d dryRunner) update(ctx context.Context, node int, options kube.WriteOptions) error {
	change := d.Changes[node]
	client, resource := d.Live.Client, d.Live.Resource(change.Write)
	update := func(body *object.Object) (*object.Object, error) { return client.Update(ctx, resource, body, options) }
	answer, err := client.RetryOnConflict(ctx, resource, change.Write, update, func(current *object.Object, conflict error) (*object.Object, error) {
		if current != nil {
			if body, _ := change.Reconcile(current, d.Merge); body != nil {
				return body, nil
			}
		}
		// A true conflict is for the write itself to report.
		return nil, conflict
	})
	if err == nil && !d.isRedefined(node) {
		if warning, found := change.Unmade(answer); found {
			d.out.WarnFolded(warning)
		}
	}
	return err
}

func (d dryRunner) create(ctx context.Context, change *plan.Change, options kube.WriteOptions) error {
	body, live := change.Write, d.Live
	// The server validates nothing in a namespace that is not there yet, so another
	// stands in. A Pod's validity depends on its namespace's defaults.
	standIn := d.newNamespaces[body.Namespace()] && !d.newNamespaces[live.App.Namespace()] && !body.Is(object.Pod)
	if standIn {
		body = body.DeepCopy()
		body.SetNamespace(live.App.Namespace())
		body.RemoveAnnotations(object.AnnotationIdentity)
		warn := options.OnWarning
		options.OnWarning = func(text string) {
			if report.IsFieldWarning(text) {
				warn(text)
			}
		}
	}
	_, err := d.Live.Client.Create(ctx, d.Live.Resource(body), body, options)
	if standIn && !rejection.IsMalformed(err) {
		return nil
	}
	// The object in the way is terminating, is the app's own record and will move, or will be updated.
	if apierrors.IsAlreadyExists(err) && (change.Live != nil || change.Strategy != "" || body.Key() == live.Vacated) {
		return nil
	}
	return err
}
