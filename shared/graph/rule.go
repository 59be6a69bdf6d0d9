package graph

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Rule is a change rule, such as "upsert after upserting example.com/db".
type Rule struct {
	// Action is what must happen to the rule's own object for the rule to apply.
	Action Action
	Before bool
	// Target selects the members of Group that the rule is about.
	Target Action
	Group  string
}

// ParseRule reads a rule whose placeholders have been expanded.
func ParseRule(text string) (Rule, error) {
	words := strings.Split(text, " ")
	if len(words) != 4 {
		return Rule{}, errors.New("expected four words with single spaces between them")
	}
	for i, choice := range [...][2]string{{"upsert", "delete"}, {"before", "after"}, {"upserting", "deleting"}} {
		if words[i] != choice[0] && words[i] != choice[1] {
			return Rule{}, fmt.Errorf("expected word %d to be %q or %q, not %q", i+1, choice[0], choice[1], words[i])
		}
	}
	rule := Rule{Before: words[1] == "before", Group: words[3]}
	if words[0] == "delete" {
		rule.Action = Delete
	}
	if words[2] == "deleting" {
		rule.Target = Delete
	}
	return rule, validateGroup(rule.Group)
}

// String is the inverse of ParseRule.
func (r Rule) String() string {
	timing, target := " after ", "upserting "
	if r.Before {
		timing = " before "
	}
	if r.Target == Delete {
		target = "deleting "
	}
	return r.Action.String() + timing + target + r.Group
}

// validateGroup accepts a Kubernetes qualified name of any length.
func validateGroup(group string) error {
	name := group
	if prefix, rest, prefixed := strings.Cut(group, "/"); prefixed {
		if len(validation.IsDNS1123Subdomain(prefix)) > 0 {
			return fmt.Errorf("expected the prefix of group name %q to be a lower-case DNS name", group)
		}
		name = rest
	}
	const punctuation = "-_."
	forbidden := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(punctuation, r)
	}
	if name == "" || strings.ContainsFunc(name, forbidden) || strings.Trim(name, punctuation) != name {
		return fmt.Errorf("expected group name %q to be a qualified name: letters, digits, '-', '_' and '.', "+
			"with a letter or digit at each end", group)
	}
	return nil
}

// placeholder returns what {name} stands for on an object, and whether there is such a placeholder.
func placeholder(name string, o *object.Object) (value string, known bool) {
	switch name {
	case "api-group":
		return o.GroupKind().Group, true
	case "kind":
		return o.Kind(), true
	case "name":
		return o.Name(), true
	case "namespace":
		return o.Namespace(), true
	case "crd-group":
		defined, _ := o.DefinedKind()
		return defined.Group, true
	case "crd-kind":
		defined, _ := o.DefinedKind()
		return defined.Kind, true
	}
	return "", false
}

// expand replaces the placeholders in text.
func expand(text string, o *object.Object) (string, error) {
	var expanded strings.Builder
	for {
		head, tail, _ := strings.Cut(text, "{")
		name, rest, closed := strings.Cut(tail, "}")
		if !closed {
			return expanded.String() + text, nil
		}
		switch value, known := placeholder(name, o); {
		case !known:
			return "", fmt.Errorf("expected placeholder %q to be one of "+
				"{api-group}, {kind}, {name}, {namespace}, {crd-group}, {crd-kind}", "{"+name+"}")
		case value == "":
			return "", fmt.Errorf("expected placeholder {%s} to have a value on this object", name)
		default:
			expanded.WriteString(head)
			expanded.WriteString(value)
		}
		text = rest
	}
}

func readGroup(text string, o *object.Object) (string, error) {
	group, err := expand(text, o)
	if err != nil {
		return "", err
	}
	return group, validateGroup(group)
}

func readRule(text string, o *object.Object) (Rule, error) {
	expanded, err := expand(text, o)
	if err != nil {
		return Rule{}, err
	}
	return ParseRule(expanded)
}

// Validate returns the mistakes in a binding that do not depend on the object that it matches.
func (b Binding) Validate() []error {
	complete := object.New(map[string]any{
		"apiVersion": object.CustomResourceDefinition.Group + "/v1",
		"kind":       object.CustomResourceDefinition.Kind,
		"metadata":   map[string]any{"name": "name", "namespace": "namespace"},
		"spec":       map[string]any{"group": "group", "names": map[string]any{"kind": "kind"}},
	})
	var mistakes []error
	if b.Group != "" {
		if _, err := readGroup(b.Group, complete); err != nil {
			mistakes = append(mistakes, fmt.Errorf("change group %q: %w", b.Group, err))
		}
	}
	for _, text := range b.Rules {
		if _, err := readRule(text, complete); err != nil {
			mistakes = append(mistakes, fmt.Errorf("change rule %q: %w", text, err))
		}
	}
	return mistakes
}
