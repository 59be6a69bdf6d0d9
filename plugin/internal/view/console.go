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
	// Answers opens the stream that prompts read from. It is called at the first prompt.
	Answers func() (io.Reader, error)

	// JSON collects everything into one document, which Close prints.
	JSON bool
	// Decorated adds lines, titles and headers. Without it only blocks and rows are printed.
	Decorated bool
	Color     bool
	// Width is that of the terminal, which tables then fit. It is 0 for any other output.
	Width int
	// Window, if set, shows runs live rather than as kapp's progress lines.
	Window *Window
	// Quiet leaves out the target, notes, progress, logs and the table of a plan that nobody is to read.
	Quiet bool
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
	*output
	// cluster and app are set on a view that For returned.
	cluster, app string
}

// output is what all views of a console share.
type output struct {
	opts   Options
	text   formatter
	writer *asyncWriter
	prompt prompt
	// targetLookup tracks the goroutine that Target starts.
	targetLookup sync.WaitGroup

	mu       sync.Mutex
	last     spacing
	document document
	warned   map[string]bool
	// muted starts as Quiet. ExpectReader clears it, and the start of a run sets it again.
	muted bool
	// target is the opening line, kept for ExpectReader while the output is muted.
	target func() string
}

// spacing decides where blank lines go: between any two items, unless both are continuous, as progress lines are.
type spacing int

const (
	nothingYet spacing = iota
	standalone
	continuous
)

// New returns a console, which must be closed.
func New(opts Options) *Console {
	writer := newAsyncWriter(opts.Out, opts.Err)
	return &Console{output: &output{
		opts: opts, writer: writer, warned: map[string]bool{}, muted: opts.Quiet,
		text:   formatter{color: opts.Color && !opts.JSON, json: opts.JSON},
		prompt: prompt{writer: writer, open: opts.Answers},
	}}
}

// For returns a view of the console whose lines and rows name one of several apps. Outside a project, its namespace stands for the cluster.
func (c *Console) For(cluster, app string) *Console { return &Console{c.output, cluster, app} }

// named puts the name of the view's app, if it has one, before a line.
func (c *Console) named(line string) string {
	if c.app == "" {
		return line
	}
	return c.cluster + "/" + c.app + " | " + line
}

// ShowsLines reports whether messages are printed at all, so that a caller can skip the work behind one.
func (c *Console) ShowsLines() bool { return c.opts.JSON || c.opts.Decorated }

// Folds reports whether lines that say the same of many objects become one. A program gets them all.
func (c *Console) Folds() bool { return !c.opts.JSON }

// Target prints the opening line. describe runs in the background, and
// later output queues behind its result.
func (c *Console) Target(describe func() string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.muted {
		c.target = describe
	} else {
		c.printTarget(describe)
	}
}

func (c *Console) printTarget(describe func() string) {
	line := sync.OnceValue(describe)
	c.targetLookup.Go(func() { line() })
	switch {
	case c.opts.JSON:
		c.document.target = line
	case c.opts.Decorated:
		c.separate(standalone)
		c.writer.later(func() string { return printable(line()) + "\n" })
	}
}

// Say prints a message that stands alone. Plain output drops it.
func (c *Console) Say(line string) {
	line = c.named(line)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.opts.JSON:
		c.document.Lines = append(c.document.Lines, line)
	case c.opts.Decorated:
		c.print(standalone, printable(line)+"\n")
	}
}

// Note prints a message that kapp does not have. It goes to stderr, since scripts read stdout.
func (c *Console) Note(text string) {
	if !c.isMuted() {
		c.labelled(cyan, "Note:", text)
	}
}

// Warn is like Note, for something that the user may not want.
func (c *Console) Warn(text string) { c.labelled(yellow, "Warning:", text) }

func (c *Console) labelled(color style, label, text string) {
	text = c.named(text)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.opts.JSON {
		c.document.Lines = append(c.document.Lines, label+" "+text)
		return
	}
	c.writer.write(stderr, c.text.paint(color, label)+" "+printable(text)+"\n")
}

// ServerWarning prints a warning from the API server, once.
func (c *Console) ServerWarning(text string) {
	c.mu.Lock()
	repeated := c.warned[text]
	c.warned[text] = true
	c.mu.Unlock()
	if c.opts.ServerWarnings && !repeated {
		c.lineOrStderr("Warning: " + text)
	}
}

// Debug prints a line for --debug.
func (c *Console) Debug(text string) {
	c.lineOrStderr(time.Now().Format("03:04:05PM") + ": debug: " + text)
}

// lineOrStderr is like lines, except that plain output sends the line to stderr instead of dropping it.
func (c *Console) lineOrStderr(line string) {
	if c.ShowsLines() {
		c.lines(line)
		return
	}
	c.writer.write(stderr, printable(c.named(line))+"\n")
}

// lines prints continuous lines, such as progress. Plain output drops them.
func (c *Console) lines(lines ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, line := range lines {
		line = c.named(line)
		switch {
		case c.opts.JSON:
			c.document.Lines = append(c.document.Lines, line+"\n")
		case c.opts.Decorated:
			c.print(continuous, printable(line)+"\n")
		}
	}
}

// Block prints text that every kind of output keeps. It adds no newline.
func (c *Console) Block(text string) { c.rawBlock(c.text.escape(text)) }

// rawBlock is Block for text that is already safe on a terminal.
func (c *Console) rawBlock(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.opts.JSON {
		c.document.Blocks = append(c.document.Blocks, text)
		return
	}
	c.print(continuous, text)
}

// lockAndPrint is print for a caller that does not hold mu.
func (c *Console) lockAndPrint(kind spacing, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.print(kind, text)
}

func (c *Console) print(kind spacing, text string) {
	c.separate(kind)
	c.writer.write(stdout, text)
}

// separate prints the blank line that belongs before the next item, if any. The caller holds mu.
func (c *Console) separate(next spacing) {
	if c.last == standalone || c.last == continuous && next != continuous {
		c.writer.write(stdout, "\n")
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
	c.writer.write(stderr, c.text.paint(red, strings.TrimRight(printable(message), "\n"))+"\n")
}

// WhileRead returns a context that also ends once stdout can no longer be written.
func (c *Console) WhileRead(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		select {
		case <-c.writer.failed:
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// Close prints the remaining output. A closed pipe is not an error, but a full disk is.
func (c *Console) Close() error {
	// The target's lookup may print, so it has to end before the lock is taken.
	c.targetLookup.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.opts.JSON {
		text, err := c.document.encode()
		if err != nil {
			return fmt.Errorf("encoding output: %w", err)
		}
		c.writer.write(stdout, text)
	}
	if err := c.writer.flush(); err != nil {
		return fmt.Errorf("writing output: %w", err)
	}
	return nil
}
