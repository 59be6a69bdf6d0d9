package deploy

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// inventory is what a deploy knows of the cluster. Its fields are those of plan.Input.
type inventory struct {
	members, others []*object.Object
	goneOwners      map[string]bool
	// vacated is the app's own record, if it will move to make way for a manifest.
	vacated object.Key
	// blind lists the app's own kinds that could not be listed where the app has objects.
	blind []schema.GroupKind
	// unlisted are the other kinds that could not be listed everywhere.
	unlisted []schema.GroupKind
	// undiscovered are the APIs that did not say which kinds they serve.
	undiscovered []string
	// unconvertible holds the kinds that cannot be read until a conversion webhook is repaired, with the server's words.
	unconvertible map[schema.GroupKind]error
}

// gather reads the app's objects with one list per kind, and looks up the manifests that those do not find.
func (d *deployment) gather(ctx context.Context) (*inventory, error) {
	live := &inventory{}
	d.cluster = engine.Cluster{
		Client: d.client, Resources: maps.Clone(d.resources),
		Members: kube.Query{Labels: d.app.Selector(), Fallback: d.knownNamespaces()},
	}

	var err error
	var found []*object.Object
	if d.isNew() {
		// Nothing has the new label, so the lookups need not wait for the lists, which only start the watches.
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return d.search(ctx, live) })
		group.Go(func() (err error) {
			found, err = d.lookUp(ctx, &inventory{})
			return err
		})
		err = group.Wait()
	} else if err = d.search(ctx, live); err == nil {
		found, err = d.lookUp(ctx, live)
	}
	if err != nil {
		return nil, err
	}
	live.add(found, d.label.Marks)
	if i := slices.IndexFunc(live.others, d.app.Vacates); i >= 0 {
		live.vacated = live.others[i].Key()
		live.others = slices.Delete(live.others, i, i+1)
	}

	if err := d.readInManifestVersions(ctx, live); err != nil {
		return nil, err
	}
	if err := d.findChildren(ctx, live); err != nil {
		return nil, err
	}
	if d.deleting || d.WaitIgnored {
		err = d.findOwners(ctx, live)
	}
	d.ui.masker.Learn(slices.Concat(live.members, live.others)...)
	return live, err
}

func (d *deployment) isNew() bool {
	return !d.app.Exists()
}

// add takes in objects that were read by name. They replace any copy with the
// same UID, which may have been listed in another version or group.
func (live *inventory) add(found []*object.Object, isMember func(*object.Object) bool) {
	if len(found) == 0 {
		return
	}
	uids := map[string]bool{}
	for _, o := range found {
		uids[o.UID()] = true
	}
	live.members = slices.DeleteFunc(live.members, func(o *object.Object) bool { return o.UID() != "" && uids[o.UID()] })
	for _, o := range found {
		if isMember(o) {
			live.members = append(live.members, o)
		} else {
			live.others = append(live.others, o)
		}
	}
}

// knownNamespaces are where a user who may not list cluster-wide looks.
func (d *deployment) knownNamespaces() []string {
	namespaces := slices.Concat([]string{d.Namespace, d.app.Namespace()}, d.appNamespaces())
	slices.Sort(namespaces)
	return slices.DeleteFunc(slices.Compact(namespaces), func(name string) bool { return name == "" || name == record.ClusterScope })
}

// appNamespaces are those in which the app has, or is to have, objects.
func (d *deployment) appNamespaces() []string {
	return union(d.app.Record().Spec.LastChange.Namespaces, namespacesOf(d.manifests))
}

func (d *deployment) recordedKinds() []schema.GroupKind {
	if kinds := d.app.Record().Spec.UsedGKs; kinds != nil {
		return *kinds
	}
	return nil
}

// trustsKinds reports whether the record's kinds are complete. kapp narrows them wrongly after a partial deploy.
func (d *deployment) trustsKinds() bool {
	rec := d.app.Record()
	return d.isNew() || d.app.Recorded() && rec.Spec.UsedGKs != nil && rec.Summary != nil
}

