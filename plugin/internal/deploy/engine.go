package deploy

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
)

func (d *deployment) engineOptions(p *proposal) engine.Options {
	opts := engine.Options{
		Limits: d.Limits, Checker: d.checker(), Merge: d.mergeOptions(),
		Labeller: d.labeller(), Masker: d.ui.hiding(),
		OnWarning: d.serverWarning, Rejected: p.rejected,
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
