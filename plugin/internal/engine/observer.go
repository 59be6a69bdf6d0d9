package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/workload"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// observer keeps the latest copy of each awaited object, from one watch per kind.
type observer struct {
	// watching ends with the run, and the goroutines in watches with it.
	watching context.Context
	cancel   context.CancelFunc
	watches  sync.WaitGroup
	cluster  Cluster
	// subjects is filled before the first watch starts, so that no event finds its subject missing.
	subjects map[object.Key]*subject

	mu       sync.Mutex
	streams  map[streamID]*stream
	listings map[schema.GroupKind]*kube.Listing
	// families holds the members that the cluster made, by association label.
	families map[string]*family
}

// subject is an awaited object.
type subject struct {
	association string
	changed     chan struct{}
	// desired is set unless the plan only deletes it.
	desired bool

	mu     sync.Mutex
	latest kube.Event
}

type family struct {
	children map[string]*object.Object
	// parents are woken when a child changes.
	parents []*subject
}

// streamID has no namespace for the watch of the app's own objects.
type streamID struct {
	kind      schema.GroupKind
	namespace string
}

// stream is one watch.
type stream struct {
	// started is closed once the listing that the watch goes on from is there, and broken when err is set.
	started, broken chan struct{}
	err             error
}

func newObserver(ctx context.Context, cluster Cluster, p *plan.Plan) *observer {
	// A replacement that is finishing needs its watch after ctx has ended.
	watching, cancel := context.WithCancel(context.WithoutCancel(ctx))
	o := &observer{
		watching: watching, cancel: cancel, cluster: cluster,
		listings: map[schema.GroupKind]*kube.Listing{},
		subjects: map[object.Key]*subject{},
		streams:  map[streamID]*stream{},
		families: map[string]*family{},
	}
	maps.Copy(o.listings, cluster.Listings)
	for _, change := range p.Changes {
		if change.Listed() {
			association, _ := change.Target().Label(object.LabelAssociation)
			key := change.Target().Key()
			desired := change.Desired != nil || o.subjects[key] != nil && o.subjects[key].desired
			o.subjects[key] = &subject{association: association, changed: make(chan struct{}, 1), desired: desired}
		}
	}
	return o
}

// stop returns once every watch has ended.
func (o *observer) stop() {
	o.cancel()
	o.watches.Wait()
}

// watchKind returns the watch of the app's objects of a kind, starting it if need be.
func (o *observer) watchKind(resource kube.Resource) *stream {
	o.mu.Lock()
	defer o.mu.Unlock()
	kind := resource.GroupKind()
	id := streamID{kind: kind}
	if o.streams[id] == nil {
		o.streams[id] = o.spawn(func(started func()) (err error) {
			listing := o.cluster.Listings[kind]
			if listing == nil {
				if listing, err = o.cluster.Client.List(o.watching, resource, o.cluster.Query); err != nil {
					return err
				}
			}
			o.mu.Lock()
			o.listings[kind] = listing
			o.mu.Unlock()
			for _, listed := range listing.Objects {
				o.record(kube.Event{Object: listed})
			}
			started()
			return o.cluster.Client.Watch(o.watching, listing, o.record)
		})
	}
	return o.streams[id]
}

// covers reports whether the watch of its kind sees every change to a live object since planning or its write.
func (o *observer) covers(live *object.Object) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	listing := o.listings[live.GroupKind()]
	return listing != nil && o.cluster.Selector.Matches(labels.Set(live.Labels())) && live.UID() != "" &&
		!slices.Contains(listing.Forbidden, "") && !slices.Contains(listing.Forbidden, live.Namespace())
}

// spawn runs a watch, which calls started once it will miss nothing.
func (o *observer) spawn(watch func(started func()) error) *stream {
	s := &stream{started: make(chan struct{}), broken: make(chan struct{})}
	o.watches.Go(func() {
		s.err = cmp.Or(watch(sync.OnceFunc(func() { close(s.started) })), errStopped)
		close(s.broken)
	})
	return s
}

// listed returns once every later change is sure to be seen.
func (s *stream) listed(ctx context.Context) error {
	select {
	case <-s.started:
		return nil
	case <-s.broken:
		return s.err
	case <-ctx.Done():
		return whyEnded(ctx)
	}
}

func (o *observer) record(event kube.Event) {
	if subject := o.subjects[event.Object.Key()]; subject != nil {
		subject.record(event)
	}
	if association, found := event.Object.Label(object.LabelAssociation); found && !event.Object.HasOwnIdentity() {
		o.recordChild(association, event)
	}
}

