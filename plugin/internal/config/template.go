package config

import (
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// TemplateRule says where objects refer to the versioned objects that it matches.
type TemplateRule struct {
	matchers   anyOf
	references []referencePaths
}

type referencePaths struct {
	matchers anyOf
	paths    []Path
	nameKey  string
}

// Reference is a map inside an object that names another object.
type Reference struct {
	// Fields is the map itself, not a copy.
	Fields  map[string]any
	NameKey string
}

// TemplateRules returns the built-in template rules and the user's.
func (c *Config) TemplateRules() []TemplateRule { return slices.Clip(c.templates) }

// Matches reports whether the rule is about references to this versioned object.
func (r TemplateRule) Matches(versioned *object.Object) bool {
	return r.matchers.matches(subjectOf(versioned))
}

// References returns the places in a referrer that the rule names.
func (r TemplateRule) References(referrer *object.Object) []Reference {
	var found []Reference
	s := subjectOf(referrer)
	for _, group := range r.references {
		if !group.matchers.matches(s) {
			continue
		}
		for _, path := range group.paths {
			for _, fields := range path.Maps(referrer.Content) {
				found = append(found, Reference{Fields: fields, NameKey: group.nameKey})
			}
		}
	}
	return found
}
