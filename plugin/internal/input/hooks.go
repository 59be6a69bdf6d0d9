package input

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Hooks says what becomes of the hooks of Helm and Argo CD in the input.
// By default they are ordinary objects, but for those that no deploy is meant to create.
type Hooks string

// HooksNone makes all of them ordinary objects, as in kapp.
const HooksNone Hooks = "none"

// withoutHooksForLater takes out of the manifests the hooks that no deploy is meant to create.
func (d Desired) withoutHooksForLater() *Desired {
	if d.Hooks != HooksNone {
		d.hooks = slices.DeleteFunc(slices.Clone(d.Manifests), func(manifest *object.Object) bool { return !prepare.IsHook(manifest) })
		d.Manifests = slices.DeleteFunc(d.Manifests, prepare.IsHookForLater)
	}
	return &d
}

// WithOwnHooks puts back the hooks that an earlier deploy created, since pruning them would surprise too.
func (d Desired) WithOwnHooks(out *report.Reporter, members []*object.Object) (*Desired, error) {
	if len(d.hooks) == 0 {
		return &d, nil
	}
	owned := sets.New[object.Key]()
	for _, o := range members {
		owned.Insert(o.Key(), plan.ManifestKey(o))
	}
	var leftOut []string
	for _, hook := range d.hooks {
		switch {
		case !prepare.IsHookForLater(hook):
		case owned.Has(hook.Key()):
			d.Manifests = append(slices.Clip(d.Manifests), hook)
		default:
			leftOut = append(leftOut, hook.String())
		}
	}

	text := "The input has hooks of Helm or Argo CD, which are deployed as ordinary objects"
	if len(leftOut) > 0 {
		text += fmt.Sprintf(", except that those not meant for a deploy are left out: %s", report.Abridge(leftOut, 10))
	}
	out.Warn(text + "; --hooks=none makes all of them ordinary, without this warning")
	return &d, d.checkNotEmpty().Err()
}
