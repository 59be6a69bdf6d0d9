// Package engine runs a plan: it writes and awaits each change, and starts each such
// action when the last one before it has succeeded. It reports through events and never prints.
package engine

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Limits bound a run.
type Limits struct {
	// Concurrency is the number of writes in flight, and WaitConcurrency that of readiness checks.
	Concurrency, WaitConcurrency int
	// A blocked write is sent again every ApplyInterval, for ApplyTimeout.
	ApplyTimeout, ApplyInterval time.Duration
	// WaitTimeout is the longest time in which no change finishes.
	WaitTimeout time.Duration
	// ResourceTimeout is the longest wait for one object, or zero for no limit.
	ResourceTimeout time.Duration
	// WaitInterval is how often a wait rule that reads the clock is run again.
	WaitInterval time.Duration
	// Without these, a run finishes all that does not follow a failure.
	ExitOnApplyError, ExitOnWaitError bool
}

// Cluster is the cluster as planning saw it.
type Cluster struct {
	Client *kube.Client
	// Resources has the resource of every object in the plan.
	Resources map[schema.GroupVersionKind]kube.Resource
	// Query lists the app's objects, and Selector is its label selector.
	Query    kube.Query
	Selector labels.Selector
	// Listings are those of Query. Watches go on from them, so nothing is missed or listed twice.
	Listings map[schema.GroupKind]*kube.Listing
}

// Resource returns the resource of an object in the plan.
func (c Cluster) Resource(o *object.Object) kube.Resource { return c.Resources[o.GroupVersionKind()] }

// Options say how a plan is run. The functions may be called concurrently.
type Options struct {
	Limits
	plan.Rules
	// Masker hides secret values in a conflict's report. It is nil if the user asked to see them.
	Masker *diff.Masker
	// FieldValidation is passed to the server with each write.
	FieldValidation string
	// Edges order actions beyond what the plan does.
	Edges []Edge
	// Known holds the writes that are not sent, because their result is known already.
	Known map[*plan.Change]Response
	// NewKinds were defined by another app only just now.
	NewKinds []schema.GroupKind

	// OnWarning gets the server's warnings about a change.
	OnWarning func(change *plan.Change, text string)
	// Gate is passed before every write. An error from it fails the change.
	Gate kube.Gate
	// CheckOwner returns why the app may not take over an object that a create runs into.
	CheckOwner func(ctx context.Context, manifest, live *object.Object) error
	// MakeRoom is told of a write that a quota refused, and reports whether it is worth sending again.
	MakeRoom func(ctx context.Context, refused object.Key, refusal error) bool
	// BeforeDelete is called just before a deletion is sent, also that of a replacement. An error from it fails the change.
	BeforeDelete func(ctx context.Context, c *plan.Change) error
	// OnSuccess is called once a change has succeeded, before any that follows it starts. An error from it fails the run. It may be nil.
	OnSuccess func(ctx context.Context, c *plan.Change) error
}

// Response is the result of a write: the object as it then is, or an error.
type Response struct {
	Object *object.Object
	Err    error
}

// errStopped ends the actions that are under way when another fails or time runs out.
var errStopped = errors.New("stopped")

// run is what the actions of one run share.
type run struct {
	Options
	cluster  Cluster
	plan     *plan.Plan
	pending  *rejection.Pending
	observer *observer
	emit     func(Event)
	// writes and checks are semaphores.
	writes, checks chan struct{}
	// written holds, for each change, when its write ended.
	written []atomic.Pointer[time.Time]
	// lastFinished is when a change last ended, or else when the run began.
	lastFinished atomic.Pointer[time.Time]
}

// newRun returns a run whose observer must be stopped.
func newRun(ctx context.Context, p *plan.Plan, cluster Cluster, opts Options, handle func(Event)) *run {
	var handling sync.Mutex
	r := &run{
		Options: opts, cluster: cluster, plan: p,
		pending: rejection.NewPending(p), observer: newObserver(ctx, cluster, p),
		writes: make(chan struct{}, opts.Concurrency), checks: make(chan struct{}, opts.WaitConcurrency),
		written: make([]atomic.Pointer[time.Time], len(p.Changes)),
		emit: func(event Event) {
			handling.Lock()
			defer handling.Unlock()
			handle(event)
		},
	}
	r.lastFinished.Store(new(time.Now()))
	return r
}

// Run carries out a plan and passes its events to handle. Cancelling ctx stops
// new writes. The result is complete even if there is an error.
func Run(ctx context.Context, p *plan.Plan, cluster Cluster, opts Options, handle func(Event)) (*Result, error) {
	r := newRun(ctx, p, cluster, opts, handle)
	defer r.observer.stop()
	r.emit(Started{now(), p})
	// The watches that the plan is sure to need are opened before the first write returns.
	for _, change := range p.Changes {
		if target := change.Target(); r.mayBeUnready(change) && cluster.Listings[target.GroupKind()] != nil {
			r.observer.watchKind(cluster.Resource(target))
		}
	}
	result, err := newScheduler(ctx, r).walk()
	r.emit(Finished{now(), err})
	return result, err
}

// CreateAhead creates the object of one change, whatever the plan puts before it. The result belongs in Options.Known.
func CreateAhead(ctx context.Context, p *plan.Plan, node int, cluster Cluster, opts Options, handle func(Event)) (*object.Object, error) {
	r := newRun(ctx, p, cluster, opts, handle)
	defer r.observer.stop()
	for other := range r.written {
		// No other write is to come, so none can cure a refusal.
		r.written[other].Store(&time.Time{})
	}
	w := &writer{task: r.task(node), writing: ctx, waiting: ctx}
	created, err := w.post(w.change.Write)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), ApplyError(w.change, err))
	}
	return created, nil
}

// mayBeUnready reports whether a change awaits an object that can be unready once it is written.
func (r *run) mayBeUnready(change *plan.Change) bool {
	// A Service gets its address with the write, unless a load balancer has to supply one.
	target := change.Target()
	if change.Wait != plan.WaitReconcile || target.Is(object.Service) && target.Text("spec", "type") != "LoadBalancer" {
		return false
	}
	return change.AwaitsEnd() || r.Checker.Awaits(target)
}

// task is what an action knows of its change.
type task struct {
	*run
	node     int
	change   *plan.Change
	resource kube.Resource
}

// planned returns the change as the plan has it, which events name. That of a hook's write may have been fitted to the cluster since.
func (t task) planned() *plan.Change { return t.plan.Changes[t.node] }

func (r *run) task(node int) task {
	change := r.plan.Changes[node]
	return task{r, node, change, r.cluster.Resource(change.Target())}
}
