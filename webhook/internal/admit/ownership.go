package admit

import (
	"context"
	"fmt"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// joining judges a write after which an app's deploys would prune the object.
func (j *judge) joining(ctx context.Context) (check.Findings, error) {
	if !isOwned(j.Object) || isOwned(j.Old) && j.keepsLabel() {
		return nil, nil
	}
	value, _ := appLabel(j.Object)
	holders, err := j.holders(ctx, value)
	if err != nil || len(holders) == 0 {
		return nil, err
	}
	if allowed, err := j.authorised(ctx, holders); allowed || err != nil {
		return nil, err
	}
	findings := j.refusal(CodeJoinsApp, holders[0],
		fmt.Sprintf("%s would become part of %s, whose next deploy would delete it", j.Object, holders[0]),
		fmt.Sprintf("remove the label %s and the annotation %s from it", object.LabelApp, object.AnnotationIdentity))
	if j.updatesDeployment() && j.keepsLabel() {
		// A second "kubectl rollout undo" restores the identity that the first one dropped.
		return findings.WithSeverity(check.Warning), nil
	}
	return findings, nil
}

// leaving judges a write after which an app's deploys would no longer own the object.
func (j *judge) leaving(ctx context.Context) (check.Findings, error) {
	if !isOwned(j.Old) || isOwned(j.Object) && j.keepsLabel() {
		return nil, nil
	}
	if j.keepsLabel() {
		return check.Findings{{
			Code: CodeIdentityLost, Severity: check.Warning,
			Message: fmt.Sprintf("%s loses its annotation %s, so its app will not prune it", j.Object, object.AnnotationIdentity),
			Remedy:  "deploy the app again to restore it",
		}}, nil
	}
	value, _ := appLabel(j.Old)
	holders, err := j.holders(ctx, value)
	if err != nil || len(holders) == 0 {
		return nil, err
	}
	allowed, err := j.authorised(ctx, holders)
	if err != nil {
		return nil, err
	}

	keep := fmt.Sprintf("keep the label %s=%s", object.LabelApp, value)
	leaves := fmt.Sprintf("%s loses its label %s, and so leaves %s", j.Object, object.LabelApp, holders[0])
	switch moves := j.Object.HasLabel(object.LabelApp); {
	case allowed && (moves || j.Object.HasLabel(object.LabelOrphaned)):
		return nil, nil
	case moves:
		return j.refusal(CodeChangesApp, holders[0],
			fmt.Sprintf("%s gets another value for its label %s, which takes it from %s", j.Object, object.LabelApp, holders[0]), keep), nil
	case allowed || j.byAutomation():
		return check.Findings{{
			Code: CodeLeavesApp, Severity: check.Warning, Message: leaves, Remedy: "if that was not meant, deploy the app again",
		}}, nil
	}
	return j.refusal(CodeLeavesApp, holders[0], leaves, keep), nil
}

// refusal denies what only those who may deploy the app may do.
func (j *judge) refusal(code check.Code, app App, effect, alternative string) check.Findings {
	return check.Findings{{
		Code: code, Severity: check.Error,
		Message: fmt.Sprintf("%s, and user %q may not update that app's record", effect, j.User.Username),
		Remedy:  fmt.Sprintf("%s, or ask for the right to update configmap/%s in namespace %s", alternative, app.Name, app.Namespace),
	}}
}
