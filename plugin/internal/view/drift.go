package view

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
)

// maxDriftValue is how many characters of a value a cell shows.
const maxDriftValue = 48

// DriftTable has one row for each difference. Long values are cut short unless fullValues is set.
func DriftTable(drift deploy.Drift, fullValues bool) Table {
	table := Table{
		Title: fmt.Sprintf("Drift from revision %d", drift.Revision), Content: "differences",
		Columns: objectColumns(column("Drift"), column("Field"), column("Deployed"), column("Live"), column("Writer"), column("Written At")),
	}
	for _, d := range drift.Differences {
		table.Rows = append(table.Rows, objectCells(d.Object,
			string(d.Kind), d.Path, valueCell(d.Deployed, fullValues), valueCell(d.Live, fullValues), d.Writer, timeCell(d.Written)))
	}
	return table
}

// valueCell formats a value as JSON, which keeps it on one line and tells "1" from 1.
func valueCell(value any, full bool) string {
	if value == nil {
		return ""
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Content holds JSON values only.
	text := []rune(strings.TrimSpace(out.String()))
	if len(text) > maxDriftValue && !full {
		return string(text[:maxDriftValue]) + "..."
	}
	return string(text)
}
