package view

import (
	"cmp"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// runeWidth returns the columns that a character takes on a terminal.
func runeWidth(r rune) int {
	switch kind := width.LookupRune(r).Kind(); {
	case unicode.Is(unicode.Mn, r):
		return 0
	case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
		return 2
	}
	return 1
}

func textWidth(text string) int {
	total := 0
	for _, r := range text {
		total += runeWidth(r)
	}
	return total
}

func indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// minWrapWidth is the room that any one character fits in.
const minWrapWidth = 2

// wrap breaks lines that are wider than columns. Each part keeps its line's indentation, and only spaces are lost.
func wrap(lines []string, columns int) []string {
	columns = max(columns, minWrapWidth)
	var wrapped []string
	for _, line := range lines {
		if textWidth(line) <= columns {
			wrapped = append(wrapped, line)
			continue
		}
		indent := strings.Repeat(" ", min(indentation(line), columns-minWrapWidth))
		for rest := strings.Trim(line, " "); rest != ""; {
			end := breakPoint(rest, columns-len(indent))
			wrapped = append(wrapped, indent+strings.TrimRight(rest[:end], " "))
			rest = strings.TrimLeft(rest[end:], " ")
		}
	}
	return wrapped
}

// breakPoint returns the length of the start of text that goes on one line. That ends at a
// space if it can, else between the parts of a name such as "web-0" or "ClusterRole".
func breakPoint(text string, columns int) int {
	var space, part, used int
	var previous rune
	for i, r := range text {
		switch {
		case used <= columns/3: // A break here would leave the line nearly empty.
		case r == ' ':
			space = i
		case strings.ContainsRune("-./,:_=", previous), r == '[', unicode.IsLower(previous) && unicode.IsUpper(r):
			part = i
		}
		if used += runeWidth(r); used > columns {
			return cmp.Or(space, part, i)
		}
		previous = r
	}
	return len(text)
}
