package view

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
)

// PrintStatus prints all that is known of one app.
func PrintStatus(c *Console, s deploy.Status, now time.Time) error {
	for _, note := range s.Notes {
		c.Note(note)
	}
	if !c.opts.JSON && len(c.opts.Columns) == 0 {
		c.lockAndPrint(standalone, c.text.statusReport(s, now))
		return nil
	}
	if err := PrintStatuses(c, "Status", []deploy.Status{s}, now); err != nil || !c.opts.JSON {
		return err
	}
	table := Table{Content: "unready objects", Columns: objectColumns(column("State"), column("Message"), column("Root Cause"))}
	for _, u := range s.Unready {
		table.Rows = append(table.Rows, objectCells(u.Object, string(u.State.Phase), u.State.Message, strings.Join(u.Cause, "\n")))
	}
	c.wholeTable(table)
	return nil
}

func (f formatter) statusReport(s deploy.Status, now time.Time) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s is %s\n\n", printable(s.App.String()), f.paint(healthColumn().styles[string(s.Health)], string(s.Health)))
	fact := func(name, value string) {
		const width = len("Revision: ")
		if value != "" {
			indented := strings.ReplaceAll(printable(strings.TrimSpace(value)), "\n", "\n"+strings.Repeat(" ", width))
			fmt.Fprintf(&text, "%-*s%s\n", width, name+":", indented)
		}
	}
	r := lastRevision(s)
	fact("Cluster", s.Cluster)
	fact("Objects", fmt.Sprintf("%d of %d ready", s.Objects-len(s.Unready), s.Objects))
	fact("Revision", describeRevision(s, now))
	fact("Chart", strings.TrimSpace(r.Chart+" "+r.ChartVersion))
	fact("Message", r.Message)
	fact("Lock", describeLock(s.Lock, now))
	fact("Awaiting", awaited(s))
	fact("Drift", describeDrift(s))
	if len(s.Unready) == 0 || isHalfDeleted(s) {
		fact("Problem", mainProblem(s))
	}
	var missing []string
	for _, u := range s.Unready {
		if u.Object.UID() == "" {
			missing = append(missing, oneLine(u.Object.String()))
			continue
		}
		fmt.Fprintf(&text, "\n%s\n  %s\n", f.paint(bold, oneLine(u.Object.String())), oneLine(cmp.Or(u.State.Message, string(u.State.Phase))))
		for _, line := range u.Cause {
			text.WriteString("  " + oneLine(line) + "\n")
		}
	}
	if len(missing) > 0 {
		fmt.Fprintf(&text, "\n%s\n  %s\n", f.paint(bold, "Missing:"), strings.Join(missing, "\n  "))
	}
	return text.String()
}

func describeRevision(s deploy.Status, now time.Time) string {
	switch r := lastRevision(s); {
	case r.StartedAt.IsZero():
		return "none"
	case r.Number == 0:
		return fmt.Sprintf("not known; the last run began %s ago (%s)", ageCell(r.StartedAt, now), lastOutcome(s))
	default:
		return fmt.Sprintf("%d, %s (%s by %s, %s ago)", r.Number, lastOutcome(s), r.Action, cmp.Or(r.User, r.Client), ageCell(r.StartedAt, now))
	}
}

func describeLock(lock *app.Lock, now time.Time) string {
	if lock == nil {
		return ""
	}
	silence := ageCell(lock.Renewed, now)
	if lock.Abandoned {
		return fmt.Sprintf("abandoned: %s\nIt has not been renewed for %s. The next deploy or rollback takes it over.", lock.Holder, silence)
	}
	return fmt.Sprintf("%s; renewed %s ago", lock.Holder, silence)
}

func describeDrift(s deploy.Status) string {
	switch {
	case s.Drift == nil:
		return "not known"
	case !s.Drift.Found():
		return "none"
	}
	text := fmt.Sprintf("%s in %s", counted(s.Drift.Count(), "difference"), counted(s.Drift.Objects(), "object"))
	if s.App.Record().Spec.LastChange.Unsuccessful() {
		text += ", counting what the last run has not done"
	}
	return text
}

// counted is such as "1 error" or "2 errors".
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
