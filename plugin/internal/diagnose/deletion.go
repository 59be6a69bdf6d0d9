package diagnose

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// maxBlockers limits how many of the objects that block a deletion are named.
const maxBlockers = 5

// Holders returns the first few objects whose finalizers hold up the deletion of a
// CustomResourceDefinition or Namespace, as far as they can be seen.
func Holders(ctx context.Context, client *kube.Client, container *object.Object) []*object.Object {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	blockers, _ := listBlockers(ctx, client, container)
	return blockers[:min(len(blockers), maxBlockers)]
}

// listBlockers returns those that it could see, even with an error.
func listBlockers(ctx context.Context, client *kube.Client, container *object.Object) ([]*object.Object, error) {
	query := kube.Query{MetadataOnly: true}
	var resources []kube.Resource
	if defined, served := kube.ResourceOf(container, ""); served {
		resources = append(resources, defined)
	} else if container.Is(object.Namespace) {
		all, _, err := client.Resources(ctx)
		if err != nil {
			return nil, err
		}
		query.Namespace = container.Name()
		resources = slices.DeleteFunc(slices.Clone(all), func(r kube.Resource) bool { return !r.Namespaced || r.Kind == object.Event.Kind })
	}

	found := make([][]*object.Object, len(resources))
	var group errgroup.Group
	for i, resource := range resources {
		group.Go(func() error {
			listing, err := client.List(ctx, resource, query)
			if err != nil {
				return err
			}
			found[i] = slices.DeleteFunc(listing.Objects, func(o *object.Object) bool { return !o.Terminating() || len(o.Finalizers()) == 0 })
			return listing.Refusal
		})
	}
	err := group.Wait()
	blockers := slices.Concat(found...)
	slices.SortFunc(blockers, func(a, b *object.Object) int { return a.Key().Compare(b.Key()) })
	return blockers, err
}

// addBlockers names what blocks the deletion of a CustomResourceDefinition or Namespace.
func (d *diagnosis) addBlockers(ctx context.Context) {
	blockers, err := listBlockers(ctx, d.client, d.Object)
	if err != nil {
		d.noteUnreadable("all that it holds", err)
	}
	for _, o := range blockers[:min(len(blockers), maxBlockers)] {
		d.Faulty = true
		d.add(0, fmt.Sprintf("%s is waiting on finalizers: %s", o, strings.Join(o.Finalizers(), ", ")))
	}
	if more := len(blockers) - maxBlockers; more > 0 {
		d.add(0, fmt.Sprintf("and %d more", more))
	}
}
