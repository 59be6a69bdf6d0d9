package view

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
)

// The terminal escape sequences that the footer uses.
const (
	eraseLine  = "\x1b[K" // from the cursor on
	eraseBelow = "\x1b[J"
	wrapOff    = "\x1b[?7l"
	wrapOn     = "\x1b[?7h"
)

// footer is the lines that stay below a terminal's scrolling output.
//
// The cursor stays on a blank line above them, so erasing them needs no count of
// rows, which a resize or a typed newline would make wrong. No terminal mode stays
// set between two writes, so the terminal is usable however the process ends.
type footer struct {
	drawn []string
	// midLine is set while the output ends without a newline, where a footer cannot start.
	midLine bool
}

// eraseFor erases the footer before text is written in its place.
func (f *footer) eraseFor(out *bufio.Writer, text string) {
	if text != "" {
		f.draw(out, nil)
		f.midLine = !strings.HasSuffix(text, "\n")
	}
}

// draw replaces the footer. Lines are overwritten rather than erased first, which would flicker.
func (f *footer) draw(out *bufio.Writer, lines []string) {
	if f.midLine || slices.Equal(lines, f.drawn) {
		return
	}
	f.drawn = lines
	if len(lines) == 0 {
		_, _ = out.WriteString("\r" + eraseBelow)
		return
	}
	// Without wrapping, a character that is wider than we think cannot add a row.
	fmt.Fprintf(out, "\r%s%s\r\n%s%s%s\r\x1b[%dA", eraseLine, wrapOff, strings.Join(lines, eraseLine+"\r\n"), eraseBelow, wrapOn, len(lines))
}
