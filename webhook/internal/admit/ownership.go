package admit

import (
	"context"
	"fmt"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// checkJoiningApp checks a write after which an app's deploys would prune the object.
func (c *checker) checkJoiningApp(ctx context.Context) (check.Findings, error) {
	if !isOwned(c.Object) || isOwned(c.Old) && c.keepsLabel() {
		return nil, nil
	}
	value, _ := appLabel(c.Object)
	holders, err := c.holders(value)
	if err != nil || len(holders) == 0 {
		return nil, err
	}
	if allowed, err := c.authorised(ctx, holders); allowed || err != nil {
		return nil, err
	}
	findings := c.refusal(CodeJoinsApp, holders[0],
		fmt.Sprintf("%s would become part of %s, whose next deploy would delete it", c.Object, holders[0]),
		fmt.Sprintf("remove the label %s and the annotation %s from it", object.LabelApp, object.AnnotationIdentity))
	if c.updatesDeployment() && c.keepsLabel() {
		// A second "kubectl rollout undo" restores the identity that the first one dropped.
		return findings.WithSeverity(check.Warning), nil
	}
	return findings, nil
}

// checkLeavingApp checks a write after which an app's deploys would no longer own the object.
func (c *checker) checkLeavingApp(ctx context.Context) (check.Findings, error) {
	if !isOwned(c.Old) || isOwned(c.Object) && c.keepsLabel() {
		return nil, nil
	}
	if c.keepsLabel() {
		return check.Findings{{
			Code: CodeIdentityLost, Severity: check.Warning,
			Message: fmt.Sprintf("%s loses its annotation %s, so its app will not prune it", c.Object, object.AnnotationIdentity),
			Remedy:  "deploy the app again to restore it",
		}}, nil
	}
	value, _ := appLabel(c.Old)
	holders, err := c.holders(value)
	if err != nil || len(holders) == 0 {
		return nil, err
	}
	allowed, err := c.authorised(ctx, holders)
	if err != nil {
		return nil, err
	}

	keep := fmt.Sprintf("keep the label %s=%s", object.LabelApp, value)
	leaves := fmt.Sprintf("%s loses its label %s, and so leaves %s", c.Object, object.LabelApp, holders[0])
	switch moves := c.Object.HasLabel(object.LabelApp); {
	case allowed && (moves || c.Object.HasLabel(object.LabelOrphaned)):
		return nil, nil
	case moves:
		return c.refusal(CodeChangesApp, holders[0],
			fmt.Sprintf("%s gets another value for its label %s, which takes it from %s", c.Object, object.LabelApp, holders[0]), keep), nil
	case allowed || c.byAutomation():
		return check.Findings{{
			Code: CodeLeavesApp, Severity: check.Warning, Message: leaves, Remedy: "if that was not meant, deploy the app again",
		}}, nil
	}
	return c.refusal(CodeLeavesApp, holders[0], leaves, keep), nil
}

// refusal denies a write that needs the right to update the app's record.
func (c *checker) refusal(code check.Code, app App, effect, alternative string) check.Findings {
	return check.Findings{{
		Code: code, Severity: check.Error,
		Message: fmt.Sprintf("%s, and user %q may not update that app's record", effect, c.User.Username),
		Remedy:  fmt.Sprintf("%s, or ask for the right to update configmap/%s in namespace %s", alternative, app.Name, app.Namespace),
	}}
}
