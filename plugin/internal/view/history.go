package view

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
)

// HistoryTable lists an app's revisions, newest first. A terminal also gets their charts' versions and their messages, if there are any.
func HistoryTable(a *app.App, history revision.History, terminal bool) Table {
	hasChart := slices.ContainsFunc(history, func(r revision.Revision) bool { return r.Chart != "" })
	hasMessage := slices.ContainsFunc(history, func(r revision.Revision) bool { return r.Message != "" })
	table := Table{
		Title: fmt.Sprintf("Revisions of app '%s'", a.Name()), Content: "revisions", Repeat: true,
		Columns: []Column{
			column("Revision"), column("Started At"), column("Finished At").hidden(), column("User"), column("Client").hidden(),
			column("Outcome").styled(map[string]style{string(revision.Failed): red, "interrupted": red, "unreadable": red}),
			column("Action"), column("Description"),
			column("Chart").hidden(), column("Chart Version").hiddenIf(!terminal || !hasChart), column("App Version").hidden(),
			column("Message").hiddenIf(!terminal || !hasMessage),
		},
	}
	for _, r := range history {
		outcome, description := string(r.Outcome), r.Description
		if terminal {
			description = withoutZeros(description)
		}
		running := a.Holder() != "" && !a.Lock().Abandoned && r.Change.Equal(a.Record().Spec.LastChange.StartedAt)
		switch {
		case r.Outcome == revision.Unfinished && running:
			outcome = "running"
		case r.Outcome == revision.Unfinished && (r.Err == nil || errors.Is(r.Err, revision.ErrIncomplete)):
			outcome = "interrupted"
		case r.Err != nil:
			outcome, description = "unreadable", r.Err.Error()
		}
		table.Rows = append(table.Rows, []string{
			strconv.Itoa(r.Number), timeCell(r.StartedAt), timeCell(r.FinishedAt), cmp.Or(r.User, r.Client), r.Client,
			outcome, r.Action, description, r.Chart, r.ChartVersion, r.AppVersion, r.Message,
		})
	}
	return table
}

// withoutZeros shortens "0 create, 2 update" to "2 update".
func withoutZeros(counts string) string {
	isZero := func(count string) bool { return strings.HasPrefix(count, "0 ") }
	return strings.Join(slices.DeleteFunc(strings.Split(counts, ", "), isZero), ", ")
}
