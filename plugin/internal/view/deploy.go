package view

import (
	"sync"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
)

// tickInterval is the longest that a new state waits for others to share its banner.
const tickInterval = 250 * time.Millisecond

// Deploy shows the plan, progress and logs of a command that changes apps. It is a deploy.UI.
type Deploy struct {
	*Console
	format PlanFormat

	mu sync.Mutex
	// rounds is nil except during a run.
	rounds *rounds
	timer  *time.Timer
}

// NewDeploy returns the view of a deploy or delete.
func NewDeploy(console *Console, format PlanFormat) *Deploy {
	return &Deploy{Console: console, format: format}
}

// Progress prints what an event of the engine adds to the progress lines.
func (d *Deploy) Progress(event engine.Event) {
	if !d.ShowsLines() {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if started, ok := event.(engine.Started); ok {
		d.rounds = newRounds(len(started.Plan.Listed()))
		d.timer = time.AfterFunc(tickInterval, d.tick)
	}
	d.stream(d.rounds.handle(event)...)
	if _, ok := event.(engine.Finished); ok {
		d.timer.Stop()
		d.rounds = nil
	}
}

func (d *Deploy) tick() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.rounds != nil {
		d.stream(d.rounds.tick(time.Now())...)
		d.timer.Reset(tickInterval)
	}
}

// Log prints what a pod wrote during a deploy.
func (d *Deploy) Log(event kube.LogEvent) { d.log("logs | ", true, event) }
