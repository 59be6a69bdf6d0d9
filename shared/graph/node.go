// Package graph orders the changes of a deploy: by change groups and rules, by
// kapp's built-in order, and by dependencies read from the manifests.
//
// A rule puts one set of nodes before another. Both sets meet in a join vertex,
// so edges grow with objects plus rules and never with their product.
package graph

import "github.com/kubectlkapp/kubectl-kapp/shared/object"

// Action is what happens to an object, as change rules see it.
type Action int

// The actions.
const (
	// Upsert covers creating, updating, awaiting and leaving unchanged.
	Upsert Action = iota
	// Delete covers deleting and orphaning.
	Delete
)

// String returns the word that starts a rule: "upsert" or "delete".
func (a Action) String() string {
	if a == Delete {
		return "delete"
	}
	return "upsert"
}

// Node is one object's part in a deploy.
type Node struct {
	// Object is the manifest of an upsert, or the live copy of a deletion.
	Object *object.Object
	Action Action
	// Exists says that the object of an upsert is in the cluster already.
	Exists bool
	// Live is that object, where the caller has read it.
	Live *object.Object
	// Unchanged says that nothing will be written.
	Unchanged bool
	// Settled says that the object is unchanged, and ready or never awaited.
	// A cycle through it is only a warning.
	Settled bool
	// Foreign marks an object that only inherited the app's label. It takes no part in rules.
	Foreign bool
	Stage   Stage
}

// Binding is one changeGroupBindings or changeRuleBindings entry of a user's Config.
type Binding struct {
	Matches func(*object.Object) bool
	Group   string
	Rules   []string
	// IgnoreIfCyclical makes the rules optional: a pair that would close a cycle is dropped.
	IgnoreIfCyclical bool
	Position         object.Position
}

// Options holds what orders a deploy besides its objects.
type Options struct {
	Bindings []Binding
	Needs    []Need
	// PruneFirst puts deletions before upserts, where no rule says otherwise.
	PruneFirst bool
	// EarlyPostHooks lets post- hooks start before the objects are ready.
	EarlyPostHooks bool
	// Bystanders belong to the app but not to this run. They only declare groups.
	Bystanders []*object.Object
}
