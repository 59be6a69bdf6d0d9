package diff

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Format is the layout of a text diff.
type Format struct {
	// Context is how many lines to show after a change. As in kapp, one fewer
	// is shown before it. A negative number shows every line.
	Context     int
	LineNumbers bool
	// Paint may colour each line. It can be nil.
	Paint func(LineKind, string) string
}

// Render returns the lines in kapp's layout, without the "@@" header.
func (f Format) Render(lines []Line) string {
	shown := f.visible(lines)
	var out strings.Builder
	for i, line := range lines {
		if !shown[i] {
			continue
		}
		if i > 0 && !shown[i-1] {
			out.WriteString("  ...\n")
		}
		text := f.numbers(line) + line.Kind.mark() + line.Text
		if f.Paint != nil {
			text = f.Paint(line.Kind, text)
		}
		out.WriteString(text)
		out.WriteByte('\n')
	}
	return out.String()
}

// Minimal returns only the changed lines, as kapp's conflict error lists them.
func Minimal(lines []Line) string {
	var out strings.Builder
	for _, line := range lines {
		if line.Kind != Same {
			fmt.Fprintf(&out, "%3d,%3d %s%s\n", line.Old, line.New, line.Kind.mark(), line.Text)
		}
	}
	return out.String()
}

func (f Format) visible(lines []Line) []bool {
	shown := make([]bool, len(lines))
	lastChange := -1
	for i, line := range lines {
		if line.Kind == Same {
			shown[i] = f.Context < 0 || lastChange >= 0 && i-lastChange <= f.Context
			continue
		}
		for j := i; j > lastChange && (j == i || i-j < f.Context); j-- {
			shown[j] = true
		}
		lastChange = i
	}
	return shown
}

func (f Format) numbers(line Line) string {
	switch {
	case !f.LineNumbers:
		return ""
	case line.Kind == Removed:
		return fmt.Sprintf("%3d     ", line.Old)
	case line.Kind == Added:
		return fmt.Sprintf("    %3d ", line.New)
	}
	return fmt.Sprintf("%3d,%3d ", line.Old, line.New)
}

func (k LineKind) mark() string { return [...]string{"  ", "- ", "+ ", "~ "}[k] }

// Value spells a value as JSON, which keeps it on one line and tells "1" from 1. It cuts what is longer than limit.
func Value(value any, limit int) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Content holds JSON values only.
	text := []rune(strings.TrimSpace(out.String()))
	if len(text) > limit {
		return string(text[:limit]) + "..."
	}
	return string(text)
}
