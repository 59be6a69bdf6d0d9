package plan

import (
	"cmp"
	"fmt"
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

// lineage holds the versions of one manifest, newest first.
type lineage []version

func (l lineage) nextName(bare string) string {
	next := 1
	if len(l) > 0 {
		next = l[0].number + 1
	}
	return bare + versionInfix + strconv.Itoa(next)
}

// lineages groups the owned versions among members by their bare key.
func lineages(members []*object.Object) map[object.Key]lineage {
	result := map[object.Key]lineage{}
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
	versions := lineages(members)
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
	versions lineage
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

// planVersions names each versioned manifest and sets up the rewriting of references to it.
func (b *builder) planVersions(selected, skipped []*object.Object) []*Change {
	live := lineages(b.Members)
	var decisions []*versioning
	for _, manifest := range selected {
		if isVersioned(manifest) {
			versions := live[manifest.Key()]
			delete(live, manifest.Key())
			gone := len(versions) == 0 || versions[0].Terminating() || b.vanishing.around(manifest) != nil
			pinned := b.Replay.Versions[manifest.Key()]
			decisions = append(decisions, &versioning{manifest: manifest, versions: versions, renewed: gone || pinned != "", pinned: pinned})
		}
	}
	standing := b.standingVersions(live, slices.Concat(selected, skipped))

	// A new version changes the objects that refer to it, which may be versioned too.
	for again := true; again; {
		again = false
		b.references = prepare.NewReferences(b.Merge.Config)
		for bare, newest := range standing {
			manifest := newest.DeepCopy()
			manifest.SetName(bare.Name)
			b.references.Add(manifest, newest.Name())
		}
		for _, decision := range decisions {
			b.references.Add(decision.manifest, decision.name())
		}
		for _, decision := range decisions {
			if !decision.renewed {
				decision.attempt = b.asVersion(decision)
				decision.result = b.compare(decision.attempt, decision.versions[0].Object)
				decision.renewed = decision.result.Changed
				again = again || decision.renewed
			}
		}
	}

	changes := make([]*Change, len(decisions))
	for i, decision := range decisions {
		changes[i] = b.planVersion(decision)
	}
	return changes
}

// standingVersions leaves alone the undecided versions in live: those that a partial deploy does not cover,
// or that the app only refers to. It returns the newest of each, to which references must keep pointing.
func (b *builder) standingVersions(live map[object.Key]lineage, manifests []*object.Object) map[object.Key]*object.Object {
	standing := map[object.Key]*object.Object{}
	for _, manifest := range manifests {
		if versions := live[manifest.Key()]; manifest.HasAnnotation(object.AnnotationVersioned) && len(versions) > 0 {
			standing[manifest.Key()] = versions[0].Object
			for _, version := range versions {
				b.claimed[version.Key()] = true
				b.standBy(version.Object)
			}
		}
	}
	if b.Patch {
		for bare, versions := range live {
			if !b.claimed[bare] {
				standing[bare] = versions[0].Object
			}
		}
	}
	return standing
}

// asVersion returns a copy of the manifest under the name decided so far.
func (b *builder) asVersion(decision *versioning) *object.Object {
	manifest := decision.manifest.DeepCopy()
	b.rewrite(manifest)
	manifest.SetName(decision.name())
	return manifest
}

func (b *builder) planVersion(decision *versioning) *Change {
	var change *Change
	earlier := decision.versions
	switch {
	case decision.renewed:
		manifest := b.asVersion(decision)
		if len(earlier) > 0 {
			b.renew(manifest, earlier[0].Object)
		}
		change = b.upsert(manifest)
		if change.Op == Create && decision.result.Result != nil {
			change.Before, change.After = decision.result.Before, decision.result.After
		}
	case decision.result.Noop:
		change = &Change{Op: Noop, Wait: WaitNothing, Desired: decision.attempt, Live: earlier[0].Object}
		earlier = earlier[1:]
	default:
		change = b.keep(decision.attempt, earlier[0].Object)
		earlier = earlier[1:]
	}
	b.claimed[change.Desired.Key()] = true

	for i, version := range earlier {
		b.claimed[version.Key()] = true
		if i+1 < kept(decision.manifest) {
			b.standBy(version.Object)
		} else {
			b.retired = append(b.retired, version.Object)
		}
	}

	// "kubectl apply" of a versioned manifest leaves it under the bare name, which the version replaces.
	bare := b.live[decision.manifest.Key()]
	if bare != nil && !b.claimed[bare.Key()] && bare.HasAnnotation(object.AnnotationVersioned) &&
		!bare.HasLabel(b.Labeller.App.Key) && !bare.HasLabel(object.LabelApp) && !bare.HasLabel(object.LabelOrphaned) {
		b.retired = append(b.retired, bare)
	}
	return change
}

// rewrite points a manifest's references at the current versions, in place.
func (b *builder) rewrite(manifest *object.Object) {
	if err := b.references.Rewrite(manifest); err != nil {
		b.fail(CodeRuleFailed, manifest, fmt.Sprintf("Rewriting references of resource '%s': %v", manifest, err), "")
	}
}

// usersOfVersions maps the key of each version that will still be referred to
// after this plan to one of its users.
func (b *builder) usersOfVersions() map[object.Key]*object.Object {
	// The pods of these workloads end before pruning begins, or with it.
	replaced := map[string]bool{}
	var users []*object.Object
	for _, change := range b.plan.Changes {
		if change.Desired != nil && change.Strategy != Skip {
			users = append(users, change.Desired)
		} else if change.Live != nil && !change.Destroys() {
			users = append(users, change.Live)
		}
		if association, found := change.Object().Label(object.LabelAssociation); found && change.endsItsPods() {
			replaced[association] = true
		}
	}
	for _, o := range b.plan.Bystanders {
		if !o.Is(object.Job, object.Pod) || b.Checker.Running(o) {
			users = append(users, o)
		}
	}
	for _, o := range b.Members {
		if o.Is(object.Pod) && !o.HasOwnIdentity() && !o.Terminating() && !replaced[b.association(o)] && b.Checker.Running(o) {
			users = append(users, o)
		}
	}

	used := map[object.Key]*object.Object{}
	for _, user := range users {
		for _, key := range b.references.Used(user) {
			used[key] = user
		}
	}
	return used
}

// endsItsPods reports whether the change is over only when the workload's present pods are.
func (c *Change) endsItsPods() bool {
	if c.Destroys() {
		return true
	}
	o := c.Object()
	partition, _ := o.Int("spec", "updateStrategy", "rollingUpdate", "partition")
	return c.Wait == WaitReconcile && c.Strategy != Skip &&
		o.Is(object.Deployment, object.StatefulSet, object.DaemonSet) &&
		o.Text("spec", "updateStrategy", "type") != "OnDelete" && partition == 0 &&
		!o.Bool("spec", "paused") && !o.HasAnnotation(object.AnnotationMinimumReplicas)
}
