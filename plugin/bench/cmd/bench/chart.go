package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// The chart's measures, in pixels.
const (
	chartWidth = 760
	barsLeft   = 130
	barsWidth  = 550
	rowHeight  = 20
)

// chart draws the headline cases' wall times as SVG. Each case has a scale of its own.
func (r report) chart() string {
	var body strings.Builder
	y := 8
	for _, panel := range []struct {
		name, title string
		ordered     bool
	}{
		{"release/create", "A release: migration, Deployment, smoke test", true},
		{"chain-10/create", "Ten Deployments, one after another", true},
		{"wide-1000/create", "1,000 objects, created", false},
		{"wide-1000/unchanged", "1,000 objects, unchanged", false},
		{"wide-1000/changed", "1,000 objects, one changed", false},
		{"chart-130/create", "A chart of 130 objects with 4 MB of CRDs, installed", false},
		{"chart-130/unchanged", "That chart, unchanged", false},
		{"project-30/install", "30 charts in three layers, installed", false},
		{"project-30/unchanged", "30 charts, unchanged", false},
	} {
		// A tool that keeps no order does not do an ordered case's job.
		rows := slices.DeleteFunc(slices.Clone(r.Results), func(row result) bool {
			return row.Case != panel.name || panel.ordered && (row.Contender == kubectl || row.Contender == helm)
		})
		if len(rows) == 0 {
			continue
		}
		longest := 0.0
		for _, row := range rows {
			longest = max(longest, row.Figures[wall])
		}
		y += rowHeight + 4
		fmt.Fprintf(&body, "<text x=\"16\" y=\"%d\" font-weight=\"600\">%s</text>\n", y, panel.title)
		for _, row := range rows {
			y += rowHeight
			label, fill := html.EscapeString(row.Contender), "#8c959f"
			switch row.Contender {
			case ours:
				label, fill = "kubectl kapp", "#0969da"
			case floor:
				label, fill = "bare requests", "#d0d7de"
			}
			width := max(1, barsWidth*row.Figures[wall]/longest)
			fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end">%s</text>`, barsLeft-8, y, label)
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%.1f" height="14" rx="2" fill="%s"/>`, barsLeft, y-12, width, fill)
			fmt.Fprintf(&body, "<text x=\"%.1f\" y=\"%d\">%.2f s</text>\n", barsLeft+width+6, y, row.Figures[wall])
		}
		y += 6
	}
	y += rowHeight
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>Wall time of a deploy; shorter is better</title>
<rect width="100%%" height="100%%" rx="6" fill="#fff"/>
%[3]s<text x="16" y="%[4]d" font-size="11" fill="#59636e">Wall time; shorter is better. Medians of %[5]d rounds on %[6]s, with simulated pods.</text>
<text x="16" y="%[7]d" font-size="11" fill="#59636e">%[8]s</text>
</svg>
`, chartWidth, y+30, body.String(), y, r.Rounds, html.EscapeString(r.Machine), y+16, html.EscapeString(strings.Join(r.Peers, ", ")))
}
