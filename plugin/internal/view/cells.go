package view

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mitchellh/go-wordwrap"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// Widths at which kapp wraps cells.
const (
	messageWidth    = 35
	namespacesWidth = 40
)

// objectColumns returns the columns that every table of objects starts with. objectCells fills them.
func objectColumns(more ...Column) []Column {
	return append([]Column{column("Namespace"), column("Name"), column("Kind"), column("Version").hidden()}, more...)
}

func objectCells(o *object.Object, more ...string) []string {
	return append([]string{namespaceCell(o.Namespace()), o.DisplayName(), o.Kind(), o.APIVersion()}, more...)
}

func stateColumn() Column {
	return Column{Key: "reconcile_state", Title: "Rs", styles: map[string]style{
		string(ready.Ongoing): yellow, string(ready.Failed): red, string(ready.Errored): red,
	}}
}

func messageColumn() Column { return Column{Key: "reconcile_info", Title: "Ri"} }

// messageCell removes secret values, since a controller may quote one in a condition.
func messageCell(state ready.State, masker *diff.Masker) string {
	return wordwrap.WrapString(masker.Redact(state.Message), messageWidth)
}

func namespaceCell(namespace string) string { return cmp.Or(namespace, record.ClusterScope) }

func namespacesCell(namespaces []string) string {
	var text strings.Builder
	width := 0
	for i, namespace := range namespaces {
		if i > 0 {
			text.WriteByte(',')
		}
		if width > namespacesWidth {
			text.WriteByte('\n')
			width = 0
		}
		text.WriteString(namespace)
		width += len(namespace)
	}
	return text.String()
}

// ageCell never goes below zero, since the server's clock may be ahead of ours.
func ageCell(since, now time.Time) string {
	if since.IsZero() {
		return ""
	}
	return duration.ShortHumanDuration(max(now.Sub(since), 0))
}

func timeCell(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

func outcomeColumn(key, title string) Column {
	return Column{Key: key, Title: title, styles: map[string]style{"false": red}}
}

func outcomeCell(successful *bool) string {
	if successful == nil {
		return ""
	}
	return strconv.FormatBool(*successful)
}

// sortRows orders rows by their first cell, then their second, and so on.
func sortRows(rows [][]string) { slices.SortStableFunc(rows, slices.Compare) }
