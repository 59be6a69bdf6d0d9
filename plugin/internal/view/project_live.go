package view

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/project"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
)

// liveApps shows the run of a project on a terminal: a line for each app that ends, and a footer with a line for each other.
type liveApps struct {
	console *Console

	mu   sync.Mutex
	apps []*liveApp
	// timer is nil until the first app begins.
	timer   *time.Timer
	stopped bool
}

type liveApp struct {
	project.AppOutline
	state   project.State
	started time.Time
	// total and done count the rows of its plan, and underWay holds those in between, the oldest first.
	total, done int
	underWay    []*plan.Change
	messages    map[*plan.Change]string
}

// newLiveApps returns nil unless the console can be drawn on.
func newLiveApps(c *Console, outline project.Outline) *liveApps {
	if c.opts.Window == nil {
		return nil
	}
	l := &liveApps{console: c}
	for _, cluster := range outline.Clusters {
		for _, a := range cluster.Apps {
			l.apps = append(l.apps, &liveApp{AppOutline: a, state: project.NotStarted})
		}
	}
	return l
}

func (l *liveApps) find(target project.Target) *liveApp {
	return l.apps[slices.IndexFunc(l.apps, func(a *liveApp) bool { return a.Target == target })]
}

func (l *liveApps) update(result project.Result) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.find(result.Target)
	a.state = result.State
	switch a.state {
	case project.Unchanged:
	case project.Running:
		a.started = time.Now()
		if l.timer == nil {
			l.timer = time.AfterFunc(frameInterval, l.refresh)
		}
	default:
		line := endRow(a.state == project.Failed, result.Took, a.String(), span{faint, "  " + string(a.state)})
		l.console.rawBlock(l.console.text.fit(line, unlimited) + "\n")
	}
}

func (l *liveApps) note(target project.Target, event engine.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.find(target)
	switch e := event.(type) {
	case engine.Started:
		a.total, a.done = len(e.Plan.Listed()), 0
		a.underWay, a.messages = nil, map[*plan.Change]string{}
	case engine.Released:
		a.underWay = append(a.underWay, e.Changes...)
	case engine.Retrying:
		a.messages[e.Change] = "Retrying: " + e.Err.Error()
	case engine.Observed:
		a.messages[e.Change] = e.State.Message
		if e.State.Phase != ready.Ongoing {
			a.done++
			a.underWay = slices.DeleteFunc(a.underWay, func(change *plan.Change) bool { return change == e.Change })
		}
	}
}

func (l *liveApps) refresh() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopped {
		return
	}
	window := l.console.opts.Window
	select {
	case <-window.Interrupted:
		l.console.writer.setFooter(nil)
	default:
		columns, rows := window.Size()
		l.console.writer.setFooter(l.frame(time.Now(), columns-1, rows-2))
		l.timer.Reset(frameInterval)
	}
}

// frame has the running apps first, so that they are the last to lose their lines in a small window.
func (l *liveApps) frame(now time.Time, columns, room int) (lines []string) {
	var running, waiting []row
	for _, a := range l.apps {
		switch a.state {
		case project.Running:
			running = append(running, a.runningRow(now))
		case project.NotStarted:
			waiting = append(waiting, row{{yellow, " waiting"}, {"", "  " + a.String()}, {faint, l.awaitedBy(a)}})
		}
	}
	rows := slices.Concat(running, waiting)
	if room = max(room, 1); len(rows) > room {
		rows = append(rows[:room-1], moreRow(len(rows)-room+1))
	}
	for _, r := range rows {
		lines = append(lines, l.console.text.fit(r, columns))
	}
	return lines
}

// runningRow shows how far an app has got, and the oldest of its changes that are under way.
func (a *liveApp) runningRow(now time.Time) row {
	took := now.Sub(a.started)
	line := row{spinner(took), {"", timeColumn(took) + "  " + a.String()}}
	if a.total == 0 {
		return line
	}
	line = append(line, span{bold, fmt.Sprintf("  %d/%d", a.done, a.total)})
	if len(a.underWay) > 0 {
		oldest := a.underWay[0]
		line = append(line, span{"", "  " + oldest.ShortName()}, span{faint, "  " + a.messages[oldest]})
	}
	return line
}

func (l *liveApps) awaitedBy(a *liveApp) string {
	var names []string
	for _, other := range l.apps {
		unfinished := other.state == project.NotStarted || other.state == project.Running || other.state == project.Failed
		if unfinished && other.Cluster == a.Cluster && slices.Contains(a.After, other.App) {
			names = append(names, other.App)
		}
	}
	if len(names) == 0 {
		return "  for its cluster's turn"
	}
	return "  for " + strings.Join(names, ", ")
}

// stop clears the footer. It may be called on nil.
func (l *liveApps) stop() {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stopped = true
	l.console.writer.setFooter(nil)
}
