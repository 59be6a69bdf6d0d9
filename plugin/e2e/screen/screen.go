// Package screen plays a program's output as a terminal would, for tests and pictures.
// It knows the few control sequences that the plugin sends, and refuses all others.
package screen

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Cell is one character, and the graphic rendition it was written in, such as "1" or "32".
type Cell struct {
	Char  rune
	Style string
}

// Screen is what a terminal holds.
type Screen struct {
	// Rows begin with those that have scrolled out of sight.
	Rows [][]Cell
	// Row and Column are the cursor's.
	Row, Column int
	// Style and NoWrap are the modes in force.
	Style  string
	NoWrap bool

	width, height int
}

// Play returns the screen after output has been written to an empty terminal of a size.
// Output may end in the middle of a sequence.
func Play(output string, width, height int) (*Screen, error) {
	s := &Screen{Rows: [][]Cell{nil}, width: width, height: height}
	for rest := []rune(output); len(rest) > 0; rest = rest[1:] {
		switch char := rest[0]; {
		case char == '\r':
			s.Column = 0
		case char == '\n':
			s.feed()
		case char == '\x1b':
			end := 1
			for end < len(rest) && !unicode.IsLetter(rest[end]) {
				end++
			}
			if end == len(rest) {
				return s, nil
			}
			if err := s.obey(string(rest[1:end]), rest[end]); err != nil {
				return nil, err
			}
			rest = rest[end:]
		case unicode.IsControl(char):
			return nil, fmt.Errorf("unexpected control character %q", char)
		default:
			s.put(char)
		}
	}
	return s, nil
}

func (s *Screen) feed() {
	if s.Row++; s.Row == len(s.Rows) {
		s.Rows = append(s.Rows, nil)
	}
}

func (s *Screen) put(char rune) {
	switch {
	case s.Column < s.width:
	case s.NoWrap:
		s.Column = s.width - 1
	default:
		s.Column = 0
		s.feed()
	}
	for len(s.Rows[s.Row]) <= s.Column {
		s.Rows[s.Row] = append(s.Rows[s.Row], Cell{Char: ' '})
	}
	s.Rows[s.Row][s.Column] = Cell{char, s.Style}
	s.Column++
}

func (s *Screen) obey(parameters string, command rune) error {
	argument, isCSI := strings.CutPrefix(parameters, "[")
	count, notCount := strconv.Atoi(argument)
	switch {
	case isCSI && command == 'm':
		s.Style = strings.TrimPrefix(argument, "0")
	case parameters == "[?7" && (command == 'h' || command == 'l'):
		s.NoWrap = command == 'l'
	case isCSI && command == 'A' && notCount == nil:
		s.Row = max(s.Row-count, len(s.Rows)-s.height, 0)
	case parameters == "[" && (command == 'K' || command == 'J'):
		s.Rows[s.Row] = s.Rows[s.Row][:min(s.Column, len(s.Rows[s.Row]))]
		if command == 'J' {
			clear(s.Rows[s.Row+1:])
		}
	default:
		return fmt.Errorf("unexpected control sequence %q", "\x1b"+parameters+string(command))
	}
	return nil
}

// Above returns the text down to the end of the cursor's row.
func (s *Screen) Above() string { return text(s.Rows[:s.Row+1]) }

// Below returns the text after the cursor's row.
func (s *Screen) Below() string { return text(s.Rows[s.Row+1:]) }

func text(rows [][]Cell) string {
	var all strings.Builder
	for _, row := range rows {
		for _, cell := range row {
			all.WriteRune(cell.Char)
		}
		all.WriteByte('\n')
	}
	return strings.TrimRight(all.String(), "\n")
}
