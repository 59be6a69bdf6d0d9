package deploy

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
)

func (d *deployment) engineOptions(p *proposal) engine.Options {
	var lookingUp sync.Mutex
	opts := engine.Options{
		Limits: d.Limits, Checker: d.checker(), Merge: d.mergeOptions(),
		Labeller: d.labeller(), Masker: d.ui.hiding(),
		OnWarning: d.serverWarning, Rejected: p.rejected,
		CheckOwner: func(ctx context.Context, manifest, live *object.Object) error {
			lookingUp.Lock()
			defer lookingUp.Unlock()
			return d.checkOwnership(ctx, &plan.Plan{Changes: []*plan.Change{{Op: plan.Update, Desired: manifest, Live: live}}})
		},
	}
	switch d.Validate {
	case ValidateStrict:
		opts.FieldValidation = metav1.FieldValidationStrict
	case ValidateNone:
		opts.FieldValidation = metav1.FieldValidationIgnore
	default:
		opts.FieldValidation = metav1.FieldValidationWarn
	}
	return opts
}
