package ready

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Checker holds what a whole run's checks have in common. Its zero value applies the built-in rules.
type Checker struct {
	// Config supplies the user's wait rules. It may be nil.
	Config *config.Config
	// CustomResources awaits custom resources that have no rule, by kstatus.
	CustomResources bool
	// IgnoreFailingAPIServices counts an unavailable APIService as done.
	IgnoreFailingAPIServices bool
	// LoadBalancersOptional counts a Service as done before its load balancer has an address.
	LoadBalancersOptional bool
}

// Wait is what a check knows besides the object.
type Wait struct {
	// Instance marks an object made from generateName, which is awaited to its end.
	Instance bool
	// Started is when the wait began.
	Started, Now time.Time
	// Children have the object's association label.
	Children []*object.Object
	// Manifest may be nil. Its annotations win over the live ones, since an
	// object that the app only refers to is never written.
	Manifest *object.Object
	// BeforeChanges is the object as it was before a deploy that has changed it, or something
	// that it follows. Otherwise it is nil. A failure that it already shows gets time to clear.
	BeforeChanges *object.Object
	// Memory may be nil, and then no condition times out.
	Memory *Memory
}

func (w Wait) annotation(o *object.Object, key string) (string, bool) {
	if w.Manifest != nil {
		if value, found := w.Manifest.Annotation(key); found {
			return value, true
		}
	}
	return o.Annotation(key)
}

// Check returns the state of a live object.
func (c Checker) Check(o *object.Object, w Wait) State {
	state := c.byKind(o, w)
	if text, found := w.annotation(o, object.AnnotationWaitFor); found {
		// A real failure means that what the user waits for will not come.
		if wanted := checkWaitFor(o, text); wanted.Phase != Ongoing || state.Phase != Failed {
			state = wanted
		}
	}
	if o.Terminating() && !c.outcomeCounts(o, w, state) {
		return Deleting(o)
	}
	if state.Phase == Failed && c.isStale(o, state, w) {
		return awaitRecovery(state, w)
	}
	return state
}

// outcomeCounts reports whether state still counts for a terminating object. A
// TTL of zero deletes a run as it ends, maybe before its end was seen.
func (c Checker) outcomeCounts(o *object.Object, w Wait, state State) bool {
	switch {
	case state.Phase == Ongoing:
		return false
	case isKappControllerKind(o):
		return state.Phase == Failed
	case o.Is(object.Pod):
		// Deleting a running pod also ends it, and that is no outcome of its own.
		return w.Instance && o.Text("status", "phase") == podSucceeded
	case o.Is(object.Job) || w.Instance && isRun(o):
		return hasEnded(o)
	}
	return w.Instance && c.rule(o) != nil
}

func (c Checker) byKind(o *object.Object, w Wait) State {
	if isKappControllerKind(o) {
		return checkKappControllerKind(o)
	}
	if rule := c.rule(o); rule != nil {
		return checkRule(o, rule, w)
	}
	if check := runCheck(o); w.Instance && check != nil {
		return check(o, w)
	}
	if check := c.builtIn(o); check != nil {
		return check(o, w)
	}
	return checkUnawaited(o)
}

// builtIn returns nil for kinds that are done as soon as they are written.
func (c Checker) builtIn(o *object.Object) func(*object.Object, Wait) State {
	switch o.GroupKind() {
	case object.CustomResourceDefinition:
		return checkCRD
	case object.APIService:
		return c.checkAPIService
	case object.Pod:
		return checkPod
	case object.Service:
		return c.checkService
	case object.Deployment:
		return checkDeployment
	case object.ReplicaSet:
		// One that a controller made is judged through that.
		if !slices.ContainsFunc(o.Owners(), func(owner object.Owner) bool { return owner.Controller }) {
			return checkReplicaSet
		}
	case object.DaemonSet:
		return checkDaemonSet
	case object.StatefulSet:
		return checkStatefulSet
	case object.Job:
		return checkJob
	}
	if c.CustomResources && isCustom(o) {
		return checkCustom
	}
	return nil
}

func (c Checker) rule(o *object.Object) *config.WaitRule {
	if c.Config == nil {
		return nil
	}
	return c.Config.WaitRule(o)
}

// Awaits is false when any such object is done as soon as it is written, so that no watch is needed.
func (c Checker) Awaits(o *object.Object) bool {
	return c.builtIn(o) != nil || c.hasOwnRule(o) || isKappControllerKind(o) || o.Terminating()
}

func (c Checker) hasOwnRule(o *object.Object) bool {
	return o.HasAnnotation(object.AnnotationWaitFor) || c.rule(o) != nil
}

// Running reports whether an instance has yet to end, and so must not be pruned.
func (c Checker) Running(instance *object.Object) bool {
	if isRun(instance) && c.rule(instance) == nil {
		return !hasEnded(instance)
	}
	// A script that cannot read an early status has not seen the end either.
	if rule := c.rule(instance); rule != nil {
		state, err := applyRule(instance, rule, Wait{})
		return err != nil || state.Phase == Ongoing
	}
	return c.hasOwnRule(instance) && c.Check(instance, Wait{Instance: true}).Phase == Ongoing
}

// NeedsChildren returns the kinds whose objects Check must find in Wait.Children.
func NeedsChildren(o *object.Object) []schema.GroupKind {
	if o.Is(object.Deployment) && o.HasAnnotation(object.AnnotationMinimumReplicas) {
		return []schema.GroupKind{object.ReplicaSet}
	}
	return nil
}

// ShownChildren returns the kinds to show under an object that is not ready.
func ShownChildren(o *object.Object) []schema.GroupKind {
	if o.HasAnnotation(object.AnnotationDisableAssociatedWait) {
		return nil
	}
	switch o.GroupKind() {
	case object.Deployment:
		return []schema.GroupKind{object.ReplicaSet, object.Pod}
	case object.StatefulSet:
		return []schema.GroupKind{object.PersistentVolumeClaim, object.Pod}
	case object.ReplicaSet, object.DaemonSet, object.Job:
		return []schema.GroupKind{object.Pod}
	}
	return nil
}
