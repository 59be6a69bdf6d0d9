package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/preflight"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// review shows a plan, checks it and asks. If the user approved an earlier plan,
// this one goes ahead only if it does the same.
func (d *deployment) review(ctx context.Context, p *proposal, approved *plan.Plan) error {
	d.outcome.Plan = p.Plan
	same := false
	if approved != nil {
		moved := d.compareWithApproved(approved, p.Plan)
		if same = moved == nil; !same && !d.Approved && p.HasChanges() {
			return moved
		}
	}
	if !same {
		if err := d.show(ctx, p); err != nil {
			return err
		}
	}
	if _, err := d.app.Pending(d.Labels); err != nil {
		return err
	}
	if err := d.checkPlan(ctx, p); err != nil {
		return d.unlessOvertaken(ctx, err)
	}
	if !d.deleting {
		d.outcome.Spec = &d.app.Record().Spec
	}
	if d.DiffRun || d.unattended || approved != nil || !p.HasChanges() && !d.deleting {
		return nil
	}
	return d.ui.Confirm(ctx)
}

// show prints the plan, and what its table cannot say.
func (d *deployment) show(ctx context.Context, p *proposal) error {
	if d.deleting && p.Partial {
		d.ui.Say(d.app.String() + " will not be fully deleted because some resources are excluded by filters")
	}
	if err := d.ui.ShowPlan(p.Plan, d.ui.masker); err != nil {
		return err
	}
	for _, note := range p.Notes {
		d.ui.Note(note)
	}
	d.noteAdoptions(ctx, p.Plan)
	for _, change := range p.Changes {
		if change.Writes() && len(change.Drift) > 0 {
			d.ui.Note(driftNote(change))
		}
		for _, warning := range change.Warnings {
			d.warnOnce(warning)
		}
	}
	if !d.deleting {
		d.warnOfPruning(p)
	}
	d.warnOfContents(p)
	return nil
}

func driftNote(change *plan.Change) string {
	var fields []string
	for _, drift := range change.Drift {
		if drift.Manager == "" {
			fields = append(fields, drift.Path)
		} else {
			fields = append(fields, fmt.Sprintf("%s (by %s)", drift.Path, drift.Manager))
		}
	}
	return fmt.Sprintf("Reverting drift on %s: %s", change.Live, abridge(fields, 10))
}

// checkPlan runs every check that can stop a plan that has been shown.
func (d *deployment) checkPlan(ctx context.Context, p *proposal) error {
	if d.Allowed != nil {
		if err := d.Allowed.Check(desiredObjects(p.Plan)); err != nil {
			return err
		}
	}
	if !p.HasChanges() {
		return nil
	}
	if err := d.MaxDeletes.check(p); err != nil {
		return err
	}
	if unknown := p.UnknownStrategies(); d.DiffRun {
		for _, finding := range unknown {
			d.warnOnce(finding.String())
		}
	} else if err := unknown.Err(); err != nil {
		return err
	}
	if err := d.checks.Run(ctx, d.client, d.preflightWrites(p.Plan)); err != nil {
		return err
	}
	return d.validate(ctx, p)
}

func (d *deployment) preflightWrites(p *plan.Plan) []preflight.Write {
	var writes []preflight.Write
	for _, change := range p.Changes {
		if !change.Writes() {
			continue
		}
		verbs := []string{string(change.Op)}
		switch change.Strategy {
		case plan.Orphan:
			verbs = []string{"patch"}
		case plan.AlwaysReplace:
			verbs = []string{"delete", "create"}
		}
		target := cmp.Or(change.Write, change.Live)
		for _, verb := range verbs {
			writes = append(writes, preflight.Write{Verb: verb, Resource: d.cluster.Resource(target), Object: target, Live: change.Live})
		}
	}
	return writes
}

// desiredObjects returns the manifests of a plan under their final names.
func desiredObjects(p *plan.Plan) []*object.Object {
	var desired []*object.Object
	for _, change := range p.Changes {
		if change.Desired != nil {
			desired = append(desired, change.Desired)
		}
	}
	return desired
}

// abridge joins up to limit items, and counts the rest.
func abridge(items []string, limit int) string {
	if len(items) > limit {
		items = append(slices.Clone(items[:limit]), fmt.Sprintf("and %d more", len(items)-limit))
	}
	return strings.Join(items, ", ")
}
