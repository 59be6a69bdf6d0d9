// Package risk says what a reviewer should look at first in a plan. It reads only
// the changes, so it also suits a plan that has no graph or no cluster.
package risk

import (
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
)

// Risk is a way in which a change can do harm, as the JSON plan spells it.
type Risk string

// The risks.
const (
	DataLoss Risk = "dataLoss"
	Delete   Risk = "delete"
	Replace  Risk = "replace"
	// MayReplace is an update that becomes a replacement if the server refuses it.
	MayReplace  Risk = "mayReplace"
	ScaleToZero Risk = "scaleToZero"
	Restart     Risk = "restart"
	Permissions Risk = "permissions"
)

// All lists the risks, the gravest first.
var All = []Risk{DataLoss, Delete, Replace, MayReplace, ScaleToZero, Restart, Permissions}

var applies = map[Risk]func(*plan.Change) bool{
	DataLoss: losesData, Delete: deletes, Replace: replaces, MayReplace: mayReplace,
	ScaleToZero: scalesToZero, Restart: restarts, Permissions: changesPermissions,
}

// Of returns the risks of a change, the gravest first.
func Of(c *plan.Change) []Risk {
	return slices.DeleteFunc(slices.Clone(All), func(r Risk) bool { return !applies[r](c) })
}

// Destructive reports whether the risk is that an object or its data goes.
func (r Risk) Destructive() bool {
	return r == DataLoss || r == Delete || r == Replace || r == MayReplace
}

func losesData(c *plan.Change) bool {
	// What the cluster deletes along with its owner is only awaited.
	cascades := c.Op == plan.Noop && c.Wait == plan.WaitDelete && c.Hook == nil
	goes := deletes(c) || replaces(c) || mayReplace(c) || cascades
	return goes && plan.HoldsData(c.Live) || dropsClaims(c)
}

// deletes leaves out an old version or instance, which goes as a matter of routine, unless it holds data.
func deletes(c *plan.Change) bool { return c.Destroys() && (!c.Retired || plan.HoldsData(c.Live)) }

// replaces leaves out a hook, which is made anew each time that it runs.
func replaces(c *plan.Change) bool {
	return c.Op == plan.Update && c.Strategy == plan.AlwaysReplace && c.Hook == nil
}

// mayReplace leaves out a change to metadata alone, since labels and annotations are never immutable.
func mayReplace(c *plan.Change) bool {
	return updates(c) && c.Strategy == plan.FallbackOnReplace &&
		slices.ContainsFunc(diff.Fields(c.Before, c.After), func(f diff.Field) bool { return f.Steps[0].Key != "metadata" })
}

// updates reports whether a change writes over an object, and has both sides to compare. A hook's step may lack the old one.
func updates(c *plan.Change) bool { return c.Op == plan.Update && c.Writes() && c.Before != nil }
