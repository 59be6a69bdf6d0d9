package chart

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// shortValue is the length below which a value is more likely a word of the message than a secret.
const shortValue = 6

// hide removes the user's values from a message that a template had a hand in. Unless its
// key suggests a secret, a value stays if it is short or the chart's own text has it.
func (v Values) hide(message, chartText string) string {
	hidden := map[string]bool{}
	eachScalar(v.merged, "", func(key, text string) {
		for _, form := range printedForms(text) {
			if form != "" && strings.Contains(message, form) &&
				(isSensitive(key) || len(text) >= shortValue && len(form) >= shortValue && !strings.Contains(chartText, form)) {
				hidden[form] = true
			}
		}
	})
	return without(message, hidden)
}

func isSensitive(key string) bool {
	return slices.ContainsFunc([]string{"pass", "pwd", "secret", "token", "key", "credential"}, func(word string) bool { return strings.Contains(strings.ToLower(key), word) })
}

// without redacts texts in a message. A short word counts only as a whole word, or "key: app" would garble every "apply".
func without(message string, hidden map[string]bool) string {
	const redacted = "<redacted>"
	words := regexp.MustCompile(`[\pL\pN]+`)
	// One value may be a part of another.
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
	var replacements []string
	for _, form := range slices.SortedFunc(maps.Keys(hidden), longestFirst) {
		if len(form) >= shortValue || words.FindString(form) != form {
			replacements = append(replacements, form, redacted)
		}
	}
	return words.ReplaceAllStringFunc(strings.NewReplacer(replacements...).Replace(message), func(word string) string {
		if hidden[word] {
			return redacted
		}
		return word
	})
}

// printedForms returns a value as templates commonly print it: plain, quoted, in base64, and indented line by line.
func printedForms(text string) []string {
	quoted := strconv.Quote(text)
	forms := []string{text, quoted[1 : len(quoted)-1], base64.StdEncoding.EncodeToString([]byte(text))}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); len(line) >= shortValue {
			forms = append(forms, line)
		}
	}
	return forms
}

// eachScalar visits the strings and numbers in a value, each with the nearest key above it.
func eachScalar(value any, key string, visit func(key, text string)) {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			eachScalar(child, key, visit)
		}
	case []any:
		for _, item := range value {
			eachScalar(item, key, visit)
		}
	case string, int64, float64:
		visit(key, fmt.Sprint(value))
	}
}
