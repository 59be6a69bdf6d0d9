package view

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// ErrStopped is the result of a prompt that the user answered with no.
var ErrStopped = errors.New("Stopped")

// prompt asks the user yes-or-no questions.
type prompt struct {
	writer *asyncWriter
	open   func() (io.Reader, error)
	// reader is opened at the first question and then kept, since it reads ahead.
	reader *bufio.Reader
	// echoed is set when a terminal shows what the user types.
	echoed bool
}

// Confirm asks whether to go on, and returns nil if the user agrees or --yes was given.
func (c *Console) Confirm(ctx context.Context) error {
	if c.opts.Approved {
		return nil
	}
	if c.opts.JSON {
		return errors.New("Asking for confirmation: --json prints nothing until the end, so it cannot ask; add --yes")
	}
	c.mu.Lock()
	c.separate(standalone)
	c.mu.Unlock()
	err := c.prompt.ask(ctx)
	if errors.Unwrap(err) == io.EOF { //nolint:errorlint // One that is wrapped further has its own remedy.
		c.Note("There is no input to answer with; add --yes to go on without asking")
	}
	return err
}

// ask repeats the question until the answer is yes or no.
func (p *prompt) ask(ctx context.Context) error {
	for {
		p.writer.write(stdout, "Continue? [yN]: ")
		answer, err := p.readAnswer(ctx)
		if err != nil {
			p.writer.write(stdout, "\n")
			return fmt.Errorf("Asking for confirmation: %w", err)
		}
		if p.echoed {
			p.writer.noteEcho()
		} else {
			p.writer.write(stdout, printable(answer)+"\n")
		}
		switch answer {
		case "y", "Y", "yes":
			return nil
		case "n", "N", "no", "":
			return ErrStopped
		}
		p.writer.write(stdout, "invalid input (not y, n, yes, or no)\n")
	}
}

func (p *prompt) readAnswer(ctx context.Context) (string, error) {
	if p.reader == nil {
		in, err := p.open()
		if err != nil {
			return "", err
		}
		file, isFile := in.(*os.File)
		p.reader, p.echoed = bufio.NewReader(in), isFile && term.IsTerminal(int(file.Fd()))
	}
	type result struct {
		line string
		err  error
	}
	// A read cannot be interrupted, so after a cancellation this goroutine stays until the process ends.
	read := make(chan result, 1)
	go func() {
		// Print the question before reading, even if the answer was typed ahead.
		if err := p.writer.flush(); err != nil {
			read <- result{err: err}
			return
		}
		line, err := p.reader.ReadString('\n')
		if errors.Is(err, io.EOF) && line != "" {
			err = nil
		}
		read <- result{strings.TrimSpace(line), err}
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case r := <-read:
		return r.line, r.err
	}
}
