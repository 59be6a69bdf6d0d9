package config

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// The codes of this package's findings.
const (
	CodeUnknownKey     check.Code = "config-unknown-key"
	CodeNoEffect       check.Code = "config-no-effect"
	CodeInvalidValue   check.Code = "config-invalid-value"
	CodeInvalidMatcher check.Code = "config-invalid-matcher"
	CodeInvalidPath    check.Code = "config-invalid-path"
	CodeInvalidRule    check.Code = "config-invalid-rule"
	CodeInvalidScript  check.Code = "config-invalid-script"
	CodeInvalidCarrier check.Code = "config-invalid-configmap"
	CodeUnknownKind    check.Code = "config-unknown-kind"
	CodeMinimumVersion check.Code = "config-minimum-version"
)

// reader collects the rules and the findings of Config documents.
type reader struct {
	config   *Config
	findings check.Findings
	errors   int
}

// node is a value in a Config document that knows its place. A field that is
// absent or null has a nil value, and reads as the zero value of any type.
type node struct {
	reader   *reader
	document *object.Object
	path     []string
	// name is the path as messages give it: "rebaseRules[0].type".
	name  string
	value any
}

func (n node) present() bool { return n.value != nil }

func (n node) position() object.Position { return n.document.Locate(n.path...) }

func (n node) report(severity check.Severity, code check.Code, problem, remedy string) {
	n.reader.add(check.Finding{
		Code: code, Severity: severity, Position: n.position(),
		Message: strings.TrimSpace("Config "+n.name) + ": " + problem, Remedy: remedy,
	})
}

func (r *reader) add(findings ...check.Finding) {
	r.findings = append(r.findings, findings...)
	r.errors += len(check.Findings(findings).Of(check.Error))
}

func (n node) fail(code check.Code, problem, remedy string) {
	n.report(check.Error, code, problem, remedy)
}

func (n node) warn(code check.Code, problem, remedy string) {
	n.report(check.Warning, code, problem, remedy)
}

func (n node) entry(key string, value any) node {
	n.path, n.value = append(slices.Clip(n.path), key), value
	n.name = strings.TrimPrefix(n.name+"."+strings.Trim(strconv.Quote(key), "\""), ".")
	return n
}

// entries returns the map that the node holds.
func (n node) entries() map[string]any {
	entries, isMap := n.value.(map[string]any)
	if !isMap && n.present() {
		n.fail(CodeInvalidValue, "must be a map", "write key: value pairs")
	}
	return entries
}

// fields returns a node for every known field, matched in any case, and warns of the others.
func (n node) fields(known ...string) map[string]node {
	fields, unknown := n.splitFields(known)
	for _, key := range unknown {
		n.entry(key, nil).warn(CodeUnknownKey, "unknown key", suggest(key, known))
	}
	return fields
}

func (n node) splitFields(known []string) (fields map[string]node, unknown []string) {
	fields = make(map[string]node, len(known))
	for _, name := range known {
		fields[name] = n.entry(name, nil)
	}
	entries := n.entries()
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, key) })
		if i < 0 {
			unknown = append(unknown, key)
			continue
		}
		if earlier := fields[known[i]]; earlier.present() {
			earlier.warn(CodeNoEffect, fmt.Sprintf("is ignored, because %q is the same key in another case", key), "remove one of them")
		}
		fields[known[i]] = n.entry(key, entries[key])
	}
	return fields, unknown
}

func suggest(word string, known []string) string {
	if nearest := check.Nearest(word, known); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	if len(known) == 0 {
		return "remove it"
	}
	return "use one of " + strings.Join(known, ", ")
}

func (n node) items() []node {
	list, isList := n.value.([]any)
	if !isList && n.present() {
		n.fail(CodeInvalidValue, "must be a list", "put a dash before each item")
	}
	items := make([]node, len(list))
	for i, value := range list {
		items[i] = n.entry(strconv.Itoa(i), value)
		items[i].name = fmt.Sprintf("%s[%d]", n.name, i)
	}
	return items
}

// text takes any scalar, as kapp does.
func (n node) text() string {
	switch n.value.(type) {
	case nil:
	case map[string]any, []any:
		n.fail(CodeInvalidValue, "must be a string", "write one value")
	default:
		return fmt.Sprint(n.value)
	}
	return ""
}

func (n node) requiredText() string {
	if !n.present() || n.value == "" {
		n.fail(CodeInvalidValue, "is missing", "add it")
	}
	return n.text()
}

func (n node) flag() bool {
	flag, isBool := n.value.(bool)
	if !isBool && n.present() {
		n.fail(CodeInvalidValue, "must be true or false", "write it without quotes")
	}
	return flag
}

// oneOf returns the node's text if it is one of the choices.
func (n node) oneOf(choices ...string) string {
	text, _ := n.value.(string)
	switch {
	case !n.present():
		n.fail(CodeInvalidValue, "is missing", suggest("", choices))
	case !slices.Contains(choices, text):
		n.fail(CodeInvalidValue, fmt.Sprintf("unknown value %q", fmt.Sprint(n.value)), suggest(text, choices))
	}
	return text
}

// each reads the items of a list, and leaves out those that have errors.
func each[T any](list node, read func(node) T) []T {
	var values []T
	for _, item := range list.items() {
		before := list.reader.errors
		if value := read(item); list.reader.errors == before {
			values = append(values, value)
		}
	}
	return values
}
