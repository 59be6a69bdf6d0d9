// Package engine runs a plan: it starts each change when the last of its
// dependencies ends, writes it, and watches it until it is done. It reports
// through events and never prints.
package engine

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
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
	// Members selects the app's objects.
	Members kube.Query
	// Listings are those of Members. Watches go on from them, so nothing is missed or listed twice.
	Listings map[schema.GroupKind]*kube.Listing
}

// Resource returns the resource of an object in the plan.
func (c Cluster) Resource(o *object.Object) kube.Resource { return c.Resources[o.GroupVersionKind()] }

// Options say how a plan is run.
type Options struct {
	Limits
	Checker ready.Checker
	Merge   merge.Options
	// Labeller knows the app's label, which orphaning removes, and fits a manifest to an object that a create runs into.
	Labeller prepare.Labeller
	// Masker hides secret values in a conflict's report. It is nil if the user asked to see them.
	Masker *diff.Masker
	// FieldValidation is passed to the server with each write.
	FieldValidation string
	// OnWarning gets the server's warnings about a change. It may be called concurrently.
	OnWarning func(change *plan.Change, text string)
	// Gate is passed before every write. An error from it fails the change.
	Gate kube.Gate
	// CheckOwner returns why the app may not take over an object that a create runs into. It may be called concurrently.
	CheckOwner func(ctx context.Context, manifest, live *object.Object) error
	// MakeRoom, if set, is told of a write that a quota refused, and reports whether
	// it is worth sending again. It may be called concurrently.
	MakeRoom func(ctx context.Context, refused object.Key, refusal error) bool
	// BeforeDelete, if set, is called just before a deletion is sent, also that of a
	// replacement. An error from it fails the change. It may be called concurrently.
	BeforeDelete func(ctx context.Context, c *plan.Change) error

	// Written holds the results of changes that were applied before the run.
	Written map[*plan.Change]*object.Object
	// Rejected holds changes that fail without being sent.
	Rejected map[*plan.Change]error
	// Last, if set, is held until every other write is done, and BeforeLast is called first.
	Last       *plan.Change
	BeforeLast func(context.Context) error
}

// replaceGrace lets an object that was deleted in order to be replaced come back when the run stops.
const replaceGrace = 45 * time.Second

// errStopped ends the changes that are under way when another fails or time runs out.
var errStopped = errors.New("stopped")

// run is what the changes of one run share.
type run struct {
	Options
	cluster Cluster
	plan    *plan.Plan
	// writes and checks are semaphores.
	writes, checks chan struct{}
	observer       *observer
	precedence     precedence
	reports        chan report
	emit           func(Event)
	// lastFinished is when a change last ended, or else when the run began.
	lastFinished atomic.Pointer[time.Time]
}

// Run carries out a plan and passes its events to handle. Cancelling ctx stops
// new writes. The result is complete even if there is an error.
func Run(ctx context.Context, p *plan.Plan, cluster Cluster, opts Options, handle func(Event)) (*Result, error) {
	members, err := labels.Parse(cluster.Members.Labels)
	if err != nil {
		return &Result{}, err
	}
	events := newQueue(handle)
	defer events.drain()

	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	var watches sync.WaitGroup
	defer watches.Wait()
	defer stopWatching()

	r := &run{
		Options: opts, cluster: cluster, plan: p,
		writes:     make(chan struct{}, opts.Concurrency),
		checks:     make(chan struct{}, opts.WaitConcurrency),
		observer:   newObserver(watching, &watches, cluster, members, p),
		precedence: newPrecedence(p),
		reports:    make(chan report, len(p.Changes)),
		emit:       events.push,
	}
	r.lastFinished.Store(new(time.Now()))
	r.emit(Started{now(), p})
	r.watchAhead()
	result, err := newScheduler(ctx, r).run()
	r.emit(Finished{now(), err})
	return result, err
}

// watchAhead starts the watches that the plan is sure to need, so that they are open before the first write returns.
func (r *run) watchAhead() {
	for _, change := range r.plan.Changes {
		if target := change.Target(); change.Wait == plan.WaitReconcile && r.awaits(change) && r.cluster.Listings[target.GroupKind()] != nil {
			r.observer.watchKind(r.cluster.Resource(target))
		}
	}
}

// awaits reports whether the change's object can be unready once it is written.
func (r *run) awaits(change *plan.Change) bool {
	// A Service gets its address with the write, unless a load balancer has to supply one.
	target := change.Target()
	if target.Is(object.Service) && target.Text("spec", "type") != "LoadBalancer" {
		return false
	}
	return change.Series != nil || r.Checker.Awaits(target)
}
