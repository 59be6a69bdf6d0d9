package prepare

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// FilterFlags are the values of the --filter flags.
type FilterFlags struct {
	Kinds, Namespaces, Names               []string
	KindNames, KindNamespaces, KindNsNames []string
	Labels                                 []string
	// Age is a duration followed by "+" for older or "-" for younger.
	Age string
	// JSON replaces all the others.
	JSON string
}

// Filter selects objects. A nil Filter selects all.
type Filter struct{ root filterNode }

// filterNode is one node of --filter. Only the first of its fields that is set counts.
type filterNode struct {
	And      []filterNode `json:"and"`
	Or       []filterNode `json:"or"`
	Not      *filterNode  `json:"not"`
	Resource *criteria    `json:"resource"`
}

// criteria must all hold, each for any one of its values.
type criteria struct {
	Kinds          []string   `json:"kinds"`
	Namespaces     []string   `json:"namespaces"`
	Names          []string   `json:"names"`
	KindNames      []string   `json:"kindNames"`
	KindNamespaces []string   `json:"kindNamespaces"`
	KindNsNames    []string   `json:"kindNsNames"`
	Labels         []selector `json:"labels"`
	Before         *time.Time `json:"createdAtBeforeTime"`
	After          *time.Time `json:"createdAtAfterTime"`
}

// selector is a label selector that is checked as it is read. A JSON null selects nothing.
type selector struct{ parsed labels.Selector }

func (s *selector) UnmarshalText(text []byte) (err error) {
	if s.parsed, err = labels.Parse(string(text)); err != nil {
		return fmt.Errorf("invalid label selector %q: %w", text, err)
	}
	return nil
}

// NewFilter returns the filter that the flags describe, or nil if none is set.
func NewFilter(f FilterFlags, now time.Time) (*Filter, error) {
	if f.JSON != "" {
		var filter Filter
		if err := decodeFilter("--filter", f.JSON, &filter.root); err != nil {
			return nil, err
		}
		return &filter, nil
	}
	if f.Age == "" && len(slices.Concat(f.Kinds, f.Namespaces, f.Names, f.KindNames, f.KindNamespaces, f.KindNsNames, f.Labels)) == 0 {
		return nil, nil
	}
	c := &criteria{
		Kinds: f.Kinds, Namespaces: f.Namespaces, Names: f.Names,
		KindNames: f.KindNames, KindNamespaces: f.KindNamespaces, KindNsNames: f.KindNsNames,
		Labels: make([]selector, len(f.Labels)),
	}
	problems := []error{
		checkForm("--filter-kind-name", "Kind/name", f.KindNames),
		checkForm("--filter-kind-ns", "Kind/namespace", f.KindNamespaces),
		checkForm("--filter-kind-ns-name", "Kind/namespace/name", f.KindNsNames),
		c.setAge(f.Age, now),
	}
	for i, text := range f.Labels {
		if err := c.Labels[i].UnmarshalText([]byte(text)); err != nil {
			problems = append(problems, fmt.Errorf("--filter-labels: %w", err))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	return &Filter{root: filterNode{Resource: c}}, nil
}

func checkForm(flag, form string, values []string) error {
	for _, value := range values {
		if strings.Count(value, "/") != strings.Count(form, "/") {
			return fmt.Errorf("%s: %q does not have the form %s", flag, value, form)
		}
	}
	return nil
}

func (c *criteria) setAge(text string, now time.Time) error {
	if text == "" {
		return nil
	}
	age, err := time.ParseDuration(text[:len(text)-1])
	limit := now.Add(-age)
	switch {
	case err == nil && strings.HasSuffix(text, "+"):
		c.Before = &limit
	case err == nil && strings.HasSuffix(text, "-"):
		c.After = &limit
	default:
		return fmt.Errorf("--filter-age: %q is not a duration followed by + (older) or - (younger), such as 5m+", text)
	}
	return nil
}

// decodeFilter refuses unknown keys, since a misspelt one would widen a deletion.
func decodeFilter(flag, text string, node any) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(node)
	if syntax, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax {
		return fmt.Errorf("%s: invalid JSON at character %d: %w", flag, syntax.Offset, err)
	}
	if mismatch, isMismatch := errors.AsType[*json.UnmarshalTypeError](err); isMismatch {
		return fmt.Errorf("%s: unexpected %s at character %d", flag, mismatch.Value, mismatch.Offset)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: unexpected text after the JSON value", flag)
	}
	return nil
}

// Matches reports whether the filter selects o. A manifest counts as infinitely old.
func (f *Filter) Matches(o *object.Object) bool { return f == nil || f.root.matches(o) }

func (n filterNode) matches(o *object.Object) bool {
	switch {
	case len(n.And) > 0:
		return !slices.ContainsFunc(n.And, func(inner filterNode) bool { return !inner.matches(o) })
	case len(n.Or) > 0:
		return slices.ContainsFunc(n.Or, func(inner filterNode) bool { return inner.matches(o) })
	case n.Not != nil:
		return !n.Not.matches(o)
	}
	return n.Resource != nil && n.Resource.matches(o)
}

func (c *criteria) matches(o *object.Object) bool {
	kind, namespace, name := o.Kind(), o.Namespace(), o.DisplayName()
	globbed := func(patterns []string, text string) bool {
		return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool { return Glob(pattern, text) })
	}
	listed := func(values []string, parts ...string) bool {
		return len(values) == 0 || slices.Contains(values, strings.Join(parts, "/"))
	}
	selects := func(s selector) bool { return s.parsed != nil && s.parsed.Matches(labels.Set(o.Labels())) }
	return globbed(c.Kinds, kind) && globbed(c.Namespaces, namespace) && globbed(c.Names, name) &&
		listed(c.KindNames, kind, name) && listed(c.KindNamespaces, kind, namespace) && listed(c.KindNsNames, kind, namespace, name) &&
		(len(c.Labels) == 0 || slices.ContainsFunc(c.Labels, selects)) &&
		(c.Before == nil || !o.Created().After(*c.Before)) && (c.After == nil || !o.Created().Before(*c.After))
}

// Glob reports whether text matches a pattern whose first and last characters
// may be "%" or "*", which stand for any text.
func Glob(pattern, text string) bool {
	const wildcards = "%*"
	rest := strings.TrimLeft(pattern, wildcards)
	core := strings.TrimRight(rest, wildcards)
	switch anyStart, anyEnd := rest != pattern, core != rest; {
	case anyStart && anyEnd:
		return strings.Contains(text, core)
	case anyStart:
		return strings.HasSuffix(text, core)
	case anyEnd:
		return strings.HasPrefix(text, core)
	}
	return text == pattern
}
