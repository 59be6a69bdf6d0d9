package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// report is a task's news for the scheduler.
type report struct {
	node    int
	outcome Outcome
	// ended is set on the task's last report, with err unless it succeeded or was stopped.
	ended bool
	err   error
}

// scheduler walks the graph. Only its own goroutine touches it.
type scheduler struct {
	shared *run
	// interrupted is the caller's context. Ending writing stops new requests, and ending waiting stops waits.
	interrupted, writing, waiting context.Context
	stopWriting, stopWaiting      context.CancelFunc

	walk   *graph.Walk
	result *Result
	// passed marks the nodes whose dependents have been released.
	passed []bool
	// queued tasks wait for a slot, and active ones have been started.
	queued []int
	active int
	// awaited holds the applied changes that are not done, and idle fires when none has finished for too long.
	awaited map[int]bool
	idle    *time.Timer
	// last is Options.Last once it is being held, and beforeLast marks the writes that it still waits for.
	last       []int
	beforeLast map[int]bool
	errs       []error
}

func newScheduler(ctx context.Context, r *run) *scheduler {
	s := &scheduler{
		shared: r, interrupted: ctx,
		walk:       r.plan.Graph.Walk(),
		result:     &Result{Outcomes: make([]Outcome, len(r.plan.Changes))},
		passed:     make([]bool, len(r.plan.Changes)),
		awaited:    map[int]bool{},
		beforeLast: map[int]bool{},
		idle:       time.NewTimer(r.WaitTimeout),
	}
	s.idle.Stop()
	s.writing, s.stopWriting = context.WithCancel(ctx)
	s.waiting, s.stopWaiting = context.WithCancel(s.writing)
	for node, change := range r.plan.Changes {
		s.result.Outcomes[node] = Outcome{Change: change, State: change.State}
		if change == r.Last {
			after := r.plan.Graph.Downstream(node)
			for other, change := range r.plan.Changes {
				if other != node && !after[other] && change.Writes() {
					s.beforeLast[other] = true
				}
			}
		}
	}
	return s
}

func (s *scheduler) run() (*Result, error) {
	defer s.stopWriting()

	s.release(s.walk.Start())
	for s.active > 0 || len(s.queued) > 0 && s.writing.Err() == nil {
		// A nil channel is never ready, so a slot is taken only for a task that can use it.
		var slots chan struct{}
		var stopped <-chan struct{}
		if len(s.queued) > 0 && s.writing.Err() == nil {
			slots, stopped = s.shared.writes, s.writing.Done()
		}
		select {
		case slots <- struct{}{}:
			s.start(s.queued[0])
			s.queued = s.queued[1:]
		case news := <-s.shared.reports:
			s.receive(news)
		case <-s.idle.C:
			s.timeOut()
		case <-stopped:
		}
	}

	return s.result, s.verdict()
}

// verdict returns nil only if every change has succeeded.
func (s *scheduler) verdict() error {
	left := s.result.With(Held, Unapplied, Unfinished, Failed)
	switch {
	case len(s.errs) > 0 || len(left) == 0:
		return Join(s.errs)
	case s.interrupted.Err() != nil:
		return context.Cause(s.interrupted)
	}
	stopped := ListError{Lead: "Stopped without finishing resources"}
	for _, outcome := range left {
		stopped.Items = append(stopped.Items, outcome.Change.Target().String())
	}
	return stopped
}

func (s *scheduler) start(node int) {
	s.active++
	t := &task{
		run: s.shared, node: node, change: s.shared.plan.Changes[node],
		writing: s.writing, waiting: s.waiting, holdsSlot: true,
	}
	go t.perform()
}

// release queues nodes whose dependencies are done. Those with nothing to do pass order on at once.
func (s *scheduler) release(nodes []int) {
	if s.waiting.Err() != nil {
		return
	}
	var released []*plan.Change
	for i := 0; i < len(nodes); i++ {
		node := nodes[i]
		switch change := s.shared.plan.Changes[node]; {
		case !change.Listed():
			s.result.Outcomes[node].Status = Succeeded
			nodes = append(nodes, s.walk.Done(node)...)
		case change == s.shared.Last && len(s.beforeLast) > 0:
			s.last = []int{node}
		default:
			released = append(released, change)
			s.queued = append(s.queued, node)
		}
	}
	if len(released) > 0 {
		s.shared.emit(Released{now(), released})
	}
}

func (s *scheduler) receive(news report) {
	s.result.Outcomes[news.node] = news.outcome
	if !news.ended {
		if len(s.awaited) == 0 {
			s.idle.Reset(s.shared.WaitTimeout)
		}
		s.awaited[news.node] = true
		if news.outcome.State.Unblocks {
			s.release(s.pass(news.node))
		}
		// Storage may stay in use until the last deletion has taken its user.
		if news.outcome.Change.Target().Is(object.PersistentVolume, object.PersistentVolumeClaim) {
			s.release(s.stopHoldingLast(news.node))
		}
		return
	}

	s.active--
	s.shared.lastFinished.Store(new(time.Now()))
	delete(s.awaited, news.node)
	if s.idle.Stop(); len(s.awaited) > 0 && s.waiting.Err() == nil {
		s.idle.Reset(s.shared.WaitTimeout)
	}
	switch {
	case news.outcome.Status == Succeeded:
		s.release(append(s.pass(news.node), s.stopHoldingLast(news.node)...))
	case news.err != nil:
		s.fail(news)
	}
}

// stopHoldingLast returns Options.Last if this node was all that still held it.
func (s *scheduler) stopHoldingLast(node int) (last []int) {
	if delete(s.beforeLast, node); len(s.beforeLast) == 0 {
		last, s.last = s.last, nil
	}
	return last
}

// pass returns the nodes that follow only this one, the first time that it is asked.
func (s *scheduler) pass(node int) []int {
	if s.passed[node] {
		return nil
	}
	s.passed[node] = true
	return slices.Clone(s.walk.Done(node))
}

func (s *scheduler) fail(news report) {
	inWrite := news.outcome.Status == Unapplied
	// Once the run is stopping, its first error is the one to report, unless another cost an object.
	var lost *lostError
	if s.waiting.Err() == nil || len(s.errs) == 0 || errors.As(news.err, &lost) {
		s.errs = append(s.errs, news.err)
	}
	switch {
	case inWrite && s.shared.ExitOnApplyError:
		s.stopWriting()
	case !inWrite && s.shared.ExitOnWaitError:
		// What is already released is still written, as in kapp. Otherwise an old
		// failure, which is seen at once, would block unrelated changes by chance.
		s.stopWaiting()
	}
}

func (s *scheduler) timeOut() {
	timeout := ListError{Lead: fmt.Sprintf("Timed out waiting after %s for resources", s.shared.WaitTimeout)}
	for node, outcome := range s.result.Outcomes {
		if s.awaited[node] && outcome.State.Phase == ready.Ongoing {
			timeout.Items = append(timeout.Items, outcome.Change.Target().String())
		}
	}
	if s.waiting.Err() == nil {
		s.errs = append(s.errs, timeout)
		s.stopWaiting()
	}
}
