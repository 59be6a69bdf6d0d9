package deploy

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/workload"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// This file reads the owners and children of an app's objects, which its label does not find.

// unlabelled returns the workloads among objects whose pods lack the app's label.
func (d *deployment) unlabelled(objects []*object.Object) []*object.Object {
	selector, err := labels.Parse(d.cluster.Members.Labels)
	return slices.DeleteFunc(slices.Clone(objects), func(o *object.Object) bool { return err != nil || !workload.Unlabelled(o, selector) })
}

// findChildren adds to the members those children of unlabelled workloads that the plan depends on.
func (d *deployment) findChildren(ctx context.Context, live *inventory) error {
	if d.ApplyIgnored {
		// They would be deleted, though their labels never made them the app's.
		return nil
	}
	workloads, kinds := d.unlabelled(workload.Own(live.members)), workload.ChildKinds
	if !d.WaitIgnored {
		workloads = slices.DeleteFunc(workloads, func(o *object.Object) bool { return len(ready.NeedsChildren(o)) == 0 })
		kinds = []schema.GroupKind{object.ReplicaSet}
	}
	children, err := d.client.Children(ctx, workloads, kinds...)
	live.add(children, func(*object.Object) bool { return true })
	return err
}

// listPods returns the pods that the app's workloads have made.
func (d *deployment) listPods(ctx context.Context, live *inventory) ([]*object.Object, error) {
	labelled, err := d.client.List(ctx, kube.Pods, d.cluster.Members)
	if err != nil {
		return nil, err
	}
	others, err := d.client.Children(ctx, d.unlabelled(workload.Own(live.members)), object.Pod)
	return slices.DeleteFunc(append(labelled.Objects, others...), (*object.Object).HasOwnIdentity), err
}

// findStrayPods returns the running pods, other than the app's, in the namespaces of some Services.
func (d *deployment) findStrayPods(ctx context.Context, services []*object.Object) ([]*object.Object, error) {
	var pods []*object.Object
	for _, namespace := range workload.Namespaces(services) {
		listing, err := d.client.List(ctx, kube.Pods, kube.Query{
			Namespace: namespace, Fields: "status.phase!=Succeeded,status.phase!=Failed", MetadataOnly: true,
		})
		if err != nil {
			return nil, err
		}
		pods = append(pods, slices.DeleteFunc(listing.Objects, func(pod *object.Object) bool { return pod.Terminating() || d.label.Marks(pod) })...)
	}
	return pods, nil
}

// findOwners reads the owners of transient members that are not members
// themselves, and theirs, to tell what the cluster will collect from what will stay.
func (d *deployment) findOwners(ctx context.Context, live *inventory) error {
	live.goneOwners = map[string]bool{}
	seen := map[string]bool{}
	for _, o := range live.members {
		seen[o.UID()] = true
	}
	for pending := slices.Clone(live.members); len(pending) > 0; pending = pending[1:] {
		child := pending[0]
		for _, reference := range child.Owners() {
			if seen[reference.UID] || child.HasOwnIdentity() {
				continue
			}
			seen[reference.UID] = true
			owner, err := d.getOwner(ctx, child, reference)
			switch {
			case errors.Is(err, kube.ErrUnknownKind) || apierrors.IsForbidden(err):
				// An owner that cannot be read is taken to stay, so that nothing is awaited in vain.
			case err != nil:
				return err
			case owner == nil || owner.UID() != reference.UID:
				live.goneOwners[reference.UID] = true
			default:
				live.others, pending = append(live.others, owner), append(pending, owner)
			}
		}
	}
	return nil
}

func (d *deployment) getOwner(ctx context.Context, child *object.Object, owner object.Owner) (*object.Object, error) {
	resource, err := d.client.Resource(ctx, schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind))
	if err != nil {
		return nil, err
	}
	namespace := ""
	if resource.Namespaced {
		namespace = child.Namespace()
	}
	return d.client.Get(ctx, resource, namespace, owner.Name)
}
