package plan

import (
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const annotationHelmPolicy = "helm.sh/resource-policy"

// DeleteStrategy returns how a live object asks to leave its app, in our words or in Helm's.
func DeleteStrategy(live *object.Object) Strategy {
	strategy := strategyOf(live, Delete, "")
	if policy, _ := live.Annotation(annotationHelmPolicy); strategy == "" && strings.EqualFold(strings.TrimSpace(policy), "keep") {
		return Orphan
	}
	return strategy
}

// HoldsData reports whether deleting a live object can destroy more than its manifest would bring back.
func HoldsData(live *object.Object) bool {
	return IsNamespaceOrCRD(live) || live.Is(object.PersistentVolumeClaim, object.PersistentVolume) ||
		live.Is(object.StatefulSet) && live.Text("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
}

// IsNamespaceOrCRD reports whether deleting an object deletes all of a namespace or of a kind.
func IsNamespaceOrCRD(o *object.Object) bool {
	return o.IsNamespace() || o.Is(object.CustomResourceDefinition)
}
