//go:build unix

package main

import (
	"bytes"
	"fmt"
	"html"
	"strconv"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/e2e/screen"
)

// Sizes in pixels.
const (
	cellWidth, cellHeight = 9, 20
	baseline, margin      = 15, 18
)

// Each class is "s" and a graphic rendition.
const stylesheet = `text{font:15px ui-monospace,Menlo,Consolas,"DejaVu Sans Mono",monospace}` +
	`.s,.s1{fill:#d8dee9}.s1{font-weight:bold}.s2{fill:#8590a3}.s31{fill:#f07178}.s32{fill:#8fd18a}.s33{fill:#ebcb8b}.s36{fill:#7fd0e0}`

// svg draws a screen. Each character is placed by itself, so columns line up in any font.
func svg(s *screen.Screen) []byte {
	lines := s.Rows
	for len(lines) > 0 && len(lines[len(lines)-1]) == 0 {
		lines = lines[:len(lines)-1]
	}
	width, height := columns*cellWidth+2*margin, len(lines)*cellHeight+2*margin
	var out bytes.Buffer
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d">`+"\n", width, height)
	fmt.Fprintf(&out, "<style>%s</style>\n<rect width=\"100%%\" height=\"100%%\" rx=\"8\" fill=\"#1b1f27\"/>\n", stylesheet)
	for row, cells := range lines {
		for start, end := 0, 0; start < len(cells); start = end {
			for end < len(cells) && together(cells[start], cells[end]) {
				end++
			}
			drawRun(&out, cells[start:end], margin+start*cellWidth, margin+row*cellHeight)
		}
	}
	out.WriteString("</svg>\n")
	return out.Bytes()
}

// barShape describes the characters that are drawn as rectangles, since fonts leave gaps between them.
func barShape(char rune) (height int, opacity float64) {
	switch char {
	case '█':
		return 14, 1
	case '░':
		return 14, 0.3
	case '━':
		return 4, 1
	}
	return 0, 0
}

func together(a, b screen.Cell) bool {
	first, _ := barShape(a.Char)
	second, _ := barShape(b.Char)
	return a == b || a.Style == b.Style && first+second == 0
}

func drawRun(out *bytes.Buffer, cells []screen.Cell, x, y int) {
	if height, opacity := barShape(cells[0].Char); height > 0 {
		fmt.Fprintf(out, `<rect class="s%s" x="%d" y="%d" width="%d" height="%d" opacity="%g"/>`+"\n",
			cells[0].Style, x, y+(cellHeight-height)/2, len(cells)*cellWidth, height, opacity)
		return
	}
	var places []string
	var text []rune
	for i, cell := range cells {
		if cell.Char != ' ' {
			places, text = append(places, strconv.Itoa(x+i*cellWidth)), append(text, cell.Char)
		}
	}
	if len(text) > 0 {
		fmt.Fprintf(out, `<text class="s%s" x="%s" y="%d">%s</text>`+"\n", cells[0].Style, strings.Join(places, " "), y+baseline, html.EscapeString(string(text)))
	}
}
