package config

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const all = "resourceMatchers: [allMatcher: {}]"

// mistakes each give one finding, on the line marked "# here".
var mistakes = []struct {
	body     string
	code     check.Code
	severity check.Severity
	text     string
}{
	{"rebaseRule: [] # here", CodeUnknownKey, check.Warning, `did you mean "rebaseRules"?`},
	{"diffMaskRules:\n- path: [a]\n  " + all + "\n  Pth: x # here", CodeUnknownKey, check.Warning, "diffMaskRules[0].Pth: unknown key"},
	{"WaitRules: [] # here\nwaitRules: []", CodeNoEffect, check.Warning, "same key in another case"},
	{"waitRules: {} # here", CodeInvalidValue, check.Error, "must be a list"},
	{"minimumRequiredVersion: v0.1.0 # here", CodeInvalidValue, check.Error, "prefix 'v'"},
	{"minimumRequiredVersion: soon # here", CodeInvalidValue, check.Error, "not a version"},
	{"minimumRequiredVersion: 0.60.1 # here", CodeMinimumVersion, check.Warning, "does not meet the minimum required version"},
	{"minimumRequiredVersion: 1 # here", CodeMinimumVersion, check.Warning, "does not meet"},
	{"additionalLabels:\n  a: b c # here", CodeInvalidValue, check.Error, "not a valid label"},
	{"diffMaskRules:\n- path: [a] # here", CodeNoEffect, check.Warning, "matches nothing"},
	{"waitRules:\n- resourceMatchers:\n  - notMatcher:\n      matcher:\n        alMatcher: {} # here", CodeInvalidMatcher, check.Error, `did you mean "allMatcher"?`},
	{"waitRules:\n- resourceMatchers:\n  - allMatcher: # here", CodeInvalidMatcher, check.Error, "names no matcher"},
	{"waitRules:\n- resourceMatchers:\n  - notMatcher: {} # here", CodeInvalidMatcher, check.Error, "names no matcher"},
	{"waitRules:\n- resourceMatchers:\n  - allMatcher: {}\n    customResourceMatcher: {} # here", CodeNoEffect, check.Warning, "ignored beside allMatcher"},
	{"diffMaskRules:\n- " + all + " # here", CodeInvalidPath, check.Error, "missing or empty"},
	{"diffMaskRules:\n- " + all + "\n  path:\n  - a\n  - 0 # here", CodeInvalidPath, check.Error, "Unknown path part"},
	{"diffMaskRules:\n- " + all + "\n  path: [{index: -1}] # here", CodeInvalidPath, check.Error, "whole number"},
	{"diffMaskRules:\n- " + all + "\n  path: [{index: 1, allIndexes: true}] # here", CodeInvalidPath, check.Error, "Unknown path part"},
	{"diffMaskRules:\n- " + all + "\n  path: [{regex: a}] # here", CodeInvalidPath, check.Error, "only in rebase and exclusion"},
	{"rebaseRules:\n- " + all + "\n  type: remove\n  path: [{regex: (}] # here", CodeInvalidPath, check.Error, "invalid regular expression"},
	{"rebaseRules:\n- " + all + "\n  type: remove\n  path: [a, {index: 0}] # here", CodeInvalidPath, check.Error, "end in a key"},
	{"rebaseRules:\n- " + all + "\n  path: [a]\n  type: coppy # here", CodeInvalidValue, check.Error, `did you mean "copy"?`},
	{"rebaseRules:\n- " + all + "\n  path: [a]\n  type: copy\n  sources: [live] # here", CodeInvalidValue, check.Error, "use one of new, existing"},
	{"rebaseRules:\n- {" + all + ", path: [a], type: copy} # here", CodeNoEffect, check.Warning, "nothing is copied"},
	{"rebaseRules:\n- {" + all + ", path: [a], paths: [[b]], type: remove} # here", CodeInvalidRule, check.Error, "both path and paths"},
	{"rebaseRules:\n- {" + all + ", path: [a], ytt: {overlayContractV1: {overlay.yml: '#'}}} # here", CodeInvalidRule, check.Error, "cannot be combined"},
	{"rebaseRules:\n- " + all + "\n  ytt: {} # here", CodeInvalidScript, check.Error, "use overlayContractV1"},
	{strings.TrimSpace(overlayRule("a: #@ nobody")) + " # here", CodeInvalidScript, check.Error, "line 3: undefined: nobody"},
	{strings.TrimSpace(overlayRule("a: [")) + " # here", CodeInvalidScript, check.Error, "yaml"},
	{strings.TrimSpace(overlayRule("#@ def f():\n#@ pass\n#@ end")) + " # here", CodeInvalidScript, check.Error, "line 4: use of reserved"},
	{strings.TrimSpace(waitRule("x = 1")) + " # here", CodeInvalidScript, check.Error, "does not define is_done"},
	{strings.TrimSpace(waitRule("x = 1\ny = = 2")) + " # here", CodeInvalidScript, check.Error, "line 2: "},
	{strings.TrimSpace(waitRule("load('lib.star', 'f')\n"+isDone("f()"))) + " # here", CodeInvalidScript, check.Error, "cannot read files"},
	{strings.TrimSpace(waitRule("load('@ytt:library', 'library')\n"+isDone("return"))) + " # here", CodeInvalidScript, check.Error, "cannot read files"},
	{"waitRules:\n- " + all + "\n  conditionMatchers:\n  - timeout: 30 # here", CodeInvalidValue, check.Error, "not a duration"},
	{"waitRules:\n- " + all + "\n  conditionMatchers:\n  - success: 'true' # here", CodeInvalidValue, check.Error, "true or false"},
	{"waitRules:\n- " + all + "\n  conditionMatchers:\n  - status: True # here", CodeNoEffect, check.Warning, "in quotes"},
	{"changeGroupBindings:\n- " + all + "\n  name: a b # here", check.CodeMalformedGroup, check.Error, "a b"},
	{"changeRuleBindings:\n- " + all + "\n  rules:\n  - upsert after upserting a\n  - upsert a # here", check.CodeMalformedRule, check.Error, "upsert a"},
	{"changeRuleBindings:\n- " + all + "\n  rules:\n  - upsert after upserting {who} # here", check.CodeMalformedRule, check.Error, "who"},
	{"preflightRules:\n- config: {} # here", CodeInvalidValue, check.Error, "name: is missing"},
}

