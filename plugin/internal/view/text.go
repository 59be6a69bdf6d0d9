package view

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// printable escapes control characters and invalid UTF-8, so that input cannot send commands to the terminal.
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

// oneLine is like printable, and also escapes whatever a terminal or YAML takes for a line break.
func oneLine(text string) string {
	return lineBreaks.Replace(printable(text))
}

var lineBreaks = strings.NewReplacer("\n", `\n`, "\u2028", `\u2028`, "\u2029", `\u2029`)

// isControl includes the marks that reorder text, since they can make a diff misleading.
func isControl(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || r >= utf8.RuneSelf && unicode.Is(unicode.Bidi_Control, r)
}

// style is an ANSI colour or weight code. The empty one leaves text as it is.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// formatter colours and escapes text as the kind of output requires.
type formatter struct{ color, json bool }

func (f formatter) paint(s style, text string) string {
	if !f.color || s == "" || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// escape makes text safe on a terminal. JSON output is left to the encoder, which does its own escaping.
func (f formatter) escape(text string) string {
	if f.json {
		return text
	}
	return printable(text)
}
