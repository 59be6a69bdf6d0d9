package kube

import (
	"context"
	"maps"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const (
	// manyNames is how many names in one kind and namespace make a list cheaper than a request each.
	manyNames = 8
	// listedPerName caps that list, for a namespace that is crowded with other objects.
	listedPerName = 20
)

// Get reads one object, in another version if r's is no longer served. It returns nil if there is none.
func (c *Client) Get(ctx context.Context, r Resource, namespace, name string) (*object.Object, error) {
	what := "Getting resource " + r.describe(namespace, name)
	var content map[string]any
	served, err := c.whereServed(ctx, r, func(r Resource) error {
		return c.fetch(ctx, r.item(http.MethodGet, namespace, name), c.reading(what), &content)
	})
	switch {
	case !served, isAbsent(err):
		return nil, nil
	case err != nil:
		return nil, failed(what, err)
	}
	return object.New(content), nil
}

// Wanted names an object that may or may not exist.
type Wanted struct {
	Resource        Resource
	Namespace, Name string
}

// Lookup returns those of the wanted objects that exist, whole and in the order asked.
func (c *Client) Lookup(ctx context.Context, wanted []Wanted, concurrency int) ([]*object.Object, error) {
	type place struct {
		kind      schema.GroupVersionKind
		namespace string
	}
	groups := map[place][]int{}
	for i, w := range wanted {
		at := place{w.Resource.GroupVersionKind, w.Namespace}
		groups[at] = append(groups[at], i)
	}

	// Groups go at their own pace, so slots limit the requests of all of them together.
	slots := make(chan struct{}, max(concurrency, 1))
	found := make([]*object.Object, len(wanted))
	err := parallel.UntilError(ctx, slices.Collect(maps.Values(groups)), cap(slots), func(ctx context.Context, _ int, group []int) error {
		slots <- struct{}{}
		indexes, err := c.withoutAbsent(ctx, wanted, group)
		<-slots
		if err != nil {
			return err
		}
		return parallel.UntilError(ctx, indexes, cap(slots), func(ctx context.Context, _, i int) (err error) {
			slots <- struct{}{}
			defer func() { <-slots }()
			found[i], err = c.Get(ctx, wanted[i].Resource, wanted[i].Namespace, wanted[i].Name)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(found, func(o *object.Object) bool { return o == nil }), nil
}

// withoutAbsent drops the indexes, all of one kind and namespace, that one list shows not to exist.
func (c *Client) withoutAbsent(ctx context.Context, wanted []Wanted, indexes []int) ([]int, error) {
	first := wanted[indexes[0]]
	if len(indexes) < manyNames || !first.Resource.Supports("list") {
		return indexes, nil
	}
	var listed page
	_, err := c.whereServed(ctx, first.Resource, func(r Resource) (err error) {
		listed, err = c.page(ctx, r, Query{MetadataOnly: true}, first.Namespace, max(pageSize, listedPerName*len(indexes)), "")
		return err
	})
	if apierrors.IsForbidden(err) || listed.Metadata.Continue != "" {
		return indexes, nil
	}
	if err != nil {
		return nil, err
	}
	present := make(map[string]bool, len(listed.Items))
	for _, item := range listed.Items {
		present[object.New(item).Name()] = true
	}
	return slices.DeleteFunc(indexes, func(i int) bool { return !present[wanted[i].Name] }), nil
}

// Nodes returns the name of the oldest node and how many others there are. It
// reads one page, so in a very large cluster the node is only an old one.
func (c *Client) Nodes(ctx context.Context) (oldest string, others int, err error) {
	const nodesRead = 250
	listed, err := c.page(ctx, nodes, Query{MetadataOnly: true, optional: true}, "", nodesRead, "")
	if err != nil || len(listed.Items) == 0 {
		return "", 0, err
	}
	first := slices.MinFunc(listed.Items, func(a, b map[string]any) int {
		return object.New(a).Created().Compare(object.New(b).Created())
	})
	others = len(listed.Items) - 1
	if remaining := listed.Metadata.RemainingItemCount; remaining != nil {
		others += int(*remaining)
	}
	return object.New(first).Name(), others, nil
}
