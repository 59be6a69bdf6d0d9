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

// offer is what one source has at some depth of a path.
type offer struct {
	value any
	// settled says that the working copy already holds the outcome if this source wins.
	settled bool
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
		// Built-in rules only save live values. What the input sets has been merged by now.
		if rule.matchers.matches(s) {
			rule.apply(working, offer{value: input.Content, settled: true}, offer{value: live.Content})
		}
	}
	if s.kind == object.ServiceAccount {
		keepGeneratedSecrets(working, live)
	}
	for _, rule := range c.userRebase {
		switch {
		case !rule.matchers.matches(subjectOf(working)):
		case rule.overlay == nil:
			rule.apply(working, offer{value: input.Content}, offer{value: live.Content})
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

func (r rebaseRule) apply(working *object.Object, input, live offer) {
	offers := make([]offer, len(r.sources))
	for i, from := range r.sources {
		offers[i] = live
		if from == fromNew {
			offers[i] = input
		}
	}
	for _, path := range r.paths {
		if r.remove {
			path.remove(working.Content)
		} else {
			path.copy(working.Content, offers)
		}
	}
}

// copy gives each place at the path the value of the first offer that has one.
// It returns target, or the map made in place of a missing one, and whether anything was copied.
func (p Path) copy(target any, offers []offer) (any, bool) {
	switch {
	case len(offers) == 0:
		return target, false
	case len(p) == 0 && offers[0].settled:
		return target, false
	case len(p) == 0:
		return object.Copy(offers[0].value), true
	case p[0].entersList():
		items, _ := target.([]any)
		return target, p.copyItems(items, offers)
	}
	entries, isMap := target.(map[string]any)
	if !isMap && target != nil {
		return target, false
	}
	var keys []string
	for _, from := range offers {
		offered, _ := from.value.(map[string]any)
		keys = append(keys, p[0].keys(offered)...)
	}
	slices.Sort(keys)
	copied := false
	for _, key := range slices.Compact(keys) {
		value, changed := p[1:].copy(entries[key], narrow(offers, func(value any) (any, bool) {
			offered, _ := value.(map[string]any)
			child, present := offered[key]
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

func (p Path) copyItems(items []any, offers []offer) (copied bool) {
	for i, end := p[0].span(len(items)); i < end; i++ {
		value, changed := p[1:].copy(items[i], narrow(offers, func(value any) (any, bool) {
			offered, _ := value.([]any)
			partner := i
			if field := p[0].key; field != "" {
				partner = slices.IndexFunc(offered, func(item any) bool { return textOf(item, field) == textOf(items[i], field) })
			}
			if partner < 0 || partner >= len(offered) {
				return nil, false
			}
			return offered[partner], true
		}))
		if changed {
			items[i], copied = value, true
		}
	}
	return copied
}

// narrow takes the offers one step down, and drops those that end here.
func narrow(offers []offer, down func(value any) (any, bool)) []offer {
	var remaining []offer
	for _, from := range offers {
		if child, present := down(from.value); present {
			remaining = append(remaining, offer{value: child, settled: from.settled})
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
