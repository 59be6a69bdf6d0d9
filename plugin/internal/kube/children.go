package kube

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/workload"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Children lists what some workloads have made, with one request for each kind and namespace.
func (c *Client) Children(ctx context.Context, workloads []*object.Object, kinds ...schema.GroupKind) ([]*object.Object, error) {
	wanted := map[object.Key]bool{}
	for _, o := range workloads {
		wanted[o.Key()] = true
	}
	var children []*object.Object
	for _, namespace := range workload.Namespaces(workloads) {
		for _, kind := range kinds {
			resource, err := c.Resource(ctx, kind.WithVersion(""))
			if err != nil {
				return nil, err
			}
			listing, err := c.List(ctx, resource, Query{Namespace: namespace})
			if err != nil {
				return nil, err
			}
			children = append(children, slices.DeleteFunc(listing.Objects, func(child *object.Object) bool {
				key, _ := workload.Of(child)
				return !wanted[key]
			})...)
		}
	}
	return children, nil
}
