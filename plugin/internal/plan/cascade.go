package plan

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// CodeCascade is the finding for a deletion that would take a wanted object with it.
const CodeCascade check.Code = "cascading-delete"

// containers indexes Namespaces and CRDs by what they hold.
type containers map[contents]*object.Object

// contents is a namespace or a kind.
type contents struct {
	namespace string
	kind      schema.GroupKind
}

// add ignores an object that is neither a Namespace nor a CRD.
func (c containers) add(o *object.Object) {
	if kind, defines := o.DefinedKind(); defines {
		c[contents{kind: kind}] = o
	} else if o.IsNamespace() {
		c[contents{namespace: o.Name()}] = o
	}
}

// around returns a container whose deletion takes o with it, or nil.
func (c containers) around(o *object.Object) *object.Object {
	if len(c) == 0 {
		return nil
	}
	return cmp.Or(c[contents{namespace: o.Namespace()}], c[contents{kind: o.GroupKind()}])
}

// fate works out what the cluster deletes by itself once the plan's deletions are done.
type fate struct {
	*builder
	containers containers
	byUID      map[string]*object.Object
	// deleted holds the UIDs that the plan deletes, and doomed remembers answers.
	deleted, doomed map[string]bool
}

func (b *builder) newFate() *fate {
	f := &fate{
		builder: b, containers: containers{},
		byUID: map[string]*object.Object{}, deleted: map[string]bool{}, doomed: map[string]bool{},
	}
	for _, o := range b.live {
		f.byUID[o.UID()] = o
	}
	for _, change := range b.plan.Changes {
		if change.Destroys() {
			f.deleted[change.Live.UID()] = true
			f.containers.add(change.Live)
		}
	}
	return f
}

// goes reports whether a live object will be gone.
func (f *fate) goes(o *object.Object) bool {
	if doomed, known := f.doomed[o.UID()]; known {
		return doomed
	}
	// Owner references can form a loop.
	f.doomed[o.UID()] = false
	doomed := f.deleted[o.UID()] || o.Terminating() || f.takenBy(o) != nil || f.abandoned(o)
	f.doomed[o.UID()] = doomed
	return doomed
}

// abandoned reports whether the garbage collector is already due to delete o.
func (f *fate) abandoned(o *object.Object) bool {
	owners := o.Owners()
	return len(owners) > 0 && !slices.ContainsFunc(owners, func(owner object.Owner) bool { return !f.GoneOwners[owner.UID] })
}

// takenBy returns an object whose end is also that of o, or nil.
func (f *fate) takenBy(o *object.Object) *object.Object {
	if container := f.containers.around(o); container != nil {
		return container
	}
	if parent := f.live[parentOf(o)]; parent != nil && f.goes(parent) {
		return parent
	}
	var last *object.Object
	for _, reference := range o.Owners() {
		owner := f.byUID[reference.UID]
		switch {
		case owner != nil && f.goes(owner):
			last = owner
		case !f.GoneOwners[reference.UID]:
			return nil
		}
	}
	return last
}

// parentOf names the object that a controller deletes o with, although o has no owner reference.
func parentOf(o *object.Object) object.Key {
	switch {
	case o.Is(object.Endpoints):
		return object.Key{Namespace: o.Namespace(), Kind: object.Service.Kind, Name: o.Name()}
	case o.Is(object.Secret) && o.Text("type") == "kubernetes.io/service-account-token":
		account, _ := o.Annotation("kubernetes.io/service-account.name")
		return object.Key{Namespace: o.Namespace(), Kind: object.ServiceAccount.Kind, Name: account}
	}
	return object.Key{}
}

