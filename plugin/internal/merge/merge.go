// Package merge decides what to write to bring a live object in line with its
// manifest, and what that write will change.
//
// It walks three versions of an object side by side: the manifest, the earlier
// manifest (kept in an annotation) and the live object, whose managedFields say
// who wrote each value. Everything here is pure and safe for concurrent use.
package merge

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Foreign says what becomes of fields that others wrote and the manifest does
// not set. By default controllers' fields are kept and hand edits reverted.
type Foreign string

// The values of --foreign-fields.
const (
	Keep   Foreign = "keep"
	Revert Foreign = "revert"
)

// Options hold for a whole deploy.
type Options struct {
	Config *config.Config
	// Foreign applies unless the object has an annotation of its own.
	Foreign Foreign
	// AgainstLive rules out Concessions.Trusting.
	AgainstLive bool
	// Scalable reports whether a manifest's kind has a scale subresource.
	Scalable func(*object.Object) bool
	// Concessions are for one object only.
	Concessions Concessions
}

// Concessions change a write that the server has refused, or that cannot be sent as a dry run.
type Concessions struct {
	// Trusting keeps a live value that we own and that the manifest has not changed,
	// assuming that admission made it from the manifest's.
	Trusting bool `json:"trusting,omitempty"`
	// Dropped are the paths of kept fields to remove, so that the manifest's can be set.
	Dropped []string `json:"dropped,omitempty"`
}

// Result is the comparison of a manifest with its live object.
type Result struct {
	Changed bool
	// NeedsDryRun means that a dry run of Write may correct Changed or After: see Correct.
	NeedsDryRun bool
	// Noop means that a rebase rule asked to leave the object alone.
	Noop bool
	// Write is the body of the PUT, or nil unless Changed.
	Write *object.Object
	// Before and After are the two sides of the diff, unmasked, or nil unless Changed.
	// They share values with the arguments of Update and must not be modified.
	Before, After *object.Object
	Drift         []Drift

	// asked are the changes that the manifest itself calls for.
	asked []diff.Path
	// maybeExcluded are kept fields that the server may refuse together with one of the manifest's.
	maybeExcluded []string
	config        *config.Config
	// needsIdentity is set when the write is needed for the identity annotation alone.
	needsIdentity bool
}

// Drift is another writer's change that the write undoes.
type Drift struct {
	Path string
	// Manager is empty for a removed field: the server does not record who removed it.
	Manager string
	// Time may be zero: the server records none for a write through scale.
	Time time.Time

	steps          diff.Path
	fromController bool
}

// Create returns the body of the POST for a manifest. The two share values, so neither may be modified.
func Create(desired *object.Object, opts Options) *object.Object {
	body := withOwnAnnotations(withoutBookkeeping(desired, opts.Config))
	if opts.Config.Excludes(body) {
		body = body.DeepCopy()
		opts.Config.Exclude(body)
		shareSchemas(body, desired)
	}
	annotate(body, body, opts.Config, false)
	return body
}

// Update compares a manifest with its live object.
func Update(desired, live *object.Object, opts Options) (*Result, error) {
	return update(desired, live, nil, opts)
}

