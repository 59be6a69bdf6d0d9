package view

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// document is the output of --json. Its field names and nulls are kapp's.
type document struct {
	Tables []jsonTable
	Blocks []string
	Lines  []string

	// target gives the first line, if the command used a cluster.
	target func() string
}

type jsonTable struct {
	Content string
	Header  map[string]string
	Rows    []map[string]string
	Notes   []string
}

func (d *document) addTable(t Table, shown []int) {
	table := jsonTable{Content: t.Content, Header: map[string]string{}, Rows: []map[string]string{}, Notes: slices.Concat(t.Legend, t.Notes)}
	for _, i := range shown {
		table.Header[t.Columns[i].Key] = t.Columns[i].Title
	}
	for _, row := range t.Rows {
		cells := make(map[string]string, len(shown))
		for _, i := range shown {
			cells[t.Columns[i].Key] = row[i]
		}
		table.Rows = append(table.Rows, cells)
	}
	d.Tables = append(d.Tables, table)
}

func (d *document) encode() (string, error) {
	if d.target != nil {
		d.Lines = slices.Insert(d.Lines, 0, d.target())
	}
	return encodeJSON(d)
}

// jsonBlock prints the document that -o json asks for.
func (c *Console) jsonBlock(document any) error {
	text, err := encodeJSON(document)
	if err == nil {
		c.rawBlock(text + "\n")
	}
	return err
}

// encodeJSON returns indented JSON that is safe on a terminal.
func encodeJSON(document any) (string, error) {
	data, err := json.MarshalIndent(document, "", "    ")
	if err != nil {
		return "", err
	}
	// The encoder escapes only the control characters below U+0020.
	var text strings.Builder
	text.Grow(len(data))
	for _, r := range string(data) {
		if isControl(r) {
			fmt.Fprintf(&text, `\u%04x`, r)
		} else {
			text.WriteRune(r)
		}
	}
	return text.String(), nil
}