func (o *observer) recordChild(association string, event kube.Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	family := o.family(association)
	if event.Deleted {
		delete(family.children, event.Object.UID())
	} else {
		family.children[event.Object.UID()] = event.Object
	}
	for _, parent := range family.parents {
		signal(parent.changed)
	}
}

func (o *observer) family(association string) *family {
	if o.families[association] == nil {
		o.families[association] = &family{children: map[string]*object.Object{}}
	}
	return o.families[association]
}

// watchChildren wakes a subject whenever one of its object's children of the given kinds changes.
func (o *observer) watchChildren(ctx context.Context, parent *object.Object, kinds []schema.GroupKind) error {
	association, _ := parent.Label(object.LabelAssociation)
	o.mu.Lock()
	family, subject := o.family(association), o.subjects[parent.Key()]
	if !slices.Contains(family.parents, subject) {
		family.parents = append(family.parents, subject)
	}
	o.mu.Unlock()

	for _, kind := range kinds {
		resource, err := o.cluster.Client.Resource(ctx, kind.WithVersion(""))
		if err != nil {
			return err
		}
		var watch *stream
		if workload.Unlabelled(parent, o.cluster.Selector) {
			watch = o.watchUnlabelled(resource, parent.Namespace())
		} else {
			watch = o.watchKind(resource)
		}
		if err := watch.listed(ctx); err != nil {
			return err
		}
	}
	return nil
}

// watchUnlabelled returns the watch of all a namespace's objects of a kind, for the children that lack the app's label.
func (o *observer) watchUnlabelled(resource kube.Resource, namespace string) *stream {
	o.mu.Lock()
	defer o.mu.Unlock()
	id := streamID{resource.GroupKind(), namespace}
	if o.streams[id] == nil {
		o.streams[id] = o.spawn(func(started func()) error {
			listing, err := o.cluster.Client.List(o.watching, resource, kube.Query{Namespace: namespace})
			if err != nil {
				return err
			}
			record := func(event kube.Event) {
				if maker, _ := workload.Of(event.Object); o.subjects[maker] != nil {
					o.recordChild(o.subjects[maker].association, event)
				}
			}
			for _, listed := range listing.Objects {
				record(kube.Event{Object: listed})
			}
			started()
			return o.cluster.Client.Watch(o.watching, listing, record)
		})
	}
	return o.streams[id]
}

// children returns what is known of an object's children, by kind and name.
func (o *observer) children(parent *object.Object) []*object.Object {
	association, _ := parent.Label(object.LabelAssociation)
	o.mu.Lock()
	defer o.mu.Unlock()
	family := o.families[association]
	if family == nil {
		return nil
	}
	children := slices.SortedFunc(maps.Values(family.children), func(a, b *object.Object) int { return a.Key().Compare(b.Key()) })
	// Versions and instances of one manifest share the label.
	return slices.DeleteFunc(children, func(child *object.Object) bool {
		return slices.ContainsFunc(child.Owners(), func(owner object.Owner) bool {
			return owner.Kind == parent.Kind() && owner.UID != parent.UID()
		})
	})
}

func (s *subject) record(event kube.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Two watches can cover one object, and either may be behind.
	if known := s.latest.Object; known != nil && older(event.Object, known) && (!event.Deleted || known.UID() != event.Object.UID()) {
		return
	}
	if event.Deleted && !s.desired {
		// Nothing will read its last state, and a delete may see thousands.
		event.Object = identityOf(event.Object)
	}
	s.latest = event
	signal(s.changed)
}

func identityOf(o *object.Object) *object.Object {
	metadata := map[string]any{"namespace": o.Namespace(), "name": o.Name(), "uid": o.UID(), "resourceVersion": o.ResourceVersion()}
	return object.New(map[string]any{"apiVersion": o.APIVersion(), "kind": o.Kind(), "metadata": metadata})
}

// since returns the latest news of the subject, given a copy that is known to have existed.
func (s *subject) since(known *object.Object) kube.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch latest := s.latest; {
	case latest.Object == nil:
	case known == nil || !older(latest.Object, known):
		return latest
	case latest.Deleted && latest.Object.UID() == known.UID():
		// A deletion noticed by listing again carries the last copy that the watch saw.
		return kube.Event{Object: known, Deleted: true}
	}
	return kube.Event{Object: known}
}

// older reports whether a was stored before b. An extension server's versions
// may not be comparable, and then generations have to do.
func older(a, b *object.Object) bool {
	order, err := resourceversion.CompareResourceVersion(a.ResourceVersion(), b.ResourceVersion())
	if err != nil {
		return a.Generation() < b.Generation()
	}
	return order < 0
}

// signal wakes the reader of a channel of capacity one, unless it is already due to wake.
func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
