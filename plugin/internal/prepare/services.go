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
		selector := l.scopedSelector(service)
		scope, scoped := selector[l.App.Key]
		if !scoped {
			continue
		}
		if pods == nil {
			pods = l.indexPods(desired)
		}
		selector = withoutPerPodLabels(selector)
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

// scopedSelector returns a copy of the selector of a Service that a scoping rule matches, or nil.
func (l Labeller) scopedSelector(service *object.Object) map[string]string {
	if !service.Is(object.Service) || len(l.Config.ScopingPaths(service, l.DefaultScoping)) == 0 {
		return nil
	}
	return object.StringMap(service.Content, "spec", "selector")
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
	return len(index.matching(namespace, selector)) > 0
}

// matching returns the label sets that a selector matches. An empty one matches none.
func (index podIndex) matching(namespace string, selector map[string]string) []labels.Set {
	var fewest []labels.Set
	for key, value := range selector {
		sets := index[podLabel{namespace, key, value}]
		if len(sets) == 0 {
			return nil
		}
		if fewest == nil || len(sets) < len(fewest) {
			fewest = sets
		}
	}
	return slices.DeleteFunc(slices.Clone(fewest), func(set labels.Set) bool { return !labels.ValidatedSetSelector(selector).Matches(set) })
}

// ScopedElsewhere reports whether o is a Service that selects by another app's label, as one that has moved here does.
func (l Labeller) ScopedElsewhere(o *object.Object) bool {
	scope := o.Text("spec", "selector", l.App.Key)
	return o.Is(object.Service) && scope != "" && scope != l.App.Value
}

// Scoper takes app labels out of Services' selectors where they would keep pods from being selected.
type Scoper struct {
	Labeller
	// wanted are the app's pods as they will be, present as they are, and outside are those outside the app.
	wanted, present, outside func() podIndex
	hasCustomResources       bool
}

// NewScoper takes the app's fitted manifests, the live objects, and running pods outside the app.
func (l Labeller) NewScoper(manifests []*object.Object, live map[object.Key]*object.Object, outsidePods []*object.Object) *Scoper {
	return &Scoper{
		Labeller: l,
		wanted:   sync.OnceValue(func() podIndex { return l.indexPods(manifests) }),
		outside:  sync.OnceValue(func() podIndex { return l.indexPods(outsidePods) }),
		present: sync.OnceValue(func() podIndex {
			var workloads []*object.Object
			for _, manifest := range manifests {
				if o := live[manifest.Key()]; o != nil && !o.Is(object.Pod) {
					workloads = append(workloads, o)
				}
			}
			return l.indexPods(workloads)
		}),
		hasCustomResources: slices.ContainsFunc(manifests, func(o *object.Object) bool { return !object.IsBuiltInGroup(o.GroupKind().Group) }),
	}
}

// ownSelector returns what a Service selects by apart from the app label, or nil if that label is not ours to take out.
func (s *Scoper) ownSelector(service *object.Object) map[string]string {
	selector := s.scopedSelector(service)
	delete(selector, s.App.Key)
	return selector
}

// ScopeNew decides, in place, whether a Service that is to be created selects by
// the app's label. It returns false if only pods outside the app could have changed that.
func (s *Scoper) ScopeNew(service *object.Object) (settled bool) {
	selector := s.ownSelector(service)
	if len(selector) == 0 {
		return true
	}
	template := withoutPerPodLabels(selector)
	selected := slices.Concat(s.wanted().matching(service.Namespace(), template), s.present().matching(service.Namespace(), template))
	excludes := slices.ContainsFunc(selected, func(pod labels.Set) bool { return pod[s.App.Key] != s.App.Value })
	if len(selected) == 0 {
		// An operator makes its pods without our label.
		excludes = s.hasCustomResources || s.outside().has(service.Namespace(), selector)
	}
	if excludes {
		delete(service.Map("spec", "selector"), s.App.Key)
	}
	return excludes || len(selected) > 0
}

// Unscope takes another app's label out of a fitted Service's selector, in place, if the label
// would keep it from selecting one of the workloads. New workloads have this app's label instead.
func (s *Scoper) Unscope(service *object.Object) {
	selector := withoutPerPodLabels(s.ownSelector(service))
	if !s.ScopedElsewhere(service) || len(selector) == 0 {
		return
	}
	selector[s.App.Key] = s.App.Value
	if s.wanted().has(service.Namespace(), selector) {
		delete(service.Map("spec", "selector"), s.App.Key)
	}
}

func withoutPerPodLabels(selector map[string]string) map[string]string {
	selector = maps.Clone(selector)
	maps.DeleteFunc(selector, func(key, _ string) bool { return slices.Contains(perPodLabels, key) })
	return selector
}
