package view

import (
	"slices"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
)

// stage is how far a step has got.
type stage int

const (
	blocked stage = iota
	applying
	awaiting
	succeeded
	failed
	stages
)

// step is one row of the plan, as it runs.
type step struct {
	change *plan.Change
	vertex int
	stage  stage
	// passed is when it let what follows it start: when it succeeded, or earlier if a wait rule unblocks.
	released, passed, ended time.Time
	message                 string
	children                []engine.Child
}

// timeline follows a run on its graph. Its work grows with edges, never with pairs of objects.
type timeline struct {
	started time.Time
	steps   map[*plan.Change]*step
	count   [stages]int
	// running is in the order of release, and held in the plan's. Both may hold steps that have moved on.
	running, held []*step
	vertices      []vertex
}

// vertex is a step, or else a join or an unchanged object, which only pass order on.
type vertex struct {
	step   *step
	before []int
	// next counts the vertices of before that are known to have passed, and blocker holds up the one after them.
	next    int
	blocker *step
}

func newTimeline(p *plan.Plan, started time.Time) *timeline {
	t := &timeline{started: started, steps: map[*plan.Change]*step{}, vertices: make([]vertex, len(p.Changes)+p.Graph.Joins())}
	for node, change := range p.Changes {
		if change.Listed() {
			s := &step{change: change, vertex: node}
			t.steps[change], t.vertices[node].step, t.held = s, s, append(t.held, s)
		}
	}
	t.count[blocked] = len(t.steps)
	for edge := range p.Graph.Edges() {
		t.vertices[edge.To].before = append(t.vertices[edge.To].before, edge.From)
	}
	return t
}

func (t *timeline) advance(s *step, to stage, at time.Time) {
	t.count[s.stage]--
	t.count[to]++
	s.stage = to
	switch to {
	case applying:
		s.released, t.running = at, append(t.running, s)
	case succeeded:
		s.pass(at)
		s.ended = at
	case failed:
		s.ended = at
	}
}

func (s *step) pass(at time.Time) {
	if s.passed.IsZero() {
		s.passed = at
	}
}

// underWay returns the steps that are being applied or awaited, the longest-running first.
func (t *timeline) underWay() []*step {
	t.running = slices.DeleteFunc(t.running, func(s *step) bool { return s.stage >= succeeded })
	return t.running
}

// blockerOf returns a step that a vertex still waits for, or nil.
func (t *timeline) blockerOf(index int) *step {
	v := &t.vertices[index]
	if v.blocker != nil && v.blocker.passed.IsZero() {
		return v.blocker
	}
	for ; v.next < len(v.before); v.next++ {
		earlier := v.before[v.next]
		if v.blocker = t.vertices[earlier].step; v.blocker == nil {
			v.blocker = t.blockerOf(earlier)
		}
		if v.blocker != nil && v.blocker.passed.IsZero() {
			return v.blocker
		}
	}
	return nil
}

// queue is the steps that one step holds up: the first of them, and how many others.
type queue struct {
	blocker, first *step
	others         int
}

// queues returns at most limit queues, those behind a step that has started first.
func (t *timeline) queues(limit int) []queue {
	t.held = slices.DeleteFunc(t.held, func(s *step) bool { return s.stage != blocked })
	var next, later []queue
	for _, s := range t.held {
		blocker := t.blockerOf(s.vertex)
		if blocker == nil {
			continue
		}
		queues := &next
		if blocker.stage == blocked {
			queues = &later
		}
		if i := slices.IndexFunc(*queues, func(q queue) bool { return q.blocker == blocker }); i >= 0 {
			(*queues)[i].others++
		} else if len(*queues) < limit {
			*queues = append(*queues, queue{blocker: blocker, first: s})
		}
	}
	all := slices.Concat(next, later)
	return all[:min(len(all), limit)]
}

// criticalPath returns the chain that decided how long a finished run took:
// the step that ended last, after the last of its dependencies to pass, and so on.
func (t *timeline) criticalPath() []*step {
	var last *step
	for _, v := range t.vertices {
		if v.step != nil && (last == nil || v.step.ended.After(last.ended)) {
			last = v.step
		}
	}
	known := map[int]*step{}
	var path []*step
	for ; last != nil; last = t.latestBefore(last.vertex, known) {
		path = append(path, last)
	}
	slices.Reverse(path)
	return path
}

func (t *timeline) latestBefore(index int, known map[int]*step) *step {
	latest, found := known[index]
	if found {
		return latest
	}
	for _, earlier := range t.vertices[index].before {
		s := t.vertices[earlier].step
		if s == nil {
			s = t.latestBefore(earlier, known)
		}
		if s != nil && (latest == nil || s.passed.After(latest.passed)) {
			latest = s
		}
	}
	known[index] = latest
	return latest
}
