package deploy

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Hooks says what becomes of the hooks of Helm and Argo CD in the input.
// By default they are ordinary objects, but for those that no deploy is meant to create.
type Hooks string

// HooksNone makes all of them ordinary objects, as in kapp.
const HooksNone Hooks = "none"

// setHooksAside takes out of the manifests the hooks that no deploy is meant to create.
func (d *deployment) setHooksAside() {
	if d.Hooks == HooksNone {
		return
	}
	for _, manifest := range d.manifests {
		if prepare.IsHook(manifest) {
			d.hooks = append(d.hooks, manifest)
		}
	}
	d.manifests = slices.DeleteFunc(d.manifests, prepare.IsHookForLater)
}

// keepOwnHooks puts back the hooks that an earlier deploy created, since pruning them would surprise too.
func (d *deployment) keepOwnHooks(members []*object.Object) error {
	if len(d.hooks) == 0 {
		return nil
	}
	owned := sets.New[object.Key]()
	for _, o := range members {
		owned.Insert(o.Key(), plan.Origin(o))
	}
	d.manifests = slices.DeleteFunc(d.manifests, prepare.IsHookForLater)
	var leftOut []string
	for _, hook := range d.hooks {
		switch {
		case !prepare.IsHookForLater(hook):
		case owned.Has(hook.Key()):
			d.manifests = append(d.manifests, hook)
		default:
			leftOut = append(leftOut, hook.String())
		}
	}

	text := "The input has hooks of Helm or Argo CD, which are deployed as ordinary objects"
	if len(leftOut) > 0 {
		text += fmt.Sprintf(", except that those not meant for a deploy are left out: %s", abridge(leftOut, 10))
	}
	d.warnOnce(text + "; --hooks=none makes all of them ordinary, without this warning")
	if !d.AllowEmpty && !d.Patch && !slices.ContainsFunc(d.manifests, d.Filter.Matches) {
		return check.Findings{d.emptyInput()}.Err()
	}
	return nil
}
