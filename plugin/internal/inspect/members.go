package inspect

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/workload"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// membership tells which objects are an app's. What a workload made goes with it, whatever its labels say.
type membership struct {
	client   *kube.Client
	selector labels.Selector
	// workloads are the app's own.
	workloads []*object.Object
	// moved remembers, for other workloads that were looked up, whether another app has them.
	moved map[object.Key]bool
}

func newMembership(c *kube.Client, selector string, labelled []*object.Object) (*membership, error) {
	parsed, err := labels.Parse(selector)
	return &membership{client: c, selector: parsed, workloads: workload.Own(labelled), moved: map[object.Key]bool{}}, err
}

func (m *membership) has(ctx context.Context, o *object.Object) bool {
	labelled := m.selector.Matches(labels.Set(o.Labels()))
	key, made := workload.Of(o)
	switch {
	case !made || o.HasOwnIdentity():
		return labelled
	case slices.ContainsFunc(m.workloads, func(own *object.Object) bool { return own.Key() == key }):
		return true
	}
	return labelled && !m.hasMoved(ctx, key)
}

// hasMoved is false for a workload that cannot be read, so that its pods' label decides.
func (m *membership) hasMoved(ctx context.Context, key object.Key) bool {
	moved, known := m.moved[key]
	if known {
		return moved
	}
	if resource, err := m.client.Resource(ctx, key.GroupKind().WithVersion("")); err == nil {
		owner, _ := m.client.Get(ctx, resource, key.Namespace, key.Name)
		moved = owner != nil && owner.HasOwnIdentity() && !m.selector.Matches(labels.Set(owner.Labels()))
	}
	m.moved[key] = moved
	return moved
}

// followOwners corrects a search by label: it adds what the app's workloads made, and drops what other apps' did.
func (m *membership) followOwners(ctx context.Context, labelled []*object.Object) ([]*object.Object, error) {
	children, err := m.client.Children(ctx, m.workloads, workload.ChildKinds...)
	children = slices.DeleteFunc(children, func(child *object.Object) bool { return m.selector.Matches(labels.Set(child.Labels())) })
	return slices.DeleteFunc(slices.Concat(labelled, children), func(o *object.Object) bool { return !m.has(ctx, o) }), err
}
