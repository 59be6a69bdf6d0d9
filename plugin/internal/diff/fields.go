package diff

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Step leads into a map or a list.
type Step struct {
	// Key is a map's key, or for a list item its name if it is known by one.
	Key string
	// Item is set for a list item, and Index is then its position.
	Item  bool
	Index int
}

// Path leads from the top of an object to one of its values.
type Path []Step

// Differs reports whether two objects have different values at the path.
func (p Path) Differs(a, b *object.Object) bool {
	inA, _ := p.Find(a.Content)
	inB, _ := p.Find(b.Content)
	return !object.Equal(inA, inB)
}

// Child returns the path of a map's entry.
func (p Path) Child(key string) Path { return append(slices.Clip(p), Step{Key: key}) }

// Item returns the path of a list's item. The name may be empty.
func (p Path) Item(index int, name string) Path {
	return append(slices.Clip(p), Step{Key: name, Item: true, Index: index})
}

// String returns a form such as `spec.containers[name=web].image` or `metadata.labels["a.b/c"]`.
func (p Path) String() string {
	var out strings.Builder
	for i, step := range p {
		switch {
		case step.Item && step.Key == "":
			fmt.Fprintf(&out, "[%d]", step.Index)
		case step.Item && isWord(step.Key):
			fmt.Fprintf(&out, "[name=%s]", step.Key)
		case step.Item:
			fmt.Fprintf(&out, "[name=%q]", step.Key)
		case !isWord(step.Key):
			out.WriteString("[" + strconv.Quote(step.Key) + "]")
		case i > 0:
			out.WriteString("." + step.Key)
		default:
			out.WriteString(step.Key)
		}
	}
	return out.String()
}

// Find returns the value at the path. An item with a name is found at any position.
func (p Path) Find(value any) (any, bool) {
	for _, step := range p {
		var found bool
		if value, found = step.find(value); !found {
			return nil, false
		}
	}
	return value, true
}

func (s Step) find(parent any) (any, bool) {
	if !s.Item {
		fields, _ := parent.(map[string]any)
		value, found := fields[s.Key]
		return value, found
	}
	items, _ := parent.([]any)
	if s.Index < len(items) && (s.Key == "" || ItemName(items[s.Index]) == s.Key) {
		return items[s.Index], true
	}
	if i := slices.IndexFunc(items, func(item any) bool { return s.Key != "" && ItemName(item) == s.Key }); i >= 0 {
		return items[i], true
	}
	return nil, false
}

func isWord(key string) bool {
	return key != "" && !strings.ContainsFunc(key, func(r rune) bool { return r > 'z' || !isWordByte(byte(r&0x7f)) })
}

func isWordByte(b byte) bool {
	return b == '-' || b == '_' || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}

// ItemName returns the "name" of a list item, or "".
func ItemName(item any) string {
	fields, _ := item.(map[string]any)
	return object.Text(fields, "name")
}

// Field is one value that differs between two objects.
type Field struct {
	// Path is Steps as text.
	Path          string
	Steps         Path
	Before, After any
	Kind          LineKind
}

// Fields lists what differs between two objects, either of which may be nil, in the order of their YAML.
func Fields(before, after *object.Object) []Field {
	var fields fieldList
	fields.compareMaps(nil, contentOf(before), contentOf(after))
	return fields
}

func contentOf(o *object.Object) map[string]any {
	if o == nil {
		return nil
	}
	return o.Content
}

type fieldList []Field

func (l *fieldList) add(path Path, kind LineKind, before, after any) {
	*l = append(*l, Field{Path: path.String(), Steps: path, Kind: kind, Before: before, After: after})
}

func (l *fieldList) compare(path Path, before, after any) {
	switch before := before.(type) {
	case map[string]any:
		if after, isMap := after.(map[string]any); isMap {
			l.compareMaps(path, before, after)
			return
		}
	case []any:
		if after, isList := after.([]any); isList && l.compareLists(path, before, after) {
			return
		}
	}
	if !object.Equal(before, after) {
		l.add(path, Changed, before, after)
	}
}

func (l *fieldList) compareMaps(path Path, before, after map[string]any) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		was, inBefore := before[key]
		is, inAfter := after[key]
		switch {
		case !inAfter:
			l.oneSided(path.Child(key), Removed, was, nil)
		case !inBefore:
			l.oneSided(path.Child(key), Added, nil, is)
		case !object.Equal(was, is):
			l.compare(path.Child(key), was, is)
		}
	}
}

// oneSided lists a map or a list of named items that is added or removed entry by
// entry, so that the first annotation has the same path as any later one.
func (l *fieldList) oneSided(path Path, kind LineKind, before, after any) {
	oldFields, _ := before.(map[string]any)
	newFields, _ := after.(map[string]any)
	oldItems, _ := before.([]any)
	newItems, _ := after.([]any)
	switch {
	case len(positions(oldItems)) > 0 || len(positions(newItems)) > 0:
		l.compareLists(path, oldItems, newItems)
	case len(oldFields) > 0 || len(newFields) > 0:
		l.compareMaps(path, oldFields, newFields)
	default:
		l.add(path, kind, before, after)
	}
}

// compareLists reports false if the lists can only be compared whole.
func (l *fieldList) compareLists(path Path, before, after []any) bool {
	was, is := positions(before), positions(after)
	if was == nil || is == nil {
		if len(before) != len(after) {
			return false
		}
		for i := range before {
			l.compare(path.Item(i, ""), before[i], after[i])
		}
		return true
	}
	if reordered(before, is) {
		return false
	}
	for i, item := range before {
		name := ItemName(item)
		if j, stays := is[name]; stays {
			l.compare(path.Item(i, name), item, after[j])
		} else {
			l.add(path.Item(i, name), Removed, item, nil)
		}
	}
	for i, item := range after {
		if _, existed := was[ItemName(item)]; !existed {
			l.add(path.Item(i, ItemName(item)), Added, nil, item)
		}
	}
	return true
}

// positions indexes items by name, or returns nil unless each has a name of its own.
func positions(items []any) map[string]int {
	index := make(map[string]int, len(items))
	for i, item := range items {
		name := ItemName(item)
		if _, repeated := index[name]; repeated || name == "" {
			return nil
		}
		index[name] = i
	}
	return index
}

func reordered(before []any, after map[string]int) bool {
	last := -1
	for _, item := range before {
		if i, stays := after[ItemName(item)]; stays {
			if i < last {
				return true
			}
			last = i
		}
	}
	return false
}
