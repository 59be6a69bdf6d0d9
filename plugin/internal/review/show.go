package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/propose"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Show prints the plan, and what its table cannot say, and reports whether it is yet to be approved. If the user has approved an earlier
// plan, one that does the same is not shown again. One that does anything else is refused, except under --yes or AskAgain.
func (r Review) Show(ctx context.Context, approved *propose.Proposal) (unapproved bool, _ error) {
	if approved != nil {
		divergences := r.Diverges(approved.Plan)
		if r.opts.AskAgain {
			// Doing less needs no new consent.
			divergences = slices.DeleteFunc(divergences, func(d plan.Divergence) bool { return d.Fresh == nil })
		}
		switch {
		case len(divergences) == 0 && !r.cascadesBeyond(approved):
			return false, nil
		case r.opts.AskAgain:
			r.out.Say("Its plan has changed since it was shown")
		case !r.opts.Yes && r.HasChanges() && len(divergences) > 0:
			return false, r.conflict(divergences)
		}
	}
	return true, r.show(ctx)
}

// cascadesBeyond reports whether a deletion takes more along than it did in an earlier plan.
func (r Review) cascadesBeyond(earlier *propose.Proposal) bool {
	for key, cascade := range r.Cascades {
		if len(cascade.Without(earlier.Cascades[key].Keys()).Contents) > 0 {
			return true
		}
	}
	return false
}

func (r Review) show(ctx context.Context) error {
	if r.opts.Preview || r.asks() && !r.opts.Yes {
		r.out.ExpectReader()
	}
	if r.Partial && r.opts.IfPartial != "" {
		r.out.Say(r.Live.App.String() + " " + r.opts.IfPartial)
	}
	if err := r.out.ShowPlan(r.Plan, r.out.Masker); err != nil {
		return err
	}
	for _, note := range r.Notes {
		r.out.NoteFolded(note)
	}
	r.noteAdoptions(ctx)
	for _, change := range r.Changes {
		if change.Writes() && len(change.Drift) > 0 {
			r.out.NoteFolded(driftNote(change))
		}
		for _, warning := range change.Warnings {
			r.out.WarnFolded(warning)
		}
	}
	r.out.Flush()
	r.warnOfPruning()
	r.warnOfRandomValues(ctx)
	r.warnOfDroppedArgo()
	for _, change := range r.Changes {
		if change.Strategy == plan.AlwaysReplace {
			r.warnOfReplacement(change.Live)
		}
		r.Cascades[change.Object().Key()].Announce(r.out)
	}
	return nil
}

func driftNote(change *plan.Change) fold.Line {
	var fields []string
	for _, drift := range change.Drift {
		if drift.Manager == "" {
			fields = append(fields, drift.Path)
		} else {
			fields = append(fields, fmt.Sprintf("%s (by %s)", drift.Path, drift.Manager))
		}
	}
	return fold.About("Reverting drift on ", change.Live, ": "+report.Abridge(fields, 10))
}

// warnOfPruning stands in for --max-deletes: a pipe cut between two documents looks like a smaller app.
func (r Review) warnOfPruning() {
	if r.opts.NoPruneWarning || r.opts.MaxDeletes.text != "" {
		return
	}
	dropped := count(r.Changes, func(change *plan.Change) bool { return change.Destroys() && !change.Retired })
	if owned := count(r.Live.Members, (*object.Object).HasOwnIdentity); dropped*2 > owned {
		r.out.Warn(fmt.Sprintf("This deploy deletes %d of the app's %d objects, over half of it; "+
			"check that the input is complete (--max-deletes refuses such plans)", dropped, owned))
	}
	for _, change := range r.Changes {
		if change.Destroys() && plan.HoldsData(change.Live) {
			r.out.Warn(fmt.Sprintf("This deploy deletes %s, and with it any data that it holds", change.Live))
		}
	}
}

// warnOfRandomValues names each value of a Secret that a chart replaces with a random one.
func (r Review) warnOfRandomValues(ctx context.Context) {
	updates := slices.DeleteFunc(slices.Clone(r.Changes), func(c *plan.Change) bool {
		return c.Op != plan.Update || !c.Writes() || !c.Desired.Is(object.Secret)
	})
	if r.Desired.RandomKeys == nil || len(updates) == 0 {
		return
	}
	for _, random := range r.Desired.RandomKeys(ctx) {
		// A rebase rule may keep the live value.
		replaces := func(c *plan.Change) bool {
			return random.Replaces(c.Live) && c.Write.Text("data", random.Key) != c.Live.Text("data", random.Key)
		}
		if slices.ContainsFunc(updates, replaces) {
			r.out.Warn(fmt.Sprintf("This deploy replaces key %q of %s with a new random value; to keep the old one, give it in the chart's values", random.Key, random.Secret))
		}
	}
}

// warnOfDroppedArgo is for a command that has forgotten a flag.
func (r Review) warnOfDroppedArgo() {
	if r.Live.App.Record().Hooks.Argo && r.Desired.Origin.Action == "deploy" && r.Desired.HookMode == "" && !r.Desired.Patch {
		r.out.Warn("The last deploy had --hooks=argo and this one has not, so sync waves, Prune=false and Delete=false no longer hold")
	}
}

// warnOfReplacement says what creating an object again does not bring back.
func (r Review) warnOfReplacement(replaced *object.Object) {
	if plan.HoldsData(replaced) {
		r.out.Warn(fmt.Sprintf("This deploy replaces %s, and loses any data that it holds", replaced))
	}
}

// conflict reports, in kapp's words, a plan that is no longer the approved one.
func (r Review) conflict(divergences []plan.Divergence) error {
	var lines []string
	for _, divergence := range divergences {
		lines = append(lines, r.describe(divergence.Approved, divergence.Fresh))
	}
	return fmt.Errorf("%w (approved diff no longer matches): "+
		"Updating %s: the object has been modified; please apply your changes to the latest version and try again (reason: Conflict): "+
		"Recalculated diff:\n%s", kube.ErrConflict, r.Live.App, strings.Join(lines, "\n"))
}

// describe says how a change differs from the approved one. Either may be nil.
func (r Review) describe(approved, fresh *plan.Change) string {
	if fresh == nil {
		return fmt.Sprintf("%s %s: no longer needed", approved.Op, approved.Object())
	}
	heading := fmt.Sprintf("%s %s", fresh.Op, fresh.Object())
	if fresh.Op != plan.Update {
		return heading + ": not as approved"
	}
	masker := r.out.ActiveMasker()
	if approved != nil && approved.Op == plan.Update {
		_, err := approved.Reconcile(fresh.Live, r.Merge)
		if conflict, moved := errors.AsType[*merge.Conflict](err); moved {
			return heading + ": " + conflict.Report(masker)
		}
	}
	changed := slices.DeleteFunc(diff.Lines(masker.Mask(fresh.Before), masker.Mask(fresh.After)), func(line diff.Line) bool { return line.Kind == diff.Same })
	return heading + ":\n" + strings.TrimRight(diff.Format{Context: -1, LineNumbers: true}.Render(changed), "\n")
}
