package view

import (
	"sync"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
)

// tickInterval is how long a new state may wait, so that several are printed under one heading.
const tickInterval = 250 * time.Millisecond

// Deploy shows the plan, progress and logs of a command that changes apps. It is a report.UI.
type Deploy struct {
	*Console
	format PlanFormat

	mu sync.Mutex
	// progress is nil except during a run.
	progress progress
	timer    *time.Timer
}

// progress displays a run. show is called for each event, and refresh once per interval.
type progress interface {
	show(event engine.Event)
	refresh(now time.Time)
	interval() time.Duration
}

// plainProgress is kapp's progress lines.
type plainProgress struct {
	console *Console
	rounds  *rounds
}

func (p plainProgress) show(event engine.Event) { p.console.lines(p.rounds.handle(event)...) }
func (p plainProgress) refresh(now time.Time)   { p.console.lines(p.rounds.tick(now)...) }
func (p plainProgress) interval() time.Duration { return tickInterval }

// NewDeploy returns the view of a deploy or delete.
func NewDeploy(console *Console, format PlanFormat) *Deploy {
	return &Deploy{Console: console, format: format}
}

// Progress shows an event of the engine.
func (d *Deploy) Progress(event engine.Event) {
	if d.opts.Quiet {
		d.mute()
		return
	}
	if !d.ShowsLines() {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if started, ok := event.(engine.Started); ok {
		if d.opts.Window != nil {
			d.progress = newLive(d.Console, started.Plan, started.Time())
		} else {
			d.progress = plainProgress{d.Console, newRounds(len(started.Plan.Listed()))}
		}
		d.timer = time.AfterFunc(d.progress.interval(), d.tick)
	}
	d.progress.show(event)
	if _, ok := event.(engine.Finished); ok {
		d.timer.Stop()
		d.progress = nil
	}
}

func (d *Deploy) tick() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.progress != nil {
		d.progress.refresh(time.Now())
		d.timer.Reset(d.progress.interval())
	}
}

// ShowPlan prints a plan in the view's format.
func (d *Deploy) ShowPlan(p *plan.Plan, masker *diff.Masker) error {
	// JSON has no other place for the counts than the table.
	if d.isMuted() && d.format.Summary && !d.opts.JSON {
		return printCounts(d.Console, p, masker, d.format)
	}
	return PrintPlan(d.Console, p, masker, d.format)
}

// Log prints what a pod wrote during a deploy.
func (d *Deploy) Log(event kube.LogEvent) {
	if !d.opts.Quiet {
		printLog(d.Console, "logs | ", event, true)
	}
}
