package deploy

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// DeleteLimit is --max-deletes. The zero value is no limit.
type DeleteLimit struct {
	text    string
	amount  int
	percent bool
}

// ParseDeleteLimit reads "N" or "N%". The empty text is no limit.
func ParseDeleteLimit(text string) (DeleteLimit, error) {
	if text == "" {
		return DeleteLimit{}, nil
	}
	number, percent := strings.CutSuffix(text, "%")
	amount, err := strconv.Atoi(number)
	if err != nil || amount < 0 || percent && amount > 100 {
		return DeleteLimit{}, fmt.Errorf("%q is neither a count such as 10 nor a percentage such as 25%%", text)
	}
	return DeleteLimit{text: text, amount: amount, percent: percent}, nil
}

func (l DeleteLimit) check(p *proposal) error {
	deletes, owned := count(p.Changes, (*plan.Change).Destroys), p.live.owned()
	within := deletes <= l.amount
	if l.percent {
		within = deletes*100 <= l.amount*owned
	}
	if l.text == "" || within {
		return nil
	}
	return fmt.Errorf("Refusing to delete %d of the app's %d objects, which is more than --max-deletes=%s allows; "+
		"check that the input is complete, or raise the limit", deletes, owned, l.text)
}

func (live *inventory) owned() int { return count(live.members, (*object.Object).HasOwnIdentity) }

func count[T any](items []T, matches func(T) bool) int {
	total := 0
	for _, item := range items {
		if matches(item) {
			total++
		}
	}
	return total
}

// warnOfPruning is the guard without --max-deletes: a pipe cut between two documents looks like a smaller app.
func (d *deployment) warnOfPruning(p *proposal) {
	if d.MaxDeletes.text != "" {
		return
	}
	dropped := count(p.Changes, func(change *plan.Change) bool { return change.Destroys() && !change.Retired })
	if owned := p.live.owned(); dropped*2 > owned {
		d.warnOnce(fmt.Sprintf("This deploy deletes %d of the app's %d objects, over half of it; "+
			"check that the input is complete (--max-deletes refuses such plans)", dropped, owned))
	}
	for _, change := range p.Changes {
		if change.Destroys() && HoldsData(change.Live) {
			d.warnOnce(fmt.Sprintf("This deploy deletes %s, and with it any data that it holds", change.Live))
		}
	}
}

// HoldsData reports whether deleting an object can lose more than its manifest describes.
func HoldsData(o *object.Object) bool {
	return o.Is(object.PersistentVolumeClaim, object.Namespace, object.CustomResourceDefinition)
}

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
	if HoldsData(replaced) {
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
