// Package gather is the second stage of a command. It reads what a plan has to know of the cluster, and writes nothing.
package gather

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/input"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// Options say how far to look.
type Options struct {
	// AllKinds lists every kind, and not only those that the record and the manifests name.
	AllKinds bool
	// CheckExisting looks up by name the manifests that the app does not have yet.
	CheckExisting     bool
	LookupConcurrency int
	// FailUnconvertible fails on a kind whose conversion webhook is down. Otherwise it is left out, since the manifests may hold the repair.
	FailUnconvertible bool
	// SkipUnlisted leaves out the kinds that the user may not list, rather than ask for their objects by name.
	SkipUnlisted bool
	// CreateNamespace looks whether the namespaces of -n and of the record have yet to be created.
	CreateNamespace bool
}

// State is the cluster as a plan sees it.
type State struct {
	engine.Cluster
	// Options are those by which it was gathered.
	Options
	App *app.App
	// Members, Others and GoneOwners are those of plan.Input.
	Members, Others []*object.Object
	GoneOwners      map[string]bool
	// Namespaces are those in which the app has, or is to have, objects.
	Namespaces []string
	// NewNamespaces are those that CreateNamespace has found missing.
	NewNamespaces []string
	// Vacated is the app's own record, if it will move to make way for a manifest.
	Vacated object.Key
	// UnlistedOwn holds the app's kinds that could not be listed where it has objects.
	UnlistedOwn []schema.GroupKind
	// UnlistedOthers names the other kinds and APIs that could not be listed everywhere.
	UnlistedOthers []string
	// Unconvertible holds the kinds that cannot be read until a conversion webhook is repaired, with the server's words.
	Unconvertible map[schema.GroupKind]error
}

// gatherer holds what the steps of Live go by. Each of them adds to the state.
type gatherer struct {
	*State
	desired *input.Desired
	policy  plan.Policy
}

// Live reads the app's objects with one list per kind, and looks up the manifests that those do not find.
func Live(ctx context.Context, client *kube.Client, a *app.App, desired *input.Desired, opts Options, policy plan.Policy) (*State, error) {
	live, err := newState(client, a, desired, opts)
	if err != nil {
		return nil, err
	}
	g := gatherer{live, desired, policy}
	if err := g.findObjects(ctx); err != nil {
		return nil, err
	}
	if err := g.readInManifestVersions(ctx); err != nil {
		return nil, err
	}
	if err := g.findChildren(ctx); err != nil {
		return nil, err
	}
	if err := g.findNewNamespaces(ctx); err != nil {
		return nil, err
	}
	if policy.NeedsOwners() {
		err = g.findOwners(ctx)
	}
	return live, err
}

func newState(client *kube.Client, a *app.App, desired *input.Desired, opts Options) (*State, error) {
	selector, err := labels.Parse(a.Selector())
	if err != nil {
		return nil, fmt.Errorf("parsing label selector %q: %w", a.Selector(), err)
	}
	var configMaps []string
	namespaces := sets.New(a.Record().Spec.LastChange.Namespaces...)
	for _, manifest := range desired.All() {
		namespaces.Insert(cmp.Or(manifest.Namespace(), record.ClusterScope))
		if manifest.Is(object.ConfigMap) && manifest.Namespace() == a.Namespace() {
			configMaps = append(configMaps, manifest.Name())
		}
	}
	// A user who may not list cluster-wide looks in these.
	fallback := namespaces.Clone().Insert(desired.Namespace, a.Namespace())
	live := &State{
		Options: opts, App: a.WithTakenNames(configMaps...), Namespaces: sets.List(namespaces), GoneOwners: map[string]bool{},
		Cluster: engine.Cluster{
			Client: client, Resources: map[schema.GroupVersionKind]kube.Resource{},
			Query: kube.Query{Labels: a.Selector(), Fallback: sets.List(fallback)}, Selector: selector,
		},
	}
	maps.Copy(live.Resources, desired.Resources)
	return live, nil
}

