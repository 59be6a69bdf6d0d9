package view

import (
	"fmt"
	"strings"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
)

// AppsTable lists the apps of a namespace, or of all if it is empty.
func AppsTable(namespace string, apps []*app.App, now time.Time) Table {
	table := Table{
		Title: fmt.Sprintf("Apps in namespace '%s'", namespace), Content: "apps",
		Columns: []Column{
			column("Namespace").hiddenIf(namespace != ""), column("Name"), column("Label").hidden(), column("Namespaces"),
			outcomeColumn("last_change_successful", "Lcs"), {Key: "last_change_age", Title: "Lca"},
		},
		Legend: []string{"Lcs: Last Change Successful", "Lca: Last Change Age"},
	}
	if namespace == "" {
		table.Title = "Apps in all namespaces"
	}
	for _, a := range apps {
		var namespaces, age string
		last := a.Record().Spec.LastChange
		if last.Successful != nil {
			namespaces, age = namespacesCell(last.Namespaces), ageCell(last.StartedAt, now)
		}
		table.Rows = append(table.Rows, []string{a.Namespace(), a.Name(), a.Selector(), namespaces, outcomeCell(last.Successful), age})
	}
	sortRows(table.Rows)
	return table
}

// AppChangesTable lists entries of an app's history in the order given.
func AppChangesTable(title string, changes []app.Change) Table {
	table := Table{
		Title: title, Content: "app changes",
		Columns: []Column{
			column("Name"), column("Started At"), column("Finished At"), outcomeColumn("successful", "Successful"),
			column("Description"), column("Namespaces").hidden(),
		},
	}
	for _, change := range changes {
		table.Rows = append(table.Rows, []string{
			change.Name, timeCell(change.StartedAt), timeCell(change.FinishedAt), outcomeCell(change.Successful),
			change.Description, strings.Join(change.Namespaces, ","),
		})
	}
	return table
}
