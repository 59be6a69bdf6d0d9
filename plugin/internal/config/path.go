package config

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
)

// Path leads to any number of places in an object. Where the object has
// another shape than the path expects, it leads nowhere.
type Path []step

type stepKind int

const (
	byKey stepKind = iota
	byRegex
	byIndex
	byAllIndexes
)

type step struct {
	kind stepKind
	// key is the map key. For all indexes it may name the field by which
	// a rebase pairs the items, in place of their position.
	key   string
	regex *regexp.Regexp
	index int
}

func (s step) entersList() bool { return s.kind == byIndex || s.kind == byAllIndexes }

// keys returns the keys that a map step names, of those in entries for a regex.
func (s step) keys(entries map[string]any) []string {
	if s.kind == byKey {
		return []string{s.key}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(entries)), func(key string) bool { return !s.regex.MatchString(key) })
}

// span returns the indexes that a list step names in a list of that length.
func (s step) span(length int) (from, to int) {
	switch {
	case s.kind == byAllIndexes:
		return 0, length
	case s.index < length:
		return s.index, s.index + 1
	}
	return 0, 0
}

// Is reports whether the path consists of exactly these keys.
func (p Path) Is(keys ...string) bool {
	return slices.EqualFunc(p, keys, func(s step, key string) bool { return s.kind == byKey && s.key == key })
}

// Under reports whether the path starts with these keys.
func (p Path) Under(keys ...string) bool { return len(p) >= len(keys) && p[:len(keys)].Is(keys...) }

// TrimSuffix returns the path without its last step, if that is the given key.
func (p Path) TrimSuffix(key string) Path {
	if len(p) > 0 && p[len(p)-1:].Is(key) {
		return p[:len(p)-1]
	}
	return p
}

// RemoveEmpty removes the maps at the path that have no entries.
func (p Path) RemoveEmpty(content map[string]any) {
	if len(p) == 0 || p[len(p)-1].entersList() {
		return
	}
	for _, parent := range p[:len(p)-1].Maps(content) {
		for _, key := range p[len(p)-1].keys(parent) {
			if entries, isMap := parent[key].(map[string]any); isMap && len(entries) == 0 {
				delete(parent, key)
			}
		}
	}
}

// visit calls found with every value that exists at the path. The keys are valid only during the call.
func (p Path) visit(value any, keys []string, found func(keys []string, value any)) {
	if len(p) == 0 {
		found(keys, value)
		return
	}
	if p[0].entersList() {
		items, _ := value.([]any)
		for i, end := p[0].span(len(items)); i < end; i++ {
			p[1:].visit(items[i], append(keys, strconv.Itoa(i)), found)
		}
		return
	}
	entries, _ := value.(map[string]any)
	for _, key := range p[0].keys(entries) {
		if child, present := entries[key]; present {
			p[1:].visit(child, append(keys, key), found)
		}
	}
}

// Maps returns the maps at the path themselves, not copies.
func (p Path) Maps(content map[string]any) []map[string]any {
	var found []map[string]any
	p.visit(content, make([]string, 0, len(p)), func(_ []string, value any) {
		if entries, _ := value.(map[string]any); entries != nil {
			found = append(found, entries)
		}
	})
	return found
}

// MakeMaps is Maps after creating those that are missing or null below the path's last list.
func (p Path) MakeMaps(content map[string]any) []map[string]any {
	split := len(p)
	for split > 0 && p[split-1].kind == byKey {
		split--
	}
	for _, parent := range p[:split].Maps(content) {
		for _, s := range p[split:] {
			if parent[s.key] == nil {
				parent[s.key] = map[string]any{}
			}
			if parent, _ = parent[s.key].(map[string]any); parent == nil {
				break
			}
		}
	}
	return p.Maps(content)
}

// remove deletes the entries at a path that ends in a map step.
func (p Path) remove(content map[string]any) {
	last := len(p) - 1
	for _, parent := range p[:last].Maps(content) {
		for _, key := range p[last].keys(parent) {
			delete(parent, key)
		}
	}
}
