package config

import (
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// source is an object that a copy rule may take a value from.
type source string

const (
	fromNew      source = "new"
	fromExisting source = "existing"
)

// rebaseRule runs an overlay, removes its paths, or copies them from its sources.
type rebaseRule struct {
	matchers anyOf
	paths    []Path
	remove   bool
	sources  []source
	overlay  *overlay
}

// candidate is the value that one source has at some depth of a path.
type candidate struct {
	value any
	// merged says that the working copy already has this value, so nothing is copied if it wins.
	merged bool
}

// HasUserRebase reports whether one of the user's rebase rules matches o.
func (c *Config) HasUserRebase(o *object.Object) bool {
	s := subjectOf(o)
	return slices.ContainsFunc(c.userRebase, func(r rebaseRule) bool { return r.matchers.matches(s) })
}

// Rebase runs the rebase rules on the working copy, which it may modify, and returns the result.
func (c *Config) Rebase(working, input, live *object.Object) (*object.Object, error) {
	s := subjectOf(working)
	for _, rule := range c.builtinRebase {
		// Built-in rules only keep live values. What the input sets has been merged by now.
		if rule.matchers.matches(s) {
			rule.apply(working, candidate{value: input.Content, merged: true}, candidate{value: live.Content})
		}
	}
	if s.kind == object.ServiceAccount {
		keepGeneratedSecrets(working, live)
	}
	for _, rule := range c.userRebase {
		switch {
		case !rule.matchers.matches(subjectOf(working)):
		case rule.overlay == nil:
			rule.apply(working, candidate{value: input.Content}, candidate{value: live.Content})
		default:
			content, err := rule.overlay.apply(working, input, live)
			if err != nil {
				return nil, c.scriptError(&rule.overlay.script, err, working, input, live)
			}
			working.Content = content
		}
	}
	return working, nil
}

func (r rebaseRule) apply(working *object.Object, input, live candidate) {
	candidates := make([]candidate, len(r.sources))
	for i, from := range r.sources {
		candidates[i] = live
		if from == fromNew {
			candidates[i] = input
		}
	}
	for _, path := range r.paths {
		if r.remove {
			path.remove(working.Content)
		} else {
			path.copy(working.Content, candidates)
		}
	}
}

// copy gives each place at the path the value of the first candidate that has one.
// It returns target, or the map made in place of a missing one, and whether anything was copied.
func (p Path) copy(target any, candidates []candidate) (any, bool) {
	switch {
	case len(candidates) == 0:
		return target, false
	case len(p) == 0 && candidates[0].merged:
		return target, false
	case len(p) == 0:
		return object.Copy(candidates[0].value), true
	case p[0].entersList():
		items, _ := target.([]any)
		return target, p.copyItems(items, candidates)
	}
	entries, isMap := target.(map[string]any)
	if !isMap && target != nil {
		return target, false
	}
	var keys []string
	for _, from := range candidates {
		values, _ := from.value.(map[string]any)
		keys = append(keys, p[0].keys(values)...)
	}
	slices.Sort(keys)
	copied := false
	for _, key := range slices.Compact(keys) {
		value, changed := p[1:].copy(entries[key], descend(candidates, func(value any) (any, bool) {
			values, _ := value.(map[string]any)
			child, present := values[key]
			return child, present
		}))
		if !changed {
			continue
		}
		if entries == nil {
			entries = map[string]any{}
		}
		entries[key], copied = value, true
	}
	return entries, copied
}

func (p Path) copyItems(items []any, candidates []candidate) (copied bool) {
	for i, end := p[0].span(len(items)); i < end; i++ {
		value, changed := p[1:].copy(items[i], descend(candidates, func(value any) (any, bool) {
			values, _ := value.([]any)
			j := i
			if field := p[0].key; field != "" {
				j = slices.IndexFunc(values, func(item any) bool { return textOf(item, field) == textOf(items[i], field) })
			}
			if j < 0 || j >= len(values) {
				return nil, false
			}
			return values[j], true
		}))
		if changed {
			items[i], copied = value, true
		}
	}
	return copied
}

// descend takes the candidates one step down, and drops those that end here.
func descend(candidates []candidate, down func(value any) (any, bool)) []candidate {
	var remaining []candidate
	for _, from := range candidates {
		if child, present := down(from.value); present {
			remaining = append(remaining, candidate{value: child, merged: from.merged})
		}
	}
	return remaining
}

func textOf(item any, key string) string {
	entries, _ := item.(map[string]any)
	return object.Text(entries, key)
}

// keepGeneratedSecrets keeps the Secrets that controllers attached to a
// ServiceAccount, which would otherwise make new ones after every deploy.
func keepGeneratedSecrets(working, live *object.Object) {
	for _, generated := range []struct{ field, infix string }{
		{"secrets", "-token-"}, {"secrets", "-dockercfg-"}, {"imagePullSecrets", "-dockercfg-"},
	} {
		last := ""
		for _, entry := range live.Maps(generated.field) {
			if name := object.Text(entry, "name"); strings.HasPrefix(name, live.Name()+generated.infix) {
				last = name
			}
		}
		entries := object.List(working.Content, generated.field)
		if last != "" && !slices.ContainsFunc(entries, func(entry any) bool { return textOf(entry, "name") == last }) {
			working.Content[generated.field] = append(slices.Clip(entries), map[string]any{"name": last})
		}
	}
}
