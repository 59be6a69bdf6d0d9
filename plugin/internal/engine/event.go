package engine

import (
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Event is something that happened in a run. Events arrive one at a time, and the run
// waits for each to be handled. They concern only the changes that are rows of the table.
type Event interface {
	// Time is when it happened, which may be before it is read.
	Time() time.Time
}

type stamp struct{ at time.Time }

func (s stamp) Time() time.Time { return s.at }

func now() stamp { return stamp{time.Now()} }

// Started opens every run.
type Started struct {
	stamp
	Plan *plan.Plan
}

// Released lists the changes whose last dependency has just ended.
type Released struct {
	stamp
	Changes []*plan.Change
}

// Retrying reports a write that failed and will be sent again.
type Retrying struct {
	stamp
	Change *plan.Change
	Err    error
}

// Applied reports that a change's write has returned, or that it needed none.
// Unless Err is set, at least one Observed follows.
type Applied struct {
	stamp
	Change *plan.Change
	Err    error
}

// Observed reports a new state of an applied change. Any phase but
// ready.Ongoing is its last.
type Observed struct {
	stamp
	Change *plan.Change
	State  ready.State
	// Children are shown under an unready workload. They never decide the result.
	Children []Child
}

// Child is a ReplicaSet, Pod or claim of a workload.
type Child struct {
	Object *object.Object
	State  ready.State
}

// Finished closes every run.
type Finished struct {
	stamp
	// Err is nil if every change succeeded.
	Err error
}
