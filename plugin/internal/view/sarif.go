package view

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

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
		Results []sarifResult `json:"results"`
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
		RuleID    check.Code     `json:"ruleId"`
		RuleIndex int            `json:"ruleIndex"`
		Level     check.Severity `json:"level"`
		Message   struct {
			Text string `json:"text"`
		} `json:"message"`
		Locations []sarifLocation `json:"locations,omitempty"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region,omitzero"`
		} `json:"physicalLocation"`
	}
)

func newSARIF(findings check.Findings) sarifLog {
	driver := sarifDriver{Name: "kubectl-kapp", Version: version.String(), InformationURI: lintManual, Rules: []sarifRule{}}
	run := sarifRun{Results: []sarifResult{}}
	// In a message, brackets would start a link.
	plain := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`)
	for _, finding := range findings {
		rule := sarifRule{ID: finding.Code, HelpURI: lintManual + "#findings"}
		if !slices.Contains(driver.Rules, rule) {
			driver.Rules = append(driver.Rules, rule)
		}
		result := sarifResult{RuleID: finding.Code, RuleIndex: slices.Index(driver.Rules, rule), Level: finding.Severity}
		result.Message.Text = plain.Replace(finding.Message)
		if finding.Remedy != "" {
			result.Message.Text += "\nRemedy: " + plain.Replace(finding.Remedy)
		}
		if finding.Position.File != "" {
			result.Locations = []sarifLocation{newSARIFLocation(finding.Position)}
		}
		run.Results = append(run.Results, result)
	}
	run.Tool.Driver = driver
	return sarifLog{Schema: sarifSchema, Version: "2.1.0", Runs: []sarifRun{run}}
}

func newSARIFLocation(position object.Position) sarifLocation {
	address, err := url.Parse(position.File)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" {
		address = &url.URL{Path: filepath.ToSlash(filepath.Clean(position.File))}
		if filepath.IsAbs(position.File) {
			address.Scheme, address.Path = "file", "/"+strings.TrimPrefix(address.Path, "/")
		}
	}
	var location sarifLocation
	location.Physical.Artifact.URI, location.Physical.Region.StartLine = address.String(), position.Line
	return location
}
