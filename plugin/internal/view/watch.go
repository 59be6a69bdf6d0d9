package view

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// Watch shows a report that is made again and again: in place on a terminal, and elsewhere each time that it changes.
type Watch struct {
	console *Console
	// began is the moment from which ages are taken when two reports are compared, so that time alone changes none.
	began time.Time
	last  string
}

// Report prints to a console, with ages as of now.
type Report func(c *Console, now time.Time) error

// NewWatch returns a watch, which must be ended.
func NewWatch(c *Console) *Watch { return &Watch{console: c, began: time.Now()} }

// Show replaces the last report.
func (w *Watch) Show(report Report) error {
	window := w.console.opts.Window
	if window == nil {
		text, err := w.render(report, w.began)
		if text != w.last && err == nil {
			w.last = text
			return report(w.console, time.Now())
		}
		return err
	}
	text, err := w.render(report, time.Now())
	w.last = text
	columns, rows := window.Size()
	lines := wrap(strings.Split(strings.TrimRight(text, "\n"), "\n"), columns-1)
	if room := max(rows-3, 1); len(lines) > room {
		lines = append(lines[:room-1], fmt.Sprintf("and %d more lines, which Ctrl-C prints", len(lines)-room+1))
	}
	w.console.writer.setFooter(lines)
	return err
}

// End leaves the last report on the screen, whole.
func (w *Watch) End() {
	if w.console.opts.Window != nil {
		w.console.writer.setFooter(nil)
		w.console.Say(strings.TrimRight(w.last, "\n"))
	}
}

func (w *Watch) render(report Report, now time.Time) (string, error) {
	var text strings.Builder
	opts := w.console.opts
	opts.Out, opts.Err, opts.Color = &text, &text, false
	c := New(opts)
	err := errors.Join(report(c, now), c.Close())
	return text.String(), err
}
