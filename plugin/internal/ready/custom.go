package ready

import (
	"cmp"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func isCustom(o *object.Object) bool { return !object.IsBuiltInGroup(o.GroupKind().Group) }

func checkCustom(o *object.Object, _ Wait) State {
	result, err := status.Compute(&unstructured.Unstructured{Object: o.Content})
	switch {
	case err != nil:
		return State{Phase: Errored, Message: "Reading the status: " + err.Error()}
	case result.Status == status.CurrentStatus:
		return done("")
	case result.Status == status.FailedStatus:
		return failed("%s", cmp.Or(result.Message, "Stalled"))
	}
	return waiting("%s", cmp.Or(result.Message, "Waiting to become ready"))
}

// checkUnawaited is for objects that are done once written, whatever they report.
func checkUnawaited(o *object.Object) State {
	if !isCustom(o) {
		return done("")
	}
	for _, item := range o.Maps("status", "conditions") {
		c := condition(item)
		if kind := c.kind(); kind == "Stalled" && c.isTrue() || (kind == "Ready" || kind == "Available") && !c.isTrue() {
			state := noted("reports itself unready: %s is %s", kind, c.status())
			if c.reason()+c.message() != "" {
				state.Note += ": " + reasonAndMessage(c)
			}
			return state
		}
	}
	return done("")
}

// isKappControllerKind recognises kapp-controller's kinds.
func isKappControllerKind(o *object.Object) bool {
	switch o.APIVersion() {
	case "kappctrl.k14s.io/v1alpha1":
		return o.Kind() == "App"
	case "packaging.carvel.dev/v1alpha1":
		return o.Kind() == "PackageInstall" || o.Kind() == "PackageRepository"
	}
	return false
}

func checkKappControllerKind(o *object.Object) State {
	if !isObserved(o) {
		return awaitGeneration(o)
	}
	for _, item := range o.Maps("status", "conditions") {
		c := condition(item)
		if !c.isTrue() {
			continue
		}
		detail := cmp.Or(o.Text("status", "usefulErrorMessage"), c.message())
		switch c.kind() {
		case "Reconciling":
			return waiting("Reconciling")
		case "ReconcileFailed":
			return failed("Reconcile failed: %s (message: %s)", c.reason(), detail)
		case "DeleteFailed":
			return failed("Delete failed: %s (message: %s)", c.reason(), detail)
		}
	}
	return done("")
}
