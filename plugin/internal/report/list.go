package report

import (
	"fmt"
	"slices"
	"strings"
)

// ListedAtMost bounds each list in the explanation of a failure.
const ListedAtMost = 20

// Section returns a title and its items as lines, or nothing if there are no items.
func Section(title string, items []string) []string {
	if len(items) == 0 {
		return nil
	}
	return []string{title, "  " + strings.Join(shorten(items, ListedAtMost), "\n  ")}
}

// Abridge joins up to limit items, and counts the rest.
func Abridge(items []string, limit int) string { return strings.Join(shorten(items, limit), ", ") }

func shorten(items []string, limit int) []string {
	if len(items) <= limit {
		return items
	}
	return append(slices.Clone(items[:limit]), fmt.Sprintf("and %d more", len(items)-limit))
}

// Names returns the text of each item.
func Names[T fmt.Stringer](items []T) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = item.String()
	}
	return names
}
