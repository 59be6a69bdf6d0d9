package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
)

// update is an action's news for the scheduler.
type update struct {
	action  Action
	outcome Outcome
	// ended is set on the action's last update, with err unless it succeeded.
	ended bool
	err   error
}

// scheduler walks the graph of actions. Only its own goroutine touches it.
type scheduler struct {
	*run
	// interrupted is the caller's context. Ending writing stops new requests, and ending waiting stops waits.
	interrupted, writing, waiting context.Context
	stopWriting, stopWaiting      context.CancelFunc

	graph   *actionGraph
	updates chan update
	result  *Result
	// queued are the changes whose writes wait for a slot, and active counts the actions that are under way.
	queued []int
	active int
	// awaited holds the written changes that are not done, and idle fires when none has finished for too long.
	awaited map[int]bool
	idle    *time.Timer
	errs    []error
}

func newScheduler(ctx context.Context, r *run) *scheduler {
	s := &scheduler{
		run: r, interrupted: ctx,
		graph:   newActionGraph(r.plan.Graph, r.Edges),
		updates: make(chan update, len(r.plan.Changes)),
		result:  &Result{Outcomes: make([]Outcome, len(r.plan.Changes))},
		awaited: map[int]bool{},
		idle:    time.NewTimer(r.WaitTimeout),
	}
	s.idle.Stop()
	s.writing, s.stopWriting = context.WithCancel(ctx)
	s.waiting, s.stopWaiting = context.WithCancel(s.writing)
	for node, change := range r.plan.Changes {
		s.result.Outcomes[node] = Outcome{Change: change, State: change.State}
	}
	return s
}

func (s *scheduler) walk() (*Result, error) {
	defer s.stopWriting()

	s.release(s.graph.start())
	for s.active > 0 || len(s.queued) > 0 && s.writing.Err() == nil {
		// A nil channel is never ready, so a slot is taken only for a write that can use it.
		var slots chan struct{}
		var stopped <-chan struct{}
		if len(s.queued) > 0 && s.writing.Err() == nil {
			slots, stopped = s.writes, s.writing.Done()
		}
		select {
		case slots <- struct{}{}:
			w := &writer{task: s.task(s.queued[0]), writing: s.writing, waiting: s.waiting, holdsSlot: true}
			s.start(Action{w.node, Write}, w.perform)
			s.queued = s.queued[1:]
		case news := <-s.updates:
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
	left := s.result.With(NotStarted, WriteFailed, Unfinished, Failed)
	switch {
	case len(s.errs) > 0 || len(left) == 0:
		return Join(s.errs)
	case s.interrupted.Err() != nil:
		return context.Cause(s.interrupted)
	}
	stopped := ListError{Lead: "Stopped without finishing resources"}
	for _, outcome := range left {
		stopped.Items = append(stopped.Items, fold.About("", outcome.Change.Target(), ""))
	}
	return stopped
}

// start performs an action on a goroutine of its own.
func (s *scheduler) start(action Action, perform func() (Outcome, error)) {
	s.active++
	go func() {
		outcome, err := perform()
		s.updates <- update{action, outcome, true, err}
	}()
}

// release starts waits and queues writes. The actions of a change with nothing to do pass order on at once.
func (s *scheduler) release(actions []Action) {
	var released []*plan.Change
	for ; len(actions) > 0; actions = actions[1:] {
		action := actions[0]
		switch outcome := &s.result.Outcomes[action.Node]; {
		case action.Verb == Await && outcome.Change.Listed():
			// Even in a run that is stopping, a wait reports the state that its write has left.
			w := &waiter{task: s.task(action.Node), outcome: *outcome, ongoing: func(o Outcome) { s.updates <- update{action: action, outcome: o} }}
			s.start(action, func() (Outcome, error) { return w.perform(s.waiting) })
		case s.waiting.Err() != nil:
		case outcome.Change.Listed():
			released, s.queued = append(released, outcome.Change), append(s.queued, action.Node)
		default:
			outcome.Status = Succeeded
			actions = append(actions, s.graph.done(action)...)
		}
	}
	if len(released) > 0 {
		s.emit(Released{now(), released})
	}
}

func (s *scheduler) receive(news update) {
	node := news.action.Node
	s.result.Outcomes[node] = news.outcome
	if !news.ended {
		if len(s.awaited) == 0 {
			s.idle.Reset(s.WaitTimeout)
		}
		s.awaited[node] = true
		if news.outcome.State.Unblocks {
			s.release(s.graph.done(news.action))
		}
		return
	}

	s.active--
	if news.action.Verb == Await || news.err != nil {
		s.lastFinished.Store(new(time.Now()))
		delete(s.awaited, node)
		if s.idle.Stop(); len(s.awaited) > 0 && s.waiting.Err() == nil {
			s.idle.Reset(s.WaitTimeout)
		}
	}
	if news.err == nil {
		s.release(s.graph.done(news.action))
	} else if isLost(news.err) || !errors.Is(news.err, errStopped) {
		s.fail(news.action, news.err)
	}
}

func (s *scheduler) fail(action Action, err error) {
	// Once the run is stopping, its first error is the one to report, unless another cost an object.
	if s.waiting.Err() == nil || len(s.errs) == 0 || isLost(err) {
		s.errs = append(s.errs, err)
	}
	switch {
	case action.Verb == Write && s.ExitOnApplyError:
		s.stopWriting()
	case action.Verb == Await && s.ExitOnWaitError:
		// What is already released is still written, as in kapp. Otherwise an old
		// failure, which is seen at once, would block unrelated changes by chance.
		s.stopWaiting()
	}
}

func (s *scheduler) timeOut() {
	timeout := ListError{Lead: fmt.Sprintf("Timed out waiting after %s for resources", s.WaitTimeout)}
	for node, outcome := range s.result.Outcomes {
		if s.awaited[node] && outcome.State.Phase == ready.Ongoing {
			timeout.Items = append(timeout.Items, fold.About("", outcome.Change.Target(), ""))
		}
	}
	if s.waiting.Err() == nil {
		s.errs = append(s.errs, timeout)
		s.stopWaiting()
	}
}
