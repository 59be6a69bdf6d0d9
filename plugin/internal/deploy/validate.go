package deploy

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// validate dry-runs a plan's writes, so that a deploy that cannot finish does not start.
// A plan that only creates has nothing to leave half changed.
func (d *deployment) validate(ctx context.Context, p *proposal) error {
	altersLive := slices.ContainsFunc(p.Changes, func(c *plan.Change) bool { return c.Writes() && c.Op != plan.Create })
	if d.Validate == ValidateNone || d.Validate != ValidateStrict && !altersLive {
		return nil
	}
	v := &validation{
		deployment: d, plan: p.Plan, live: p.live,
		preceded:    p.Graph.Following(func(node int) bool { return p.Changes[node].Op != plan.Noop }),
		definitions: p.PendingDefinitions(),
		unborn:      map[string]bool{},
	}
	for _, change := range p.Changes {
		if change.Op == plan.Create && change.Desired.Is(object.Namespace) {
			v.unborn[change.Desired.Name()] = true
		}
	}

	rejections := make([]error, len(p.Changes))
	var group errgroup.Group
	group.SetLimit(d.Limits.Concurrency)
	for node, change := range p.Changes {
		if change.Writes() && change.Strategy.Suits(change.Op) && d.cluster.Resource(change.Target()).SupportsDryRun() {
			group.Go(func() error {
				rejections[node] = v.try(ctx, node)
				return ctx.Err()
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}

	dropCurable(p.Plan, rejections)

	var errs []error
	p.rejected = map[*plan.Change]error{}
	for node, err := range rejections {
		if change := p.Changes[node]; err != nil {
			p.rejected[change] = err
			errs = append(errs, engine.ApplyError(change, err))
		}
	}
	if len(errs) == 0 {
		return nil
	}
	if d.Limits.ExitOnApplyError || d.DiffRun {
		return engine.DetailedError{Err: engine.Join(errs), Detail: d.rejectedDetail(p)}
	}
	for _, err := range errs {
		d.warnOnce(fmt.Sprintf("The server refuses this change, so it and what follows it will be left out: %v", err))
	}
	return nil
}

// dropCurable clears each rejection that another change cures by giving something up, unless that one is rejected for good.
func dropCurable(p *plan.Plan, rejections []error) {
	handovers := rejection.NewPending(p)
	for dropped := true; dropped; {
		dropped = false
		for node, err := range rejections {
			if err != nil && slices.ContainsFunc(handovers.Cures(node, err), func(cure int) bool { return rejections[cure] == nil }) {
				rejections[node], dropped = nil, true
			}
		}
	}
}

func (d *deployment) rejectedDetail(p *proposal) string {
	lines := []string{"The server refused this in a dry run, and nothing was changed (--validate=none skips the check)."}
	inTheWay := false
	for _, change := range p.Changes {
		if err := p.rejected[change]; err != nil && change.Desired != nil {
			inTheWay = inTheWay || rejection.IsInTheWay(p.Plan, err)
			lines = append(lines, fmt.Sprintf("  %s: %s", locateRefusal(change.Desired, err), change.Desired))
		}
	}
	if inTheWay && !d.PruneFirst {
		lines = append(lines, "Dropped objects are deleted last; if one of them is in the way, pass --prune=first.")
	}
	return strings.Join(lines, "\n")
}

// validation holds what tells a real rejection from one that the deploy itself would cure.
type validation struct {
	*deployment
	plan *plan.Plan
	live *inventory
	// preceded marks the nodes that follow a pending change.
	preceded    []bool
	definitions map[schema.GroupKind]*plan.Change
	// unborn holds the namespaces that the plan creates.
	unborn map[string]bool
}

// try returns the reason why a change cannot succeed, or nil if it may.
func (v *validation) try(ctx context.Context, node int) error {
	change := v.plan.Changes[node]
	var warnings []string
	options := kube.WriteOptions{DryRun: true, FieldValidation: metav1.FieldValidationWarn, OnWarning: func(text string) {
		// The webhook has yet to see the summary that this deploy is about to store.
		if !check.SettledBySummary(text) {
			warnings = append(warnings, text)
		}
	}}
	err := v.dryRun(ctx, node, options)
	if v.definitions[change.Target().GroupKind()] != nil {
		// The server judged it by a schema that is about to change.
		return nil
	}
	if v.Validate == ValidateStrict && len(warnings) > 0 {
		for i, text := range warnings {
			warnings[i] = locateWarning(change, text).String()
		}
		return fmt.Errorf("%s (a warning, under --validate=strict)", strings.Join(warnings, "; "))
	}
	for _, text := range warnings {
		v.serverWarning(change, text)
	}
	if err == nil || !v.stands(node, err) || change.Target().Namespace() == v.app.Namespace() && v.app.CanMakeRoom(ctx, err) {
		return nil
	}
	return err
}

func (v *validation) dryRun(ctx context.Context, node int, options kube.WriteOptions) (err error) {
	change := v.plan.Changes[node]
	resource := v.cluster.Resource(change.Target())
	switch {
	case change.Op == plan.Delete:
		if change.Destroys() && !v.preceded[node] && slices.Contains(resource.Verbs, "delete") {
			_, err = v.client.Delete(ctx, resource, change.Live, options)
		}
		return err
	case change.Op == plan.Create:
		return v.dryRunCreate(ctx, change, options)
	case change.Strategy != plan.AlwaysReplace:
		err = v.dryRunUpdate(ctx, change, options)
		if change.Strategy != plan.FallbackOnReplace || !rejection.IsInvalid(err) {
			return err
		}
	}
	refusal := engine.CheckReplacement(ctx, v.cluster, change, v.mergeOptions(), options)
	if refusal == nil && err != nil && len(v.plan.Graph.Freed(node)) == 0 {
		v.ui.Note(fmt.Sprintf("%s cannot be updated in place, so it will be deleted and created again", change.Live))
		v.warnOfLoss(ctx, change.Live, v.live)
	}
	return refusal
}

// dryRunUpdate is not put off by a busy object: the server reports a stale
// resourceVersion before it validates anything, and that would hide a rejection.
func (v *validation) dryRunUpdate(ctx context.Context, change *plan.Change, options kube.WriteOptions) error {
	body, resource := change.Write, v.cluster.Resource(change.Write)
	for attempt := 1; ; attempt++ {
		answer, refusal := v.client.Update(ctx, resource, body, options)
		if refusal == nil && v.definitions[body.GroupKind()] == nil {
			if warning := change.Unmade(answer); warning != "" {
				v.warnOnce(warning)
			}
		}
		if !apierrors.IsConflict(refusal) || attempt == dryRunAttempts {
			return refusal
		}
		current, err := v.client.Get(ctx, resource, body.Namespace(), body.Name())
		if err != nil || current == nil {
			return refusal
		}
		// A true conflict is for the write itself to report.
		if body, err = change.Reconcile(current, v.mergeOptions()); err != nil || body == nil {
			return refusal
		}
	}
}

func (v *validation) dryRunCreate(ctx context.Context, change *plan.Change, options kube.WriteOptions) error {
	body := change.Write
	// The server validates nothing in a namespace that is not there yet, so another
	// stands in. A Pod's validity depends on its namespace's defaults.
	standIn := v.unborn[body.Namespace()] && !v.unborn[v.app.Namespace()] && !body.Is(object.Pod)
	if standIn {
		body = body.DeepCopy()
		body.SetNamespace(v.app.Namespace())
		body.RemoveAnnotations(object.AnnotationIdentity)
		report := options.OnWarning
		options.OnWarning = func(text string) {
			if fieldWarning().MatchString(text) {
				report(text)
			}
		}
	}
	_, err := v.client.Create(ctx, v.cluster.Resource(body), body, options)
	if standIn && !rejection.IsMalformed(err) {
		return nil
	}
	// The object in the way is terminating, is the app's own record and will move, or will be updated.
	if apierrors.IsAlreadyExists(err) && (change.Live != nil || change.Strategy != "" || body.Key() == v.live.vacated) {
		return nil
	}
	return err
}

func (v *validation) stands(node int, err error) bool {
	if v.plan.Changes[node].Shelters != "" && apierrors.ReasonForError(err) == metav1.StatusReasonUnknown {
		return true
	}
	if v.DiffRun && apierrors.IsForbidden(err) && !rejection.IsAdmissionDenial(err) {
		return false
	}
	return rejection.NewPending(v.plan).IsFinal(node, err, v.PruneFirst)
}

// serverWarning passes on a warning about a write, and points into the input where it names a field.
func (d *deployment) serverWarning(change *plan.Change, text string) {
	if fieldWarning().MatchString(text) {
		d.warnOnce(locateWarning(change, text).String())
		return
	}
	d.ui.ServerWarning(text)
}

var fieldWarning = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:unknown|duplicate) field "(.*)"$`) })

func locateWarning(change *plan.Change, text string) check.Finding {
	manifest := change.Object()
	finding := check.Finding{Position: manifest.Source.Position, Message: text}
	if match := fieldWarning().FindStringSubmatch(text); match != nil {
		finding.Position = manifest.Locate(splitField(match[1])...)
		finding.Message += " in " + manifest.String()
	}
	return finding
}

// locateRefusal returns the position of the first field that the server names.
func locateRefusal(manifest *object.Object, err error) object.Position {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			return manifest.Locate(splitField(cause.Field)...)
		}
	}
	return manifest.Source.Position
}

// splitField turns the server's "spec.ports[0].port" into a path.
func splitField(field string) []string {
	return strings.FieldsFunc(field, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
}
