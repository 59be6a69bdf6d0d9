package projectfile

import (
	"fmt"
	"regexp"
	"strings"
)

// In Helm's syntax for key=value,key=value, a backslash takes the next character as it is.
var (
	helmPair    = regexp.MustCompile(`(?s)^((?:\\.|[^\\=,])+)=((?:\\.|[^\\,{])(?:\\.|[^\\,])*)(?:,|$)`)
	helmEscaped = regexp.MustCompile(`(?s)\\(.)`)
	helmSyntax  = regexp.MustCompile(`[\\,]|^\{`)
	// A key is a path, whose dots and backslashes are meant as syntax.
	helmKey = strings.NewReplacer(`\\`, `\\`, `\,`, `\,`, `,`, `\,`)
)

// pairs reads a flat map. Its messages quote no key either, since a stray comma makes one of part of a value.
func (r *reader) pairs(n node, t Type) []value {
	var values []value
	for _, key := range n.keys() {
		entry, _ := n.field(key)
		entry.label = "a value of " + n.label
		if key == "" || strings.Contains(key, "=") {
			r.fail(entry.position(), "a key of "+n.label+` is empty or has "="`, "write key: value in a map, or key=value in a list")
			continue
		}
		if t != Pairs {
			key = helmKey.Replace(key)
		}
		values = append(values, value{key, r.pairValue(entry, t), entry.position()})
	}
	return values
}

func (r *reader) pairValue(n node, t Type) (text string) {
	typed := t == TypedHelmPairs
	switch {
	case is[map[string]any](n):
		expect[string](r, n, "write each entry with its whole key, as image.tag: v1")
	case typed && is[[]any](n):
		expect[string](r, n, "write each item with its index, as hosts[0]: a, or use setJson or values")
	case typed && is[float64](n):
		r.fail(n.position(), n.label+" is not a whole number that Helm can set", "quote it for a string, or use setJson or values for a number")
	case typed && n.value == nil:
		text = "null"
	case typed:
		text = fmt.Sprint(n.value)
	default:
		text, _ = r.text(n)
	}
	return text
}

// splitPairs reads key=path,key=path.
func (r *reader) splitPairs(item Named, key Key) []value {
	var values []value
	for rest := item.Name; rest != ""; {
		match := helmPair.FindStringSubmatch(rest)
		if match == nil {
			r.fail(item.Position, "an item of "+key.Name+" is not key=path", `write one path for each key, and a comma in it as \,`)
			break
		}
		values = append(values, value{match[1], helmEscaped.ReplaceAllString(match[2], "$1"), item.Position})
		rest = rest[len(match[0]):]
	}
	return values
}

// argument returns the value as its flag takes it.
func (v value) argument(t Type) string {
	switch {
	case v.key == "":
		return v.text
	case t == Pairs:
		return v.key + "=" + v.text
	}
	return v.key + "=" + helmSyntax.ReplaceAllString(v.text, `\$0`)
}
