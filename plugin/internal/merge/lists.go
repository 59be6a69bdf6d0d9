package merge

import (
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// mergeList merges a list item by item if the server tracks it so, and else as one value.
func (m *merger) mergeList(n *node, wanted []any) outcome {
	owners := n.owners.items()
	switch {
	case len(owners.byIdentity) > 0, n.is("metadata", "finalizers"):
	case n.shape.mergeKey != "" && len(n.owners.all) == 0:
		owners.keys = []string{n.shape.mergeKey}
	case n.wanted == nil:
		return m.unsetWhole(n)
	default:
		return m.mergeAtomicList(n, wanted)
	}
	return m.mergeItems(n, wanted, owners)
}

func (m *merger) mergeItems(n *node, wanted []any, owners itemOwners) outcome {
	live, _ := n.live.([]any)
	earlier, _ := n.earlier.([]any)
	planned, _ := n.planned.([]any)
	itemShape := n.shape.item()
	pair := func(items, others []any) []int { return pairByKeys(items, others, owners.keys, itemShape) }
	wantedInLive, wantedInEarlier := pair(wanted, live), pair(wanted, earlier)
	liveInWanted, liveInEarlier := invert(wantedInLive, len(live)), invert(pair(earlier, live), len(live))
	liveInPlanned := pair(live, planned)

	// Each outcome is placed after the wanted item that it followed, or at the front.
	added := make([][]outcome, len(wanted)+1)
	place, replaced := 0, make([]any, len(live))
	for j, item := range live {
		if liveInWanted[j] != unpaired {
			place = liveInWanted[j] + 1
			continue
		}
		child := n.item(j, item, itemAt(earlier, liveInEarlier[j]))
		child.live, child.planned, child.owners = item, itemAt(planned, liveInPlanned[j]), owners.of(item, itemShape)
		if result := m.unsetItem(child); result.after != nil {
			added[place] = append(added[place], result)
		} else {
			replaced[j] = item
		}
	}

	results := added[0]
	for i, item := range wanted {
		child := n.item(i, item, itemAt(earlier, wantedInEarlier[i]))
		child.wanted, child.owners = item, owners.of(item, itemShape)
		if j := wantedInLive[i]; j != unpaired {
			child.step.Index, child.live, child.planned = j, live[j], itemAt(planned, liveInPlanned[j])
			child.owners = owners.of(live[j], itemShape)
		}
		result := m.mergeItem(child)
		if child.live == nil && itemAt(replaced, i) != nil {
			result.after = withDefaultsOf(replaced[i], result.after, itemShape)
		}
		results = append(append(results, result), added[i+1]...)
	}

	after, write := collect(results)
	if !inOrder(wantedInLive) {
		moved := !inOrder(wantedInEarlier)
		if len(owners.keys) == 0 || m.policy.manifest.Is(object.Pod) && !moved {
			after, write = inOrderOf(live, after, pair), inOrderOf(live, write, pair)
		} else {
			m.edits = append(m.edits, edit{path: n.path(), certain: moved})
		}
	}
	return outcome{listOrNil(after, n.wanted != nil && n.shape.form != list), listOrNil(write, n.wanted != nil)}
}

// mergeItem is merge, except that a missing item is one edit rather than one per field.
func (m *merger) mergeItem(n *node) outcome {
	if n.wanted == nil {
		return outcome{}
	}
	if n.live != nil || m.policy.trustsLive(n) {
		return m.merge(n)
	}
	m.noteSet(n)
	return outcome{m.preview(n), n.wanted}
}

// preview returns how a node will look if exactly the manifest's value is written.
func (m *merger) preview(n *node) any {
	strict := merger{policy: m.policy, dropped: m.dropped}
	strict.policy.foreign, strict.policy.planned = Revert, nil
	return strict.merge(n).after
}

func (m *merger) mergeAtomicList(n *node, wanted []any) outcome {
	live, _ := n.live.([]any)
	if n.live != nil && m.policy.keepsList(n) {
		return m.keepLive(n)
	}
	if n.live == nil && m.policy.trustsLive(n) {
		return outcome{write: wanted}
	}

	earlier, _ := n.earlier.([]any)
	var appended []any
	if n.is("spec", "tolerations") && m.policy.manifest.Is(object.Pod) && !n.unrecorded() && len(earlier) < len(live) {
		// Admission appends to these, and they cannot be taken away.
		live, appended = live[:len(earlier)], live[len(earlier):]
	}
	inLive, inEarlier := pairLoosely(wanted, live), pairLoosely(wanted, earlier)
	after, write := make([]any, len(wanted)), wanted
	for i, item := range wanted {
		if item == nil {
			continue
		}
		child := n.item(i, item, itemAt(earlier, inEarlier[i]))
		child.wanted, child.live = item, itemAt(live, inLive[i])
		if child.live != nil {
			child.owners = owners{all: n.owners.all, inherited: true}
		}
		after[i] = m.preview(child)
	}
	for _, item := range appended {
		if !slices.ContainsFunc(wanted, func(own any) bool { return object.Equal(own, item) }) {
			after, write = append(after, item), append(slices.Clip(write), item)
		}
	}
	if object.Equal(after, n.live) {
		return kept(n)
	}
	m.noteSet(n)
	if !n.shape.same(after, write) || n.shape.covers(wanted, n.live) {
		// The defaults in after are a guess.
		m.edits = append(m.edits, edit{path: n.path()})
	}
	return outcome{after, write}
}

func (n *node) item(index int, item, earlier any) *node {
	if _, isUnknown := n.earlier.(unknown); isUnknown {
		earlier = unknown{}
	}
	step := diff.Step{Item: true, Index: index, Key: diff.ItemName(item)}
	return &node{parent: n, step: step, shape: n.shape.item(), earlier: earlier}
}

func collect(results []outcome) (after, write []any) {
	for _, result := range results {
		if result.after != nil {
			after = append(after, result.after)
		}
		if result.write != nil {
			write = append(write, result.write)
		}
	}
	return after, write
}

func listOrNil(items []any, evenEmpty bool) any {
	if len(items) == 0 && !evenEmpty {
		return nil
	}
	return append([]any{}, items...)
}