// guardContainers finds the deletions that would take along what the app wants
// or has promised to keep. They stop a deploy, and a delete warns of them.
func (b *builder) guardContainers() {
	wanted := b.wanted()
	b.guardReplacements(wanted)
	if !slices.ContainsFunc(b.plan.Changes, (*Change).Destroys) {
		return
	}

	fate := b.newFate()
	for _, o := range wanted {
		cause := fate.takenBy(o)
		if cause == nil || cause.Terminating() {
			continue
		}
		finding := check.Finding{
			Code: CodeCascade, Severity: check.Warning, Position: o.Source.Position,
			Message: fmt.Sprintf("Deleting %s also deletes %s, which is meant to stay", cause, o),
		}
		if !b.Deleting {
			finding.Severity = check.Error
			finding.Message = fmt.Sprintf("Deleting %s would also delete %s, which the app still wants", cause, o)
			finding.Remedy = fmt.Sprintf("keep the %s in the input, drop both, or annotate the live %[1]s with %s=orphan",
				cause.Kind(), object.AnnotationDeleteStrategy)
		}
		b.findings = append(b.findings, finding)
	}
	if !b.Deleting {
		b.guardUsedStorage(wanted)
		b.spareHome()
	}
}

// wanted returns the objects that must outlive the plan, as they will be.
func (b *builder) wanted() []*object.Object {
	wanted := slices.Clone(b.plan.Bystanders)
	for _, change := range b.plan.Changes {
		if change.Desired != nil || change.Strategy == Orphan {
			after := cmp.Or(change.Write, change.Live, change.Desired)
			if change.Strategy == Skip {
				after = change.Live
			}
			wanted = append(wanted, &object.Object{Content: after.Content, Source: change.Object().Source})
		}
	}
	return wanted
}

// guardReplacements marks the objects that must not be deleted in order to be replaced.
func (b *builder) guardReplacements(wanted []*object.Object) {
	if !slices.ContainsFunc(b.plan.Changes, (*Change).MayReplace) {
		return
	}
	existing := slices.DeleteFunc(slices.Clone(wanted), func(o *object.Object) bool { return o.UID() == "" })
	dependents, users := b.dependents(existing), usersOfStorage(existing, false)
	for _, change := range b.plan.Changes {
		if !change.MayReplace() {
			continue
		}
		container := containers{}
		container.add(change.Live)
		inside := -1
		if len(container) > 0 {
			inside = slices.IndexFunc(existing, func(o *object.Object) bool { return container.around(o) != nil })
		}
		switch key := change.Live.Key(); {
		case inside >= 0:
			change.Shelters = existing[inside].String()
		case b.isHome(change.Live):
			change.Shelters = "the app's record"
		case dependents[key] != nil:
			change.Shelters = dependents[key].String()
		case users.of(key) != nil:
			change.Shelters = fmt.Sprintf("the data that %s uses", users.of(key))
		}
		if change.Shelters != "" && change.Strategy == AlwaysReplace {
			b.fail(CodeCascade, change.Desired, fmt.Sprintf("Replacing %s would also delete %s", change.Live, change.Shelters),
				"remove its "+object.AnnotationUpdateStrategy)
		}
	}
}

// dependents maps an object's key to one of the existing objects that the cluster would delete with it.
// Those that the plan creates anew in any case do not count.
func (b *builder) dependents(existing []*object.Object) map[object.Key]*object.Object {
	keys, renewed := map[string]object.Key{}, map[object.Key]bool{}
	for _, change := range b.plan.Changes {
		if change.MayReplace() {
			keys[change.Live.UID()] = change.Live.Key()
			renewed[change.Live.Key()] = change.Strategy == AlwaysReplace
		}
	}
	dependents := map[object.Key]*object.Object{}
	for _, o := range existing {
		if renewed[o.Key()] {
			continue
		}
		dependents[parentOf(o)] = o
		if owners := o.Owners(); len(owners) == 1 {
			dependents[keys[owners[0].UID]] = o
		}
	}
	return dependents
}

// spareHome keeps the Namespace that holds the record for as long as the app exists.
func (b *builder) spareHome() {
	b.plan.Changes = slices.DeleteFunc(b.plan.Changes, func(change *Change) bool {
		if !change.Destroys() || !b.isHome(change.Live) {
			return false
		}
		b.spare(change.Live, "it holds the app's record, and goes when the app is deleted")
		return true
	})
}

func (b *builder) isHome(o *object.Object) bool { return o.IsNamespace() && o.Name() == b.Home }
