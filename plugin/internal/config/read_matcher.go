package config

import (
	"fmt"
	"regexp"
	"slices"
)

// matcherNames are in the order in which kapp picks one from an entry that has several.
var matcherNames = []string{
	"allMatcher", "anyMatcher", "notMatcher", "andMatcher", "apiGroupKindMatcher", "apiVersionKindMatcher",
	"kindNamespaceNameMatcher", "hasAnnotationMatcher", "hasNamespaceMatcher", "customResourceMatcher", "emptyFieldMatcher",
}

func readMatchers(n node) anyOf {
	if !n.present() {
		n.warn(CodeNoEffect, "is missing, so the rule matches nothing", "add a matcher, such as allMatcher: {}")
	}
	return each(n, readMatcher)
}

func readMatcher(n node) matcher {
	before := n.reader.errors
	fields, unknown := n.splitFields(matcherNames)
	given := slices.DeleteFunc(slices.Clone(matcherNames), func(name string) bool { return !fields[name].present() })
	if len(given) == 0 {
		for _, key := range unknown {
			n.entry(key, nil).fail(CodeInvalidMatcher, "unknown matcher", suggest(key, matcherNames))
		}
		if n.reader.errors == before {
			n.fail(CodeInvalidMatcher, "names no matcher", "write one with its fields, or with {} if it has none")
		}
		return anyOf{}
	}
	for _, key := range unknown {
		n.entry(key, nil).warn(CodeUnknownKey, "unknown key", "if it belongs to "+given[0]+", indent it further")
	}
	for _, name := range given[1:] {
		fields[name].warn(CodeNoEffect, "is ignored beside "+given[0], "give each matcher a list item of its own")
	}
	return readMatcherFields(given[0], fields[given[0]])
}

func readMatcherFields(name string, n node) matcher {
	switch name {
	case "allMatcher":
		n.fields()
		return everything{}
	case "anyMatcher":
		return anyOf(each(n.fields("matchers")["matchers"], readMatcher))
	case "andMatcher":
		return allOf(each(n.fields("matchers")["matchers"], readMatcher))
	case "notMatcher":
		return not{readMatcher(n.fields("matcher")["matcher"])}
	case "apiGroupKindMatcher":
		f := n.fields("apiGroup", "kind")
		return groupKind{Group: f["apiGroup"].text(), Kind: f["kind"].text()}
	case "apiVersionKindMatcher":
		f := n.fields("apiVersion", "kind")
		return versionKind{apiVersion: f["apiVersion"].text(), kind: f["kind"].text()}
	case "kindNamespaceNameMatcher":
		f := n.fields("kind", "namespace", "name")
		return named{kind: f["kind"].text(), namespace: f["namespace"].text(), name: f["name"].text()}
	case "hasAnnotationMatcher":
		return annotated(each(n.fields("keys")["keys"], node.text))
	case "hasNamespaceMatcher":
		return inNamespace(each(n.fields("names")["names"], node.text))
	case "customResourceMatcher":
		n.fields()
		return customResource{}
	}
	return emptyField(readPath(n.fields("path")["path"]))
}

// readPath reads a path without regular expressions.
func readPath(n node) Path {
	return readSteps(n, func(item node, s step, _ bool) {
		if s.kind == byRegex {
			item.fail(CodeInvalidPath, "a regex works only in rebase and exclusion rules", "name the key")
		}
	})
}

// readFieldPath reads the path of something to copy or remove.
func readFieldPath(n node) Path {
	return readSteps(n, func(item node, s step, last bool) {
		if last && s.entersList() {
			item.fail(CodeInvalidPath, "this path must end in a key or a regex", "name the whole list, or a field of its items")
		}
	})
}

func readSteps(n node, validate func(item node, s step, last bool)) Path {
	before := n.reader.errors
	items := n.items()
	if len(items) == 0 && n.reader.errors == before {
		n.fail(CodeInvalidPath, "is missing or empty", "write a list of steps, such as [spec, replicas]")
	}
	path := make(Path, len(items))
	for i, item := range items {
		path[i] = readStep(item)
		validate(item, path[i], i == len(items)-1)
	}
	return path
}

func readStep(n node) step {
	const remedy = "a step is a key (quoted if it looks like a number or a boolean), {index: N}, {allIndexes: true} or {regex: RE}"
	switch value := n.value.(type) {
	case string:
		return step{key: value}
	case map[string]any:
	default:
		n.fail(CodeInvalidPath, fmt.Sprintf("Unknown path part %q", fmt.Sprint(value)), remedy)
		return step{}
	}
	f := n.fields("index", "allIndexes", "regex")
	index, all, regex := f["index"], f["allIndexes"].flag(), f["regex"]
	switch {
	case all && !index.present() && !regex.present():
		return step{kind: byAllIndexes}
	case index.present() && !all && !regex.present():
		number, isInteger := index.value.(int64)
		if !isInteger || number < 0 {
			index.fail(CodeInvalidPath, "must be a whole number", "count items from 0")
			return step{}
		}
		return step{kind: byIndex, index: int(number)}
	case regex.present() && !all && !index.present():
		compiled, err := regexp.Compile(regex.text())
		if err != nil {
			regex.fail(CodeInvalidPath, fmt.Sprintf("invalid regular expression %q: %v", regex.text(), err), "use Go's syntax")
			return step{}
		}
		return step{kind: byRegex, regex: compiled}
	}
	n.fail(CodeInvalidPath, "Unknown path part", remedy)
	return step{}
}
