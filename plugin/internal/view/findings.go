package view

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
)

// FindingsFormat is a way to print findings.
type FindingsFormat string

// The formats.
const (
	FindingsText  FindingsFormat = "text"
	FindingsJSON  FindingsFormat = "json"
	FindingsSARIF FindingsFormat = "sarif"
)

// findingsReport is the output of FindingsJSON.
type findingsReport struct {
	Version  int             `json:"version"`
	Errors   int             `json:"errors"`
	Warnings int             `json:"warnings"`
	Findings []check.Finding `json:"findings"`
}

// PrintFindings prints a report. Under --json, its text form is a table.
func PrintFindings(c *Console, findings check.Findings, format FindingsFormat) error {
	switch {
	case format == FindingsSARIF:
		report := newSARIF(findings)
		if count := len(findings) - len(report.Runs[0].Results); count > 0 {
			c.Note(fmt.Sprintf("Findings that are in no file (%d) are notifications in the report, and raise no alerts; lint a saved copy of that input", count))
		}
		return c.jsonBlock(report)
	case format == FindingsJSON:
		return c.jsonBlock(findingsReport{
			Version: 1, Errors: len(findings.Of(check.Error)), Warnings: len(findings.Of(check.Warning)),
			Findings: append([]check.Finding{}, findings...),
		})
	case c.opts.JSON:
		return c.Table(findingsTable(findings))
	}
	// Only a finding's first line starts at the margin, where editors and problem matchers look.
	indented := func(text string) string { return strings.ReplaceAll(printable(text), "\n", "\n  ") }
	for _, finding := range findings {
		color := yellow
		if finding.Severity == check.Error {
			color = red
		}
		text := fmt.Sprintf("%s: %s: %s\n", c.text.paint(bold, indented(finding.Position.String())),
			c.text.paint(color, fmt.Sprintf("%s[%s]", finding.Severity, finding.Code)), indented(finding.Message))
		if finding.Remedy != "" {
			text += "  " + c.text.paint(cyan, "remedy:") + " " + indented(finding.Remedy) + "\n"
		}
		c.rawBlock(text)
	}
	return nil
}

func findingsTable(findings check.Findings) Table {
	table := Table{
		Content: "findings",
		Columns: []Column{column("File"), column("Line"), column("Severity"), column("Code"), column("Message"), column("Remedy")},
	}
	for _, f := range findings {
		table.Rows = append(table.Rows, []string{f.Position.File, strconv.Itoa(f.Position.Line), string(f.Severity), string(f.Code), f.Message, f.Remedy})
	}
	return table
}

// Tally returns a sentence such as "Found 1 error and 2 warnings".
func Tally(findings check.Findings) string {
	return "Found " + counted(len(findings.Of(check.Error)), "error") + " and " + counted(len(findings.Of(check.Warning)), "warning")
}
