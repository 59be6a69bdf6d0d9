package view

import (
	"bufio"
	"errors"
	"io"
	"sync"
	"syscall"
)

type destination int

const (
	stdout destination = iota
	stderr
)

// maxQueued is how many bytes may be queued before a log stream has to wait for the reader.
const maxQueued = 1 << 20

// asyncWriter writes in the background and in order, so that a slow reader or a closed
// pipe never delays a deploy. Text that has queued up is sent in as few writes as possible.
type asyncWriter struct {
	out *bufio.Writer
	err io.Writer
	// failed is closed once a write to stdout has failed.
	failed chan struct{}
	// footer belongs to the goroutine that drains.
	footer footer

	mu      sync.Mutex
	drained *sync.Cond
	queue   []piece
	size    int
	// footerLines are the latest footer. A slow terminal skips the earlier ones.
	footerLines []string
	draining    bool
	failure     error
}

// piece is text, or a function that returns it once it is known.
type piece struct {
	to      destination
	text    string
	resolve func() string
	// echoed stands for a line that the terminal has ended by itself.
	echoed bool
}

func newAsyncWriter(out, err io.Writer) *asyncWriter {
	w := &asyncWriter{out: bufio.NewWriterSize(out, 64<<10), err: err, failed: make(chan struct{})}
	w.drained = sync.NewCond(&w.mu)
	return w
}

func (w *asyncWriter) write(to destination, text string) { w.add(piece{to: to, text: text}) }

// later keeps a place on stdout for text that is not known yet.
func (w *asyncWriter) later(resolve func() string) { w.add(piece{to: stdout, resolve: resolve}) }

// noteEcho says that the terminal has echoed a typed line, so that a footer can start again.
func (w *asyncWriter) noteEcho() { w.add(piece{echoed: true}) }

// setFooter replaces the lines below the output of a terminal.
func (w *asyncWriter) setFooter(lines []string) {
	w.mu.Lock()
	w.footerLines = lines
	w.mu.Unlock()
	w.add(piece{})
}

func (w *asyncWriter) add(p piece) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queue = append(w.queue, p)
	w.size += len(p.text)
	if !w.draining {
		w.draining = true
		go w.drain()
	}
}

func (w *asyncWriter) drain() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.queue) > 0 {
		batch, footerLines := w.queue, w.footerLines
		w.queue, w.size = nil, 0
		w.mu.Unlock()
		err := w.send(batch, footerLines)
		w.mu.Lock()
		if err != nil && w.failure == nil {
			w.failure = err
			close(w.failed)
		}
		w.drained.Broadcast()
	}
	w.draining = false
}

// send returns the first error on stdout, which the buffer keeps. An error on stderr cannot be reported.
func (w *asyncWriter) send(batch []piece, footerLines []string) error {
	for _, p := range batch {
		if p.resolve != nil {
			p.text = p.resolve()
		}
		if p.echoed {
			w.footer.midLine = false
		}
		w.footer.eraseFor(w.out, p.text)
		if p.to == stdout {
			_, _ = w.out.WriteString(p.text)
		} else {
			_ = w.out.Flush()
			_, _ = io.WriteString(w.err, p.text)
		}
	}
	w.footer.draw(w.out, footerLines)
	return w.out.Flush()
}

// throttle waits while the queue is full.
func (w *asyncWriter) throttle() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.size > maxQueued {
		w.drained.Wait()
	}
}

// flush waits until all is written.
func (w *asyncWriter) flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.draining {
		w.drained.Wait()
	}
	if errors.Is(w.failure, syscall.EPIPE) {
		return nil
	}
	return w.failure
}
