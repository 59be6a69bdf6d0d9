package merge

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Adopt returns the write that gives a live object our labels and annotations, and changes
// nothing else. From then on it counts as written from the manifest.
func Adopt(desired, live *object.Object, opts Options) *Result {
	manifest := withoutBookkeeping(desired, opts.Config).DeepCopy()
	opts.Config.Exclude(manifest)
	before := visible(live).DeepCopy()
	after := before.DeepCopy()
	copyOurLabels(after.Content, manifest.Content)
	// Of all pod templates, only a CronJob's can change without restarting pods.
	if template := after.PodTemplate(); template != nil && live.Is(object.CronJob) {
		copyOurLabels(template, manifest.PodTemplate())
	}
	object.Remove(after.Content, "metadata", "labels", object.LabelOrphaned)
	if hasIdentity(live, manifest.APIVersion()) && object.Equal(before.Content, after.Content) {
		return &Result{}
	}
	result := &Result{Changed: true, Write: after.DeepCopy(), Before: before, After: after, config: opts.Config}
	annotate(result.Write, manifest, opts.Config, false)
	result.addUnmerged(live)
	return result
}

func copyOurLabels(to, from map[string]any) {
	for key, value := range object.Map(from, "metadata", "labels") {
		if strings.HasPrefix(key, object.Prefix) {
			object.Set(to, value, "metadata", "labels", key)
		}
	}
}

// The tools that go on changing an object which an app has taken over.
const (
	ArgoCD = "Argo CD"
	Flux   = "Flux"
	Helm   = "Helm"
)

// Rival names the tool that has marked a live object as its own, or returns "".
func Rival(live *object.Object) string {
	switch {
	case live.HasAnnotation("argocd.argoproj.io/tracking-id"), live.HasLabel("argocd.argoproj.io/instance"),
		// Its older default is a label that any chart may set too.
		live.HasLabel("app.kubernetes.io/instance") && slices.ContainsFunc(live.Maps("metadata", "managedFields"), func(entry map[string]any) bool {
			return strings.HasPrefix(object.Text(entry, "manager"), "argocd-")
		}):
		return ArgoCD
	case live.HasLabel("kustomize.toolkit.fluxcd.io/name"), live.HasLabel("helm.toolkit.fluxcd.io/name"):
		return Flux
	case HelmRelease(live).Name != "":
		return Helm
	}
	return ""
}

// HelmRelease returns the release that has marked a live object, if any has.
func HelmRelease(live *object.Object) (release types.NamespacedName) {
	release.Name, _ = live.Annotation("meta.helm.sh/release-name")
	release.Namespace, _ = live.Annotation("meta.helm.sh/release-namespace")
	return release
}

// Manager names the tool that managed an object before its adoption, or returns "".
func Manager(live *object.Object) string {
	if rival := Rival(live); rival == Helm {
		return "Helm release " + HelmRelease(live).Name
	} else if rival != "" {
		return rival
	}
	if live.HasAnnotation(object.AnnotationLastApplied) {
		return "kubectl"
	}
	var first writer
	for _, entry := range live.Maps("metadata", "managedFields") {
		w := writer{name: object.Text(entry, "manager"), time: object.Text(entry, "time")}
		if object.Text(entry, "subresource") == "" && !isOurName(w.name) && (first.name == "" || w.time < first.time) {
			first = w
		}
	}
	switch {
	case strings.HasPrefix(first.name, "kubectl"):
		return "kubectl"
	case first.name == "helm":
		return Helm
	}
	return first.name
}
