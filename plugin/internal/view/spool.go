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

// backlog is how many bytes may be queued before a log stream has to wait for the reader.
const backlog = 1 << 20

// spool writes in the background and in order, so that a slow reader or a closed
// pipe holds up nothing in the cluster. What queues up meanwhile goes out in few writes.
type spool struct {
	out       *bufio.Writer
	err       io.Writer
	abandoned chan struct{}
	// footer belongs to the goroutine that drains.
	footer footer

	mu       sync.Mutex
	progress *sync.Cond
	queue    []piece
	size     int
	// footerLines are the latest wanted. Those that a slow terminal had no time for are dropped.
	footerLines []string
	draining    bool
	failure     error
}

// piece is text, or the promise of it.
type piece struct {
	to      destination
	text    string
	resolve func() string
}

func newSpool(out, err io.Writer) *spool {
	s := &spool{out: bufio.NewWriterSize(out, 64<<10), err: err, abandoned: make(chan struct{})}
	s.progress = sync.NewCond(&s.mu)
	return s
}

func (s *spool) write(to destination, text string) { s.add(piece{to: to, text: text}) }

// later keeps a place on stdout for text that is not known yet.
func (s *spool) later(resolve func() string) { s.add(piece{to: stdout, resolve: resolve}) }

// setFooter replaces the lines below the output of a terminal.
func (s *spool) setFooter(lines []string) {
	s.mu.Lock()
	s.footerLines = lines
	s.mu.Unlock()
	s.add(piece{})
}

func (s *spool) add(p piece) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = append(s.queue, p)
	s.size += len(p.text)
	if !s.draining {
		s.draining = true
		go s.drain()
	}
}

func (s *spool) drain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.queue) > 0 {
		batch, footerLines := s.queue, s.footerLines
		s.queue, s.size = nil, 0
		s.mu.Unlock()
		err := s.send(batch, footerLines)
		s.mu.Lock()
		if err != nil && s.failure == nil {
			s.failure = err
			close(s.abandoned)
		}
		s.progress.Broadcast()
	}
	s.draining = false
}

// send returns stdout's error, which the buffer remembers. One on stderr has nowhere to be reported.
func (s *spool) send(batch []piece, footerLines []string) error {
	for _, p := range batch {
		if p.resolve != nil {
			p.text = p.resolve()
		}
		s.footer.giveWay(s.out, p.text)
		if p.to == stdout {
			_, _ = s.out.WriteString(p.text)
		} else {
			_ = s.out.Flush()
			_, _ = io.WriteString(s.err, p.text)
		}
	}
	s.footer.draw(s.out, footerLines)
	return s.out.Flush()
}

// throttle waits while the backlog is full.
func (s *spool) throttle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.size > backlog {
		s.progress.Wait()
	}
}

// flush waits until all is written.
func (s *spool) flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.draining {
		s.progress.Wait()
	}
	if errors.Is(s.failure, syscall.EPIPE) {
		return nil
	}
	return s.failure
}
