package view

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
)

// HistoryTable lists an app's revisions, newest first.
func HistoryTable(a *app.App, history revision.History) Table {
	table := Table{
		Title: fmt.Sprintf("Revisions of app '%s'", a.Name()), Content: "revisions", Repeat: true,
		Columns: []Column{
			column("Revision"), column("Started At"), column("Finished At").hidden(), column("User"), column("Client").hidden(),
			{Key: "outcome", Title: "Outcome", styles: map[string]style{string(revision.Failed): red, "interrupted": red, "unreadable": red}},
			column("Action"), column("Description"),
		},
	}
	for _, r := range history {
		outcome, description := string(r.Outcome), r.Description
		switch running := a.Holder() != "" && r.Change.Equal(a.Record().Spec.LastChange.StartedAt); {
		case r.Outcome == revision.Unfinished && running:
			outcome = "running"
		case r.Outcome == revision.Unfinished && (r.Err == nil || errors.Is(r.Err, revision.ErrIncomplete)):
			outcome = "interrupted"
		case r.Err != nil:
			outcome, description = "unreadable", r.Err.Error()
		}
		table.Rows = append(table.Rows, []string{
			strconv.Itoa(r.Number), timeCell(r.StartedAt), timeCell(r.FinishedAt), cmp.Or(r.User, r.Client), r.Client,
			outcome, r.Action, description,
		})
	}
	return table
}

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
