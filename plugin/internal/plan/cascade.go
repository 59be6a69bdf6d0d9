package plan

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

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

// forecast works out what the cluster deletes by itself once the plan's deletions are done.
type forecast struct {
	*snapshot
	containers containers
	byUID      map[string]*object.Object
	// deleted holds the UIDs that the plan deletes, and gone remembers the answers of goes.
	deleted, gone map[string]bool
}

func newForecast(d *draft) *forecast {
	f := &forecast{
		snapshot: d.snapshot, containers: containers{},
		byUID: map[string]*object.Object{}, deleted: map[string]bool{}, gone: map[string]bool{},
	}
	for _, o := range d.live {
		f.byUID[o.UID()] = o
	}
	for _, change := range d.plan.Changes {
		if change.Destroys() {
			f.deleted[change.Live.UID()] = true
			f.containers.add(change.Live)
		}
	}
	return f
}

// goes reports whether a live object will be gone.
func (f *forecast) goes(o *object.Object) bool {
	if gone, known := f.gone[o.UID()]; known {
		return gone
	}
	// Owner references can form a loop.
	f.gone[o.UID()] = false
	gone := f.deleted[o.UID()] || o.Terminating() || f.takenBy(o) != nil || f.abandoned(o)
	f.gone[o.UID()] = gone
	return gone
}

// abandoned reports whether the garbage collector is already due to delete o.
func (f *forecast) abandoned(o *object.Object) bool {
	owners := o.Owners()
	return len(owners) > 0 && !slices.ContainsFunc(owners, func(owner object.Owner) bool { return !f.GoneOwners[owner.UID] })
}

// takenBy returns an object whose end is also that of o, or nil.
func (f *forecast) takenBy(o *object.Object) *object.Object {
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

// goesWith returns the object whose deletion the plan sends and that takes o along, which may be o itself.
func (f *forecast) goesWith(o *object.Object) *object.Object {
	// Owner references can form a loop.
	for seen := sets.New[*object.Object](); !f.deleted[o.UID()] && !seen.Has(o); {
		seen.Insert(o)
		o = cmp.Or(f.takenBy(o), o)
	}
	return o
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
