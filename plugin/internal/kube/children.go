package kube

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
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

// Contents returns the metadata of what a Namespace or CRD holds, as far as it can be seen, even with an error.
// refusal is the server's answer to a list that was forbidden. fallback is as in Query.
func (c *Client) Contents(ctx context.Context, container *object.Object, fallback []string) (contents []*object.Object, refusal, err error) {
	query := Query{MetadataOnly: true, Fallback: fallback}
	var resources []Resource
	if defined, served := ResourceOf(container, ""); served {
		resources = append(resources, defined)
	} else if container.IsNamespace() {
		if resources, _, err = c.Resources(ctx); err != nil {
			return nil, nil, err
		}
		query.Namespace = container.Name()
		resources = slices.DeleteFunc(resources, func(r Resource) bool { return !r.Namespaced || r.Kind == object.Event.Kind })
	}
	var mu sync.Mutex
	err = parallel.Each(resources, listConcurrency, func(_ int, r Resource) error {
		listing, err := c.List(ctx, r, query)
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			contents, refusal = append(contents, listing.Objects...), cmp.Or(refusal, listing.Refusal)
		}
		return err
	})
	return contents, refusal, err
}
