package view

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// printable spells out every character that a terminal would obey rather than show.
func printable(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isControl) {
		return text
	}
	text = strings.ReplaceAll(text, "\r\n", "\n")
	var safe strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case size == 1 && (r == utf8.RuneError || isControl(r)):
			fmt.Fprintf(&safe, `\x%02x`, text[0])
		case isControl(r):
			fmt.Fprintf(&safe, `\u%04x`, r)
		default:
			safe.WriteRune(r)
		}
		text = text[size:]
	}
	return safe.String()
}

// oneLine is printable for text that must not start a line, in a terminal or in YAML.
func oneLine(text string) string {
	return lineBreaks.Replace(printable(text))
}

var lineBreaks = strings.NewReplacer("\n", `\n`, "\u2028", `\u2028`, "\u2029", `\u2029`)

// isControl includes the marks that reorder text, since they can make a diff lie.
func isControl(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || r >= utf8.RuneSelf && unicode.Is(unicode.Bidi_Control, r)
}

// style is an ANSI graphic rendition. The empty one leaves text as it is.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

func (c *Console) paint(s style, text string) string {
	if !c.opts.Color || s == "" || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}
