package gather

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/workload"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// This file reads the owners and children of an app's objects, which its label does not find.

// Unlabelled returns the workloads among objects whose pods lack the app's label.
func (s *State) Unlabelled(objects []*object.Object) []*object.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o *object.Object) bool { return !workload.Unlabelled(o, s.Selector) })
}

// findChildren adds to the members those children of unlabelled workloads that the plan depends on.
func (g gatherer) findChildren(ctx context.Context) error {
	if g.policy.ApplyIgnored {
		// They would be deleted, though their labels never made them the app's.
		return nil
	}
	workloads, kinds := g.Unlabelled(workload.Own(g.Members)), workload.ChildKinds
	if !g.policy.WaitIgnored {
		workloads = slices.DeleteFunc(workloads, func(o *object.Object) bool { return len(ready.NeedsChildren(o)) == 0 })
		kinds = []schema.GroupKind{object.ReplicaSet}
	}
	children, err := g.Client.Children(ctx, workloads, kinds...)
	g.add(children, func(*object.Object) bool { return true })
	return err
}

// findOwners reads the owners of what the cluster made, and their owners in turn,
// to tell what the cluster will collect from what will stay.
func (g gatherer) findOwners(ctx context.Context) error {
	seen := map[string]bool{}
	for _, o := range g.Members {
		seen[o.UID()] = true
	}
	for pending := slices.Clone(g.Members); len(pending) > 0; pending = pending[1:] {
		child := pending[0]
		for _, reference := range child.Owners() {
			if seen[reference.UID] || child.HasOwnIdentity() {
				continue
			}
			seen[reference.UID] = true
			owner, err := g.getOwner(ctx, child, reference)
			switch {
			case errors.Is(err, kube.ErrUnknownKind) || apierrors.IsForbidden(err):
				// An owner that cannot be read is taken to stay, so that nothing is awaited in vain.
			case err != nil:
				return err
			case owner == nil || owner.UID() != reference.UID:
				g.GoneOwners[reference.UID] = true
			default:
				g.Others, pending = append(g.Others, owner), append(pending, owner)
			}
		}
	}
	return nil
}

func (g gatherer) getOwner(ctx context.Context, child *object.Object, owner object.Owner) (*object.Object, error) {
	resource, err := g.Client.Resource(ctx, schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind))
	if err != nil {
		return nil, err
	}
	namespace := ""
	if resource.Namespaced {
		namespace = child.Namespace()
	}
	return g.Client.Get(ctx, resource, namespace, owner.Name)
}

// Pods returns the pods that the app's workloads have made.
func (s *State) Pods(ctx context.Context) ([]*object.Object, error) {
	labelled, err := s.Client.List(ctx, kube.Pods, s.Query)
	if err != nil {
		return nil, err
	}
	others, err := s.Client.Children(ctx, s.Unlabelled(workload.Own(s.Members)), object.Pod)
	return slices.DeleteFunc(append(labelled.Objects, others...), (*object.Object).HasOwnIdentity), err
}

// OtherPods returns the running pods, other than the app's, in the namespaces of some Services.
func (s *State) OtherPods(ctx context.Context, services []*object.Object) ([]*object.Object, error) {
	var pods []*object.Object
	for _, namespace := range workload.Namespaces(services) {
		listing, err := s.Client.List(ctx, kube.Pods, kube.Query{
			Namespace: namespace, Fields: "status.phase!=Succeeded,status.phase!=Failed", MetadataOnly: true,
		})
		if err != nil {
			return nil, err
		}
		pods = append(pods, slices.DeleteFunc(listing.Objects, func(pod *object.Object) bool { return pod.Terminating() || s.App.Label().Marks(pod) })...)
	}
	return pods, nil
}
