package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
)

func healthColumn() Column {
	return column("Health").styled(map[string]style{
		string(deploy.Healthy): green, string(deploy.Deploying): yellow, string(deploy.Deleting): yellow,
		string(deploy.Unhealthy): red, string(deploy.Interrupted): red, string(deploy.Missing): red, string(deploy.Unknown): red,
	})
}

// PrintStatuses prints a line for each app. A program gets each fact in a column of its own, and a reader the main problem.
func PrintStatuses(c *Console, title string, statuses []deploy.Status, now time.Time) error {
	detail := func(title string) Column { return column(title).hiddenIf(!c.opts.JSON) }
	table := Table{
		Title: title, Content: "apps",
		Columns: []Column{
			column("Cluster").hiddenIf(len(statuses) == 0 || statuses[0].Cluster == ""), column("Namespace"), column("Name"),
			healthColumn(), column("Ready"), column("Revision"), column("Age"), column("Drift"), column("Problem"),
			detail("Outcome"), detail("Started At"), detail("User"), detail("Chart"), detail("Chart Version"), detail("Message"),
			detail("Lock Holder"), detail("Lock State"), detail("Awaiting"),
		},
		Repeat: true,
	}
	for _, s := range statuses {
		r, lock := lastRevision(s), cmp.Or(s.Lock, &app.Lock{})
		var readiness, number, drift string
		if s.Health != deploy.Unknown && s.Health != deploy.Missing {
			readiness = fmt.Sprintf("%d/%d", s.Objects-len(s.Unready), s.Objects)
		}
		if r.Number > 0 {
			number = strconv.Itoa(r.Number)
		}
		if s.Drift != nil {
			drift = strconv.Itoa(s.Drift.Count())
		}
		table.Rows = append(table.Rows, []string{
			s.Cluster, s.App.Namespace(), s.App.Name(),
			string(s.Health), readiness, number, ageCell(r.StartedAt, now), drift, mainProblem(s),
			lastOutcome(s), timeCell(r.StartedAt), cmp.Or(r.User, r.Client), r.Chart, r.ChartVersion, r.Message,
			lock.Holder, lockState(s.Lock), awaited(s),
		})
	}
	return c.Table(table)
}

// lastRevision falls back on what the record knows of the last change, which has no number.
func lastRevision(s deploy.Status) revision.Header {
	if s.Revision != nil {
		return s.Revision.Header
	}
	return revision.Header{StartedAt: s.App.Record().Spec.LastChange.StartedAt}
}

func lastOutcome(s deploy.Status) string {
	switch last := s.App.Record().Spec.LastChange; {
	case s.Revision != nil && s.Revision.Outcome != revision.Unfinished:
		return string(s.Revision.Outcome)
	case s.Health == deploy.Deploying || s.Health == deploy.Deleting:
		return "running"
	case last.IsOpen():
		return "interrupted"
	case last.Unsuccessful():
		return string(revision.Failed)
	case last.StartedAt.IsZero():
		return ""
	}
	return string(revision.Succeeded)
}

func lockState(lock *app.Lock) string {
	switch {
	case lock == nil:
		return ""
	case lock.Abandoned:
		return "abandoned"
	}
	return "held"
}

// awaited returns what the run that holds the lock waits for. The run writes that into
// the lock each time that it renews it, so until the first time the unready objects stand in.
func awaited(s deploy.Status) string {
	if s.Lock == nil {
		return ""
	}
	if s.Lock.Awaiting != "" {
		return s.Lock.Awaiting
	}
	var names []string
	for _, u := range s.Unready {
		if u.Object.UID() != "" {
			names = append(names, fold.Name(u.Object))
		}
	}
	return report.Abridge(names, 5)
}

// isHalfDeleted reports whether the last run was a delete that failed or was killed. That leaves no revision to tell of it.
func isHalfDeleted(s deploy.Status) bool {
	last := s.App.Record().Spec.LastChange
	return last.Description == app.DeleteDescription && last.Unsuccessful() && s.Health != deploy.Deleting && s.Health != deploy.Healthy
}

func mainProblem(s deploy.Status) string {
	switch {
	case s.Err != nil:
		return "see the error below"
	case s.Health == deploy.Missing:
		return "it is not deployed"
	case isHalfDeleted(s):
		return "its deletion has not finished; run delete again"
	case s.Health == deploy.Interrupted:
		return "its last run was killed"
	case s.Health != deploy.Unhealthy && s.Health != deploy.Healthy && s.Lock.Awaiting != "":
		return "awaiting " + s.Lock.Awaiting
	case len(s.Unready) > 0:
		// One that does not exist may only be waiting for its turn.
		existing := slices.IndexFunc(s.Unready, func(u deploy.Unready) bool { return u.Object.UID() != "" })
		first := s.Unready[max(existing, 0)]
		return fold.Name(first.Object) + ": " + strings.Join(strings.Fields(first.State.Message), " ")
	case s.Health == deploy.Unhealthy:
		return "its last run failed, and may have left work undone"
	}
	return ""
}
