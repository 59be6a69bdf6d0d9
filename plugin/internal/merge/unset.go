package merge

import (
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// This file merges the live fields that the manifest does not set.

func (m *merger) unset(n *node) outcome {
	switch live := n.live.(type) {
	case nil:
		return outcome{}
	case map[string]any:
		if len(live) > 0 {
			return m.unsetMap(n)
		}
	case []any:
		if len(live) > 0 {
			return m.mergeList(n, nil)
		}
	}
	return m.unsetWhole(n)
}

func (m *merger) unsetWhole(n *node) outcome {
	decided, by := m.policy.decide(n)
	return m.applyAction(n, decided, by)
}

func (m *merger) applyAction(n *node, decided action, by writer) outcome {
	if decided == keep {
		return kept(n)
	}
	fallback := n.fallback()
	switch isDefault := object.Equal(fallback, n.live); {
	case (isDefault || decided == leaveToDefault) && m.policy.immutableSpec:
		// The server would refuse the update if the default came out differently now.
		return kept(n)
	case isDefault, decided == leaveToDefault && (fallback == nil || m.policy.trusting):
		return outcome{after: n.live}
	}
	neverDefaulted := n.step.Item || n.parent.shape.form == dictionary
	m.edits = append(m.edits, edit{
		path:    n.path(),
		certain: n.wasSet() && (fallback != nil || neverDefaulted) || n.step.Key == object.AnnotationLastApplied,
		asked:   n.wasSet(),
		drift:   decided == revert,
		by:      by,
	})
	return outcome{after: fallback}
}

// fallback is what the field will be once it is left out, as far as we know.
func (n *node) fallback() any {
	if n.shape.fallback != nil {
		siblings, _ := n.parent.live.(map[string]any)
		return n.shape.fallback(siblings)
	}
	if n.shape.form == structure && !n.shape.optional && !n.step.Item {
		return map[string]any{}
	}
	return nil
}

func (m *merger) unsetMap(n *node) outcome {
	if m.policy.planned != nil && n.planned == nil {
		return kept(n)
	}
	// An optional struct, such as a probe's handler, is invalid if only its defaults stay.
	decided, by := m.policy.decideStruct(n)
	if decided != keep && n.shape.form == structure && n.shape.optional {
		return m.applyAction(n, decided, by)
	}
	after, write := m.mergeFields(n)
	switch {
	case len(write) > 0:
		return outcome{after, write}
	case n.shape.form == structure && !n.shape.optional:
		return outcome{after: after}
	case len(after) == 0:
		return outcome{}
	case decided != keep:
		return m.applyAction(n, decided, by)
	}
	return outcome{after: after}
}

// unsetItem decides a list item as a whole, by who added it.
func (m *merger) unsetItem(n *node) outcome {
	_, isMap := n.live.(map[string]any)
	if isMap && n.wasSet() && !m.policy.changedSincePlan(n) && !n.owners.ownedBy(us) {
		return m.applyAction(n, remove, writer{})
	}
	return m.unsetWhole(n)
}
