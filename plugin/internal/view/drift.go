package view

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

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

// DriftsTable has a row for each app.
func DriftsTable(title string, drifts []deploy.Drift, withKept bool) Table {
	table := Table{
		Title: title, Content: "apps", Repeat: true,
		Columns: []Column{
			column("Cluster").hiddenIf(len(drifts) == 0 || drifts[0].Cluster == ""), column("Namespace"), column("Name"), column("Revision"),
			column("Drift").styled(map[string]style{"found": red, "unknown": yellow}),
			column("Differences"), column("Objects"), column("Kept").hiddenIf(!withKept), column("Writers"),
		},
	}
	for _, d := range drifts {
		if d.Err != nil {
			table.Rows = append(table.Rows, []string{d.Cluster, d.App.Namespace(), d.App.Name(), "", "unknown", "", "", "", ""})
			continue
		}
		verdict := "none"
		if d.Found() {
			verdict = "found"
		}
		writers := sets.New[string]()
		for _, difference := range d.Differences {
			writers.Insert(difference.Writer)
		}
		writers.Delete("")
		kept := len(d.Differences) - d.Count()
		table.Rows = append(table.Rows, []string{
			d.Cluster, d.App.Namespace(), d.App.Name(), strconv.Itoa(d.Revision), verdict,
			strconv.Itoa(d.Count()), strconv.Itoa(d.Objects()), strconv.Itoa(kept), strings.Join(sets.List(writers), ", "),
		})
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
