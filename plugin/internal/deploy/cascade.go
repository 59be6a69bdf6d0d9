package deploy

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"

	"golang.org/x/sync/errgroup"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// cascade is what goes with a Namespace or CRD without being a row of the plan.
type cascade struct {
	container *object.Object
	contents  []*object.Object
	// err says why the contents may not be complete.
	err error
}

func (c cascade) keys() []string {
	keys := make([]string, len(c.contents))
	for i, o := range c.contents {
		keys[i] = o.Key().String()
	}
	return keys
}

// without returns the part of the cascade that is not among the keys.
func (c cascade) without(keys []string) cascade {
	known := sets.New(keys...)
	c.contents = slices.DeleteFunc(slices.Clone(c.contents), func(o *object.Object) bool { return known.Has(o.Key().String()) })
	return c
}

func (c cascade) String() string {
	names := make([]string, len(c.contents))
	for i, o := range c.contents {
		names[i] = o.String()
	}
	slices.Sort(names)
	return fmt.Sprintf("%d objects that are not the app's: %s", len(names), abridge(names, listedAtMost))
}

// findCascades looks into each Namespace and CRD that the plan deletes, or is sure to replace.
func (d *deployment) findCascades(ctx context.Context, p *proposal) {
	p.cascades = map[object.Key]cascade{}
	for _, change := range p.Changes {
		if (change.Destroys() || change.Strategy == plan.AlwaysReplace) && plan.IsContainer(change.Live) {
			p.cascades[change.Live.Key()] = d.cascadeOf(ctx, change.Live, p.live)
		}
	}
}

// guardCascades finds the plan's cascades, and refuses one that takes another app's objects.
func (d *deployment) guardCascades(ctx context.Context, p *proposal) error {
	d.findCascades(ctx, p)
	for _, key := range slices.SortedFunc(maps.Keys(p.cascades), object.Key.Compare) {
		if err := d.spareOtherApps(ctx, p.cascades[key]); err != nil {
			return err
		}
	}
	return nil
}

// spareOtherApps refuses a cascade that reaches an app which the ownership flags do not name.
func (d *deployment) spareOtherApps(ctx context.Context, c cascade) error {
	if d.OverrideOwnership {
		return nil
	}
	var taken []string
	for _, o := range c.contents {
		if owner, protected := d.otherAppOf(ctx, o); protected {
			taken = append(taken, fmt.Sprintf("%s, of %s", o, owner))
		}
	}
	if slices.Sort(taken); len(taken) == 0 {
		return nil
	}
	return engine.DetailedError{
		Err: fmt.Errorf("Deleting %s would also delete objects of another app", c.container),
		Detail: strings.Join(section("It holds:", taken), "\n") + fmt.Sprintf("\nKeep the %s in the input, annotate it with %s=orphan, "+
			"delete that app first, or name it in --dangerous-ownership-override-allowed-apps.", c.container.Kind(), object.AnnotationDeleteStrategy),
	}
}

// otherAppOf describes the app that an object belongs to or records, unless there is none or the ownership flags name it.
func (d *deployment) otherAppOf(ctx context.Context, o *object.Object) (description string, protected bool) {
	if o.Is(object.ConfigMap) && o.HasLabel(object.LabelIsApp) {
		name := strings.TrimSuffix(o.Name(), record.NameSuffix)
		return fmt.Sprintf("app '%s'", name), !slices.Contains(d.OverrideApps, name)
	}
	label, labelled := d.foreignLabel(o)
	if !labelled || label == d.label {
		return "", false
	}
	owner := d.ownerOf(ctx, label)
	if owner == nil {
		var err error
		if owner, err = d.findOwner(ctx, "", label); owner == nil {
			// A label that no record has is left over from a deleted app.
			return fmt.Sprintf("the app with label '%s'", label), err != nil
		}
	}
	return fmt.Sprintf("app '%s'", owner.Name()), !slices.Contains(d.OverrideApps, owner.Name())
}

// recheckCascade looks into a Namespace or CRD again just before it is deleted, which may be long after planning.
func (d *deployment) recheckCascade(ctx context.Context, p *proposal, change *plan.Change) error {
	if !plan.IsContainer(change.Live) || change.Live.Terminating() {
		return nil
	}
	announced, planned := p.cascades[change.Live.Key()]
	grown := d.cascadeOf(ctx, change.Live, p.live).without(announced.keys())
	if len(grown.contents) == 0 {
		return nil
	}
	if reviewed := !d.Approved || d.planID != ""; reviewed && planned {
		return fmt.Errorf("it was not deleted, since the approved plan does not name all that it holds; there are %s", grown)
	}
	if err := d.spareOtherApps(ctx, grown); err != nil {
		return err
	}
	d.warnOfCascade(grown)
	return nil
}

// warnOfContents lists what else goes with each Namespace and CRD that the plan deletes, and what it is sure to replace.
func (d *deployment) warnOfContents(p *proposal) {
	for _, change := range p.Changes {
		if change.Strategy == plan.AlwaysReplace {
			d.warnOfReplacement(change.Live)
		}
		if c, found := p.cascades[change.Object().Key()]; found {
			d.warnOfCascade(c)
		}
	}
}

// warnOfReplacement says what creating an object again does not bring back.
func (d *deployment) warnOfReplacement(replaced *object.Object) {
	if plan.HoldsData(replaced) {
		d.warnOnce(fmt.Sprintf("This deploy replaces %s, and loses any data that it holds", replaced))
	}
}

// warnOfLoss is for a replacement that only a dry run has shown.
func (d *deployment) warnOfLoss(ctx context.Context, replaced *object.Object, live *inventory) {
	if d.warnOfReplacement(replaced); plan.IsContainer(replaced) {
		d.warnOfCascade(d.cascadeOf(ctx, replaced, live))
	}
}

func (d *deployment) warnOfCascade(c cascade) {
	if c.err != nil {
		d.warnOnce(fmt.Sprintf("Could not list all that goes with %s: %v", c.container, c.err))
	}
	if len(c.contents) > 0 {
		d.warnOnce(fmt.Sprintf("Deleting %s also deletes %s", c.container, c))
	}
}

func (d *deployment) cascadeOf(ctx context.Context, container *object.Object, live *inventory) cascade {
	planned := sets.New[string]()
	for _, o := range live.members {
		// A claim that a StatefulSet made has the app's label, but is no row of the plan.
		if o.HasOwnIdentity() || !plan.HoldsData(o) {
			planned.Insert(o.UID())
		}
	}
	contents, err := d.contentsOf(ctx, container)
	contents = slices.DeleteFunc(contents, func(o *object.Object) bool { return planned.Has(o.UID()) || d.isDisposable(o) })
	return cascade{container, contents, err}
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

// isDisposable recognises what nobody would miss: what every namespace has, what
// follows from another object or is on its way out, and the app's own bookkeeping.
func (d *deployment) isDisposable(o *object.Object) bool {
	return plan.ComesWithNamespace(o) || o.Terminating() && !plan.HoldsData(o) ||
		o.Is(object.Endpoints) || o.GroupKind().Group == "metrics.k8s.io" ||
		len(o.Owners()) > 0 && object.IsBuiltInGroup(o.GroupKind().Group) && !o.Is(object.PersistentVolumeClaim) ||
		d.app.Keeps(o)
}
