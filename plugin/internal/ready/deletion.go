package ready

import (
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const finalizersRemaining = "NamespaceFinalizersRemaining"

// Deleting returns the state of an object that has been deleted and is still there.
func Deleting(o *object.Object) State {
	if finalizers := o.Finalizers(); len(finalizers) > 0 {
		return waiting("Waiting on finalizers: %s", strings.Join(finalizers, ", "))
	}
	if o.Is(object.Namespace) {
		// Only its conditions say what keeps a Namespace from being deleted.
		for _, kind := range []string{finalizersRemaining, "NamespaceDeletionDiscoveryFailure"} {
			if found := findCondition(o, kind); found.isTrue() {
				return waiting("Deleting: %s", found.cause())
			}
		}
	}
	return waiting("Deleting")
}

// NotYetDeleted returns the state of an object that the cluster is to delete along with another, and has not.
func NotYetDeleted() State { return waiting("Waiting for the cluster to delete it") }

// HeldByContents reports whether the finalizers of other objects may be what keeps a terminating one.
func HeldByContents(o *object.Object) bool {
	return o.Is(object.CustomResourceDefinition) || o.Is(object.Namespace) && findCondition(o, finalizersRemaining).isTrue()
}
