package merge

import (
	"maps"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
)

// owner is a writer with its fieldsV1 from some field downwards.
//
// fieldsV1 is read as the maps that it was decoded into. Parsing it again into a
// fieldpath.Set doubles the CPU time of comparing an unchanged object (40 to 78 µs).
type owner struct {
	writer
	fields map[string]any
}

// owners are the writers that own a field or something inside it.
type owners struct {
	all []owner
	// inherited is set inside an atomic value, which has one owner for all its parts.
	inherited bool
}

// atomic reports whether the value is owned as a whole.
func (o owners) atomic() bool {
	for _, w := range o.all {
		if len(w.fields) > 0 {
			return false
		}
	}
	return len(o.all) > 0
}

func (o owners) field(key string) owners {
	if o.atomic() {
		return owners{all: o.all, inherited: true}
	}
	var child owners
	for _, w := range o.all {
		if fields, found := w.fields["f:"+key].(map[string]any); found {
			child.all = append(child.all, owner{w.writer, fields})
		}
	}
	return child
}

// itemOwners are the owners of a list's items.
type itemOwners struct {
	// keys name the fields that identify an item. There are none in a set.
	keys       []string
	byIdentity map[string][]owner
}

// items reads the entries of a list that is owned item by item.
func (o owners) items() itemOwners {
	result := itemOwners{byIdentity: map[string][]owner{}}
	for _, w := range o.all {
		for name, child := range w.fields {
			kind, text, _ := strings.Cut(name, ":")
			var identity any
			if kind != "k" && kind != "v" || utiljson.Unmarshal([]byte(text), &identity) != nil {
				continue
			}
			if keys, isMap := identity.(map[string]any); isMap && kind == "k" && len(keys) > len(result.keys) {
				result.keys = slices.Sorted(maps.Keys(keys))
			}
			fields, _ := child.(map[string]any)
			text = encode(identity)
			result.byIdentity[text] = append(result.byIdentity[text], owner{w.writer, fields})
		}
	}
	return result
}

func (o itemOwners) of(item any, s *shape) owners {
	return owners{all: o.byIdentity[identify(item, o.keys, s)]}
}

// at follows a path through the live content.
func (o owners) at(path diff.Path, live any) owners {
	for i, step := range path {
		switch {
		case !step.Item:
			o = o.field(step.Key)
		case !o.atomic():
			item, _ := path[:i+1].Find(live)
			o = o.items().of(item, untyped)
		}
	}
	return o
}

// owner returns the latest writer in one of the roles that owns the field
// itself, not just something inside it.
func (o owners) owner(roles ...role) (writer, bool) {
	return o.latest(roles, func(w owner) bool { return len(w.fields) == 0 || w.fields["."] != nil })
}

// within is like owner, but also counts those who own something inside the field.
func (o owners) within(roles ...role) (writer, bool) {
	return o.latest(roles, func(owner) bool { return true })
}

func (o owners) ownedBy(roles ...role) bool {
	_, found := o.owner(roles...)
	return found
}

func (o owners) touchedBy(roles ...role) bool {
	_, found := o.within(roles...)
	return found
}

func (o owners) latest(roles []role, counts func(owner) bool) (latest writer, found bool) {
	for _, w := range o.all {
		if slices.Contains(roles, w.role) && counts(w) && (!found || w.time > latest.time) {
			latest, found = w.writer, true
		}
	}
	return latest, found
}
