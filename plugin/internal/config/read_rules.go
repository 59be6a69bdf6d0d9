package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const matchersKey = "resourceMatchers"

// readRules appends one document's rules to the Config.
func (r *reader) readRules(document *object.Object) {
	f := node{reader: r, document: document, value: document.Content}.fields(
		"apiVersion", "kind", "metadata", "minimumRequiredVersion", "rebaseRules", "ownershipLabelRules",
		"labelScopingRules", "additionalLabels", "templateRules", "diffMaskRules",
		"diffAgainstLastAppliedFieldExclusionRules", "diffAgainstExistingFieldExclusionRules",
		"waitRules", "changeGroupBindings", "changeRuleBindings", "preflightRules")
	c := r.config
	checkMinimumVersion(f["minimumRequiredVersion"])
	readLabels(f["additionalLabels"], c.additionalLabels)
	c.userRebase = append(c.userRebase, each(f["rebaseRules"], readRebaseRule)...)
	c.ownership = append(c.ownership, each(f["ownershipLabelRules"], pathRuleReader(readPath))...)
	c.scoping = append(c.scoping, each(f["labelScopingRules"], readScopingRule)...)
	c.templates = append(c.templates, each(f["templateRules"], readTemplateRule)...)
	c.masks = append(c.masks, each(f["diffMaskRules"], pathRuleReader(readPath))...)
	c.ignoredDrift = append(c.ignoredDrift, each(f["diffAgainstLastAppliedFieldExclusionRules"], pathRuleReader(readFieldPath))...)
	c.exclusions = append(c.exclusions, each(f["diffAgainstExistingFieldExclusionRules"], pathRuleReader(readFieldPath))...)
	c.waits = append(c.waits, each(f["waitRules"], readWaitRule)...)
	c.bindings = append(c.bindings, each(f["changeGroupBindings"], readGroupBinding)...)
	c.bindings = append(c.bindings, each(f["changeRuleBindings"], readRuleBinding)...)
	c.preflight = append(c.preflight, each(f["preflightRules"], readPreflightRule)...)
}

func checkMinimumVersion(n node) {
	text := n.text()
	if text == "" {
		return
	}
	// The suffix completes a bare major version, and is ignored after any other.
	wanted, err := version.ParseGeneric(text + ".0")
	switch {
	case strings.HasPrefix(text, "v"):
		n.fail(CodeInvalidValue, "Expected minimum version to not have prefix 'v'", "write it like "+KappVersion)
	case err != nil:
		n.fail(CodeInvalidValue, fmt.Sprintf("%q is not a version", text), "write it like "+KappVersion)
	case version.MustParseGeneric(KappVersion).LessThan(wanted):
		n.warn(CodeMinimumVersion,
			fmt.Sprintf("kapp version '%s', whose interface this is, does not meet the minimum required version %q", KappVersion, text),
			"unknown Config keys are therefore errors")
	}
}

func readLabels(n node, labels map[string]string) {
	entries := n.entries()
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		entry := n.entry(key, entries[key])
		labels[key] = entry.text()
		if problems := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(labels[key])...); len(problems) > 0 {
			entry.fail(CodeInvalidValue, "is not a valid label", problems[0])
		}
	}
}

func pathRuleReader(read func(node) Path) func(node) pathRule {
	return func(n node) pathRule {
		f := n.fields("path", matchersKey)
		return pathRule{path: read(f["path"]), matchers: readMatchers(f[matchersKey])}
	}
}

func readScopingRule(n node) pathRule {
	f := n.fields("path", "isDefault", matchersKey)
	return pathRule{path: readPath(f["path"]), isDefault: f["isDefault"].flag(), matchers: readMatchers(f[matchersKey])}
}

func readRebaseRule(n node) rebaseRule {
	f := n.fields("path", "paths", "type", "sources", "ytt", matchersKey)
	rule := rebaseRule{matchers: readMatchers(f[matchersKey])}
	given := func(key string) bool {
		list, isList := f[key].value.([]any)
		return f[key].present() && (!isList || len(list) > 0)
	}
	switch {
	case given("ytt"):
		if slices.ContainsFunc([]string{"path", "paths", "type", "sources"}, given) {
			n.fail(CodeInvalidRule, "ytt cannot be combined with path, paths, type or sources", "write two rules")
		}
		rule.overlay = readScript(f["ytt"], "overlayContractV1", overlayFile, compileOverlay)
		return rule
	case given("path") && given("paths"):
		n.fail(CodeInvalidRule, "has both path and paths", "keep one of them")
	case given("paths"):
		rule.paths = each(f["paths"], readFieldPath)
	default:
		rule.paths = []Path{readFieldPath(f["path"])}
	}
	action := f["type"].oneOf("copy", "remove")
	rule.remove = action == "remove"
	rule.sources = each(f["sources"], func(n node) source { return source(n.oneOf(string(fromNew), string(fromExisting))) })
	if action == "copy" && !given("sources") {
		f["sources"].warn(CodeNoEffect, "is missing, so nothing is copied", "write [new, existing] or [existing, new]")
	}
	return rule
}

