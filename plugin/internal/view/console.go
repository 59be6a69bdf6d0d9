// Package view prints what the commands find and do, in the forms that kapp's
// users and their scripts read: decorated text, plain rows, or one JSON document.
package view

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

// Options say where output goes and what it looks like.
type Options struct {
	Out, Err io.Writer
	// Answers opens the stream that answers prompts. It is called at the first one.
	Answers func() (io.Reader, error)

	// JSON collects everything into one document, which Close prints.
	JSON bool
	// Decorated adds lines, titles and headers. Without it only blocks and rows are printed.
	Decorated bool
	Color     bool
	// Window, if set, shows runs live rather than as kapp's progress lines.
	Window *Window
	// Columns names the only columns to show. Empty means each table's usual ones.
	Columns []string
	// Approved skips prompts.
	Approved bool
	// ServerWarnings shows the warnings that the API server attaches to writes.
	ServerWarnings bool
}

// Console is one command's output. Its methods may be called concurrently and,
// except for logs and prompts, never wait for whoever reads the output.
type Console struct {
	opts  Options
	spool *spool

	answers answers
	lookup  sync.WaitGroup

	mu       sync.Mutex
	last     spacing
	document document
	warned   map[string]bool
}

// spacing decides where blank lines go: between any two items, unless both are part of a run.
type spacing int

const (
	nothingYet spacing = iota
	standalone
	run
)

// clockFormat stamps progress and debug lines.
const clockFormat = "3:04:05PM"

// New returns a console, which must be closed.
func New(opts Options) *Console {
	opts.Color = opts.Color && !opts.JSON
	return &Console{opts: opts, spool: newSpool(opts.Out, opts.Err), warned: map[string]bool{}}
}

// ShowsLines reports whether messages are printed at all, so that a caller can skip the work behind one.
func (c *Console) ShowsLines() bool { return c.opts.JSON || c.opts.Decorated }

// Target prints the opening line. describe runs in the background, and
// later output queues behind its result.
func (c *Console) Target(describe func() string) {
	line := sync.OnceValue(describe)
	c.lookup.Go(func() { line() })
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.opts.JSON:
		c.document.target = line
	case c.opts.Decorated:
		c.separate(standalone)
		c.spool.later(func() string { return printable(line()) + "\n" })
	}
}

// Say prints a message that stands alone. Plain output drops it.
func (c *Console) Say(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.opts.JSON:
		c.document.Lines = append(c.document.Lines, line)
	case c.opts.Decorated:
		c.print(standalone, printable(line)+"\n")
	}
}

// Note prints a remark of our own. It stays out of stdout, which scripts read.
func (c *Console) Note(text string) { c.remark(cyan, "Note:", text) }

// Warn is like Note, for something that the user may not want.
func (c *Console) Warn(text string) { c.remark(yellow, "Warning:", text) }

func (c *Console) remark(color style, label, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.opts.JSON {
		c.document.Lines = append(c.document.Lines, label+" "+text)
		return
	}
	c.spool.write(stderr, c.paint(color, label)+" "+printable(text)+"\n")
}

// ServerWarning prints a warning from the API server, once.
func (c *Console) ServerWarning(text string) {
	c.mu.Lock()
	repeated := c.warned[text]
	c.warned[text] = true
	c.mu.Unlock()
	if c.opts.ServerWarnings && !repeated {
		c.aside("Warning: " + text)
	}
}

// Debug prints a line for --debug.
func (c *Console) Debug(text string) {
	c.aside(time.Now().Format("03:04:05PM") + ": debug: " + text)
}

// aside prints a line that matters too much to be dropped from plain output, where it goes to stderr.
func (c *Console) aside(line string) {
	if c.ShowsLines() {
		c.stream(line)
		return
	}
	c.spool.write(stderr, printable(line)+"\n")
}

// stream prints lines that form a run, such as progress. Plain output drops them.
func (c *Console) stream(lines ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, line := range lines {
		switch {
		case c.opts.JSON:
			c.document.Lines = append(c.document.Lines, line+"\n")
		case c.opts.Decorated:
			c.print(run, printable(line)+"\n")
		}
	}
}

// Block prints text that every kind of output keeps. It adds no newline.
func (c *Console) Block(text string) { c.verbatim(c.escape(text)) }

// verbatim is Block for text that is already safe on a terminal.
func (c *Console) verbatim(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.opts.JSON {
		c.document.Blocks = append(c.document.Blocks, text)
		return
	}
	c.print(run, text)
}

// escape makes text safe on a terminal. JSON has escapes of its own.
func (c *Console) escape(text string) string {
	if c.opts.JSON {
		return text
	}
	return printable(text)
}

func (c *Console) print(kind spacing, text string) {
	c.separate(kind)
	c.spool.write(stdout, text)
}

func (c *Console) separate(next spacing) {
	if c.last == standalone || c.last == run && next != run {
		c.spool.write(stdout, "\n")
	}
	c.last = next
}

// Fail prints the reason for which a command ends with a status other than 0.
func (c *Console) Fail(message string) {
	message = "kapp: Error: " + message
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.opts.JSON {
		c.document.Lines = append(c.document.Lines, message)
		return
	}
	c.separate(standalone)
	c.spool.write(stderr, c.paint(red, strings.TrimRight(printable(message), "\n"))+"\n")
}

// WhileRead returns a context that also ends once stdout can no longer be written.
func (c *Console) WhileRead(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		select {
		case <-c.spool.abandoned:
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// Close prints all that is still held. A reader that went away is no error; a full disk is.
func (c *Console) Close() error {
	// The target's lookup may print, so it has to end before the lock is taken.
	c.lookup.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.opts.JSON {
		text, err := c.document.encode()
		if err != nil {
			return fmt.Errorf("encoding output: %w", err)
		}
		c.spool.write(stdout, text)
	}
	if err := c.spool.flush(); err != nil {
		return fmt.Errorf("writing output: %w", err)
	}
	return nil
}
