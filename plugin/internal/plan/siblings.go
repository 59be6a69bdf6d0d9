package plan

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Siblings is what the other apps of a project mean for one app's plan. The zero value is none.
type Siblings struct {
	// Leaving holds the members that another app takes over, with its name. They are not deleted.
	Leaving map[object.Key]string
	// Arriving holds the live objects that the app takes over from another.
	Arriving map[object.Key]*object.Object
	// Staying holds the objects of its givers that this run does not touch, which may still use what arrives.
	Staying []*object.Object
	// Definitions are the writes of CRDs that come before this app's turn.
	Definitions []*Change
}

// Defines reports whether an earlier app writes the CRD of a kind.
func (s Siblings) Defines(kind schema.GroupKind) bool {
	return slices.ContainsFunc(s.Definitions, func(change *Change) bool {
		defined, _ := change.Desired.DefinedKind()
		return defined == kind
	})
}

// NewKinds returns the kinds whose CRDs the earlier apps create.
func (s Siblings) NewKinds() (kinds []schema.GroupKind) {
	for _, change := range s.Definitions {
		if kind, _ := change.Desired.DefinedKind(); change.Op == Create {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// objects returns the live objects of other apps that a plan has to know.
func (s Siblings) objects() []*object.Object {
	objects := slices.Collect(maps.Values(s.Arriving))
	for _, change := range s.Definitions {
		if change.Live != nil {
			objects = append(objects, change.Live)
		}
	}
	return objects
}

// crds returns the CRDs as the earlier apps write them.
func (s Siblings) crds() (manifests []*object.Object) {
	for _, change := range s.Definitions {
		manifests = append(manifests, change.Desired)
	}
	return manifests
}

// handOver keeps a member that another app takes over, and reports whether it is one.
func (p *pruner) handOver(o *object.Object) bool {
	taker, leaving := p.Siblings.Leaving[o.Key()]
	if leaving {
		p.leave(o)
		p.plan.Notes = append(p.plan.Notes, fold.About("Handing ", o, fmt.Sprintf(" over to app '%s'", taker)))
	}
	return leaving
}
