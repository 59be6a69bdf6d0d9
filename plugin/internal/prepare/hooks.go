package prepare

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// hookAnnotations are Helm's and Argo CD's.
var hookAnnotations = []string{"helm.sh/hook", "argocd.argoproj.io/hook"}

// laterEvents are those of both tools at which no install or upgrade creates a hook, in lower case.
var laterEvents = []string{
	"pre-delete", "post-delete", "pre-rollback", "post-rollback", "test", "test-success", "test-failure",
	"predelete", "postdelete", "syncfail", "skip",
}

// hookEvents returns the events of a manifest's hook annotations.
func hookEvents(manifest *object.Object) (events []string) {
	for _, key := range hookAnnotations {
		value, _ := manifest.Annotation(key)
		events = append(events, strings.Fields(strings.ReplaceAll(strings.ToLower(value), ",", " "))...)
	}
	return events
}

// IsHook reports whether a manifest is a hook of Helm or Argo CD.
func IsHook(manifest *object.Object) bool { return len(hookEvents(manifest)) > 0 }

// IsHookForLater reports whether a manifest is a hook only for a delete, a rollback, a failure or a test, or one that Argo CD skips.
func IsHookForLater(manifest *object.Object) bool {
	events := hookEvents(manifest)
	return len(events) > 0 && !slices.ContainsFunc(events, func(event string) bool { return !slices.Contains(laterEvents, event) })
}

// WithoutRepeatedHooks drops the hooks for later whose names other manifests have. Helm allows that, since it never creates both at once.
func WithoutRepeatedHooks(manifests []*object.Object) []*object.Object {
	if !slices.ContainsFunc(manifests, IsHookForLater) {
		return manifests
	}
	taken := sets.New[object.Key]()
	for _, manifest := range manifests {
		if !IsHookForLater(manifest) {
			taken.Insert(manifest.Key())
		}
	}
	return slices.DeleteFunc(manifests, func(manifest *object.Object) bool {
		repeated := IsHookForLater(manifest) && taken.Has(manifest.Key())
		taken.Insert(manifest.Key())
		return repeated
	})
}
