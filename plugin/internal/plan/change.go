package plan

import (
	"cmp"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Op is what is done to an object, in the words of kapp's progress lines.
type Op string

// The operations.
const (
	Create Op = "create"
	Update Op = "update"
	Delete Op = "delete"
	// Exists waits for something else to create the object.
	Exists Op = "exists"
	Noop   Op = "noop"
)

// Wait is what is awaited after the operation.
type Wait string

// The waits.
const (
	WaitReconcile Wait = "reconcile"
	WaitDelete    Wait = "delete"
	WaitNothing   Wait = "noop"
)

// Change is what a plan does about one object, which may be nothing.
type Change struct {
	Op       Op
	Wait     Wait
	Strategy Strategy

	// Desired is the prepared manifest. It is nil for an object that is to go.
	Desired *object.Object
	// Live is the object as planning saw it, or nil.
	Live *object.Object
	// Write is the body of the POST or PUT.
	Write *object.Object
	// Before and After are the unmasked sides of the diff. Either may be nil.
	Before *object.Object
	After  *object.Object

	// Concessions are those under which Write was made.
	Concessions merge.Concessions
	// Warnings tell where the object will not become, or may not stay, what its manifest says.
	Warnings []fold.Line

	// Series is set on an instance of a generateName manifest.
	Series *Series
	// Hook is set on a step of a hook, and Stage places any change among hooks and sync waves.
	Hook  *HookStep
	Stage graph.Stage
	// State is the readiness of Live. It is empty without one.
	State ready.State
	// Drift lists other writers' changes that the write undoes.
	Drift []merge.Drift
	// Adopts is set when the write brings an existing object into the app.
	Adopts bool
	// Retired marks the routine deletion of an old version or instance.
	Retired bool
	// Held marks an object that a Replay leaves as it is, whatever its manifest says.
	Held bool
	// TakesAlong describes something wanted that would go if this object were deleted, which rules out replacing it.
	TakesAlong string
}

// Object returns the object as a plan shows it: an instance that is yet to be
// made is named "prefix*".
func (c *Change) Object() *object.Object { return cmp.Or(c.Desired, c.Live) }

// Target returns the object under its real name, as progress shows it.
func (c *Change) Target() *object.Object {
	if c.Series != nil {
		return cmp.Or(c.Write, c.Live, c.Desired)
	}
	return c.Object()
}

// Listed reports whether the change is a row of the table: it does or awaits something.
func (c *Change) Listed() bool { return c.Op != Noop || c.Wait != WaitNothing }

// Writes reports whether the change sends a request that alters the cluster.
func (c *Change) Writes() bool {
	return c.Op == Create || c.Op == Delete || c.Op == Update && c.Strategy != Skip
}

// Destroys reports whether the change deletes its object for good. A hook comes back when it next runs.
func (c *Change) Destroys() bool { return c.Op == Delete && c.Strategy != Orphan && c.Hook == nil }

// Event returns that of a hook's step, or "".
func (c *Change) Event() hook.Event {
	if c.Hook == nil {
		return ""
	}
	return c.Hook.Event
}

// AwaitsEnd reports whether a Pod or other run is awaited until it has ended, and not only until it is ready.
func (c *Change) AwaitsEnd() bool { return c.Series != nil || c.Event() != "" }

// MayReplace reports whether the change can delete its object in order to create it again.
func (c *Change) MayReplace() bool {
	return c.Op == Update && (c.Strategy == AlwaysReplace || c.Strategy == FallbackOnReplace)
}

// Series ties an instance to its generateName manifest.
type Series struct {
	// Key names the series in the app's record.
	Key string `json:"key"`
	// Hash is of the manifest.
	Hash string `json:"hash"`
}

// ShortName returns "kind/name", with the name that Target has.
func (c *Change) ShortName() string {
	return fold.Name(c.Target())
}
