package view

import (
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/version"
)

func reported(t *testing.T, format FindingsFormat, findings ...check.Finding) string {
	var out strings.Builder
	c := New(Options{Out: &out, Err: io.Discard})
	must(t, PrintFindings(c, findings, format))
	must(t, c.Close())
	return out.String()
}

func TestSARIF(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Mkdir("a b", 0o700))
	must(t, os.WriteFile("a b/c#1.yaml", nil, 0o600))
	text := reported(t, FindingsSARIF,
		check.Finding{Code: "cycle", Severity: check.Error, Position: object.Position{File: "./a b/c#1.yaml", Line: 3}, Message: "[a] -> [b]", Remedy: "cut it"},
		check.Finding{Code: "cycle", Severity: check.Warning, Message: "nowhere"})
	var got, want any
	must(t, json.Unmarshal([]byte(text), &got))
	must(t, json.Unmarshal([]byte(`{"$schema": "`+sarifSchema+`", "version": "2.1.0", "runs": [{
		"tool": {"driver": {"name": "kubectl-kapp", "version": "`+version.String()+`", "informationUri": "`+lintManual+`",
			"rules": [{"id": "cycle", "helpUri": "`+lintManual+`#findings"}]}},
		"results": [
			{"ruleId": "cycle", "ruleIndex": 0, "level": "error", "message": {"text": "\\[a\\] -> \\[b\\]\nRemedy: cut it"},
				"locations": [{"physicalLocation": {"artifactLocation": {"uri": "a%20b/c%231.yaml"}, "region": {"startLine": 3}}}]}],
		"invocations": [{"executionSuccessful": true, "toolExecutionNotifications": [
			{"associatedRule": {"id": "cycle"}, "level": "warning", "message": {"text": "nowhere"}}]}]}]}`), &want))
	if difference := cmp.Diff(want, got); difference != "" {
		t.Error(difference)
	}
}

func TestSARIFLocations(t *testing.T) {
	for file, want := range map[string]string{
		"/srv/a b.yaml": "file:///srv/a%20b.yaml", "a:b.yaml": "./a:b.yaml", "100%.yaml": "100%25.yaml",
	} {
		// A region must not start at line 0, so a finding without a line is at the first.
		got, err := json.Marshal(newSARIFLocation(object.Position{File: file}))
		if must(t, err); string(got) != `{"physicalLocation":{"artifactLocation":{"uri":"`+want+`"},"region":{"startLine":1}}}` {
			t.Errorf("%s is at %s, want %s", file, got, want)
		}
	}
}

func TestFindingsStayText(t *testing.T) {
	finding := check.Finding{Code: "c", Severity: check.Error, Position: object.Position{File: "a.yaml", Line: 1}, Message: "x\nb.yaml:2: \x1b\x7f\u202e"}
	if got, want := reported(t, FindingsText, finding), "a.yaml:1: error[c]: x\n  b.yaml:2: "+`\x1b\x7f\u202e`+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	text := reported(t, FindingsJSON, finding)
	var report findingsReport
	must(t, json.Unmarshal([]byte(text), &report))
	if strings.ContainsFunc(text, isControl) || len(report.Findings) != 1 || report.Findings[0] != finding {
		t.Errorf("the finding did not survive: %q", text)
	}
}

func TestSARIFLocatesOnlyFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("overlay/plain", 0o700))
	must(t, os.WriteFile("overlay/kustomization.yml", nil, 0o600))
	for input, want := range map[string]string{
		"overlay (kustomize output)": "overlay/kustomization.yml", "overlay": "overlay/kustomization.yml",
		"stdin": "", "https://example.com/a.yaml": "", "overlay/plain": "", "absent.yaml": "",
	} {
		run := newSARIF(check.Findings{{Position: object.Position{File: input, Line: 7}, Message: "wrong"}}).Runs[0]
		var file, message string
		if len(run.Results) > 0 {
			file, message = run.Results[0].Locations[0].Physical.Artifact.URI, run.Results[0].Message.Text
		} else {
			message = run.Invocations[0].Notifications[0].Message.Text
		}
		if file != want || message != input+":7: wrong" {
			t.Errorf("%s gave %q at %q, want it at %q", input, message, file, want)
		}
	}
}
