package deploy

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// warnOfContents lists what else goes with each Namespace and CRD that the plan deletes, and what it is sure to replace.
func (d *deployment) warnOfContents(ctx context.Context, p *proposal) {
	for _, change := range p.Changes {
		if change.Destroys() {
			d.warnOfStrangers(ctx, change.Live, p.live)
		} else if change.Strategy == plan.AlwaysReplace {
			d.warnOfLoss(ctx, change.Live, p.live)
		}
	}
}

// warnOfLoss says what creating an object again does not bring back.
func (d *deployment) warnOfLoss(ctx context.Context, replaced *object.Object, live *inventory) {
	if plan.HoldsData(replaced) {
		d.warnOnce(fmt.Sprintf("This deploy replaces %s, and loses any data that it holds", replaced))
		d.warnOfStrangers(ctx, replaced, live)
	}
}

// warnOfStrangers names the objects in a Namespace or CRD that are not the app's.
func (d *deployment) warnOfStrangers(ctx context.Context, container *object.Object, live *inventory) {
	if !container.Is(object.Namespace, object.CustomResourceDefinition) {
		return
	}
	contents, err := d.contentsOf(ctx, container)
	if err != nil {
		d.warnOnce(fmt.Sprintf("Could not list all that goes with %s: %v", container, err))
	}
	known := map[string]bool{}
	for _, o := range live.members {
		known[o.UID()] = true
	}
	var names []string
	for _, o := range contents {
		if !known[o.UID()] && !d.isFurniture(o) {
			names = append(names, o.String())
		}
	}
	if slices.Sort(names); len(names) > 0 {
		d.warnOnce(fmt.Sprintf("Deleting %s also deletes %d objects that are not the app's: %s", container, len(names), abridge(names, 20)))
	}
}

// contentsOf returns the metadata of what a Namespace or CRD holds.
func (d *deployment) contentsOf(ctx context.Context, container *object.Object) ([]*object.Object, error) {
	resources, _, err := d.client.Resources(ctx)
	if err != nil {
		return nil, err
	}
	kind, isDefinition := container.DefinedKind()
	query := kube.Query{MetadataOnly: true, Fallback: d.cluster.Members.Fallback}
	if !isDefinition {
		query.Namespace = container.Name()
	}

	var mu sync.Mutex
	var contents []*object.Object
	var group errgroup.Group
	for _, resource := range resources {
		if isDefinition && resource.GroupKind() == kind || !isDefinition && resource.Namespaced && resource.Kind != object.Event.Kind {
			group.Go(func() error {
				listing, err := d.client.List(ctx, resource, query)
				if err == nil {
					mu.Lock()
					defer mu.Unlock()
					contents = append(contents, listing.Objects...)
				}
				return err
			})
		}
	}
	err = group.Wait()
	return contents, err
}

// isFurniture recognises what nobody would miss: what every namespace has, what
// follows from another object, and the app's own bookkeeping.
func (d *deployment) isFurniture(o *object.Object) bool {
	return plan.ComesWithNamespace(o) ||
		o.Is(object.Endpoints) || o.GroupKind().Group == "metrics.k8s.io" ||
		len(o.Owners()) > 0 && object.IsBuiltInGroup(o.GroupKind().Group) && !o.Is(object.PersistentVolumeClaim) ||
		d.app.Keeps(o)
}
