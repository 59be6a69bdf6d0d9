package gather

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Cascade is what goes with a Namespace or CRD without being a row of the plan.
type Cascade struct {
	Container *object.Object
	Contents  []*object.Object
	// Err says why the contents may not be complete.
	Err error
}

// Keys returns the keys of the contents.
func (c Cascade) Keys() []string {
	keys := make([]string, len(c.Contents))
	for i, o := range c.Contents {
		keys[i] = o.Key().String()
	}
	return keys
}

// Without returns the part of the cascade that is not among the keys.
func (c Cascade) Without(keys []string) Cascade {
	known := sets.New(keys...)
	c.Contents = slices.DeleteFunc(slices.Clone(c.Contents), func(o *object.Object) bool { return known.Has(o.Key().String()) })
	return c
}

func (c Cascade) String() string {
	names := report.Names(c.Contents)
	slices.Sort(names)
	return fmt.Sprintf("%d objects that are not the app's: %s", len(names), report.Abridge(names, report.ListedAtMost))
}

// Announce warns of the cascade, if there is anything to say.
func (c Cascade) Announce(out *report.Reporter) {
	if c.Err != nil {
		out.Warn(fmt.Sprintf("Could not list all that goes with %s: %v", c.Container, c.Err))
	}
	if len(c.Contents) > 0 {
		out.Warn(fmt.Sprintf("Deleting %s also deletes %s", c.Container, c))
	}
}

// CascadeOf looks into a Namespace or CRD. It leaves out what the deletion of some other apps will have taken by then.
func (s *State) CascadeOf(ctx context.Context, container *object.Object, deletedFirst ...*State) Cascade {
	apps := append([]*State{s}, deletedFirst...)
	planned := sets.New[string]()
	for _, a := range apps {
		for _, o := range a.Members {
			// A claim that a StatefulSet made has the app's label, but is no row of the plan.
			if o.HasOwnIdentity() && (a == s || plan.DeleteStrategy(o) != plan.Orphan) || !o.HasOwnIdentity() && !plan.HoldsData(o) {
				planned.Insert(o.UID())
			}
		}
	}
	contents, _, err := s.Client.Contents(ctx, container, s.Query.Fallback)
	contents = slices.DeleteFunc(contents, func(o *object.Object) bool {
		return planned.Has(o.UID()) || slices.ContainsFunc(apps, func(a *State) bool { return a.isDisposable(o) })
	})
	return Cascade{container, contents, err}
}

// isDisposable recognises what nobody would miss: what every namespace has, what
// follows from another object or is on its way out, and the app's own bookkeeping.
func (s *State) isDisposable(o *object.Object) bool {
	return plan.ComesWithNamespace(o) || o.Terminating() && !plan.HoldsData(o) ||
		o.Is(object.Endpoints) || o.GroupKind().Group == "metrics.k8s.io" ||
		len(o.Owners()) > 0 && object.IsBuiltInGroup(o.GroupKind().Group) && !o.Is(object.PersistentVolumeClaim) ||
		s.App.IsRecordOrHistory(o)
}
