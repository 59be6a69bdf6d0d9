package prepare

import (
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Labeller makes objects part of one app.
type Labeller struct {
	Config *config.Config
	App    object.AppLabel
	// DefaultScoping enables the scoping rules that are marked isDefault.
	DefaultScoping bool
	// Nonce is this run's value for the nonce annotation.
	Nonce string
}

// Apply gives a manifest, in place, the labels and the nonce that it would be
// created with. A versioned manifest must still have its bare name.
func (l Labeller) Apply(o *object.Object) {
	if o.HasAnnotation(object.AnnotationNonce) {
		o.SetAnnotation(object.AnnotationNonce, l.Nonce)
	}
	labels := l.Config.AdditionalLabels()
	labels[l.App.Key], labels[object.LabelAssociation] = l.App.Value, o.Key().Association()
	for key, value := range labels {
		o.SetLabel(key, value)
	}
	for _, path := range l.Config.OwnershipPaths(o) {
		for _, target := range path.MakeMaps(o.Content) {
			for key, value := range labels {
				target[key] = value
			}
		}
	}
	for _, path := range l.Config.ScopingPaths(o, l.DefaultScoping) {
		for _, selector := range path.Maps(o.Content) {
			selector[l.App.Key] = l.App.Value
		}
	}
}
