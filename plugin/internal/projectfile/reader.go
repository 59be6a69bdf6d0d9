package projectfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// reader goes on after an error, so that one run shows them all.
type reader struct {
	keys []Key
	// appNames holds every app's name, since an app may need one that is listed after it.
	appNames []string
	findings check.Findings
}

func (r *reader) fail(at object.Position, message, remedy string) {
	r.findings = append(r.findings, invalid(at, message, remedy))
}

// expect reports a value that is not a T.
func expect[T any](r *reader, n node, remedy string) (value T, ok bool) {
	if value, ok = n.value.(T); !ok {
		r.fail(n.position(), n.label+" is "+n.describe(), remedy)
	}
	return value, ok
}

// text takes only a string, since YAML has already turned 1.10 into 1.1, and no into false.
func (r *reader) text(n node) (string, bool) {
	if is[bool](n) || is[int64](n) || is[float64](n) {
		return expect[string](r, n, "quote it")
	}
	return expect[string](r, n, "write a string")
}

// texts reads a list of strings, or one string.
func (r *reader) texts(n node) []Named {
	items := n.items()
	if !is[[]any](n) {
		items = []node{n}
	}
	var texts []Named
	for _, item := range items {
		if item.value == nil || item.value == "" {
			r.fail(item.position(), item.label+" is empty", "give it a value, or remove it")
		} else if text, ok := r.text(item); ok {
			texts = append(texts, Named{text, item.position()})
		}
	}
	return texts
}

// maps reads a list of maps.
func (r *reader) maps(n node, remedy string) []node {
	expect[[]any](r, n, remedy)
	return slices.DeleteFunc(n.items(), func(item node) bool {
		_, ok := expect[map[string]any](r, item, remedy)
		return !ok
	})
}

// allowOnly reports the other keys of a map.
func (r *reader) allowOnly(n node, known ...string) {
	for _, key := range n.keys() {
		if !slices.Contains(known, key) {
			r.unknownKey(n, key, known, "the keys here are "+strings.Join(known, ", "))
		}
	}
}

func (r *reader) unknownKey(n node, key string, known []string, otherwise string) {
	field, _ := n.field(key)
	// In {set: a=1,b=2} the comma makes a key of b=2, whose value may be a secret.
	key, _, _ = strings.Cut(key, "=")
	// Without its dashes, a flag differs from its key only in case.
	r.fail(field.position(), fmt.Sprintf("unknown key %.253q", key), suggest(strings.ReplaceAll(key, "-", ""), known, otherwise))
}

// suggest returns a remedy that names the nearest known name, if there is one.
func suggest(name string, known []string, otherwise string) string {
	if nearest := check.Nearest(name, known); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return otherwise
}
