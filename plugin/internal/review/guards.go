package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/preflight"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// guards can each refuse a plan that has been shown. They run in this order.
var guards = []func(context.Context, Review) error{recordIsWritable, namespacesAreAllowed, deletesAreFew, strategiesAreKnown, chartCRDsAreSafe, preflightPasses}

func recordIsWritable(_ context.Context, r Review) error {
	return r.Live.App.CheckWritable(r.Desired.Labels)
}

func namespacesAreAllowed(_ context.Context, r Review) error {
	if r.opts.Allowed == nil {
		return nil
	}
	// The hooks of a delete or a test run later, without the flag.
	manifests := hook.Manifests(r.Desired.Hooks)
	for _, change := range r.Changes {
		if change.Desired != nil && change.Event() == "" {
			manifests = append(manifests, change.Desired)
		}
	}
	return r.opts.Allowed.Check(manifests)
}

func deletesAreFew(_ context.Context, r Review) error {
	l := r.opts.MaxDeletes
	deletes, owned := count(r.Changes, (*plan.Change).Destroys), count(r.Live.Members, (*object.Object).HasOwnIdentity)
	within := deletes <= l.amount
	if l.percent {
		within = deletes*100 <= l.amount*owned
	}
	if l.text == "" || within {
		return nil
	}
	return fmt.Errorf("Refusing to delete %d of the app's %d objects, which is more than --max-deletes=%s allows; "+
		"check that the input is complete, or raise the limit", deletes, owned, l.text)
}

// strategiesAreKnown only warns in a preview, since kapp's table marks such a strategy with "???".
func strategiesAreKnown(_ context.Context, r Review) error {
	unknown := r.UnknownStrategies()
	if !r.opts.Preview {
		return unknown.Err()
	}
	for _, finding := range unknown {
		r.out.Warn(finding.String())
	}
	return nil
}

// chartCRDsAreSafe refuses an upgrade of a chart's crds/ that would strand stored objects, and warns once of any other risk.
func chartCRDsAreSafe(_ context.Context, r Review) error {
	var refused, risky []string
	for _, change := range r.Changes {
		if change.Op == plan.Update && change.Desired.Is(object.CustomResourceDefinition) && change.Desired.HasAnnotation(object.AnnotationChartCRD) {
			fatal, others := preflight.CRDUpgrade(change.Live, change.Write)
			if refused = append(refused, fatal...); len(others) > 0 {
				risky = append(risky, change.Live.Name())
			}
		}
	}
	if len(refused) > 0 {
		return engine.DetailedError{
			Err:    errors.New("The chart's CRDs cannot be upgraded safely, and nothing was changed"),
			Detail: strings.Join(refused, "\n") + "\nMigrate the stored objects first, or pass --crds=create to leave the CRDs as they are.",
		}
	}
	if len(risky) > 0 {
		r.out.Warn("Objects that exist may not fit the new schemas of " + report.Abridge(risky, 10) + "; --preflight=CRDUpgradeSafety lists the changes, and refuses them")
	}
	return nil
}

func preflightPasses(ctx context.Context, r Review) error {
	if !r.HasChanges() {
		return nil
	}
	var writes []preflight.Write
	for _, change := range slices.Concat(r.Changes, r.OnFailure) {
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
			writes = append(writes, preflight.Write{Verb: verb, Resource: r.Live.Resource(target), Object: target, Live: change.Live})
		}
	}
	return r.Desired.Checks.Run(ctx, r.Live.Client, writes)
}

// DeleteLimit is --max-deletes. The zero value is no limit.
type DeleteLimit struct {
	text    string
	amount  int
	percent bool
}

// ParseDeleteLimit reads "N" or "N%". The empty text is no limit.
func ParseDeleteLimit(text string) (DeleteLimit, error) {
	if text == "" {
		return DeleteLimit{}, nil
	}
	number, percent := strings.CutSuffix(text, "%")
	amount, err := strconv.Atoi(number)
	if err != nil || amount < 0 || percent && amount > 100 {
		return DeleteLimit{}, fmt.Errorf("%q is neither a count such as 10 nor a percentage such as 25%%", text)
	}
	return DeleteLimit{text: text, amount: amount, percent: percent}, nil
}

func count[T any](items []T, matches func(T) bool) int {
	total := 0
	for _, item := range items {
		if matches(item) {
			total++
		}
	}
	return total
}