func carried(body string) string {
	return "apiVersion: v1\nkind: ConfigMap\ndata:\n  config.yml: |\n    " + strings.ReplaceAll(head+body, "\n", "\n    ") +
		"\nmetadata: {name: rules, labels: {kapp.k14s.io/config: ''}}\n"
}

func wantFinding(t *testing.T, input string, code check.Code, severity check.Severity, text string) {
	t.Helper()
	_, _, findings := extract(t, input)
	before, _, _ := strings.Cut(input, "# here")
	at := object.Position{File: "app.yml", Line: strings.Count(before, "\n") + 1}
	if len(findings) != 1 {
		t.Fatalf("got %v, want one finding for:\n%s", findings, input)
	}
	if f := findings[0]; f.Code != code || f.Severity != severity || f.Position != at || !strings.Contains(f.String(), text) || f.Remedy == "" {
		t.Errorf("got %s %s %q, want %s %s at %s with %q", f.Severity, f.Code, f, severity, code, at, text)
	}
}

func TestMistakes(t *testing.T) {
	for _, m := range mistakes {
		t.Run(m.text, func(t *testing.T) {
			wantFinding(t, "# comment\n---\n"+head+m.body, m.code, m.severity, m.text)
			wantFinding(t, carried(m.body), m.code, m.severity, m.text)
		})
	}
}