// readScript reads and compiles ytt: {contract: {file: TEXT}}.
func readScript[T any](n node, contract, file string, compile func(text string, at object.Position) (*T, error)) *T {
	body := n.fields(contract)[contract]
	if !body.present() {
		n.fail(CodeInvalidScript, "names no known contract", "use "+contract)
		return nil
	}
	text := body.fields(file)[file]
	before := n.reader.errors
	code := text.requiredText()
	if n.reader.errors > before {
		return nil
	}
	compiled, err := compile(code, text.position())
	if err != nil {
		text.fail(CodeInvalidScript, err.Error(), "correct the script, whose own lines are counted from 1")
	}
	return compiled
}

func readTemplateRule(n node) TemplateRule {
	f := n.fields("affectedResources", matchersKey)
	references := f["affectedResources"].fields("objectReferences")["objectReferences"]
	return TemplateRule{matchers: readMatchers(f[matchersKey]), references: each(references, func(n node) referencePaths {
		f := n.fields("path", "nameKey", matchersKey)
		return referencePaths{
			paths: []Path{readPath(f["path"])}, nameKey: cmp.Or(f["nameKey"].text(), "name"), matchers: readMatchers(f[matchersKey]),
		}
	})}
}

func readWaitRule(n node) *WaitRule {
	f := n.fields("supportsObservedGeneration", "conditionMatchers", "ytt", matchersKey)
	rule := &WaitRule{
		SupportsObservedGeneration: f["supportsObservedGeneration"].flag(),
		ConditionMatchers:          each(f["conditionMatchers"], readConditionMatcher),
		matchers:                   readMatchers(f[matchersKey]),
	}
	if f["ytt"].present() {
		rule.Script = readScript(f["ytt"], "funcContractV1", waitFile, n.reader.config.compileWaitScript)
	}
	return rule
}

func readConditionMatcher(n node) ConditionMatcher {
	f := n.fields("type", "status", "failure", "success", "unblockChanges", "supportsObservedGeneration", "timeout")
	condition := ConditionMatcher{
		Type: f["type"].text(), Status: f["status"].text(),
		Failure: f["failure"].flag(), Success: f["success"].flag(), UnblockChanges: f["unblockChanges"].flag(),
		SupportsObservedGeneration: f["supportsObservedGeneration"].flag(),
	}
	if _, unquoted := f["status"].value.(bool); unquoted {
		f["status"].warn(CodeNoEffect, fmt.Sprintf("is a boolean, so it matches only the status %q", condition.Status), `write "True" or "False" in quotes`)
	}
	if text := f["timeout"].text(); text != "" {
		var err error
		if condition.Timeout, err = time.ParseDuration(text); err != nil || condition.Timeout < 0 {
			f["timeout"].fail(CodeInvalidValue, fmt.Sprintf("%q is not a duration", text), "write it like 30s or 5m")
		}
	}
	return condition
}

func readGroupBinding(n node) graph.Binding {
	f := n.fields("name", matchersKey)
	binding := newBinding(n, f[matchersKey])
	binding.Group = f["name"].requiredText()
	for _, err := range binding.Validate() {
		f["name"].fail(check.CodeMalformedGroup, err.Error(), "use a name like example.com/database")
	}
	return binding
}

func readRuleBinding(n node) graph.Binding {
	f := n.fields("rules", "ignoreIfCyclical", matchersKey)
	binding := newBinding(n, f[matchersKey])
	binding.IgnoreIfCyclical = f["ignoreIfCyclical"].flag()
	binding.Rules = each(f["rules"], func(n node) string {
		rule := n.text()
		for _, err := range (graph.Binding{Rules: []string{rule}}).Validate() {
			n.fail(check.CodeMalformedRule, err.Error(), "write it like: upsert after upserting example.com/database")
		}
		return rule
	})
	return binding
}

func newBinding(n, matchersField node) graph.Binding {
	matchers := readMatchers(matchersField)
	return graph.Binding{Position: n.position(), Matches: func(o *object.Object) bool { return matchers.matches(subjectOf(o)) }}
}

func readPreflightRule(n node) PreflightRule {
	f := n.fields("name", "config")
	return PreflightRule{Name: f["name"].requiredText(), Config: f["config"].entries(), Position: n.position()}
}
