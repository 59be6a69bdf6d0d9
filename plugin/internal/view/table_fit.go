package view

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// gap separates the columns of a decorated table.
	gap = "  "
	// minCellWidth is the narrowest that a wrapped cell is still read with ease.
	minCellWidth = 10
)

// spelledOut holds the headings that a terminal shows for kapp's abbreviations.
var spelledOut = map[string]string{
	"Rs": "State", "Ri": "Message", "Op st.": "Strategy", "Lcs": "Last change successful", "Lca": "Last change age",
}

func (c Column) terminalTitle() string { return cmp.Or(spelledOut[c.Title], c.Title) }

// fitted returns the cells of a table, wrapped to the terminal's width. Where
// there are too many columns for that, it has one field a line.
func (l tableLayout) fitted(t Table, shown []int) [][]cell {
	grid := l.grid(t, shown)
	widths := columnWidths(grid, textWidth)
	// Sentences wrap before any name is broken.
	fits := l.narrow(widths, columnWidths(grid, unbrokenWidth)) || l.narrow(widths, columnWidths(grid, readableWidth))
	if !fits && !t.Transposed {
		t.Transposed = true
		return l.fitted(t, shown)
	}
	l.narrow(widths, slices.Repeat([]int{minWrapWidth}, len(widths)))
	for _, row := range grid {
		for i := range row {
			row[i].lines = wrap(row[i].lines, widths[i])
		}
	}
	return grid
}

// narrow takes from the widest columns, down to their least widths, and reports whether they then fit.
func (l tableLayout) narrow(widths, least []int) bool {
	excess := len(gap)*(len(widths)-1) - l.width
	for _, width := range widths {
		excess += width
	}
	for ; excess > 0; excess-- {
		widest := -1
		for i, width := range widths {
			if width > least[i] && (widest < 0 || width >= widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			return false
		}
		widths[widest]--
	}
	return true
}

func readableWidth(line string) int { return min(textWidth(line), indentation(line)+minCellWidth) }

// unbrokenWidth is the least readable width that holds each word of a line.
func unbrokenWidth(line string) int {
	least := readableWidth(line)
	for word := range strings.FieldsSeq(line) {
		least = max(least, indentation(line)+textWidth(word))
	}
	return least
}
