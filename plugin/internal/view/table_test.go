package view

import (
	"strings"
	"testing"
	"time"
)

func sample() Table {
	return Table{
		Title: "Things", Content: "things", Notes: []string{"Wt: Wait to"},
		Columns: []Column{column("Namespace"), column("Name"), column("Version").hidden(), {Key: "wait_to", Title: "Wt"}},
		Rows:    [][]string{{"a", "größer", "v1", "two\nlines"}, {"a", "x", "v2", ""}, {"b", "y", "v3", "tab\there"}},
	}
}

func TestTableLayouts(t *testing.T) {
	transposed := sample()
	transposed.Transposed, transposed.Notes, transposed.Rows = true, nil, transposed.Rows[:2]
	empty := sample()
	empty.Content, empty.Rows, empty.Notes = "", nil, nil
	for name, test := range map[string]struct {
		opts  Options
		table Table
		want  string
	}{
		"decorated": {Options{Decorated: true}, sample(), `Things

Namespace  Name    Wt  $
a          größer  two  $
                   lines  $
^          x       -  $
b          y       tab\there  $

Wt: Wait to

3 things
`},
		"plain":          {Options{}, sample(), "a\tgrößer\ttwo\t\n \t      \tlines\t\na\tx     \t-\t\nb\ty     \ttab\\there\t\n"},
		"chosen columns": {Options{Columns: []string{"Version", "name", "name"}}, sample(), "größer\tv1\t\nx     \tv2\t\ny     \tv3\t\n"},
		"no rows":        {Options{Decorated: true, Columns: []string{"Wait to", "wait-to"}}, empty, "Things\n\nWt  \n"},
		"colour":         {Options{Decorated: true, Color: true, Columns: []string{"wt"}}, empty, "Things\n\n\x1b[1mWt\x1b[0m  \n"},
		"transposed": {Options{Decorated: true}, transposed, `Things

Namespace  a  $
Name       größer  $
Wt         two  $
           lines  $

Namespace  a  $
Name       x  $
Wt         -  $

2 things
`},
		"transposed and plain": {Options{Columns: []string{"namespace", "name"}}, transposed, "a\t\ngrößer\t\n\na\t\nx\t\n"},
		"JSON": {Options{JSON: true, Columns: []string{"namespace", "wait_to"}}, transposed, `{
    "Tables": [
        {
            "Content": "things",
            "Header": {
                "namespace": "Namespace",
                "wait_to": "Wt"
            },
            "Rows": [
                {
                    "namespace": "a",
                    "wait_to": "two\nlines"
                },
                {
                    "namespace": "a",
                    "wait_to": ""
                }
            ],
            "Notes": null
        }
    ],
    "Blocks": null,
    "Lines": null
}`},
	} {
		t.Run(name, func(t *testing.T) {
			out, _ := capture(t, test.opts, func(c *Console) { must(t, c.Table(test.table)) })
			wantText(t, out, test.want)
		})
	}
}

func TestUnknownColumn(t *testing.T) {
	err := New(Options{Columns: []string{"size"}}).Table(sample())
	if err == nil {
		t.Fatal("no error")
	}
	wantText(t, err.Error(), `unknown --column "size"; choose from namespace, name, version, wait_to`)
}

func TestAges(t *testing.T) {
	now := time.Date(2024, 3, 1, 10, 0, 0, 0, time.UTC)
	for age, want := range map[time.Duration]string{
		-time.Minute: "0s", 4 * time.Second: "4s", 200 * time.Second: "3m", 150 * time.Minute: "2h",
		130 * time.Hour: "5d", 400 * 24 * time.Hour: "1y",
	} {
		wantText(t, ageCell(now.Add(-age), now), want)
	}
	wantText(t, ageCell(time.Time{}, now), "")
}

func TestLongListsOfNamespacesWrap(t *testing.T) {
	long := strings.Repeat("n", 21)
	wantText(t, namespacesCell([]string{long, long, "a", "b"}), long+","+long+",\na,b")
}
