package admit

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
)

// Codes of the findings that only the webhook makes.
const (
	CodeUnchecked        check.Code = "unchecked"
	CodeNoSeries         check.Code = "no-series"
	CodeJoinsApp         check.Code = "joins-app"
	CodeChangesApp       check.Code = "changes-app"
	CodeLeavesApp        check.Code = "leaves-app"
	CodeIdentityLost     check.Code = "identity-lost"
	CodeDuplicateRecord  check.Code = "duplicate-record"
	CodeUnreadableRecord check.Code = "unreadable-record"
)

const (
	// shownLimit and messageLimit bound a reply, since the API server passes on one of any size.
	shownLimit   = 10
	messageLimit = 2000
	// warningBudget is the total size above which the API server truncates every warning.
	warningBudget = 4000
	warningLead   = "kapp-webhook: "
)

// Verdict is all that is wrong with a request. An empty one admits it without a warning.
type Verdict check.Findings

// Unchecked is the verdict when the fault is the webhook's own.
func Unchecked(cause error) Verdict {
	return Verdict{{Code: CodeUnchecked, Severity: check.Warning, Message: "This write was admitted unchecked: " + cause.Error()}}
}

// Lenient returns the verdict with every denial turned into a warning that says so.
func (v Verdict) Lenient() Verdict {
	lenient := Verdict(check.Findings(v).WithSeverity(check.Warning))
	for i, finding := range v {
		if finding.Severity == check.Error {
			lenient[i].Message = "Would be refused outside warn mode: " + finding.Message
		}
	}
	return lenient
}

// Denial returns why the request is refused, or "" if it is not.
func (v Verdict) Denial() string {
	denials := check.Findings(v).Of(check.Error)
	var lines []string
	for _, finding := range denials[:min(len(denials), shownLimit)] {
		lines = append(lines, shortened(finding).String())
	}
	if rest := len(denials) - len(lines); rest > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", rest))
	}
	return strings.Join(lines, "\n")
}

// Warnings returns one line for each warning, up to the size at which the API server would truncate them.
func (v Verdict) Warnings() []string {
	warnings := check.Findings(v).Of(check.Warning)
	var lines []string
	budget := warningBudget
	for i, finding := range warnings {
		// The API server drops a warning that holds a control character.
		line := warningLead + strings.Join(strings.FieldsFunc(shortened(finding).OneLine(), unicode.IsControl), " ")
		if budget -= len(line); i > 0 && (budget < 0 || i == shownLimit) {
			// A deploy that drops the provisional warnings should drop their count too.
			rest := check.Finding{Message: fmt.Sprintf("and %d more", len(warnings)-i)}
			if check.SettledBySummary(line) {
				rest.Message = check.Provisional(rest)
			}
			return append(lines, warningLead+rest.Message)
		}
		lines = append(lines, line)
	}
	return lines
}

func shortened(f check.Finding) check.Finding {
	for _, text := range []*string{&f.Message, &f.Remedy} {
		if len(*text) > messageLimit {
			*text = strings.ToValidUTF8((*text)[:messageLimit], "") + "..."
		}
	}
	return f
}
