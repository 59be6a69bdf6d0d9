package view

import (
	"errors"
	"strings"
	"unicode"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
)

// FailWith prints the error that ends a command.
func (c *Console) FailWith(err error) { c.Fail(explain(err, c.Folds())) }

// explain lays out an error as kapp does: each cause on a line of its own, and a list as items.
func explain(err error, folded bool) string {
	head, items, tail := cutList(err, folded)
	first, rest, multiline := strings.Cut(head, "\n")
	text := breakCauses(first)
	if multiline {
		text += "\n" + rest
	}
	if len(items) == 0 {
		return text
	}
	text += "\n\n  - " + strings.Join(items, "\n\n  - ")
	if tail = strings.TrimLeft(tail, "\n"); tail != "" {
		text += "\n\n" + tail
	}
	return text
}

// cutList finds a bracketed list of two or more items in an error. Without one, head is the whole text.
func cutList(err error, folded bool) (head string, items []string, tail string) {
	text := err.Error()
	if list, ok := errors.AsType[engine.ListError](err); ok && len(list.Items) > 1 {
		items = fold.Texts(list.Items)
		if head, tail, found := strings.Cut(text, "["+strings.Join(items, ", ")+"]"); found {
			if folded {
				items = fold.Repeats(list.Items)
			}
			return head, items, tail
		}
	}
	// The API server joins field errors into one message. They are found in its
	// text, not among the status's causes, because only the text has had secrets removed.
	first, _, _ := strings.Cut(text, "\n")
	says := strings.Index(first, "API server says: ")
	if says < 0 {
		return text, nil, ""
	}
	start, end := says+strings.Index(first[says:], ": [")+len(": ["), strings.LastIndex(first, "] (reason: ")
	if start < says+len(": [") || end < start {
		return text, nil, ""
	}
	if items = splitOutsideBrackets(first[start:end], ", ", startsFieldError); len(items) < 2 {
		return text, nil, ""
	}
	return text[:start-1], items, text[end+1:]
}

// startsFieldError recognises "spec.replicas: Invalid value", so that a comma within a message starts no item.
func startsFieldError(text string) bool {
	field, rest, found := strings.Cut(text, " ")
	return found && strings.HasSuffix(field, ":") && startsCapital(rest)
}

func startsCapital(text string) bool {
	return text != "" && text[0] <= unicode.MaxASCII && unicode.IsUpper(rune(text[0]))
}

func breakCauses(line string) string {
	causes := splitOutsideBrackets(line, ": ", startsCapital)
	for i := range causes {
		causes[i] = strings.Repeat("  ", i) + causes[i]
	}
	return strings.Join(causes, ":\n")
}

// splitOutsideBrackets splits at each separator that no bracket encloses and whose following text is accepted.
func splitOutsideBrackets(text, separator string, accept func(after string) bool) []string {
	var parts []string
	depth, start := 0, 0
	for i := range len(text) {
		switch text[i] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth = max(depth-1, 0)
		}
		if after, found := strings.CutPrefix(text[i:], separator); found && depth == 0 && accept(after) {
			parts = append(parts, text[start:i])
			start = i + len(separator)
		}
	}
	return append(parts, text[start:])
}
