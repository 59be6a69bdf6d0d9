package hook

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Place puts the hooks in their namespaces. Each is placed by itself, since a chart may have one name for several.
// A kind that the cluster lacks is an error only in a hook that the command would run.
func Place(hooks []Hook, placement prepare.Placement, running []Event) (placed []Hook, findings check.Findings) {
	for _, h := range hooks {
		lenient := placement
		lenient.Scope = func(kind schema.GroupVersionKind) (namespaced, known bool) {
			if namespaced, known = placement.Scope(kind); known || h.At(running...) {
				return namespaced, known
			}
			return prepare.OfflineScope(kind)
		}
		_, problems := prepare.Place([]*object.Object{h.Manifest}, lenient)
		if len(problems) > 0 && problems[0].Code == prepare.CodeUnknownKind && slices.Contains(running, Delete.Post()) {
			problems[0].Remedy = fmt.Sprintf("the hook %s needs its CRD, so create that again, or pass --skip-hooks to delete without any hook", h.Manifest.DisplayName())
		}
		i := slices.IndexFunc(placed, func(other Hook) bool { return other.Manifest.Key() == h.Manifest.Key() && other.At(h.Events...) })
		switch {
		case i < 0:
			placed = append(placed, h)
		case !object.Equal(placed[i].Manifest.Content, h.Manifest.Content):
			problems = append(problems, placement.Duplicate(h.Manifest, placed[i].Manifest))
			placed[i] = h
		}
		findings = append(findings, problems...)
	}
	return placed, findings
}
