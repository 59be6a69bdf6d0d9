package view

import (
	"fmt"
	"math"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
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

func valueCell(value any, full bool) string {
	switch {
	case value == nil:
		return ""
	case full:
		return diff.Value(value, math.MaxInt)
	}
	return diff.Value(value, maxDriftValue)
}
