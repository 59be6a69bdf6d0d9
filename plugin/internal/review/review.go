// Package review is the fourth stage of a command. It shows a plan, runs the guards that can
// refuse it, and asks the user. It writes nothing.
package review

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/propose"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
)

// Options are what the command and its flags ask of a review.
type Options struct {
	Validate   Validation
	MaxDeletes DeleteLimit
	// Allowed is nil without --allow-check.
	Allowed *prepare.Allowed
	// KeepGoing leaves out the changes that the server refuses in a dry run, rather than refuse the plan.
	KeepGoing bool
	// NoPruneWarning drops the warnings that the input may be incomplete.
	NoPruneWarning bool
	// IfPartial is said of the app before a plan that leaves some of it out.
	IfPartial string
	// Concurrency is the number of dry runs in flight.
	Concurrency int

	// Preview says that the plan will not be carried out.
	Preview bool
	// Yes is --yes.
	Yes bool
	Ask Ask
	// AskAgain shows a plan that is no longer the approved one, and asks about it, rather than refuse it.
	AskAgain bool
	// Tentative says that other apps will change the cluster before this plan's turn, which may cure a refusal.
	Tentative bool
}

// Validation says how much the server checks before the first write.
type Validation string

// The values of --validate.
const (
	ValidateWarn   Validation = "warn"
	ValidateStrict Validation = "strict"
	ValidateNone   Validation = "none"
)

// Ask says which plans need the user's consent.
type Ask int

// The values of Ask.
const (
	AskIfChanges Ask = iota
	AskAlways
	// AskNever is for a plan that the user has already asked for.
	AskNever
)

// Checked is what the guards pass on to the run.
type Checked struct {
	// Rejected holds the changes that the server refused in a dry run, where the run goes on without them.
	Rejected map[*plan.Change]error
	// FieldValidation goes with each write.
	FieldValidation string
	// AsShown is set if a person has read the plan, so that the run must delete nothing beyond it.
	AsShown bool
}

// Review is one plan under review.
type Review struct {
	*propose.Proposal
	out  *report.Reporter
	opts Options
}

// New returns the review of a plan.
func New(out *report.Reporter, p *propose.Proposal, opts Options) Review {
	return Review{p, out, opts}
}

// Check runs the guards, and then the dry run of every write.
func (r Review) Check(ctx context.Context) (Checked, error) {
	for _, guard := range guards {
		if err := guard(ctx, r); err != nil {
			return Checked{}, err
		}
	}
	checked := Checked{FieldValidation: metav1.FieldValidationWarn, AsShown: !r.opts.Yes || r.Desired.Origin.PlanID != ""}
	switch r.opts.Validate {
	case ValidateStrict:
		checked.FieldValidation = metav1.FieldValidationStrict
	case ValidateNone:
		checked.FieldValidation = metav1.FieldValidationIgnore
	}
	var err error
	checked.Rejected, err = dryRunAll(ctx, r)
	return checked, err
}

// NeedsConsent reports whether the plan does anything that the user has to agree to.
func (r Review) NeedsConsent() bool { return r.HasChanges() || r.opts.Ask == AskAlways }

func (r Review) asks() bool { return r.NeedsConsent() && r.opts.Ask != AskNever }

// Confirm returns nil once the user agrees, or need not be asked.
func (r Review) Confirm(ctx context.Context) error {
	if !r.asks() {
		return nil
	}
	return r.out.Confirm(ctx)
}
