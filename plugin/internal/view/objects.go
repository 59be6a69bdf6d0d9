package view

import (
	"strconv"
	"strings"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/inspect"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// PrintManifests prints objects as YAML documents, unmasked.
func PrintManifests(c *Console, objects []*object.Object, keepManagedFields bool) {
	for _, o := range objects {
		c.rawBlock("---\n" + c.text.yaml(withoutBookkeeping(o, keepManagedFields).Content))
	}
}

// ResourcesTable lists objects in the order given. The source is such as "app 'shop'".
func ResourcesTable(source string, objects []*object.Object, masker *diff.Masker, now time.Time) Table {
	table := Table{
		Title: "Resources in " + source, Content: "resources",
		Columns: objectColumns(column("Owner"), stateColumn(), messageColumn(), column("Age")),
		Legend:  []string{"Rs: Reconcile state", "Ri: Reconcile information"},
	}
	for _, o := range objects {
		// A manifest has no owner, state or age.
		var owner string
		var state ready.State
		if o.UID() != "" {
			owner = "cluster"
			if o.HasOwnIdentity() {
				owner = "kapp"
			}
			state = inspect.State(o, now)
		}
		table.Rows = append(table.Rows, objectCells(o, owner, string(state.Phase), messageCell(state, masker), ageCell(o.Created(), now)))
	}
	return table
}

// TreeTable is ResourcesTable with each object above the objects that controllers created for it.
func TreeTable(source string, objects []*object.Object, masker *diff.Masker, now time.Time) Table {
	branches := inspect.Tree(objects)
	ordered := make([]*object.Object, len(branches))
	for i, branch := range branches {
		ordered[i] = branch.Object
	}
	table := ResourcesTable(source, ordered, masker, now)
	table.Columns = append([]Column{column("Group").hidden()}, table.Columns...)
	table.Repeat = true
	for i, branch := range branches {
		const nameCell = 1
		if branch.Depth > 0 {
			table.Rows[i][nameCell] = " L" + strings.Repeat("..", branch.Depth-1) + " " + table.Rows[i][nameCell]
		}
		table.Rows[i] = append([]string{branch.Root.String()}, table.Rows[i]...)
	}
	return table
}

// StatusTable shows the status of each object, without the secret values that masker knows.
func StatusTable(source string, objects []*object.Object, masker *diff.Masker) Table {
	table := Table{
		Title: "Resources in " + source, Content: "resources",
		Columns: objectColumns(column("Status")), Transposed: true,
	}
	for _, o := range objects {
		var text string
		if status := masker.Mask(o).Map("status"); len(status) > 0 {
			text = strings.TrimSuffix(diff.YAML(inspect.Redact(status, masker)), "\n")
		}
		table.Rows = append(table.Rows, objectCells(o, text))
	}
	return table
}

// ConfigMapsTable has a row for each key of the ConfigMaps.
func ConfigMapsTable(configMaps []*object.Object, masker *diff.Masker, showValues bool) Table {
	table := Table{
		Title: "Config map items", Content: "config map items",
		Columns: []Column{column("Namespace"), column("Name"), column("Key"), column("Value").hiddenIf(!showValues)},
	}
	for _, o := range configMaps {
		for key, value := range object.StringMap(masker.Mask(o).Content, "data") {
			table.Rows = append(table.Rows, []string{o.Namespace(), o.Name(), key, value})
		}
	}
	sortRows(table.Rows)
	return table
}

// AccountsTable shows which accounts are bound to which roles, with "?" for what the app lacks.
func AccountsTable(grants []inspect.Grant) Table {
	table := Table{
		Title: "Service accounts", Content: "service accounts",
		Columns: []Column{column("Namespace"), column("Name"), column("Binding/Role Namespace"), column("Binding"), column("Role")},
	}
	for _, grant := range grants {
		row := []string{"?", "?", "?", "?", "?"}
		if o := grant.Account; o != nil {
			row[0], row[1] = o.Namespace(), o.Name()
		}
		if o := grant.Role; o != nil {
			row[2], row[4] = namespaceCell(o.Namespace()), o.Name()
		}
		if o := grant.Binding; o != nil {
			row[2], row[3] = namespaceCell(o.Namespace()), o.Name()
		}
		table.Rows = append(table.Rows, row)
	}
	sortRows(table.Rows)
	return table
}

// LabelsTable shows how many objects carry each label.
func LabelsTable(counts map[inspect.Label]int, showValues bool) Table {
	table := Table{
		Title: "Labels", Content: "labels",
		Columns: []Column{column("Name"), column("Value").hiddenIf(!showValues), column("Resources")},
	}
	for label, count := range counts {
		table.Rows = append(table.Rows, []string{label.Name, label.Value, strconv.Itoa(count)})
	}
	sortRows(table.Rows)
	return table
}
