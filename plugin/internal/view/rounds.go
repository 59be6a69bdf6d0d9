package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
)

const (
	// clockFormat is the time at the start of each progress line.
	clockFormat = "3:04:05PM"
	// quietPeriod is how long the same text is not shown again.
	quietPeriod = time.Minute
	// holdLimit is the longest that a state waits for the other writes of its round.
	holdLimit = 2 * time.Second
)

// rounds turns the engine's events into kapp's progress lines. kapp applies and waits
// in rounds and our engine does not, so states are collected here until the started
// writes have returned, another change starts, or the next tick.
type rounds struct {
	total, written, finished int
	// unreported holds the changes that were released and have shown neither a state nor an error.
	unreported map[*plan.Change]bool
	// waits holds the written changes until their last state has been shown.
	waits map[*plan.Change]*wait
	// pending lists the waits with a state to show. The first came at pendingSince.
	pending      []*wait
	pendingSince time.Time

	shown map[string]time.Time
	now   time.Time
	lines []string
}

type wait struct {
	latest engine.Observed
	// order keeps the lines of a round in the order of the writes.
	order     int
	isPending bool
	shownAt   time.Time
}

func newRounds(total int) *rounds {
	return &rounds{
		total:      total,
		unreported: map[*plan.Change]bool{},
		waits:      map[*plan.Change]*wait{},
		shown:      map[string]time.Time{},
	}
}

// handle returns the lines to print for an event.
func (r *rounds) handle(event engine.Event) []string {
	r.begin(event.Time())
	switch e := event.(type) {
	case engine.Released:
		// What these changes waited for comes first.
		r.showStates()
		r.show(fmt.Sprintf("---- applying %d changes [%d/%d done] ----", len(e.Changes), r.written, r.total))
		for _, change := range e.Changes {
			r.unreported[change] = true
		}
	case engine.Retrying:
		r.show(writeLine(e.Change), " ^ Retryable error: "+e.Err.Error())
		r.reported(e.Change)
	case engine.Applied:
		r.show(writeLine(e.Change))
		if e.Err == nil {
			r.written++
		} else {
			r.reported(e.Change)
		}
	case engine.Observed:
		r.observe(e)
		r.reported(e.Change)
	case engine.Finished:
		r.showStates()
		if e.Err == nil && r.total > 0 {
			r.show(fmt.Sprintf("---- applying complete [%d/%d done] ----", r.written, r.total))
			r.show(fmt.Sprintf("---- waiting complete [%d/%d done] ----", r.finished, r.total))
		}
	}
	return r.lines
}

// tick returns the lines that have become due since the last event or tick.
func (r *rounds) tick(now time.Time) []string {
	r.begin(now)
	maps.DeleteFunc(r.shown, func(_ string, at time.Time) bool { return r.now.Sub(at) >= quietPeriod })
	for _, w := range r.waits {
		if r.now.Sub(w.shownAt) >= quietPeriod {
			r.markPending(w)
		}
	}
	if len(r.unreported) == 0 || r.now.Sub(r.pendingSince) >= holdLimit {
		r.showStates()
	}
	return r.lines
}

// begin starts a new list of lines. It never sets the clock back, since an event may be read after a later tick.
func (r *rounds) begin(now time.Time) {
	r.lines = nil
	if now.After(r.now) {
		r.now = now
	}
}

func (r *rounds) observe(e engine.Observed) {
	w := r.waits[e.Change]
	if w == nil {
		w = &wait{order: r.finished + len(r.waits)}
		r.waits[e.Change] = w
	}
	w.latest = e
	r.markPending(w)
}

func (r *rounds) markPending(w *wait) {
	if w.isPending {
		return
	}
	if len(r.pending) == 0 {
		r.pendingSince = r.now
	}
	w.isPending = true
	r.pending = append(r.pending, w)
}

// reported ends the round if this was the last released change without a state or error.
func (r *rounds) reported(change *plan.Change) {
	if !r.unreported[change] {
		return
	}
	delete(r.unreported, change)
	if len(r.unreported) == 0 {
		r.showStates()
	}
}

func (r *rounds) showStates() {
	if len(r.pending) == 0 {
		return
	}
	r.show(fmt.Sprintf("---- waiting on %d changes [%d/%d done] ----", len(r.waits), r.finished, r.total))
	slices.SortFunc(r.pending, func(a, b *wait) int { return a.order - b.order })
	for _, w := range r.pending {
		r.show(stateLines(w.latest)...)
		w.isPending, w.shownAt = false, r.now
		if w.latest.State.Phase != ready.Ongoing {
			delete(r.waits, w.latest.Change)
			r.finished++
		}
	}
	r.pending = nil
}

// show adds lines that belong together, unless they were shown just now.
func (r *rounds) show(lines ...string) {
	text := strings.Join(lines, "\n")
	if at, seen := r.shown[text]; seen && r.now.Sub(at) < quietPeriod {
		return
	}
	r.shown[text] = r.now
	stamp := r.now.Format(clockFormat) + ": "
	for _, line := range lines {
		r.lines = append(r.lines, stamp+line)
	}
}

func writeLine(change *plan.Change) string { return string(change.Op) + " " + subject(change) }

func subject(change *plan.Change) string { return withEvent(change.Target().String(), change) }

// withEvent adds a hook's event to its name, since one hook may run twice.
func withEvent(name string, change *plan.Change) string {
	if event := change.Event(); event != "" {
		return fmt.Sprintf("%s (%s hook)", name, event)
	}
	return name
}

func stateLines(e engine.Observed) []string {
	lines := []string{fmt.Sprintf("%s: %s %s", e.State.Phase, e.Change.Wait, subject(e.Change))}
	if e.State.Message != "" {
		lines = append(lines, " ^ "+e.State.Message)
	}
	for _, child := range e.Children {
		lines = append(lines, fmt.Sprintf(" L %s: waiting on %s", child.State.Phase, child.Object))
		if child.State.Message != "" {
			lines = append(lines, "    ^ "+child.State.Message)
		}
	}
	return lines
}
