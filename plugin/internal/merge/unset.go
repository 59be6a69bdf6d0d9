package merge

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// This file decides the live fields that the manifest does not set.

const annotationRestartedAt = "kubectl.kubernetes.io/restartedAt"

type fate int

const (
	// keep sends the live value back.
	keep fate = iota
	// redefault leaves the value out for the server to fill in again.
	redefault
	// remove drops what an earlier manifest set.
	remove
	// revert drops what another writer added.
	revert
)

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
	verdict, by := m.judge(n)
	return m.carryOut(n, verdict, by)
}

// judge applies the table in docs/updates.md, where the first match wins.
func (m *merger) judge(n *node) (fate, writer) {
	byController, controlled := n.owners.owner(controller)
	byHand, edited := n.owners.owner(hand)
	switch {
	case m.isNewcomer(n), m.isProtected(n):
		return keep, writer{}
	case n.is("metadata", "annotations", object.AnnotationLastApplied) && (!m.history.adopted || !edited),
		n.is("metadata", "labels", object.LabelOrphaned):
		return remove, writer{}
	case controlled && !m.wasTakenOver(n, byController):
		return m.foreignFate(controller), byController
	case n.wasSet(), n.owners.ownedBy(applier):
		return remove, writer{}
	case edited:
		return m.foreignFate(hand), byHand
	case !n.owners.ownedBy(us):
		return keep, writer{}
	case n.unrecorded(), m.history.rewound:
		return remove, writer{}
	case mayBeDefault(n):
		return redefault, writer{}
	case m.replaying && !n.owners.inherited:
		return remove, writer{}
	}
	return keep, writer{}
}

func (m *merger) foreignFate(r role) fate {
	if m.foreign == Revert || r == hand && m.foreign != Keep {
		return revert
	}
	return keep
}

// isNewcomer reports whether the field was written after the plan was approved.
func (m *merger) isNewcomer(n *node) bool { return m.reconciling && !object.Equal(n.planned, n.live) }

// isProtected names the fields that stay whoever wrote them.
func (m *merger) isProtected(n *node) bool {
	switch {
	case n.parent.is("metadata", "finalizers"), n.parent.is("metadata", "ownerReferences"):
		return !n.wasSet() && !n.owners.ownedBy(us, applier)
	case n.is("metadata", "labels", corev1.LabelMetadataName), n.is("metadata", "annotations", appsv1.DeprecatedTemplateGeneration):
		// The server adds these in the name of whoever writes.
		return true
	case m.isToken && n.parent.is("data"):
		return !n.wasSet()
	case m.foreign == Revert:
		return false
	case n.step.Key == annotationRestartedAt:
		return !n.wasSet() || !n.owners.ownedBy(us)
	}
	return m.scalable && n.is("spec", "replicas")
}

// wasTakenOver recognises a field that the earlier manifest set to the value it
// already had, as on adoption from Helm. A PUT does not claim such a field.
func (m *merger) wasTakenOver(n *node, owner writer) bool {
	if !n.wasSet() || n.owners.ownedBy(us) {
		return false
	}
	if _, hidden := n.earlier.(unknown); hidden {
		return owner.time <= m.history.lastDeploy
	}
	return n.shape.covers(n.earlier, n.live)
}

// mayBeDefault excludes what we came to own by sending it back: the parts of an
// atomic value, and entries that no server makes up.
func mayBeDefault(n *node) bool {
	fields, _ := n.live.(map[string]any)
	return len(fields) == 0 && !n.owners.inherited && !n.step.Item && n.parent.shape.form != dictionary
}

func (m *merger) carryOut(n *node, verdict fate, by writer) outcome {
	if verdict == keep {
		return kept(n)
	}
	fallback := n.fallback()
	switch isDefault := object.Equal(fallback, n.live); {
	case (isDefault || verdict == redefault) && (m.isPod || m.isJob):
		// A default that came out differently now would be refused.
		return kept(n)
	case isDefault, verdict == redefault && (fallback == nil || m.Trusting):
		return outcome{after: n.live}
	}
	neverDefaulted := n.step.Item || n.parent.shape.form == dictionary
	m.edits = append(m.edits, edit{
		path:    n.path(),
		certain: n.wasSet() && (fallback != nil || neverDefaulted) || n.step.Key == object.AnnotationLastApplied,
		asked:   n.wasSet(),
		drift:   verdict == revert,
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
	if m.reconciling && n.planned == nil {
		return kept(n)
	}
	// An optional struct, such as a probe's handler, is invalid if only its defaults stay.
	verdict, by := m.judgeStruct(n)
	if verdict != keep && n.shape.form == structure && n.shape.optional {
		return m.carryOut(n, verdict, by)
	}
	after, write := m.mergeFields(n)
	switch {
	case len(write) > 0:
		return outcome{after, write}
	case n.shape.form == structure && !n.shape.optional:
		return outcome{after: after}
	case len(after) == 0:
		return outcome{}
	case verdict != keep:
		return m.carryOut(n, verdict, by)
	}
	return outcome{after: after}
}

// judgeStruct decides whether a map goes as a whole. If not, its fields are judged one by one.
func (m *merger) judgeStruct(n *node) (fate, writer) {
	live, _ := n.live.(map[string]any)
	for key := range live {
		child := n.field(key)
		added := !child.wasSet() && !child.owners.inherited && child.owners.touchedBy(controller)
		// In a map that we took over from another tool, that tool owns the defaults.
		if added && m.foreign != Revert && (!n.wasSet() || !n.owners.ownedBy(controller)) {
			return keep, writer{}
		}
	}
	switch {
	case n.wasSet(), n.owners.touchedBy(applier), (n.unrecorded() || m.history.rewound) && n.owners.touchedBy(us):
		return remove, writer{}
	case n.owners.touchedBy(us, founder):
		return keep, writer{}
	}
	if by, found := n.owners.within(hand, controller); found {
		return m.foreignFate(by.role), by
	}
	return keep, writer{}
}

// unsetItem decides a list item as a whole, by who added it.
func (m *merger) unsetItem(n *node) outcome {
	_, isMap := n.live.(map[string]any)
	if isMap && n.wasSet() && !m.isNewcomer(n) && !n.owners.ownedBy(us) {
		return m.carryOut(n, remove, writer{})
	}
	return m.unsetWhole(n)
}
