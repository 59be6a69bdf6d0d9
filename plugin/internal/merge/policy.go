package merge

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// policy decides, for each field of one object, whether the live value stays. It builds no values.
type policy struct {
	manifest *object.Object
	history  history
	foreign  Foreign
	// planned is the object's content when the plan was made, if a write is being prepared again. Otherwise it is nil.
	planned map[string]any
	// trusting is Concessions.Trusting, where the options and the history allow it.
	trusting bool
	// scalable is set when something may scale the object.
	scalable bool
	// userRules is set when the user's rebase rules need the object without their own
	// earlier results. A rule that appends would otherwise append again at every deploy.
	userRules bool
	// immutableSpec is set for Pods and Jobs, in which few fields can change.
	immutableSpec bool
	// isToken marks a Secret that the cluster fills in.
	isToken bool
}

func newPolicy(manifest, live *object.Object, planned map[string]any, userRules bool, opts Options) policy {
	h, immutableSpec := readHistory(live), live.Is(object.Pod, object.Job)
	foreign := opts.Foreign
	if own, found := manifest.Annotation(object.AnnotationForeignFields); found {
		foreign = Foreign(own)
	}
	return policy{
		manifest: manifest, history: h, foreign: foreign, planned: planned,
		trusting:      opts.Concessions.Trusting && !opts.AgainstLive && !h.digest.Rebased,
		scalable:      opts.Scalable != nil && opts.Scalable(manifest),
		userRules:     userRules && !immutableSpec,
		immutableSpec: immutableSpec,
		isToken:       live.Is(object.Secret) && live.Text("type") == "kubernetes.io/service-account-token",
	}
}

// mayRevert reports whether the object may have another writer's change that a deploy undoes.
func (p *policy) mayRevert(live *object.Object) bool {
	return p.foreign == Revert || p.history.rolledBack || p.history.root.touchedBy(manual, applier) || p.history.controllerWroteContent() ||
		live.HasAnnotation(object.AnnotationLastApplied)
}

// trustsLive reports whether the live value stays because admission seems to have made it from the manifest's.
func (p *policy) trustsLive(n *node) bool { return p.trusting && p.seemsMutated(n) }

// seemsMutated reports whether our last write had the wanted value and led to the live one, as with a mutating webhook.
func (p *policy) seemsMutated(n *node) bool {
	// Owning a map that has been emptied says nothing about the keys it had.
	return !p.history.rolledBack && n.owners.ownedBy(us, creator) && (n.live != nil || !n.owners.inherited) && n.asEarlier()
}

// keepsList reports whether an atomic list that the manifest sets is to stay as it is.
func (p *policy) keepsList(n *node) bool {
	ours := n.owners.ownedBy(us, creator)
	switch {
	case !n.asEarlier() && !n.unrecorded():
		return false
	case n.owners.ownedBy(manual) && !ours:
		return false
	case n.owners.ownedBy(controller) && !ours:
		return p.foreign == Keep && n.asEarlier() || p.foreign != Revert && p.platformFills(n)
	case n.unrecorded():
		return !n.owners.ownedBy(us, applier) && n.shape.covers(n.wanted, n.live)
	}
	// What the items have beyond our values are defaults.
	return !p.history.rolledBack && n.shape.covers(n.wanted, n.live) || p.trustsLive(n)
}

// platformFills recognises the lists that a platform adds to. It would add its items again after each of our writes.
func (p *policy) platformFills(n *node) bool {
	switch {
	case p.manifest.Is(object.ClusterRole):
		return n.is("rules") && p.manifest.Map("aggregationRule") != nil
	case p.manifest.Is(object.ServiceAccount):
		return onlyAddedTo(n)
	case p.manifest.Is(object.ValidatingWebhooks, object.MutatingWebhooks):
		// AKS keeps webhooks away from its own namespaces.
		return n.parent.step.Key == "namespaceSelector" && onlyAddedTo(n)
	}
	return false
}

// onlyAddedTo reports whether a live list has every item of the manifest's.
func onlyAddedTo(n *node) bool {
	wanted, _ := n.wanted.([]any)
	live, _ := n.live.([]any)
	return !slices.ContainsFunc(wanted, func(own any) bool {
		return !slices.ContainsFunc(live, func(item any) bool { return n.shape.item().covers(own, item) })
	})
}

const annotationRestartedAt = "kubectl.kubernetes.io/restartedAt"