func TestBadDocuments(t *testing.T) {
	const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: rules, labels: {kapp.k14s.io/config: ''}}\n"
	wantFinding(t, "apiVersion: kapp.k14s.io/v1alpha1\nkind: Konfig # here", CodeUnknownKind, check.Error, "Konfig")
	wantFinding(t, configMap+"data: {} # here", CodeInvalidCarrier, check.Error, "found 0 documents")
	wantFinding(t, strings.Replace(carried("---\n"+head), "|", "| # here", 1), CodeInvalidCarrier, check.Error, "found 2 documents")
	wantFinding(t, carried("a: b: c # here"), manifest.CodeSyntax, check.Error, "")
	wantFinding(t, fmt.Sprintf("data:\n  config.yml: %q # here\n%s", head+"other: 1", configMap), CodeUnknownKey, check.Warning, "other")
}

func TestLaterVersionMakesUnknownKeysErrors(t *testing.T) {
	for version, errors := range map[string]int{"0.23.0": 0, "0.60.0": 0, "0.60.0-rc.1": 0, "0.63.0": 1} {
		_, _, findings := extract(t, head+"future: 1\nminimumRequiredVersion: "+version)
		wantEqual(t, len(findings.Of(check.Error)), errors)
	}
}

const everyKey = `
metadata: {name: ignored}
ADDITIONALLABELS: {team: a, tier: 1}
ownershipLabelRules: [{Path: [spec, labels], ` + all + `}]
labelScopingRules:
- {path: [spec, always], ` + all + `}
- {path: [spec, usually], isDefault: true, ` + all + `}
templateRules:
- resourceMatchers: [apiGroupKindMatcher: {kind: Thing}]
  affectedResources: {objectReferences: [{path: [spec], nameKey: uses, ` + all + `}]}
diffMaskRules: [{path: [spec, items, {allIndexes: true}], ` + all + `}, {path: [spec, items, {index: 0}], ` + all + `}]
diffAgainstLastAppliedFieldExclusionRules: [{path: [spec, {regex: ^tick}], resourceMatchers: [apiGroupKindMatcher: {kind: Thing}]}]
diffAgainstExistingFieldExclusionRules: [{path: [spec, {regex: ock$}], resourceMatchers: [apiGroupKindMatcher: {kind: Thing}]}]
waitRules:
- resourceMatchers: [apiGroupKindMatcher: {kind: Thing}]
  supportsObservedGeneration: true
  conditionMatchers:
  - {type: Ready, status: "False", failure: true, success: true, unblockChanges: true, supportsObservedGeneration: true, timeout: 1m}
- resourceMatchers: [apiGroupKindMatcher: {kind: Thing}]
changeGroupBindings: [{name: "things-{name}", resourceMatchers: [apiGroupKindMatcher: {kind: Thing}]}]
changeRuleBindings: [{rules: [delete before deleting a], ignoreIfCyclical: true, ` + all + `}]
preflightRules: [{name: PermissionValidation, config: {a: b}}]
`

