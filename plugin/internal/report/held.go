package report

import (
	"sync"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
)

// heldAtMost is how long a line waits for others like it, so that a long run keeps no warning back.
const heldAtMost = 5 * time.Second

// held are the notes and warnings that wait to be folded.
type held struct {
	mu              sync.Mutex
	notes, warnings []fold.Line
	timer           *time.Timer
}

// NoteFolded is Note for what may be said of many objects. The caller must Flush.
func (r *Reporter) NoteFolded(line fold.Line) { r.hold(&r.held.notes, line) }

// WarnFolded is the same for Warn. It is not for a loss of data, where every object has to be named.
func (r *Reporter) WarnFolded(line fold.Line) {
	if r.isNewWarning(line.Text) {
		r.hold(&r.held.warnings, line)
	}
}

func (r *Reporter) hold(lines *[]fold.Line, line fold.Line) {
	r.held.mu.Lock()
	defer r.held.mu.Unlock()
	*lines = append(*lines, line)
	if !r.Folds() {
		r.printHeld()
	} else if r.held.timer == nil {
		r.held.timer = time.AfterFunc(heldAtMost, r.Flush)
	}
}

// Flush prints what NoteFolded and WarnFolded have been given.
func (r *Reporter) Flush() {
	r.held.mu.Lock()
	defer r.held.mu.Unlock()
	if r.held.timer != nil {
		r.held.timer.Stop()
		r.held.timer = nil
	}
	r.printHeld()
}

func (r *Reporter) printHeld() {
	for _, text := range fold.Repeats(r.held.notes) {
		r.Note(text)
	}
	for _, text := range fold.Repeats(r.held.warnings) {
		r.UI.Warn(r.Redact(text))
	}
	r.held.notes, r.held.warnings = nil, nil
}