// Unreadable returns the kinds that a plan leaves out.
func (s *State) Unreadable() []schema.GroupKind {
	kinds := slices.Collect(maps.Keys(s.Unconvertible))
	if s.SkipUnlisted {
		kinds = append(kinds, s.UnlistedOwn...)
	}
	return kinds
}

// HoldsRecord reports whether o is the Namespace of the app's record.
func (s *State) HoldsRecord(o *object.Object) bool {
	return s.App.Recorded() && o.IsNamespace() && o.Name() == s.App.Namespace()
}

func (g gatherer) findObjects(ctx context.Context) (err error) {
	var found []*object.Object
	if !g.App.Exists() {
		// Nothing has the new label, so the lookups need not wait for the lists, which only start the watches.
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return g.search(ctx) })
		group.Go(func() (err error) {
			found, err = g.lookUp(ctx, nil, nil)
			return err
		})
		err = group.Wait()
	} else if err = g.search(ctx); err == nil {
		found, err = g.lookUp(ctx, g.Members, g.Unreadable())
	}
	g.add(found, g.App.Label().Marks)
	return err
}

// add takes in objects that were read by name. They replace any copy with the
// same UID, which may have been listed in another version or group.
func (s *State) add(found []*object.Object, isMember func(*object.Object) bool) {
	if len(found) == 0 {
		return
	}
	uids := map[string]bool{}
	for _, o := range found {
		uids[o.UID()] = true
	}
	s.Members = slices.DeleteFunc(s.Members, func(o *object.Object) bool { return o.UID() != "" && uids[o.UID()] })
	for _, o := range found {
		switch {
		case isMember(o):
			s.Members = append(s.Members, o)
		case s.App.Vacates(o):
			s.Vacated = o.Key()
		default:
			s.Others = append(s.Others, o)
		}
	}
}

// search lists the kinds that the app has or is to have.
func (g gatherer) search(ctx context.Context) error {
	rec := g.App.Record()
	versions := map[schema.GroupKind]string{}
	if rec.Spec.UsedGKs != nil {
		for _, kind := range *rec.Spec.UsedGKs {
			versions[kind] = ""
		}
	}
	if g.policy.ApplyIgnored {
		versions[object.Pod] = ""
	}
	for _, manifest := range g.desired.Manifests {
		if !manifest.IsReference() {
			versions[manifest.GroupKind()] = manifest.GroupVersionKind().Version
		}
	}
	own := maps.Clone(versions)
	for _, manifest := range g.desired.Manifests {
		for _, kind := range ready.NeedsChildren(manifest) {
			versions[kind] = own[kind]
		}
	}
	// Claims made from templates decide whether a volume can go. Listing them must not get them deleted.
	if _, hasVolumes := own[object.PersistentVolume]; hasVolumes && !g.policy.ApplyIgnored {
		versions[object.PersistentVolumeClaim] = own[object.PersistentVolumeClaim]
	}

	// kapp narrows the record's kinds wrongly after a partial deploy. Only our records have a summary.
	kindsComplete := !g.App.Exists() || rec.Spec.UsedGKs != nil && rec.Summary != nil
	search := kube.Search{
		Selector: g.Query.Labels, Fallback: g.Query.Fallback,
		AllKinds: g.AllKinds || g.policy.WaitIgnored || !kindsComplete, SkipUnconvertible: !g.FailUnconvertible,
	}
	for kind, version := range versions {
		search.Kinds = append(search.Kinds, kind.WithVersion(version))
	}
	found, err := g.Client.Search(ctx, search)
	if err != nil {
		return err
	}

	g.Members, g.Unconvertible, g.Listings = found.Objects, found.Unconvertible, found.Listings
	for _, listing := range found.Listings {
		g.Resources[listing.Resource.GroupVersionKind] = listing.Resource
	}
	g.UnlistedOthers = report.Names(found.Undiscovered)
	matters := func(namespace string) bool { return namespace == "" || slices.Contains(g.Namespaces, namespace) }
	for _, kind := range found.Unlisted {
		if _, isOwn := own[kind]; !isOwn {
			g.UnlistedOthers = append(g.UnlistedOthers, kind.String())
		} else if listing := found.Listings[kind]; listing == nil || slices.ContainsFunc(listing.Forbidden, matters) {
			g.UnlistedOwn = append(g.UnlistedOwn, kind)
		}
	}
	return nil
}

