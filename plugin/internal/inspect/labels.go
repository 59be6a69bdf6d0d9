package inspect

import (
	"context"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Accessor says which part of an object's metadata is counted.
type Accessor string

// The values of --accessor.
const (
	Labels      Accessor = "labels"
	Annotations Accessor = "annotations"
	OwnerRefs   Accessor = "ownerrefs"
)

// Label is a label, an annotation or an owner reference.
type Label struct {
	Name, Value string
}

// CountLabels counts the objects of the whole cluster by label: by name alone, unless byValue is set.
// A user who may not list across the cluster gets the counts of namespace.
func CountLabels(ctx context.Context, c *kube.Client, namespace string, accessor Accessor, byValue bool) (map[Label]int, error) {
	found, err := c.Search(ctx, kube.Search{AllKinds: true, Fallback: []string{namespace}})
	if err != nil {
		return nil, err
	}
	masker := diff.NewMasker(config.Builtin())
	counts := map[Label]int{}
	for _, o := range found.Objects {
		for name, value := range accessor.read(o, masker) {
			if !byValue {
				value = ""
			}
			counts[Label{name, value}]++
		}
	}
	return counts, nil
}

func (a Accessor) read(o *object.Object, masker *diff.Masker) map[string]string {
	switch a {
	case Annotations:
		// Annotations can hold a copy of a whole Secret.
		return masker.Mask(o).Annotations()
	case OwnerRefs:
		owners := map[string]string{}
		for _, owner := range o.Owners() {
			owners[owner.APIVersion+"/"+owner.Kind+"/"+owner.Name] = owner.UID
		}
		return owners
	default:
		return o.Labels()
	}
}
