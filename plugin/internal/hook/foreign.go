package hook

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// This file is for input whose hooks of Helm and Argo CD do not run.

// laterEvents are those of both tools at which no install or upgrade creates a hook, in lower case.
var laterEvents = []string{
	"pre-delete", "post-delete", "pre-rollback", "post-rollback", "test", "test-success", "test-failure",
	"predelete", "postdelete", "syncfail", "skip",
}

func foreignEvents(manifest *object.Object) []string {
	return append(words(manifest, helmPrefix+"hook"), words(manifest, argoPrefix+"hook")...)
}

// IsForeign reports whether a manifest is a hook of Helm or Argo CD.
func IsForeign(manifest *object.Object) bool { return len(foreignEvents(manifest)) > 0 }

// IsForLater reports whether a manifest is a hook only for a delete, a rollback, a failure or a test, or one that Argo CD skips.
func IsForLater(manifest *object.Object) bool {
	events := foreignEvents(manifest)
	return len(events) > 0 && !slices.ContainsFunc(events, func(event string) bool { return !slices.Contains(laterEvents, event) })
}

// WithoutRepeats drops the hooks for later whose names other manifests have. Helm allows that, since it never creates both at once.
func WithoutRepeats(manifests []*object.Object) []*object.Object {
	if !slices.ContainsFunc(manifests, IsForLater) {
		return manifests
	}
	taken := sets.New[object.Key]()
	for _, manifest := range manifests {
		if !IsForLater(manifest) {
			taken.Insert(manifest.Key())
		}
	}
	return slices.DeleteFunc(manifests, func(manifest *object.Object) bool {
		repeated := IsForLater(manifest) && taken.Has(manifest.Key())
		taken.Insert(manifest.Key())
		return repeated
	})
}
