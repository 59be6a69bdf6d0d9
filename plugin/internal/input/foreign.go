package input

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// withoutHooksForLater takes out of the manifests those hooks of other tools that do not run, and that no deploy is meant to create.
func (d Desired) withoutHooksForLater() *Desired {
	if d.HookMode == "" {
		d.foreignHooks = slices.DeleteFunc(slices.Clone(d.Manifests), func(manifest *object.Object) bool { return !hook.IsForeign(manifest) })
		d.Manifests = slices.DeleteFunc(d.Manifests, hook.IsForLater)
	}
	return &d
}

// WithOwnHooks puts back those of them that an earlier deploy created, since pruning them would surprise too.
func (d Desired) WithOwnHooks(out *report.Reporter, members []*object.Object) (*Desired, error) {
	if len(d.foreignHooks) == 0 {
		return &d, nil
	}
	owned := sets.New[object.Key]()
	for _, o := range members {
		owned.Insert(o.Key(), plan.ManifestKey(o))
	}
	var leftOut []string
	for _, manifest := range d.foreignHooks {
		switch {
		case !hook.IsForLater(manifest):
		case owned.Has(manifest.Key()):
			d.Manifests = append(slices.Clip(d.Manifests), manifest)
		default:
			leftOut = append(leftOut, manifest.String())
		}
	}
	text := "The input has hooks of Helm or Argo CD, which are deployed as ordinary objects"
	if len(leftOut) > 0 {
		text += fmt.Sprintf(", except that those not meant for a deploy are left out: %s", report.Abridge(leftOut, 10))
	}
	out.Warn(text + "; --hooks=helm or --hooks=argo runs them as hooks, and --hooks=none makes all of them ordinary, without this warning")
	return &d, d.checkNotEmpty().Err()
}
