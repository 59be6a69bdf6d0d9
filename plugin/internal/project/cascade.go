package project

import (
	"fmt"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// checkCascades refuses to delete a Namespace or CRD that another app of the run is about to use.
// An app's own guard sees only the objects that exist already.
func (p *clusterPlan) checkCascades() error {
	return each(p.nodes, func(_ int, n *node) error {
		if n.skipped {
			return nil
		}
		for _, change := range n.staged.Proposal.Changes {
			if !change.Destroys() || !plan.IsNamespaceOrCRD(change.Live) {
				continue
			}
			if i := slices.IndexFunc(p.nodes, func(other *node) bool { return other != n && other.uses(change.Live) }); i >= 0 {
				return fmt.Errorf("Refusing to delete %s, which app '%s' uses; keep it in an app of the project, or annotate it with %s=orphan",
					change.Live, p.nodes[i].Name, object.AnnotationDeleteStrategy)
			}
		}
		return nil
	})
}

// uses reports whether this run puts the app's record, or one of its objects, in a Namespace or under a CRD.
func (n *node) uses(container *object.Object) bool {
	if n.skipped || n.deletes {
		return false
	}
	kind, defines := container.DefinedKind()
	if !defines && n.target.Namespace == container.Name() {
		return true
	}
	return slices.ContainsFunc(n.staged.Desired.All(), func(o *object.Object) bool {
		if defines {
			return !o.IsReference() && o.GroupKind() == kind
		}
		return !o.IsReference() && o.Namespace() == container.Name()
	})
}
