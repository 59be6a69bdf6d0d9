package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const (
	versionInfix = "-ver-"
	// defaultKept is how many versions or instances stay without a num-versions annotation.
	defaultKept = 5
)

func isVersioned(manifest *object.Object) bool {
	return manifest.HasAnnotation(object.AnnotationVersioned) && !manifest.IsReference()
}

// kept returns how many versions or instances of a manifest stay, the current one included.
func kept(manifest *object.Object) int {
	text, _ := manifest.Annotation(object.AnnotationNumVersions)
	if count, err := strconv.Atoi(text); err == nil && count >= 1 {
		return count
	}
	return defaultKept
}

// version is a live object named NAME-ver-N.
type version struct {
	*object.Object
	number int
}

// versionList holds the versions of one manifest, newest first.
type versionList []version

func (l versionList) nextName(bare string) string {
	next := 1
	if len(l) > 0 {
		next = l[0].number + 1
	}
	return bare + versionInfix + strconv.Itoa(next)
}

// versionsByManifest groups the owned versions among members by their bare key.
func versionsByManifest(members []*object.Object) map[object.Key]versionList {
	result := map[object.Key]versionList{}
	for _, o := range members {
		cut := strings.LastIndex(o.Name(), versionInfix)
		if cut < 0 || !o.HasAnnotation(object.AnnotationVersioned) || !o.HasOwnIdentity() {
			continue
		}
		if number, err := strconv.Atoi(o.Name()[cut+len(versionInfix):]); err == nil {
			bare := o.Key().Named(o.Name()[:cut])
			result[bare] = append(result[bare], version{o, number})
		}
	}
	for _, versions := range result {
		slices.SortFunc(versions, func(a, b version) int { return cmp.Compare(b.number, a.number) })
	}
	return result
}

// Candidate is a name that a manifest may come to use.
type Candidate struct {
	Manifest *object.Object
	Name     string
}

// Candidates returns the names that planning must know about and that no member has.
// Whatever exists under them belongs in Input.Others.
func Candidates(manifests, members []*object.Object) []Candidate {
	known := make(map[object.Key]bool, len(members))
	for _, o := range members {
		known[o.Key()] = true
	}
	versions := versionsByManifest(members)
	var candidates []Candidate
	for _, manifest := range manifests {
		if manifest.Generated() || manifest.HasAnnotation(object.AnnotationNoop) {
			continue
		}
		key := manifest.Key()
		names := []string{key.Name}
		if isVersioned(manifest) {
			names = append(names, versions[key].nextName(key.Name))
		}
		for _, name := range names {
			if !known[key.Named(name)] {
				candidates = append(candidates, Candidate{manifest, name})
			}
		}
	}
	return candidates
}

// versioning is the decision about one versioned manifest.
type versioning struct {
	manifest *object.Object
	versions versionList
	// renewed is set once the manifest is known to need a new version.
	renewed bool
	// pinned is the name that a Replay has decided on, or "".
	pinned string
	// attempt is the manifest under the name of its newest version, and result their comparison.
	attempt *object.Object
	result  comparison
}

func (v *versioning) name() string {
	if v.renewed {
		return cmp.Or(v.pinned, v.versions.nextName(v.manifest.Name()))
	}
	return v.versions[0].Name()
}

