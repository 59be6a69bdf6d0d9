package admit

import (
	"context"
	"fmt"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// annotations judges what is wrong with an object in any app.
func (j *judge) annotations(context.Context) (check.Findings, error) {
	findings := check.Rules(j.Object, j.Old)
	if j.generated() {
		findings = append(findings, check.StableName(j.Object)...)
		if isOwned(j.Object) && !j.Object.HasLabel(object.LabelSeries) {
			findings = append(findings, check.Finding{
				Code: CodeNoSeries, Severity: check.Warning,
				Message: fmt.Sprintf("%s has a generated name but no %s label, so the next deploy prunes it", j.Object, object.LabelSeries),
				Remedy:  "deploy it with kubectl kapp, which keeps the latest instances",
			})
		}
	}
	if j.byAutomation() && !j.Object.HasAnnotation(object.AnnotationIdentity) {
		// It may be a controller's copy that has no owner reference.
		return findings.WithSeverity(check.Warning), nil
	}
	return findings, nil
}

// references judges the groups that new rules name, and the cycles that they close.
func (j *judge) references(ctx context.Context) (check.Findings, error) {
	value, labelled := appLabel(j.Object)
	if !labelled {
		return j.referencesOutsideApps()
	}
	if !isOwned(j.Object) {
		return nil, nil
	}
	holders, err := j.holders(ctx, value)
	if err != nil || len(holders) != 1 {
		return nil, err
	}
	findings := check.AgainstSummary(j.Object, j.Old, holders[0].Summary)
	j.confirm = j.confirm || len(findings) > 0
	switch {
	case j.DryRun:
		// A deploy validates its writes before it stores its new summary.
		for i, finding := range findings {
			findings[i] = check.Finding{Code: finding.Code, Severity: check.Warning, Message: check.Provisional(finding)}
		}
	case j.updatesDeployment() && !object.Equal(j.Object.PodTemplate(), j.Old.PodTemplate()):
		// "kubectl rollout undo" brings back the annotations of the old revision.
		findings = findings.WithSeverity(check.Warning)
	}
	return findings, nil
}

func (j *judge) referencesOutsideApps() (check.Findings, error) {
	var wanted []string
	for _, problem := range graph.Undeclared(j.Object, j.Old, nil) {
		wanted = append(wanted, problem.Group)
	}
	if len(wanted) == 0 {
		return nil, nil
	}
	declared, err := j.facts.Groups(j.Object.Namespace(), wanted)
	if err != nil {
		return nil, err
	}
	return check.AgainstNamespace(j.Object, j.Old, []*graph.Summary{{Declared: declared}}), nil
}