func TestEveryKey(t *testing.T) {
	extracted, rest, findings := extract(t, head+everyKey+"---\n"+carried("additionalLabels: {team: b}"))
	if len(findings) > 0 || len(rest) != 1 || rest[0].Name() != "rules" {
		t.Fatalf("got %v and %v, want only the ConfigMap", findings, rest)
	}
	restored, err := Restore(extracted.Documents())
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, restored.Documents(), extracted.Documents())
	wantEqual(t, strings.Contains(string(restored.Documents()[0]), "ignored"), false)

	const spec = "spec: {items: [{a: b}, c, {}], tick: 1, tock: 2}"
	for _, cfg := range []*Config{extracted, restored} {
		thing, other := parse(t, "{kind: Thing, status: {}, "+spec+"}"), parse(t, "{kind: Other, "+spec+"}")
		wantEqual(t, cfg.AdditionalLabels(), map[string]string{"team": "b", "tier": "1"})
		wantEqual(t, fmt.Sprint(cfg.OwnershipPaths(thing)), "[[spec, labels]]")
		wantEqual(t, fmt.Sprint(cfg.ScopingPaths(thing, true), cfg.ScopingPaths(thing, false)), "[[spec, always] [spec, usually]] [[spec, always]]")
		wantEqual(t, cfg.Masked(thing), [][]string{{"spec", "items", "0"}, {"spec", "items", "1"}, {"spec", "items", "2"}})
		wantEqual(t, cfg.IgnoredDrift(thing), [][]string{{"spec", "tick"}})
		wantEqual(t, cfg.IgnoredDrift(other), nil)

		template := cfg.TemplateRules()[len(cfg.TemplateRules())-1]
		wantEqual(t, []bool{template.Matches(thing), template.Matches(other)}, []bool{true, false})
		wantEqual(t, template.References(other), []Reference{{Fields: other.Map("spec"), NameKey: "uses"}})

		wantEqual(t, cfg.WaitRule(other) == nil, true)
		if diff := cmp.Diff(&WaitRule{SupportsObservedGeneration: true, ConditionMatchers: []ConditionMatcher{{
			Type: "Ready", Status: "False", Failure: true, Success: true, UnblockChanges: true, SupportsObservedGeneration: true, Timeout: time.Minute,
		}}}, cfg.WaitRule(thing), cmpopts.IgnoreUnexported(WaitRule{})); diff != "" {
			t.Error(diff)
		}

		group, rule := cfg.Bindings()[0], cfg.Bindings()[1]
		wantEqual(t, []any{group.Group, group.Matches(thing), group.Matches(other)}, []any{"things-{name}", true, false})
		wantEqual(t, []any{rule.Rules, rule.IgnoreIfCyclical}, []any{[]string{"delete before deleting a"}, true})
		wantEqual(t, []any{cfg.Preflight()[0].Name, cfg.Preflight()[0].Config}, []any{"PermissionValidation", map[string]any{"a": "b"}})

		cfg.Exclude(thing)
		cfg.Exclude(other)
		wantEqual(t, thing.Content, parse(t, "{kind: Thing, spec: {items: [{a: b}, c, {}], tick: 1}}").Content)
		wantEqual(t, other.Map("spec")["tock"], any(int64(2)))
	}
	wantEqual(t, Builtin().AdditionalLabels(), map[string]string{})
}

func TestRestoreRefusesDamage(t *testing.T) {
	for _, document := range []string{"[", "null", `{"apiVersion":"kapp.k14s.io/v1alpha1","kind":"Config","waitRules":1}`} {
		if _, err := Restore([]json.RawMessage{[]byte(document)}); err == nil || !strings.Contains(err.Error(), "stored Config 1") {
			t.Errorf("%s: got %v", document, err)
		}
	}
}

func FuzzConfig(f *testing.F) {
	f.Add(everyKey)
	f.Add(overlayRule(matchAll + "spec: #@ data.values.existing.spec"))
	f.Add(waitRule(isDone("return {'done': r.spec.tick > 0}")))
	for _, m := range mistakes {
		f.Add(m.body)
	}
	thing := parse(f, "{kind: Thing, metadata: {name: a}, spec: {items: [{a: b}, c, null], tick: 1}}")
	f.Fuzz(func(t *testing.T, body string) {
		objects, _ := manifest.Parse([]manifest.File{{Name: "app.yml", Data: []byte(head + body)}})
		cfg, _, findings := Extract(objects)
		for _, finding := range findings {
			if finding.Position.Line == 0 {
				t.Errorf("no line: %v", finding)
			}
		}
		if _, err := Restore(cfg.Documents()); err != nil && findings.Err() == nil {
			t.Errorf("a valid Config cannot be restored: %v", err)
		}
		o := thing.DeepCopy()
		if rule := cfg.WaitRule(o); rule != nil && rule.Script != nil {
			_, _ = rule.Script.Run(o, time.Time{}, time.Time{})
		}
		_, _ = cfg.Rebase(o, thing, thing)
		cfg.Masked(o)
		cfg.Exclude(o)
	})
}

func TestDocumentedExamples(t *testing.T) {
	page, err := os.ReadFile("../../../docs/config.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range strings.Split(string(page), "```yaml\n")[1:] {
		example, _, _ := strings.Cut(block, "```")
		mustRead(t, strings.TrimPrefix(example, head))
	}
}
