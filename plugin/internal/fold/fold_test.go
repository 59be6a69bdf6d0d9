package fold

import (
	"strings"
	"testing"
)

func TestRepeats(t *testing.T) {
	// Each word is a line, whose gist is its letter.
	for words, want := range map[string]string{
		"":                        "",
		"a1 a2 b1 a3 a4 a5":       "a1|a2|b1|a3|a4|a5",
		"b1 a1 a2 b2 a3 a4 a5 a6": "b1|a1\n    The same for 5 more: A2, A3, A4, ...|b2",
		"1 2 3 4 5 6 7":           "1|2|3|4|5|6|7",
	} {
		var lines []Line
		for word := range strings.FieldsSeq(words) {
			lines = append(lines, Line{Text: word, Gist: word[:len(word)-1], Name: strings.ToUpper(word)})
		}
		if got := strings.Join(Repeats(lines), "|"); got != want {
			t.Errorf("%q became %q, want %q", words, got, want)
		}
	}
}
