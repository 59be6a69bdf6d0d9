// Package config reads kapp's Config documents and applies their rules, after
// the built-in ones, to objects.
package config

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// KappVersion is the kapp release whose interface is offered.
const KappVersion = "0.60.0"

const (
	apiVersion = "kapp.k14s.io/v1alpha1"
	configKind = "Config"
)

// Config is the built-in rules followed by the user's. It never changes once
// made, and is safe for concurrent use.
type Config struct {
	builtinRebase    []rebaseRule
	userRebase       []rebaseRule
	ownership        []pathRule
	scoping          []pathRule
	additionalLabels map[string]string
	templates        []TemplateRule
	masks            []pathRule
	ignoredDrift     []pathRule
	exclusions       []pathRule
	waits            []*WaitRule
	bindings         []graph.Binding
	preflight        []PreflightRule
	documents        []json.RawMessage
}

// pathRule names a place in the objects that it matches.
type pathRule struct {
	matchers anyOf
	path     Path
	// isDefault marks a scoping rule that a flag can turn off.
	isDefault bool
}

// PreflightRule turns on a preflight check.
type PreflightRule struct {
	Name     string
	Config   map[string]any
	Position object.Position
}

// WithMasksOf returns a Config that also hides what another hides.
func (c Config) WithMasksOf(other *Config) *Config {
	c.masks = slices.Concat(c.masks, other.masks)
	return &c
}

// Documents returns the user's Config documents, from which Restore makes the same Config.
func (c *Config) Documents() []json.RawMessage { return slices.Clip(c.documents) }

// Bindings returns the user's change group and change rule bindings.
func (c *Config) Bindings() []graph.Binding { return slices.Clip(c.bindings) }

// Preflight returns the user's preflight rules.
func (c *Config) Preflight() []PreflightRule { return slices.Clip(c.preflight) }

// AdditionalLabels returns a copy of the labels that go wherever ownership labels go.
func (c *Config) AdditionalLabels() map[string]string { return maps.Clone(c.additionalLabels) }

// OwnershipPaths returns where o gets ownership labels, besides its own metadata.
func (c *Config) OwnershipPaths(o *object.Object) []Path {
	return slices.DeleteFunc(matchingPaths(c.ownership, o), func(p Path) bool { return p.Is("metadata", "labels") })
}

// ScopingPaths returns the selectors of o that get the app's label.
func (c *Config) ScopingPaths(o *object.Object, withDefaults bool) []Path {
	rules := c.scoping
	if !withDefaults {
		rules = slices.DeleteFunc(slices.Clone(rules), func(r pathRule) bool { return r.isDefault })
	}
	return matchingPaths(rules, o)
}

// Masked returns the paths in o that mask rules name.
func (c *Config) Masked(o *object.Object) [][]string {
	return concretePaths(c.masks, o, func(value any) bool { return value != nil })
}

// IgnoredDrift returns the paths in o at which another writer's change causes no update.
func (c *Config) IgnoredDrift(o *object.Object) [][]string {
	return concretePaths(c.ignoredDrift, o, func(any) bool { return true })
}

// Exclude removes from o, in place, the fields that are neither compared nor written.
func (c *Config) Exclude(o *object.Object) {
	for _, path := range matchingPaths(c.exclusions, o) {
		path.remove(o.Content)
	}
}

// Excludes reports whether Exclude would change o.
func (c *Config) Excludes(o *object.Object) bool {
	return len(concretePaths(c.exclusions, o, func(any) bool { return true })) > 0
}

func matchingPaths(rules []pathRule, o *object.Object) []Path {
	var paths []Path
	s := subjectOf(o)
	for _, rule := range rules {
		if rule.matchers.matches(s) {
			paths = append(paths, rule.path)
		}
	}
	return paths
}

// concretePaths lists each place once, however many rules name it.
func concretePaths(rules []pathRule, o *object.Object, wanted func(value any) bool) [][]string {
	var found [][]string
	for _, path := range matchingPaths(rules, o) {
		path.visit(o.Content, nil, func(keys []string, value any) {
			if wanted(value) {
				found = append(found, slices.Clone(keys))
			}
		})
	}
	slices.SortFunc(found, slices.Compare)
	return slices.CompactFunc(found, slices.Equal)
}
