package plan

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// project is OpenShift's other name for a Namespace: deleting one deletes the other.
var project = schema.GroupKind{Group: "project.openshift.io", Kind: "Project"}

// HoldsData reports whether deleting a live object can destroy more than its manifest would bring back.
func HoldsData(live *object.Object) bool {
	return live.Is(object.PersistentVolumeClaim, object.PersistentVolume, object.Namespace, project, object.CustomResourceDefinition) ||
		live.Is(object.StatefulSet) && live.Text("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
}
