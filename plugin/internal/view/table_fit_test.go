package view

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTablesOnATerminal(t *testing.T) {
	table := Table{
		Title: "Things", Legend: []string{"Ri: Reconcile information"}, Notes: []string{"A note"},
		Columns: []Column{column("Name"), column("Kind"), messageColumn()},
		Rows:    [][]string{{"shop-frontend-reader", "ClusterRoleBinding", "Waiting for two pods\n  web-0 is not ready"}, {"設定", "Job", ""}},
	}
	for width, want := range map[int]string{
		62: `
Name                  Kind                Message
shop-frontend-reader  ClusterRoleBinding  Waiting for two pods
                                            web-0 is not ready
設定                  Job                 -
`,
		56: `
Name                  Kind                Message
shop-frontend-reader  ClusterRoleBinding  Waiting for
                                          two pods
                                            web-0 is not
                                            ready
設定                  Job                 -
`,
		46: `
Name            Kind         Message
shop-frontend-  ClusterRole  Waiting for
reader          Binding      two pods
                               web-0 is
                               not ready
設定            Job          -
`,
		30: `
Name     shop-frontend-reader
Kind     ClusterRoleBinding
Message  Waiting for two pods
           web-0 is not ready

Name     設定
Kind     Job
Message  -
`,
	} {
		out, _ := capture(t, Options{Decorated: true, Width: width}, func(c *Console) { must(t, c.Table(table)) })
		wantText(t, out, "Things\n"+want+"\nA note\n")
	}
}

var cellText = rapid.StringOfN(rapid.RuneFrom([]rune("abcdeXY  -./[\n界é\u0301")), 0, 70, -1)

func withoutSpaces(text string) string { return strings.Join(strings.Fields(text), "") }

func TestWrapKeepsTextAndIndentation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		indent := strings.Repeat(" ", rapid.IntRange(0, 6).Draw(t, "indent"))
		line := indent + "x" + strings.ReplaceAll(cellText.Draw(t, "text"), "\n", "")
		columns := rapid.IntRange(len(indent)+minWrapWidth, 40).Draw(t, "columns")
		parts := wrap([]string{line}, columns)
		misfit := func(part string) bool { return textWidth(part) > columns || indentation(part) != len(indent) }
		if slices.ContainsFunc(parts, misfit) || withoutSpaces(strings.Join(parts, "")) != withoutSpaces(line) {
			t.Fatalf("%q became %q", line, parts)
		}
	})
}

func TestEveryTableFitsAndLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.IntRange(1, 9).Draw(t, "columns")
		table := Table{
			Title: strings.Repeat("T", 30), Repeat: true, Transposed: rapid.Bool().Draw(t, "transposed"),
			Columns: slices.Repeat([]Column{column("HHHH HHHH")}, count),
			Rows:    rapid.SliceOfN(rapid.SliceOfN(cellText, count, count), 0, 4).Draw(t, "rows"),
		}
		shown, _ := selectColumns(table.Columns, nil)
		width := rapid.IntRange(6, 160).Draw(t, "width")
		text := tableLayout{decorated: true, width: width}.render(table, shown)
		for line := range strings.SplitSeq(text, "\n") {
			if textWidth(line) > width {
				t.Fatalf("%q is too wide in:\n%s", line, text)
			}
		}
		cells := strings.Join(slices.Concat(table.Rows...), "")
		for _, r := range "abcdeXY./[界é\u0301" {
			if strings.Count(text, string(r)) != strings.Count(cells, string(r)) {
				t.Fatalf("some %q is lost in:\n%s", r, text)
			}
		}
	})
}
