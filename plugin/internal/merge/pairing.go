package merge

import (
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
)

// A pairing gives for each item of one list the index of its counterpart in another.
const unpaired = -1

// pairer builds a pairing in rounds, from the strictest test to the loosest.
type pairer struct {
	items, others []any
	pairs         []int
	taken         []bool
}

func newPairer(items, others []any) *pairer {
	return &pairer{items, others, slices.Repeat([]int{unpaired}, len(items)), make([]bool, len(others))}
}

// by pairs the remaining items that have the same label, unless that is empty.
// Repeated labels pair in their order.
func (p *pairer) by(label func(item any) string) {
	if !slices.Contains(p.pairs, unpaired) || !slices.Contains(p.taken, false) {
		return
	}
	waiting := make(map[string][]int, len(p.others))
	for j, other := range p.others {
		if !p.taken[j] {
			name := label(other)
			waiting[name] = append(waiting[name], j)
		}
	}
	delete(waiting, "")
	for i, item := range p.items {
		if p.pairs[i] != unpaired {
			continue
		}
		if name := label(item); len(waiting[name]) > 0 {
			p.join(i, waiting[name][0])
			waiting[name] = waiting[name][1:]
		}
	}
}

// where pairs each remaining item with the first remaining one that is alike.
// It looks at only a few, which keeps long lists linear.
func (p *pairer) where(alike func(item, other any) bool) {
	const maxCandidates = 32
	var free []int
	for j, taken := range p.taken {
		if !taken {
			free = append(free, j)
		}
	}
	for i, item := range p.items {
		if p.pairs[i] != unpaired {
			continue
		}
		near := free[:min(maxCandidates, len(free))]
		if k := slices.IndexFunc(near, func(j int) bool { return alike(item, p.others[j]) }); k >= 0 {
			p.join(i, free[k])
			copy(free[1:], free[:k])
			free = free[1:]
		}
	}
}

func (p *pairer) join(i, j int) { p.pairs[i], p.taken[j] = j, true }

// pairByKeys pairs the items of a list that the server keys. A key that a
// manifest leaves to an unknown default fits any value.
func pairByKeys(items, others []any, keys []string, s *shape) []int {
	p := newPairer(items, others)
	p.by(func(item any) string { return identify(item, keys, s) })
	if len(keys) > 1 {
		p.where(func(item, other any) bool {
			a, b := keyFields(item, keys, s), keyFields(other, keys, s)
			return len(a) > 0 && untyped.covers(a, b)
		})
	}
	return p.pairs
}

// pairLoosely guesses which items of an atomic list are versions of each other.
func pairLoosely(items, others []any) []int {
	if len(items) == 1 && len(others) == 1 {
		// There is no choice, and the item may be a CRD's whole schema.
		return []int{0}
	}
	p := newPairer(items, others)
	p.by(encode)
	p.by(diff.ItemName)
	p.where(untyped.covers)
	for i := range min(len(items), len(others)) {
		if p.pairs[i] == unpaired && !p.taken[i] {
			p.join(i, i)
		}
	}
	return p.pairs
}

// identify returns an item's identity as managedFields write it.
func identify(item any, keys []string, s *shape) string {
	if len(keys) == 0 {
		return encode(item)
	}
	return encode(keyFields(item, keys, s))
}

func keyFields(item any, keys []string, s *shape) map[string]any {
	fields, _ := item.(map[string]any)
	identity := make(map[string]any, len(keys))
	for _, key := range keys {
		if value := s.valueIn(fields, key); value != nil {
			identity[key] = value
		} else if fallback := s.field(key).fallback; fallback != nil {
			identity[key] = fallback(fields)
		}
	}
	return identity
}

func invert(pairs []int, length int) []int {
	inverse := slices.Repeat([]int{unpaired}, length)
	for i, j := range pairs {
		if j != unpaired {
			inverse[j] = i
		}
	}
	return inverse
}

// inOrder reports whether the paired items have the same order in both lists.
func inOrder(pairs []int) bool {
	return slices.IsSorted(slices.DeleteFunc(slices.Clone(pairs), func(j int) bool { return j == unpaired }))
}

// inOrderOf sorts items as their counterparts in model are, with new ones last.
func inOrderOf(model, items []any, pair func(items, others []any) []int) []any {
	var sorted []any
	pairs := pair(items, model)
	for _, i := range invert(pairs, len(model)) {
		if i != unpaired {
			sorted = append(sorted, items[i])
		}
	}
	for i, j := range pairs {
		if j == unpaired {
			sorted = append(sorted, items[i])
		}
	}
	return sorted
}

func itemAt(items []any, index int) any {
	if index < 0 || index >= len(items) {
		return nil
	}
	return items[index]
}
