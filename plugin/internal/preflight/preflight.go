// Package preflight holds the optional checks that can stop a deploy between its plan and its first write.
package preflight

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const (
	crdUpgradeSafety     = "CRDUpgradeSafety"
	permissionValidation = "PermissionValidation"

	reviewOption = "permissionValidatorResource"
	accessReview = "SelfSubjectAccessReview"
	rulesReview  = "SelfSubjectRulesReview"
)

// Codes of the findings about preflightRules.
const (
	CodeBadRule       check.Code = "bad-preflight-rule"
	CodeUnknownOption check.Code = "unknown-preflight-option"
)

// Write is one request that a deploy means to make.
type Write struct {
	// Verb is create, update, patch or delete.
	Verb     string
	Resource kube.Resource
	// Object is what will be sent, or the live object for a delete. Live is nil if there is none.
	Object, Live *object.Object
}

// Checks are the checks that are turned on. The zero value has none.
type Checks struct {
	// Warnings are about options in Config that no check knows.
	Warnings check.Findings

	enabled []string
	byRules bool
}

// Names returns the names of all the checks.
func Names() []string { return []string{crdUpgradeSafety, permissionValidation} }

// Select turns on exactly the checks in flag if that was set, and otherwise those
// that the rules name. The rules' options apply either way.
func Select(flag []string, flagSet bool, rules []config.PreflightRule) (Checks, error) {
	var cs Checks
	var findings check.Findings
	for _, rule := range rules {
		switch {
		case !slices.Contains(Names(), rule.Name):
			findings = append(findings, badRule(rule, fmt.Sprintf("unknown preflight check in configuration: %q", rule.Name), useOneOf(Names()...)))
		case slices.Contains(cs.enabled, rule.Name):
			findings = append(findings, badRule(rule, fmt.Sprintf("duplicate preflight check in configuration: %q", rule.Name), "name each check once"))
		default:
			cs.enabled = append(cs.enabled, rule.Name)
			findings = append(findings, cs.configure(rule)...)
		}
	}
	if err := findings.Err(); err != nil {
		return Checks{}, err
	}
	cs.Warnings = findings
	if flagSet {
		cs.enabled = flag
	}
	for _, name := range cs.enabled {
		if name != "" && !slices.Contains(Names(), name) {
			return Checks{}, fmt.Errorf("unknown preflight check %q specified; %s", name, useOneOf(Names()...))
		}
	}
	return cs, nil
}

func (cs *Checks) configure(rule config.PreflightRule) (findings check.Findings) {
	for _, key := range slices.Sorted(maps.Keys(rule.Config)) {
		switch value := rule.Config[key]; {
		case rule.Name != permissionValidation || !strings.EqualFold(key, reviewOption):
			findings = append(findings, check.Finding{
				Code: CodeUnknownOption, Severity: check.Warning, Position: rule.Position,
				Message: fmt.Sprintf("preflight check %q has no option %q", rule.Name, key), Remedy: "remove it or correct its spelling",
			})
		case value == rulesReview:
			cs.byRules = true
		case value != accessReview && value != "" && value != nil:
			findings = append(findings, badRule(rule, fmt.Sprintf("unknown %s %q", reviewOption, fmt.Sprint(value)), useOneOf(accessReview, rulesReview)))
		}
	}
	return findings
}

func badRule(rule config.PreflightRule, message, remedy string) check.Finding {
	return check.Finding{Code: CodeBadRule, Severity: check.Error, Position: rule.Position, Message: message, Remedy: remedy}
}

func useOneOf(names ...string) string { return "use " + strings.Join(names, " or ") }

// Run runs the checks that are on, and reports the failures of all of them. It changes nothing.
func (cs Checks) Run(ctx context.Context, c *kube.Client, writes []Write) error {
	var failures []error
	note := func(name string, err error) {
		if err != nil {
			failures = append(failures, fmt.Errorf("running preflight check %q: %w", name, err))
		}
	}
	if slices.Contains(cs.enabled, crdUpgradeSafety) {
		note(crdUpgradeSafety, checkCRDUpgrades(writes))
	}
	if slices.Contains(cs.enabled, permissionValidation) {
		note(permissionValidation, checkPermissions(ctx, &reviewer{client: c, byRules: cs.byRules}, writes))
	}
	if len(failures) > 0 {
		return fmt.Errorf("preflight checks failed: %w", errors.Join(failures...))
	}
	return nil
}
