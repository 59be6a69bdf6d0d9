package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Table is rows of text in kapp's layout.
type Table struct {
	Title string
	// Content names what the rows are, for the closing count. Without it there is no count.
	Content string
	Columns []Column
	// Rows hold a cell for every column, hidden or not, and are printed in the order given.
	Rows [][]string
	// Legend explains abbreviated headings. A terminal spells those out instead.
	Legend []string
	Notes  []string
	// Repeat prints a first cell in full even when it equals the one above.
	Repeat bool
	// Transposed prints one field a line.
	Transposed bool
}

// Column describes one cell of each row.
type Column struct {
	// Key names the column in JSON and for --column.
	Key   string
	Title string
	// Hidden columns appear only when --column names them.
	Hidden bool
	// styles colours particular values.
	styles map[string]style
}

// column returns the column whose key follows from its title.
func column(title string) Column { return Column{Key: keyOf(title), Title: title} }

func (c Column) styled(styles map[string]style) Column {
	c.styles = styles
	return c
}

func (c Column) hiddenIf(hidden bool) Column {
	c.Hidden = hidden
	return c
}

func (c Column) hidden() Column { return c.hiddenIf(true) }

// keyOf turns "Wait to" and "wait-to" into "wait_to".
func keyOf(title string) string {
	words := strings.FieldsFunc(strings.ToLower(title), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
	return strings.Join(words, "_")
}

// Table prints a table. It fails if --column names a column that the table lacks.
func (c *Console) Table(t Table) error {
	switch {
	case c.app == "":
	case c.opts.Width > 0 && !c.opts.JSON && len(c.opts.Columns) == 0:
		t.Title = c.named(t.Title)
	default:
		t = t.ofApp(c.cluster, c.app)
	}
	shown, err := selectColumns(t.Columns, c.opts.Columns)
	if err != nil {
		return err
	}
	c.printTable(t, shown)
	return nil
}

// wholeTable prints a table that stands beside a command's main one, so that --column is not about it.
func (c *Console) wholeTable(t Table) {
	shown, _ := selectColumns(t.Columns, nil)
	c.printTable(t, shown)
}

func (c *Console) printTable(t Table, shown []int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.opts.JSON {
		c.document.addTable(t, shown)
	} else {
		c.print(standalone, tableLayout{c.text, c.opts.Decorated, c.opts.Width}.render(t, shown))
	}
}

// ofApp returns the table with two more columns at its start, which name an app in every row.
func (t Table) ofApp(cluster, app string) Table {
	t.Columns = append([]Column{column("Cluster"), column("App")}, t.Columns...)
	t.Repeat = true
	t.Rows = slices.Clone(t.Rows)
	for i, row := range t.Rows {
		t.Rows[i] = append([]string{cluster, app}, row...)
	}
	return t
}

// selectColumns returns the indexes of the columns to show, in the table's order.
func selectColumns(columns []Column, wanted []string) ([]int, error) {
	keys := make([]string, len(columns))
	var shown []int
	for i, col := range columns {
		keys[i] = col.Key
		if len(wanted) == 0 && !col.Hidden {
			shown = append(shown, i)
		}
	}
	for _, name := range wanted {
		i := slices.Index(keys, keyOf(name))
		if i < 0 {
			i = slices.IndexFunc(columns, func(col Column) bool {
				return keyOf(col.Title) == keyOf(name) || keyOf(col.terminalTitle()) == keyOf(name)
			})
		}
		if i < 0 {
			return nil, fmt.Errorf("unknown --column %q; choose from %s", name, strings.Join(keys, ", "))
		}
		shown = append(shown, i)
	}
	slices.Sort(shown)
	return slices.Compact(shown), nil
}

// tableLayout turns a table into aligned text.
type tableLayout struct {
	text formatter
	// decorated adds the title, header, notes and count.
	decorated bool
	// width is that of the terminal, or 0 for kapp's layout.
	width int
}

func (l tableLayout) render(t Table, shown []int) string {
	if !l.decorated {
		return l.align(l.grid(t, shown), "\t")
	}
	text, notes := l.paragraph(t.Title)+"\n", t.Notes
	if l.width > 0 {
		text += l.align(l.fitted(t, shown), gap)
	} else {
		text += l.align(l.grid(t, shown), gap)
		notes = slices.Concat(t.Legend, notes)
	}
	if len(notes) > 0 {
		text += "\n" + l.paragraph(strings.Join(notes, "\n"))
	}
	if t.Content != "" {
		text += "\n" + l.paragraph(fmt.Sprintf("%d %s", len(t.Rows), t.Content))
	}
	return text
}

func (l tableLayout) paragraph(text string) string {
	if text = printable(text); l.width > 0 {
		text = strings.Join(wrap(strings.Split(text, "\n"), l.width), "\n")
	}
	return text + "\n"
}

// cell is one value of a table. It may take several lines.
type cell struct {
	lines []string
	style style
}

func newCell(text string, s style) cell {
	// A tab would start another column for a script that cuts at tabs.
	text = strings.ReplaceAll(printable(cmp.Or(text, "-")), "\t", `\t`)
	return cell{lines: strings.Split(text, "\n"), style: s}
}

// grid arranges the cells to print. An empty row is a blank line.
func (l tableLayout) grid(t Table, shown []int) [][]cell {
	var grid [][]cell
	var header []cell
	if l.decorated {
		for _, i := range shown {
			title := t.Columns[i].Title
			if l.width > 0 {
				title = t.Columns[i].terminalTitle()
			}
			header = append(header, newCell(title, bold))
		}
		if !t.Transposed {
			grid = append(grid, header)
		}
	}
	// As in kapp, "^" stands for a first cell that equals the one above.
	markRepeats := l.decorated && !t.Repeat && !t.Transposed
	for n, row := range t.Rows {
		cells := make([]cell, len(shown))
		for place, i := range shown {
			text := row[i]
			if markRepeats && i == 0 && n > 0 && text == t.Rows[n-1][0] {
				text = "^"
			}
			cells[place] = newCell(text, t.Columns[i].styles[text])
		}
		if !t.Transposed {
			grid = append(grid, cells)
			continue
		}
		if n > 0 {
			grid = append(grid, nil)
		}
		for place, value := range cells {
			if header == nil {
				grid = append(grid, []cell{value})
			} else {
				grid = append(grid, []cell{header[place], value})
			}
		}
	}
	return grid
}

// columnWidths returns the greatest measure of a line in each column.
func columnWidths(grid [][]cell, measure func(line string) int) []int {
	var widths []int
	for _, row := range grid {
		for i, item := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			for _, line := range item.lines {
				widths[i] = max(widths[i], measure(line))
			}
		}
	}
	return widths
}

// align pads every cell but the last of a line to its column's width, and ends each with the border.
func (l tableLayout) align(grid [][]cell, border string) string {
	measure := utf8.RuneCountInString
	if l.width > 0 {
		measure = textWidth
	}
	widths := columnWidths(grid, measure)
	var text strings.Builder
	for _, row := range grid {
		height := 1
		for _, item := range row {
			height = max(height, len(item.lines))
		}
		for n := range height {
			var line string
			for i, item := range row {
				var part string
				if n < len(item.lines) {
					part = item.lines[n]
				}
				line += l.text.paint(item.style, part)
				if i < len(row)-1 {
					line += strings.Repeat(" ", widths[i]-measure(part))
				}
				line += border
			}
			if l.width > 0 {
				// The last border could spill into another line of the terminal.
				line = strings.TrimRight(line, " ")
			}
			text.WriteString(line + "\n")
		}
	}
	return text.String()
}