// planVersions plans the versioned manifests, and returns an upserter that knows their names.
func planVersions(d *draft, selected, skipped []*object.Object) (*upserter, []*Change) {
	// An object that has arrived by now is among the members.
	arriving := slices.DeleteFunc(slices.Collect(maps.Values(d.Siblings.Arriving)), func(o *object.Object) bool { return d.member[d.live[o.Key()]] })
	live := versionsByManifest(slices.Concat(d.Members, arriving))
	var decisions []*versioning
	for _, manifest := range selected {
		if isVersioned(manifest) {
			versions := live[manifest.Key()]
			delete(live, manifest.Key())
			gone := len(versions) == 0 || versions[0].Terminating() || d.terminating.around(manifest) != nil
			pinned := d.Replay.Versions[manifest.Key()]
			decisions = append(decisions, &versioning{manifest: manifest, versions: versions, renewed: gone || pinned != "", pinned: pinned})
		}
	}
	untouched := untouchedVersions(d, live, slices.Concat(selected, skipped))

	// A new version changes the objects that refer to it, which may be versioned too.
	c := comparer{draft: d, definitions: definitionsAmong(slices.Concat(d.Siblings.crds(), selected))}
	var u *upserter
	for again := true; again; {
		again = false
		u = &upserter{d, c, prepare.NewReferences(d.Merge.Config)}
		for bare, newest := range untouched {
			manifest := newest.DeepCopy()
			manifest.SetName(bare.Name)
			u.references.Add(manifest, newest.Name())
		}
		for _, decision := range decisions {
			u.references.Add(decision.manifest, decision.name())
		}
		for _, decision := range decisions {
			if !decision.renewed {
				newest := decision.versions[0].Object
				decision.attempt = u.asVersion(decision)
				if label, _ := newest.Label(d.Labeller.App.Key); !d.member[newest] {
					// Moving to this app is no reason for a new version.
					decision.attempt.SetLabel(d.Labeller.App.Key, label)
				}
				decision.result = c.compare(decision.attempt, newest, nil)
				decision.renewed = decision.result.Changed
				again = again || decision.renewed
			}
		}
	}

	changes := make([]*Change, len(decisions))
	for i, decision := range decisions {
		changes[i] = u.planVersion(decision)
	}
	return u, changes
}

// untouchedVersions leaves alone the undecided versions in live: those that a partial deploy does not cover,
// or that the app only refers to. It returns the newest of each, to which references must keep pointing.
func untouchedVersions(d *draft, live map[object.Key]versionList, manifests []*object.Object) map[object.Key]*object.Object {
	untouched := map[object.Key]*object.Object{}
	for _, manifest := range manifests {
		if versions := live[manifest.Key()]; manifest.HasAnnotation(object.AnnotationVersioned) && len(versions) > 0 {
			untouched[manifest.Key()] = versions[0].Object
			for _, version := range versions {
				d.claimed[version.Key()] = true
				d.leave(version.Object)
			}
		}
	}
	if d.Patch || d.Pruning == PruneAll {
		for bare, versions := range live {
			if !d.claimed[bare] {
				untouched[bare] = versions[0].Object
			}
		}
	}
	return untouched
}

// asVersion returns a copy of the manifest under the name decided so far.
func (u *upserter) asVersion(decision *versioning) *object.Object {
	manifest := decision.manifest.DeepCopy()
	u.rewrite(manifest)
	manifest.SetName(decision.name())
	return manifest
}

func (u *upserter) planVersion(decision *versioning) *Change {
	var change *Change
	earlier := decision.versions
	switch {
	case decision.renewed:
		manifest := u.asVersion(decision)
		if len(earlier) > 0 {
			u.comparer.renew(manifest, earlier[0].Object)
		}
		change = u.upsert(manifest, nil)
		if change.Op == Create && decision.result.Result != nil {
			change.Before, change.After = decision.result.Before, decision.result.After
		}
	case !u.member[earlier[0].Object]:
		change = u.upsert(u.asVersion(decision), nil)
		earlier = earlier[1:]
	case decision.result.Noop:
		change = &Change{Op: Noop, Wait: WaitNothing, Desired: decision.attempt, Live: earlier[0].Object}
		earlier = earlier[1:]
	default:
		change = u.keep(decision.attempt, earlier[0].Object)
		earlier = earlier[1:]
	}
	u.claimed[change.Desired.Key()] = true

	for i, version := range earlier {
		u.claimed[version.Key()] = true
		// A version that comes from another app is not kept, since that app has let go of it.
		if i+1 < kept(decision.manifest) && u.member[version.Object] {
			u.leave(version.Object)
		} else {
			u.retired = append(u.retired, version.Object)
		}
	}

	// "kubectl apply" of a versioned manifest leaves it under the bare name, which the version replaces.
	bare := u.live[decision.manifest.Key()]
	if bare != nil && !u.claimed[bare.Key()] && bare.HasAnnotation(object.AnnotationVersioned) &&
		!bare.HasLabel(u.Labeller.App.Key) && !bare.HasLabel(object.LabelApp) && !bare.HasLabel(object.LabelOrphaned) {
		u.retired = append(u.retired, bare)
	}
	return change
}

// rewrite points a manifest's references at the current versions, in place.
func (u *upserter) rewrite(manifest *object.Object) {
	if err := u.references.Rewrite(manifest); err != nil {
		u.fail(CodeRuleFailed, manifest, fmt.Sprintf("Rewriting references of resource '%s': %v", manifest, err), "")
	}
}
