package admit

import (
	"context"
	"fmt"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// checkAnnotations finds the problems that do not depend on the object's app.
func (c *checker) checkAnnotations(context.Context) (check.Findings, error) {
	findings := append(check.Rules(c.Object, c.Old), check.Hook(c.Object, c.Old)...)
	if c.generated() {
		findings = append(findings, check.StableName(c.Object)...)
		if isOwned(c.Object) && !c.Object.HasLabel(object.LabelSeries) {
			findings = append(findings, check.Finding{
				Code: CodeNoSeries, Severity: check.Warning,
				Message: fmt.Sprintf("%s has a generated name but no %s label, so the next deploy prunes it", c.Object, object.LabelSeries),
				Remedy:  "deploy it with kubectl kapp, which keeps the latest instances",
			})
		}
	}
	if c.byAutomation() && !c.Object.HasAnnotation(object.AnnotationIdentity) {
		// It may be a controller's copy that has no owner reference.
		return findings.WithSeverity(check.Warning), nil
	}
	return findings, nil
}

// checkReferences checks the groups that new rules name, and the cycles that they close.
func (c *checker) checkReferences(context.Context) (check.Findings, error) {
	value, labelled := appLabel(c.Object)
	if !labelled {
		return c.checkReferencesOutsideApps()
	}
	if !isOwned(c.Object) {
		return nil, nil
	}
	holders, err := c.holders(value)
	if err != nil || len(holders) != 1 {
		return nil, err
	}
	findings := check.AgainstSummary(c.Object, c.Old, holders[0].Summary)
	c.needsLiveRecords = c.needsLiveRecords || len(findings) > 0
	switch {
	case c.DryRun:
		// A deploy validates its writes before it stores its new summary.
		for i, finding := range findings {
			findings[i] = check.Finding{Code: finding.Code, Severity: check.Warning, Message: check.Provisional(finding)}
		}
	case c.updatesDeployment() && !object.Equal(c.Object.PodTemplate(), c.Old.PodTemplate()):
		// "kubectl rollout undo" brings back the annotations of the old revision.
		findings = findings.WithSeverity(check.Warning)
	}
	return findings, nil
}

func (c *checker) checkReferencesOutsideApps() (check.Findings, error) {
	var wanted []string
	for _, problem := range graph.Undeclared(c.Object, c.Old, nil) {
		wanted = append(wanted, problem.Group)
	}
	if len(wanted) == 0 {
		return nil, nil
	}
	declared, err := c.facts.Groups(c.Object.Namespace(), wanted)
	if err != nil {
		return nil, err
	}
	return check.AgainstNamespace(c.Object, c.Old, []*graph.Summary{{Declared: declared}}), nil
}
