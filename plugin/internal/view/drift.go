package view

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
)

// longestDriftValue is how much of a value a cell shows, except in JSON.
const longestDriftValue = 48

// Drift prints one row for each difference.
func (c *Console) Drift(drift deploy.Drift) error {
	table := Table{
		Title: fmt.Sprintf("Drift from revision %d", drift.Revision), Content: "differences",
		Columns: objectColumns(column("Drift"), column("Field"), column("Deployed"), column("Live"), column("Writer"), column("Written At")),
	}
	for _, d := range drift.Differences {
		table.Rows = append(table.Rows, objectCells(d.Object,
			string(d.Kind), d.Path, c.valueCell(d.Deployed), c.valueCell(d.Live), d.Writer, timeCell(d.Written)))
	}
	return c.Table(table)
}

// valueCell spells a value as JSON, which keeps it on one line and tells "1" from 1.
func (c *Console) valueCell(value any) string {
	if value == nil {
		return ""
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Content holds JSON values only.
	text := []rune(strings.TrimSpace(out.String()))
	if len(text) > longestDriftValue && !c.opts.JSON {
		return string(text[:longestDriftValue]) + "..."
	}
	return string(text)
}
