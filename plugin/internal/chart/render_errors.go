package chart

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const goString = `"(?:[^"\\]|\\.)*"`

// explain turns an error of Helm's, which has no type, into a finding without the user's values.
func (r *renderer) explain(err error) check.Findings {
	finding := check.Finding{Code: CodeTemplate, Severity: check.Error}
	if rest, found := strings.CutPrefix(err.Error(), "type mismatch on "); found {
		subchart, _, _ := strings.Cut(rest, ":")
		finding.Code, finding.Message = CodeValuesType, "the values of the subchart "+subchart+" must be a map"
		finding.Position = r.values.locate([]string{subchart})
		return check.Findings{finding}
	}
	trace, cause := r.splitTrace(withoutTplText(err.Error()))
	finding.Message = strings.TrimSpace(r.hideValues(cause))
	if len(trace) > 0 {
		finding.Position = trace[len(trace)-1]
		if trace[0] != finding.Position {
			finding.Message += " (reached from " + trace[0].String() + ")"
		}
	}
	return check.Findings{finding}
}

// withoutTplText drops the text that tpl was given, which is mostly a value, and the words of it that the parser quotes.
func withoutTplText(text string) string {
	text = regexp.MustCompile(`error during tpl function execution for `+goString+`: `).ReplaceAllString(text, "")
	parts := regexp.MustCompile(`cannot parse template `+goString+`: (?:template: gotpl:\d+: )?`).Split(text, 2)
	if len(parts) == 2 {
		return parts[0] + "its text is no valid template: " + regexp.MustCompile(goString+`|U\+.*`).ReplaceAllString(parts[1], "<redacted>")
	}
	return text
}

// splitTrace returns the places that an error passed, outermost first, and its cause.
func (r *renderer) splitTrace(text string) (trace []object.Position, cause string) {
	const place = `([^:\n]+):(\d+)(?::\d+)?`
	ofHelm := regexp.MustCompile(`^(?:parse|execution) error at \(` + place + `\): `)
	ofGo := regexp.MustCompile(`^(?:error calling (?:include|tpl):\s+)?(?:template: )?` + place + `:?\s+executing ` + goString + ` at (<(?s:.*?)>):\s+`)
	add := func(file, line string) {
		// The text that tpl was given has no file.
		if strings.HasPrefix(file, r.enabled.Name()+"/") {
			number, _ := strconv.Atoi(line)
			trace = append(trace, object.Position{File: r.chart.displayPath(file), Line: number})
		}
	}
	if match := ofHelm.FindStringSubmatch(text); match != nil {
		add(match[1], match[2])
		return trace, text[len(match[0]):]
	}
	expression := ""
	for match := ofGo.FindStringSubmatch(text); match != nil; match = ofGo.FindStringSubmatch(text) {
		add(match[1], match[2])
		expression, text = "at "+match[3]+": ", text[len(match[0]):]
	}
	return trace, expression + text
}

func (r *renderer) hideValues(message string) string {
	templates, defaults := chartTexts(r.chart.helm)
	return r.values.hide(message, templates+defaults)
}
