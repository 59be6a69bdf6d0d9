package view

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/source"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/version"
)

const (
	sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
	lintManual  = "https://github.com/kubectlkapp/kubectl-kapp/blob/main/docs/lint.md"
)

// The part of SARIF 2.1.0 that findings need.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		// Results must be an empty list after a clean run: null means that the tool did not run.
		Results     []sarifResult     `json:"results"`
		Invocations []sarifInvocation `json:"invocations,omitempty"`
	}
	sarifInvocation struct {
		Successful    bool                `json:"executionSuccessful"`
		Notifications []sarifNotification `json:"toolExecutionNotifications"`
	}
	sarifNotification struct {
		Rule struct {
			ID check.Code `json:"id"`
		} `json:"associatedRule"`
		Level   check.Severity `json:"level"`
		Message sarifMessage   `json:"message"`
	}
	sarifMessage struct {
		Text string `json:"text"`
	}
	sarifDriver struct {
		Name           string      `json:"name"`
		Version        string      `json:"version"`
		InformationURI string      `json:"informationUri"`
		Rules          []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID      check.Code `json:"id"`
		HelpURI string     `json:"helpUri"`
	}
	sarifResult struct {
		RuleID    check.Code      `json:"ruleId"`
		RuleIndex int             `json:"ruleIndex"`
		Level     check.Severity  `json:"level"`
		Message   sarifMessage    `json:"message"`
		Locations []sarifLocation `json:"locations"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
)

// newSARIF makes a result of each finding that has a file, and a notification of each other one:
// GitHub rejects the whole report if one result has no location, or one that is not a file.
func newSARIF(findings check.Findings) sarifLog {
	driver := sarifDriver{Name: "kubectl-kapp", Version: version.String(), InformationURI: lintManual, Rules: []sarifRule{}}
	run := sarifRun{Results: []sarifResult{}}
	var notifications []sarifNotification
	for _, finding := range findings {
		rule := sarifRule{ID: finding.Code, HelpURI: lintManual + "#findings"}
		if !slices.Contains(driver.Rules, rule) {
			driver.Rules = append(driver.Rules, rule)
		}
		at := finding.Position
		if file := source.FileOf(at); file != at.File {
			finding.Message = at.String() + ": " + finding.Message
			at = object.Position{File: file}
		}
		if at.File == "" {
			notification := sarifNotification{Level: finding.Severity, Message: newSARIFMessage(finding)}
			notification.Rule.ID = finding.Code
			notifications = append(notifications, notification)
			continue
		}
		run.Results = append(run.Results, sarifResult{
			RuleID: finding.Code, RuleIndex: slices.Index(driver.Rules, rule), Level: finding.Severity,
			Message: newSARIFMessage(finding), Locations: []sarifLocation{newSARIFLocation(at)},
		})
	}
	if len(notifications) > 0 {
		run.Invocations = []sarifInvocation{{Successful: true, Notifications: notifications}}
	}
	run.Tool.Driver = driver
	return sarifLog{Schema: sarifSchema, Version: "2.1.0", Runs: []sarifRun{run}}
}

func newSARIFMessage(finding check.Finding) sarifMessage {
	text := finding.Message
	if finding.Remedy != "" {
		text += "\nRemedy: " + finding.Remedy
	}
	// In a message, brackets would start a link.
	return sarifMessage{Text: strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`).Replace(text)}
}

func newSARIFLocation(position object.Position) sarifLocation {
	address := url.URL{Path: filepath.ToSlash(filepath.Clean(position.File))}
	if filepath.IsAbs(position.File) {
		address.Scheme, address.Path = "file", "/"+strings.TrimPrefix(address.Path, "/")
	}
	var location sarifLocation
	location.Physical.Artifact.URI, location.Physical.Region.StartLine = address.String(), max(position.Line, 1)
	return location
}
