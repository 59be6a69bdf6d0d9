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
	// quietPeriod is how long the same text is not shown again.
	quietPeriod = time.Minute
	// holdLimit is how long states are held back for a round whose writes are still going out.
	holdLimit = 2 * time.Second
)

// rounds turns the engine's events into kapp's progress lines. The engine has no
// rounds, so they are made here: states are gathered until the released writes
// have returned, something else is released, or the next tick.
type rounds struct {
	total, written, finished int
	// unreported holds the changes that were released and have shown neither a state nor an error.
	unreported map[*plan.Change]bool
	// waits holds the written changes until their last state has been shown.
	waits map[*plan.Change]*wait
	// news lists the waits with a state to show. The first came at newsSince.
	news      []*wait
	newsSince time.Time

	shown map[string]time.Time
	now   time.Time
	lines []string
}

type wait struct {
	latest engine.Observed
	// order keeps the lines of a round in the order of the writes.
	order   int
	isNews  bool
	shownAt time.Time
}

func newRounds(total int) *rounds {
	return &rounds{
		total:      total,
		unreported: map[*plan.Change]bool{},
		waits:      map[*plan.Change]*wait{},
		shown:      map[string]time.Time{},
	}
}

// handle returns the lines that an event brings.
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

// tick returns the lines that are due by the passing of time.
func (r *rounds) tick(now time.Time) []string {
	r.begin(now)
	maps.DeleteFunc(r.shown, func(_ string, at time.Time) bool { return r.now.Sub(at) >= quietPeriod })
	for _, w := range r.waits {
		if r.now.Sub(w.shownAt) >= quietPeriod {
			r.markNews(w)
		}
	}
	if len(r.unreported) == 0 || r.now.Sub(r.newsSince) >= holdLimit {
		r.showStates()
	}
	return r.lines
}

// begin never sets the clock back: an event may be read after a later tick.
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
	r.markNews(w)
}

func (r *rounds) markNews(w *wait) {
	if w.isNews {
		return
	}
	if len(r.news) == 0 {
		r.newsSince = r.now
	}
	w.isNews = true
	r.news = append(r.news, w)
}

// reported ends the round if this was the last released change to be heard of.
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
	if len(r.news) == 0 {
		return
	}
	r.show(fmt.Sprintf("---- waiting on %d changes [%d/%d done] ----", len(r.waits), r.finished, r.total))
	slices.SortFunc(r.news, func(a, b *wait) int { return a.order - b.order })
	for _, w := range r.news {
		r.show(stateLines(w.latest)...)
		w.isNews, w.shownAt = false, r.now
		if w.latest.State.Phase != ready.Ongoing {
			delete(r.waits, w.latest.Change)
			r.finished++
		}
	}
	r.news = nil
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

func writeLine(change *plan.Change) string { return string(change.Op) + " " + change.Target().String() }

func stateLines(e engine.Observed) []string {
	lines := []string{fmt.Sprintf("%s: %s %s", e.State.Phase, e.Change.Wait, e.Change.Target())}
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
