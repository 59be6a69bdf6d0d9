// Package check holds the rules that both the plugin and the webhook enforce,
// and the findings in which every problem with the input is reported.
package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Code names a kind of finding. Codes appear in JSON, SARIF and metrics, so they never change.
type Code string

// Severity says whether a finding stops a deploy.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one problem, where it is, and what to do about it.
type Finding struct {
	Code     Code            `json:"code"`
	Severity Severity        `json:"severity"`
	Position object.Position `json:"position,omitzero"`
	// Heading is the line that kapp prints above findings of this kind, such as
	// "Validation errors". Scripts match it.
	Heading string `json:"-"`
	// Message gives the cause. It never holds a Secret's value.
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

// String returns "file:line: message; remedy". Under a heading the position
// comes last, because scripts match kapp's words at the start of the line.
// A cycle has a line, with its position, for each hop.
func (f Finding) String() string {
	text := f.Message
	if f.Code == CodeCycle {
		return text + "\n" + f.Remedy
	}
	if f.Remedy != "" {
		text += "; " + f.Remedy
	}
	switch {
	case f.Position.File == "":
		return text
	case f.Heading != "":
		return text + " (at " + f.Position.String() + ")"
	}
	return f.Position.String() + ": " + text
}

// OneLine is String without line breaks, which an admission warning cannot hold.
func (f Finding) OneLine() string {
	return strings.NewReplacer("\n  ", "; ", "\n", "; ").Replace(f.String())
}

// Findings are reported together, so that one run shows every problem.
type Findings []Finding

// Of returns the findings of one severity.
func (fs Findings) Of(severity Severity) Findings {
	return slices.DeleteFunc(slices.Clone(fs), func(f Finding) bool { return f.Severity != severity })
}

// Strict returns the findings with every warning turned into an error.
func (fs Findings) Strict() Findings { return fs.WithSeverity(Error) }

// WithSeverity returns a copy in which every finding has this severity.
func (fs Findings) WithSeverity(severity Severity) Findings {
	changed := slices.Clone(fs)
	for i := range changed {
		changed[i].Severity = severity
	}
	return changed
}

// Sorted returns the findings by file and line.
func (fs Findings) Sorted() Findings {
	return slices.SortedStableFunc(slices.Values(fs), func(a, b Finding) int {
		return cmp.Or(strings.Compare(a.Position.File, b.Position.File), a.Position.Line-b.Position.Line)
	})
}

// Err returns a *Failure holding the errors among the findings, or nil if there is none.
func (fs Findings) Err() error {
	if errs := fs.Of(Error); len(errs) > 0 {
		return &Failure{Findings: errs}
	}
	return nil
}

// Failure is the error for findings that stop a command.
type Failure struct { //nolint:errname // The name says that it is an error, and Error is a severity.
	Findings Findings
}

// Error lists the findings under their headings.
func (e *Failure) Error() string {
	if len(e.Findings) == 1 && e.Findings[0].Heading == "" {
		return e.Findings[0].String()
	}
	var headings []string
	items := map[string][]string{}
	for _, finding := range e.Findings {
		heading := cmp.Or(finding.Heading, "Input errors")
		if items[heading] == nil {
			headings = append(headings, heading)
		}
		items[heading] = append(items[heading], "- "+finding.String())
	}
	var lines []string
	for _, heading := range headings {
		lines = append(append(lines, heading+":"), items[heading]...)
	}
	return strings.Join(lines, "\n")
}