// lookUp reads by name what the manifests may come to use and no member has.
func (g gatherer) lookUp(ctx context.Context, members []*object.Object, unreadable []schema.GroupKind) ([]*object.Object, error) {
	var wanted []kube.Wanted
	for _, candidate := range plan.Candidates(g.desired.Manifests, members) {
		manifest := candidate.Manifest
		if g.desired.Filter.Matches(manifest) && (g.CheckExisting || manifest.IsReference()) && !manifest.Is(unreadable...) {
			wanted = append(wanted, kube.Wanted{Resource: g.desired.Resources[manifest.GroupVersionKind()], Namespace: manifest.Namespace(), Name: candidate.Name})
		}
	}
	return g.Client.Lookup(ctx, wanted, g.LookupConcurrency)
}

// findNewNamespaces leaves out a Namespace that the input has, and one that the user may not read.
func (g gatherer) findNewNamespaces(ctx context.Context) error {
	if !g.CreateNamespace {
		return nil
	}
	for _, name := range slices.Compact([]string{g.App.Namespace(), g.desired.Namespace}) {
		inInput := slices.ContainsFunc(g.desired.Manifests, func(o *object.Object) bool { return o.IsNamespace() && o.Name() == name })
		if inInput || g.App.ConfigMap() != nil && name == g.App.Namespace() {
			continue
		}
		namespace, err := g.Client.Get(ctx, kube.Namespaces, "", name)
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		}
		if namespace == nil && err == nil {
			g.NewNamespaces, g.Resources[kube.Namespaces.GroupVersionKind] = append(g.NewNamespaces, name), kube.Namespaces
		}
	}
	return nil
}

// FindHooks reads by name what the steps of hooks would meet, which only a plan that runs them has to know. It reports whether it found anything.
func (s *State) FindHooks(ctx context.Context, steps []*plan.Change) (bool, error) {
	asked := sets.New[object.Key]()
	var wanted []kube.Wanted
	for _, step := range steps {
		if manifest := step.Desired; step.Event() != "" && step.Op == plan.Create && step.Live == nil && !asked.Has(manifest.Key()) {
			asked.Insert(manifest.Key())
			wanted = append(wanted, kube.Wanted{Resource: s.Resource(manifest), Namespace: manifest.Namespace(), Name: manifest.Name()})
		}
	}
	found, err := s.Client.Lookup(ctx, wanted, s.LookupConcurrency)
	s.add(found, s.App.Label().Marks)
	return len(found) > 0, err
}

// readInManifestVersions handles input that has one kind in several API versions.
// Each member must be compared in the version of its own manifest.
func (g gatherer) readInManifestVersions(ctx context.Context) error {
	listedIn := make(map[object.Key]string, len(g.Members))
	for _, o := range g.Members {
		listedIn[o.Key()] = o.APIVersion()
	}
	var wanted []kube.Wanted
	for _, manifest := range g.desired.Manifests {
		if version, listed := listedIn[manifest.Key()]; listed && version != manifest.APIVersion() {
			wanted = append(wanted, kube.Wanted{Resource: g.Resource(manifest), Namespace: manifest.Namespace(), Name: manifest.Name()})
		}
	}
	found, err := g.Client.Lookup(ctx, wanted, g.LookupConcurrency)
	g.add(found, g.App.Label().Marks)
	return err
}
