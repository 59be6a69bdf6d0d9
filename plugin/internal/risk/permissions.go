package risk

import (
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// changesPermissions reports whether a change grants or revokes something through RBAC.
// A hook's grant counts even if the plan removes it again, since the hook's Job runs with it.
func changesPermissions(c *plan.Change) bool {
	if !c.Writes() || !c.Object().Is(object.Role, object.ClusterRole, object.RoleBinding, object.ClusterRoleBinding) {
		return false
	}
	before := c.Before
	switch {
	case c.Op == plan.Delete:
		return deletes(c)
	case c.Op == plan.Update && before == nil:
		// A hook that is made anew has no diff against the one that it replaces.
		before = c.Live
	}
	return slices.ContainsFunc(diff.Fields(before, c.After), decidesAccess)
}

func decidesAccess(f diff.Field) bool {
	switch f.Steps[0].Key {
	case "rules", "aggregationRule":
		return true
	case "subjects", "roleRef":
		// The server fills in the group, which follows from the kind.
		return f.Steps[len(f.Steps)-1].Key != "apiGroup"
	}
	// By convention, such a label adds a ClusterRole's rules to another's.
	return strings.HasPrefix(f.Path, "metadata.labels") && strings.Contains(f.Path, "aggregate-to-")
}