func (d *deployment) search(ctx context.Context, live *inventory) error {
	versions := map[schema.GroupKind]string{}
	for _, kind := range d.recordedKinds() {
		versions[kind] = ""
	}
	if d.ApplyIgnored {
		versions[object.Pod] = ""
	}
	for _, manifest := range d.manifests {
		if !manifest.IsReference() {
			versions[manifest.GroupKind()] = manifest.GroupVersionKind().Version
		}
	}
	own := maps.Clone(versions)
	for _, manifest := range d.manifests {
		for _, kind := range ready.NeedsChildren(manifest) {
			versions[kind] = own[kind]
		}
	}
	// Claims made from templates decide whether a volume can go. Listing them must not get them deleted.
	if _, hasVolumes := own[object.PersistentVolume]; hasVolumes && !d.ApplyIgnored {
		versions[object.PersistentVolumeClaim] = own[object.PersistentVolumeClaim]
	}

	search := kube.Search{
		Selector: d.cluster.Members.Labels, Fallback: d.cluster.Members.Fallback,
		AllKinds: d.AllKinds || d.WaitIgnored || !d.trustsKinds(),
		// The manifests may hold the repair.
		SkipUnconvertible: !d.deleting && !d.repaired,
	}
	for kind, version := range versions {
		search.Kinds = append(search.Kinds, kind.WithVersion(version))
	}
	found, err := d.client.Search(ctx, search)
	if err != nil {
		return err
	}

	live.members, live.unconvertible, d.cluster.Listings = found.Objects, found.Unconvertible, found.Listings
	for _, listing := range found.Listings {
		d.cluster.Resources[listing.Resource.GroupVersionKind] = listing.Resource
	}
	for _, version := range found.Undiscovered {
		live.undiscovered = append(live.undiscovered, version.String())
	}
	places := append(d.appNamespaces(), "")
	for _, kind := range found.Unlisted {
		_, isOwn := own[kind]
		listing := found.Listings[kind]
		if !isOwn {
			live.unlisted = append(live.unlisted, kind)
		} else if listing == nil || slices.ContainsFunc(listing.Forbidden, func(namespace string) bool { return slices.Contains(places, namespace) }) {
			live.blind = append(live.blind, kind)
		}
	}
	return nil
}

// lookUp reads by name what the manifests may come to use and no member has.
func (d *deployment) lookUp(ctx context.Context, live *inventory) ([]*object.Object, error) {
	var wanted []kube.Wanted
	for _, candidate := range plan.Candidates(d.manifests, live.members) {
		manifest := candidate.Manifest
		if d.Filter.Matches(manifest) && (d.CheckExisting || manifest.IsReference()) && live.unconvertible[manifest.GroupKind()] == nil {
			wanted = append(wanted, kube.Wanted{Resource: d.resources[manifest.GroupVersionKind()], Namespace: manifest.Namespace(), Name: candidate.Name})
		}
	}
	return d.client.Lookup(ctx, wanted, d.LookupConcurrency)
}

// readInManifestVersions handles input that has one kind in several API versions.
// Each member must be compared in the version of its own manifest.
func (d *deployment) readInManifestVersions(ctx context.Context, live *inventory) error {
	listedIn := make(map[object.Key]string, len(live.members))
	for _, o := range live.members {
		listedIn[o.Key()] = o.APIVersion()
	}
	var wanted []kube.Wanted
	for _, manifest := range d.manifests {
		if version, listed := listedIn[manifest.Key()]; listed && version != manifest.APIVersion() {
			wanted = append(wanted, kube.Wanted{Resource: d.cluster.Resource(manifest), Namespace: manifest.Namespace(), Name: manifest.Name()})
		}
	}
	found, err := d.client.Lookup(ctx, wanted, d.LookupConcurrency)
	live.add(found, d.label.Marks)
	return err
}
