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
	// unblocked is when its dependents could start: when it succeeded, or earlier if a wait rule says so.
	released, unblocked, ended time.Time
	message                    string
	children                   []engine.Child
}

// timeline follows a run on its graph. Its work grows with edges, never with pairs of objects.
type timeline struct {
	started time.Time
	steps   map[*plan.Change]*step
	count   [stages]int
	// running is in the order of release, and notStarted in the plan's. Steps that have left either state are removed lazily.
	running, notStarted []*step
	vertices            []vertex
}

// vertex is a node of the graph. Joins and unchanged objects have no step, but still order the steps around them.
type vertex struct {
	step   *step
	before []int
	// before[:next] no longer block this vertex. blocker is the step that before[next] stands for or waits for.
	next    int
	blocker *step
}

func newTimeline(p *plan.Plan, started time.Time) *timeline {
	t := &timeline{started: started, steps: map[*plan.Change]*step{}, vertices: make([]vertex, len(p.Changes)+p.Graph.Joins())}
	for node, change := range p.Changes {
		if change.Listed() {
			s := &step{change: change, vertex: node}
			t.steps[change], t.vertices[node].step = s, s
			t.notStarted = append(t.notStarted, s)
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
		s.released = at
		t.running = append(t.running, s)
	case succeeded:
		s.unblock(at)
		s.ended = at
	case failed:
		s.ended = at
	}
}

func (s *step) unblock(at time.Time) {
	if s.unblocked.IsZero() {
		s.unblocked = at
	}
}

// inProgress returns the steps that are being applied or awaited, the longest-running first.
func (t *timeline) inProgress() []*step {
	t.running = slices.DeleteFunc(t.running, func(s *step) bool { return s.stage >= succeeded })
	return t.running
}

// blockerOf returns a step that a vertex still waits for, or nil.
func (t *timeline) blockerOf(index int) *step {
	v := &t.vertices[index]
	if v.blocker != nil && v.blocker.unblocked.IsZero() {
		return v.blocker
	}
	for ; v.next < len(v.before); v.next++ {
		earlier := v.before[v.next]
		if v.blocker = t.vertices[earlier].step; v.blocker == nil {
			v.blocker = t.blockerOf(earlier)
		}
		if v.blocker != nil && v.blocker.unblocked.IsZero() {
			return v.blocker
		}
	}
	return nil
}

// blockedGroup is the steps that wait for one blocker: the first of them, and how many others.
type blockedGroup struct {
	blocker, first *step
	others         int
}

// blockedGroups returns at most limit groups. Those whose blocker has started come first.
func (t *timeline) blockedGroups(limit int) []blockedGroup {
	t.notStarted = slices.DeleteFunc(t.notStarted, func(s *step) bool { return s.stage != blocked })
	var next, later []blockedGroup
	for _, s := range t.notStarted {
		blocker := t.blockerOf(s.vertex)
		if blocker == nil {
			continue
		}
		groups := &next
		if blocker.stage == blocked {
			groups = &later
		}
		if i := slices.IndexFunc(*groups, func(g blockedGroup) bool { return g.blocker == blocker }); i >= 0 {
			(*groups)[i].others++
		} else if len(*groups) < limit {
			*groups = append(*groups, blockedGroup{blocker: blocker, first: s})
		}
	}
	all := slices.Concat(next, later)
	return all[:min(len(all), limit)]
}

// criticalPath returns the chain that decided how long a finished run took:
// the step that ended last, after the dependency that unblocked it last, and so on.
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
		if s != nil && (latest == nil || s.unblocked.After(latest.unblocked)) {
			latest = s
		}
	}
	known[index] = latest
	return latest
}
