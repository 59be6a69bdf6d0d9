package prepare

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// perPodLabels are added by controllers, so no template shows them.
var perPodLabels = []string{
	"statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index", "job-name", "batch.kubernetes.io/job-name",
	"batch.kubernetes.io/job-completion-index", "pod-template-hash", "controller-revision-hash",
}

// UnmatchedServices warns of Services that the app label keeps from selecting
// any of the app's workloads: new ones, and live ones that would select a
// workload but for that label. The objects must have been labelled and fitted.
func (l Labeller) UnmatchedServices(desired []*object.Object, isNew func(*object.Object) bool) check.Findings {
	var findings check.Findings
	var pods podIndex
	for _, service := range desired {
		if !service.Is(object.Service) || len(l.Config.ScopingPaths(service, l.DefaultScoping)) == 0 {
			continue
		}
		selector := object.StringMap(service.Content, "spec", "selector")
		scope, scoped := selector[l.App.Key]
		if !scoped {
			continue
		}
		if pods == nil {
			pods = l.indexPods(desired)
		}
		maps.DeleteFunc(selector, func(key, _ string) bool { return slices.Contains(perPodLabels, key) })
		if pods.has(service.Namespace(), selector) {
			continue
		}
		delete(selector, l.App.Key)
		if isNew(service) || pods.has(service.Namespace(), selector) {
			findings = append(findings, check.Finding{
				Code: CodeUnmatchedService, Severity: check.Warning, Position: service.Locate("spec", "selector"),
				Message: fmt.Sprintf("%s selects only pods labelled %s=%s, and matches none of the app's workloads", service, l.App.Key, scope),
				Remedy:  "to select pods without that label, annotate it with " + object.AnnotationDisableScoping,
			})
		}
	}
	return findings
}

type podLabel struct{ namespace, key, value string }

// podIndex finds the label sets of pods by any one of their labels.
type podIndex map[podLabel][]labels.Set

func (l Labeller) indexPods(objects []*object.Object) podIndex {
	index := podIndex{}
	for _, o := range objects {
		add := func(content map[string]any, path ...string) {
			set := object.StringMap(content, path...)
			for key, value := range set {
				label := podLabel{o.Namespace(), key, value}
				index[label] = append(index[label], set)
			}
		}
		switch {
		case o.Is(object.Pod):
			add(o.Content, "metadata", "labels")
		case o.Is(schema.GroupKind{Kind: "ReplicationController"}):
			add(o.Content, "spec", "template", "metadata", "labels")
		case o.PodTemplate() != nil:
			add(o.PodTemplate(), "metadata", "labels")
		default:
			for _, path := range l.Config.OwnershipPaths(o) {
				for _, template := range path.Maps(o.Content) {
					add(template)
				}
			}
		}
	}
	return index
}

func (index podIndex) has(namespace string, selector map[string]string) bool {
	var fewest []labels.Set
	for key, value := range selector {
		sets := index[podLabel{namespace, key, value}]
		if len(sets) == 0 {
			return false
		}
		if fewest == nil || len(sets) < len(fewest) {
			fewest = sets
		}
	}
	return slices.ContainsFunc(fewest, func(set labels.Set) bool { return labels.ValidatedSetSelector(selector).Matches(set) })
}

// ScopedElsewhere reports whether o is a Service that selects by another app's label, as one that has moved here does.
func (l Labeller) ScopedElsewhere(o *object.Object) bool {
	scope := o.Text("spec", "selector", l.App.Key)
	return o.Is(object.Service) && scope != "" && scope != l.App.Value
}

// Unscoper returns a function that takes another app's label out of a fitted
// Service's selector, in place, once that label would keep it from selecting
// one of the workloads. Those that are created here carry this app's label.
func (l Labeller) Unscoper(workloads []*object.Object) func(service *object.Object) {
	pods := sync.OnceValue(func() podIndex { return l.indexPods(workloads) })
	return func(service *object.Object) {
		if !l.ScopedElsewhere(service) || len(l.Config.ScopingPaths(service, l.DefaultScoping)) == 0 {
			return
		}
		selector := object.StringMap(service.Content, "spec", "selector")
		maps.DeleteFunc(selector, func(key, _ string) bool { return slices.Contains(perPodLabels, key) })
		selector[l.App.Key] = l.App.Value
		if len(selector) > 1 && pods().has(service.Namespace(), selector) {
			delete(service.Map("spec", "selector"), l.App.Key)
		}
	}
}
