package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
)

// frameInterval is the time between two drawings of the live view.
const frameInterval = 100 * time.Millisecond

// Window is a terminal on which a run may be drawn in place.
type Window struct {
	// Size returns the columns and rows that it has now.
	Size func() (columns, rows int)
	// Interrupted is closed when the user asks to stop, which clears the view at once.
	Interrupted <-chan struct{}
}

// liveProgress shows a run on a terminal: a line for each change that ends, a footer
// with the changes in progress, and finally the critical path.
type liveProgress struct {
	*timeline
	console *Console
	// showNamespaces adds namespaces to names, for a plan that has several.
	showNamespaces bool
}

func newLive(c *Console, p *plan.Plan, started time.Time) *liveProgress {
	namespaces := map[string]bool{}
	for _, change := range p.Listed() {
		namespaces[change.Object().Namespace()] = true
	}
	delete(namespaces, "")
	return &liveProgress{console: c, timeline: newTimeline(p, started), showNamespaces: len(namespaces) > 1}
}

func (l *liveProgress) interval() time.Duration { return frameInterval }

func (l *liveProgress) show(event engine.Event) {
	at := event.Time()
	switch e := event.(type) {
	case engine.Started:
		l.console.lockAndPrint(continuous, "") // This leaves a blank line after the plan.
	case engine.Released:
		for _, change := range e.Changes {
			l.advance(l.steps[change], applying, at)
		}
	case engine.Retrying:
		l.steps[e.Change].message = "Retrying: " + e.Err.Error()
	case engine.Applied:
		s := l.steps[e.Change]
		s.message = ""
		if e.Err != nil {
			l.end(s, failed, at) // The command's error gives the cause in full.
		} else {
			l.advance(s, awaiting, at)
		}
	case engine.Observed:
		s := l.steps[e.Change]
		s.message, s.children = e.State.Message, e.Children
		switch {
		case e.State.Phase == ready.OK:
			l.end(s, succeeded, at)
		case e.State.Phase != ready.Ongoing:
			l.end(s, failed, at)
		case e.State.Unblocks:
			s.unblock(at)
		}
	case engine.Finished:
		l.console.writer.setFooter(nil)
		if e.Err == nil {
			l.showCriticalPath(at)
		}
	}
}

func (l *liveProgress) refresh(now time.Time) {
	select {
	case <-l.console.opts.Window.Interrupted:
		l.console.writer.setFooter(nil)
	default:
		columns, rows := l.console.opts.Window.Size()
		l.console.writer.setFooter(l.frame(now, columns, rows))
	}
}

func (l *liveProgress) end(s *step, outcome stage, at time.Time) {
	l.advance(s, outcome, at)
	line := endRow(outcome == failed, at.Sub(s.released), l.title(s), s.messageSpan())
	l.console.lockAndPrint(continuous, l.console.text.fit(line, unlimited)+"\n")
}

// endRow is the line that stays on the screen for a change or an app that has ended.
func endRow(hasFailed bool, took time.Duration, name string, detail span) row {
	mark := span{green, "✓"}
	if hasFailed {
		mark = span{red, "✗"}
	}
	return row{mark, {faint, timeColumn(took)}, {"", "  " + name}, detail}
}

// title says what a step does, and to what.
func (l *liveProgress) title(s *step) string {
	verb := string(s.change.Op)
	if s.change.Op == plan.Noop || s.change.Op == plan.Exists {
		verb = "await"
	}
	return fmt.Sprintf("%-6s %s", verb, l.name(s))
}

func (l *liveProgress) name(s *step) string {
	name := withEvent(s.change.ShortName(), s.change)
	if namespace := s.change.Object().Namespace(); l.showNamespaces && namespace != "" {
		return namespace + "/" + name
	}
	return name
}

func (s *step) messageSpan() span {
	if s.message == "" {
		return span{}
	}
	return span{faint, "  " + s.message}
}

// Limits on the size of the critical path.
const (
	pathSteps = 10
	pathWidth = 24
)

func (l *liveProgress) showCriticalPath(finished time.Time) {
	path, total := l.criticalPath(), finished.Sub(l.started)
	if len(l.steps) < 2 {
		return
	}
	// A step's time counts only until the next one could start.
	took := func(s *step) time.Duration {
		if s == path[len(path)-1] {
			return s.ended.Sub(s.released)
		}
		return s.unblocked.Sub(s.released)
	}
	heading := fmt.Sprintf(": %d of %d changes, %s", len(path), len(l.steps), elapsed(total))
	slowest := slices.SortedStableFunc(slices.Values(path), func(a, b *step) int { return cmp.Compare(took(b), took(a)) })
	if len(slowest) > pathSteps {
		slowest, heading = slowest[:pathSteps], heading+fmt.Sprintf("; the slowest %d", pathSteps)
	}

	columns, _ := l.console.opts.Window.Size()
	width := min(pathWidth, columns/4)
	lines := []string{l.console.text.fit(row{{bold, "Critical path"}, {"", heading}}, unlimited)}
	for _, s := range path {
		if !slices.Contains(slowest, s) {
			continue
		}
		cell := func(d time.Duration) int {
			return int(math.Round(float64(width) * float64(d) / float64(max(total, 1))))
		}
		from := min(cell(s.released.Sub(l.started)), max(width-1, 0))
		length := min(max(cell(s.released.Sub(l.started)+took(s))-from, 1), width-from)
		lines = append(lines, l.console.text.fit(row{
			{"", " " + timeColumn(took(s)) + "  " + strings.Repeat(" ", from)},
			{cyan, strings.Repeat("━", length)},
			{"", strings.Repeat(" ", width-from-length) + "  " + l.title(s)},
		}, columns-1))
	}
	l.console.lockAndPrint(standalone, strings.Join(lines, "\n")+"\n")
}

// elapsed is short enough for a column: 0.4s, 12.0s, 3m07s, 1h02m.
func elapsed(d time.Duration) string {
	switch d = max(d, 0); {
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Truncate(time.Second/10).Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", int(d.Minutes()), int(d.Seconds())%60)
	}
	return fmt.Sprintf("%dh%02dm", int(d.Hours()), int(d.Minutes())%60)
}

// timeColumn is elapsed, aligned to the right.
func timeColumn(d time.Duration) string { return fmt.Sprintf("%7s", elapsed(d)) }