// update keeps what others have added since planned, unless that is nil.
func update(desired, live *object.Object, planned map[string]any, opts Options) (*Result, error) {
	cfg := opts.Config
	manifest := withoutBookkeeping(desired, cfg)
	userRules := cfg.HasUserRebase(manifest) || cfg.HasUserRebase(live)
	p := newPolicy(manifest, live, planned, userRules, opts)
	needsIdentity := !hasIdentity(live, manifest.APIVersion())
	// The usual case needs no merge: the manifest is the one last written, and its values are still there.
	if !userRules && !needsIdentity && !p.mayRevert(live) && Covers(asStored(manifest), live) && p.history.isRecorded(manifest, live, cfg) {
		return &Result{}, nil
	}

	if manifest.Is(object.CustomResourceDefinition) {
		mergingCRD.Lock()
		defer mergingCRD.Unlock()
	}
	manifest, before := manifest.DeepCopy(), visible(live).DeepCopy()
	cfg.Exclude(manifest)
	cfg.Exclude(before)
	shareSchemas(manifest, desired)
	shareSchemas(before, live)
	earlier := p.history.earlierManifest(manifest, live, cfg)
	m := &merger{policy: p, dropped: opts.Concessions.Dropped}
	after, write := m.mergeObject(manifest, earlier, before)
	// Built-in rules only ever keep live values, so they cannot make a change.
	if !userRules && !needsIdentity && object.Equal(before.Content, after.Content) {
		return &Result{}, nil
	}

	working := write.DeepCopy()
	if fields, found := object.Get(live.Content, "metadata", "managedFields"); found && userRules {
		// Overlays written for kapp may expect them.
		object.Set(working.Content, object.Copy(fields), "metadata", "managedFields")
	}
	rebased, err := cfg.Rebase(working, rebaseInput(manifest), live)
	if err != nil {
		return nil, err
	}
	if rebased.HasAnnotation(object.AnnotationNoop) {
		return &Result{Noop: true}, nil
	}
	rebased = visible(asStored(rebased))
	cfg.Exclude(rebased)
	after.Content, _ = carryOver(write.Content, rebased.Content, after.Content).(map[string]any)
	after = after.DeepCopy()
	followServiceType(manifest, before, after, rebased)
	followConversion(manifest, after, rebased)
	if !userRules {
		dropRemovedHeadless(manifest, earlier, after, rebased)
	}

	if !needsIdentity && !needsWrite(before, after, asStored(manifest), earlier, cfg) {
		return &Result{}, nil
	}
	result := &Result{
		Changed: true, Write: rebased, Before: before, After: after,
		NeedsDryRun: userRules || len(m.maybeExcluded) > 0,
		config:      cfg, needsIdentity: needsIdentity, maybeExcluded: m.maybeExcluded,
	}
	result.summarize(m.edits)
	shareSchemas(after, live)
	shareSchemas(rebased, desired)
	rebased.Source = desired.Source
	annotate(rebased, manifest, cfg, userRules && m.wasOverridden(before, after))
	result.addUnmerged(live)
	return result, nil
}

func hasIdentity(live *object.Object, apiVersion string) bool {
	_, written, _ := live.StoredIdentity()
	return written == apiVersion && live.HasOwnIdentity()
}

// summarize sets NeedsDryRun and Drift from the edits that the rebase rules did not undo.
func (r *Result) summarize(edits []edit) {
	certain := r.needsIdentity
	for _, e := range edits {
		if !e.path.Differs(r.Before, r.After) {
			continue
		}
		certain = certain || e.certain
		r.NeedsDryRun = r.NeedsDryRun || !e.certain
		if e.asked {
			r.asked = append(r.asked, e.path)
		}
		// An orphan lacks the app's label because we took it off.
		orphaned := r.Before.HasLabel(object.LabelOrphaned) && e.path[len(e.path)-1].Key == object.LabelApp
		if e.drift && !orphaned {
			r.Drift = append(r.Drift, Drift{
				Path: e.path.String(), Manager: e.by.name, Time: e.by.when(), steps: e.path,
				fromController: e.fromController,
			})
		}
	}
	r.NeedsDryRun = r.NeedsDryRun || !certain
	slices.SortFunc(r.Drift, func(a, b Drift) int { return strings.Compare(a.Path, b.Path) })
}

// addUnmerged adds the fields that take no part in the merge.
func (r *Result) addUnmerged(live *object.Object) {
	for _, key := range []string{"uid", "resourceVersion"} {
		if value, found := object.Get(live.Content, "metadata", key); found {
			object.Set(r.Write.Content, value, "metadata", key)
		}
	}
	// Without a status subresource, a PUT that left the status out would erase it.
	if status, found := live.Content["status"]; found && !object.IsBuiltInGroup(live.GroupKind().Group) {
		r.Write.Content["status"] = object.Copy(status)
	}
	if fields, found := object.Get(live.Content, "metadata", "managedFields"); found {
		object.Set(r.Before.Content, fields, "metadata", "managedFields")
		object.Set(r.After.Content, fields, "metadata", "managedFields")
	}
	if _, written, ok := live.StoredIdentity(); ok && live.HasOwnIdentity() {
		r.Before.Content["apiVersion"] = written
	}
}

// mergedMetadata is the part of metadata that manifests decide.
var mergedMetadata = []string{"labels", "annotations", "finalizers", "ownerReferences"}

// withServerMetadata returns the merged fields of own together with the rest of live.
func withServerMetadata(own, live map[string]any) map[string]any {
	metadata := make(map[string]any, len(live))
	maps.Copy(metadata, live)
	for _, key := range mergedMetadata {
		delete(metadata, key)
		if value, found := own[key]; found {
			metadata[key] = value
		}
	}
	return metadata
}
