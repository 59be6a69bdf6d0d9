package merge

import (
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
)

// holder is a writer with its fieldsV1 from some field downwards.
type holder struct {
	writer
	fields map[string]any
}

// owners are the writers that hold a field or something inside it.
type owners struct {
	holders []holder
	// inherited is set inside an atomic value, which has one owner for all its parts.
	inherited bool
}

// solid reports whether the value is held as a whole.
func (o owners) solid() bool {
	for _, h := range o.holders {
		if len(h.fields) > 0 {
			return false
		}
	}
	return len(o.holders) > 0
}

func (o owners) field(key string) owners {
	if o.solid() {
		return owners{holders: o.holders, inherited: true}
	}
	var child owners
	for _, h := range o.holders {
		if fields, found := h.fields["f:"+key].(map[string]any); found {
			child.holders = append(child.holders, holder{h.writer, fields})
		}
	}
	return child
}

// itemOwners are the owners of a list's items.
type itemOwners struct {
	// keys name the fields that identify an item. There are none in a set.
	keys       []string
	byIdentity map[string][]holder
}

// items reads the entries of a list that is owned item by item.
func (o owners) items() itemOwners {
	result := itemOwners{byIdentity: map[string][]holder{}}
	for _, h := range o.holders {
		for name, child := range h.fields {
			kind, text, _ := strings.Cut(name, ":")
			var identity any
			if kind != "k" && kind != "v" || utiljson.Unmarshal([]byte(text), &identity) != nil {
				continue
			}
			if keys, isMap := identity.(map[string]any); isMap && kind == "k" && len(keys) > len(result.keys) {
				result.keys = sortedKeys(keys)
			}
			fields, _ := child.(map[string]any)
			text = encode(identity)
			result.byIdentity[text] = append(result.byIdentity[text], holder{h.writer, fields})
		}
	}
	return result
}

func (o itemOwners) of(item any, s *shape) owners {
	return owners{holders: o.byIdentity[identify(item, o.keys, s)]}
}

// at follows a path through the live content.
func (o owners) at(path diff.Path, live any) owners {
	for i, step := range path {
		switch {
		case !step.Item:
			o = o.field(step.Key)
		case !o.solid():
			item, _ := path[:i+1].Find(live)
			o = o.items().of(item, shapeless)
		}
	}
	return o
}

// owner returns the latest writer in one of the roles that owns the field
// itself, not just something inside it.
func (o owners) owner(roles ...role) (writer, bool) {
	return o.latest(roles, func(h holder) bool { return len(h.fields) == 0 || h.fields["."] != nil })
}

// within is like owner, but also counts those who own something inside the field.
func (o owners) within(roles ...role) (writer, bool) {
	return o.latest(roles, func(holder) bool { return true })
}

func (o owners) ownedBy(roles ...role) bool {
	_, found := o.owner(roles...)
	return found
}

func (o owners) touchedBy(roles ...role) bool {
	_, found := o.within(roles...)
	return found
}

func (o owners) latest(roles []role, counts func(holder) bool) (w writer, found bool) {
	for _, h := range o.holders {
		if slices.Contains(roles, h.role) && counts(h) && (!found || h.time > w.time) {
			w, found = h.writer, true
		}
	}
	return w, found
}
