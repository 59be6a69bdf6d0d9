// Package fold shortens a list of lines that say the same of many objects.
package fold

import (
	"fmt"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const (
	// keptAtMost lines that say the same stay as they are.
	keptAtMost = 5
	// namedAtMost objects are named after the first.
	namedAtMost = 3
)

// Line is a note, a warning or an error.
type Line struct {
	Text string
	// Gist is equal among lines that differ only in their object. A line without one is never folded.
	Gist string
	// Name stands for the line once it is folded.
	Name string
}

func (l Line) String() string { return l.Text }

// About returns the line that has an object between two texts.
func About(before string, o *object.Object, after string) Line {
	return Line{Text: before + o.String() + after, Gist: before + "OBJECT" + after, Name: Name(o)}
}

// Name returns "kind/name", which stands for an object wherever a line has no room for more.
func Name(o *object.Object) string { return strings.ToLower(o.Kind()) + "/" + o.DisplayName() }

// Texts returns every line in full.
func Texts(lines []Line) []string {
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = line.Text
	}
	return texts
}

// Repeats is like Texts, except that of many lines with one gist it keeps the first, which then counts the others.
func Repeats(lines []Line) []string {
	alike := map[string][]int{}
	for i, line := range lines {
		if line.Gist != "" {
			alike[line.Gist] = append(alike[line.Gist], i)
		}
	}
	var texts []string
	for i, line := range lines {
		switch group := alike[line.Gist]; {
		case len(group) <= keptAtMost:
			texts = append(texts, line.Text)
		case group[0] == i:
			var names []string
			for _, other := range group[1:][:namedAtMost] {
				names = append(names, lines[other].Name)
			}
			texts = append(texts, fmt.Sprintf("%s\n    The same for %d more: %s, ...", line.Text, len(group)-1, strings.Join(names, ", ")))
		}
	}
	return texts
}
