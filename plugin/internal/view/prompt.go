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

// answers is kept from one prompt to the next, since its reader reads ahead.
type answers struct {
	reader *bufio.Reader
	// echoed is set when a terminal shows what the user types.
	echoed bool
}

// Confirm asks whether to go on, and returns nil if the user agrees or --yes was given.
func (c *Console) Confirm(ctx context.Context) error {
	if c.opts.Approved {
		return nil
	}
	agreed, err := c.ask(ctx)
	switch {
	case err != nil:
		return fmt.Errorf("Asking for confirmation: %w", err)
	case !agreed:
		return ErrStopped
	}
	return nil
}

func (c *Console) ask(ctx context.Context) (bool, error) {
	if c.opts.JSON {
		return false, errors.New("--json prints nothing until the end, so it cannot ask; add --yes")
	}
	c.mu.Lock()
	c.separate(standalone)
	c.mu.Unlock()
	for {
		c.spool.write(stdout, "Continue? [yN]: ")
		answer, err := c.readAnswer(ctx)
		if err != nil {
			c.spool.write(stdout, "\n")
			return false, err
		}
		if !c.answers.echoed {
			c.spool.write(stdout, printable(answer)+"\n")
		}
		switch answer {
		case "y", "Y", "yes":
			return true, nil
		case "n", "N", "no", "":
			return false, nil
		}
		c.spool.write(stdout, "invalid input (not y, n, yes, or no)\n")
	}
}

func (c *Console) readAnswer(ctx context.Context) (string, error) {
	if c.answers.reader == nil {
		in, err := c.opts.Answers()
		if err != nil {
			return "", err
		}
		file, isFile := in.(*os.File)
		c.answers = answers{reader: bufio.NewReader(in), echoed: isFile && term.IsTerminal(int(file.Fd()))}
	}
	type result struct {
		line string
		err  error
	}
	// A read cannot be interrupted, so a cancelled one is left behind as the process ends.
	read := make(chan result, 1)
	go func() {
		// An answer that was typed ahead counts only once the question is out.
		if err := c.spool.flush(); err != nil {
			read <- result{err: err}
			return
		}
		line, err := c.answers.reader.ReadString('\n')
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