// action is what becomes of a live field that the manifest does not set.
type action int

const (
	// keep sends the live value back.
	keep action = iota
	// leaveToDefault leaves the value out for the server to fill in again.
	leaveToDefault
	// remove drops what an earlier manifest set.
	remove
	// revert drops what another writer added.
	revert
)

// decide applies the table in docs/updates.md, where the first match wins.
func (p *policy) decide(n *node) (action, writer) {
	byController, controlled := n.owners.owner(controller)
	byUser, edited := n.owners.owner(manual)
	switch {
	case p.changedSincePlan(n), p.isProtected(n):
		return keep, writer{}
	case n.is("metadata", "annotations", object.AnnotationLastApplied) && (!p.history.adopted || !edited),
		n.is("metadata", "labels", object.LabelOrphaned):
		return remove, writer{}
	case controlled && !p.wasTakenOver(n, byController):
		return p.foreignAction(controller), byController
	case n.wasSet(), n.owners.ownedBy(applier):
		return remove, writer{}
	case edited:
		return p.foreignAction(manual), byUser
	case !n.owners.ownedBy(us):
		return keep, writer{}
	case n.unrecorded(), p.history.rolledBack:
		return remove, writer{}
	case mayBeDefault(n):
		return leaveToDefault, writer{}
	case p.userRules && !n.owners.inherited:
		return remove, writer{}
	}
	return keep, writer{}
}

func (p *policy) foreignAction(r role) action {
	if p.foreign == Revert || r == manual && p.foreign != Keep {
		return revert
	}
	return keep
}

// changedSincePlan reports whether the field was written after the plan was approved.
func (p *policy) changedSincePlan(n *node) bool {
	return p.planned != nil && !object.Equal(n.planned, n.live)
}

// isProtected names the fields that stay whoever wrote them.
func (p *policy) isProtected(n *node) bool {
	switch {
	case n.parent.is("metadata", "finalizers"), n.parent.is("metadata", "ownerReferences"):
		return !n.wasSet() && !n.owners.ownedBy(us, applier)
	case n.is("metadata", "labels", corev1.LabelMetadataName), n.is("metadata", "annotations", appsv1.DeprecatedTemplateGeneration):
		// The server adds these in the name of whoever writes.
		return true
	case p.isToken && n.parent.is("data"):
		return !n.wasSet()
	case p.foreign == Revert:
		return false
	case n.step.Key == annotationRestartedAt:
		return !n.wasSet() || !n.owners.ownedBy(us)
	}
	return p.scalable && n.is("spec", "replicas")
}

// wasTakenOver recognises a field that the earlier manifest set to the value it
// already had, as on adoption from Helm. A PUT does not claim such a field.
func (p *policy) wasTakenOver(n *node, by writer) bool {
	if !n.wasSet() || n.owners.ownedBy(us) {
		return false
	}
	if _, hidden := n.earlier.(unknown); hidden {
		return by.time <= p.history.lastDeploy
	}
	return n.shape.covers(n.earlier, n.live)
}

// mayBeDefault reports whether the server may have set a field that we own. We also own what we only
// sent back, such as the parts of an atomic value, list items and map entries, and those are no defaults.
func mayBeDefault(n *node) bool {
	fields, _ := n.live.(map[string]any)
	return len(fields) == 0 && !n.owners.inherited && !n.step.Item && n.parent.shape.form != dictionary
}

// decideStruct decides whether a map goes as a whole. If not, its fields are decided one by one.
func (p *policy) decideStruct(n *node) (action, writer) {
	live, _ := n.live.(map[string]any)
	for key := range live {
		child := n.field(key)
		added := !child.wasSet() && !child.owners.inherited && child.owners.touchedBy(controller)
		// In a map that we took over from another tool, that tool owns the defaults.
		if added && p.foreign != Revert && (!n.wasSet() || !n.owners.ownedBy(controller)) {
			return keep, writer{}
		}
	}
	switch {
	case n.wasSet(), n.owners.touchedBy(applier), (n.unrecorded() || p.history.rolledBack) && n.owners.touchedBy(us):
		return remove, writer{}
	case n.owners.touchedBy(us, creator):
		return keep, writer{}
	}
	if by, found := n.owners.within(manual, controller); found {
		return p.foreignAction(by.role), by
	}
	return keep, writer{}
}
