package prepare

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Fit undoes, in place, those changes of Apply that would change the meaning of a
// live object, restart its pods or make the update invalid. Selectors and
// templates keep the app label that they have, or their lack of one, and pods
// keep matching them. The outcome is the same on the next deploy.
func (l Labeller) Fit(o, live *object.Object) {
	for _, path := range l.Config.ScopingPaths(o, l.DefaultScoping) {
		eachWithLive(path, o, live, l.fitSelector)
	}
	for _, path := range l.Config.OwnershipPaths(o) {
		if isPodTemplate(o, path) {
			eachWithLive(path, o, live, l.fitTemplate)
			path.RemoveEmpty(o.Content)
			path.TrimSuffix("labels").RemoveEmpty(o.Content)
		}
	}
	if o.Is(object.Deployment, object.ReplicaSet, object.StatefulSet, object.DaemonSet, object.Job) {
		l.fitWorkload(o, live)
	}
}

// eachWithLive pairs the maps at a path by position. If the live object has
// fewer, the rest are paired with its last one, or with nil if it has none.
func eachWithLive(path config.Path, o, live *object.Object, fit func(labels, liveLabels map[string]any)) {
	existing := path.Maps(live.Content)
	for i, labels := range path.Maps(o.Content) {
		var liveLabels map[string]any
		if len(existing) > 0 {
			liveLabels = existing[min(i, len(existing)-1)]
		}
		fit(labels, liveLabels)
	}
}

// appKeys includes the usual key, which an object still has when it moves to a "label:" app.
func (l Labeller) appKeys() []string { return []string{l.App.Key, object.LabelApp} }

func (l Labeller) fitSelector(selector, live map[string]any) {
	// Without its only label the selector would select everything, or nothing.
	if _, had := live[l.App.Key]; !had && len(selector) == 1 && len(live) > 0 {
		return
	}
	copyKeys(selector, live, l.App.Key)
	copyMissingKeys(selector, live, object.LabelApp)
}

// fitTemplate keeps our labels as they are in the template of an object that the app has taken over.
// Changing them would restart its pods, if the server allowed it at all.
func (l Labeller) fitTemplate(labels, live map[string]any) {
	if live[l.App.Key] == l.App.Value && live[object.LabelAssociation] != nil {
		// The labels are this app's, so any difference is the user's own change.
		return
	}
	copyKeys(labels, live, l.App.Key, object.LabelAssociation)
	copyKeys(labels, live, slices.Collect(maps.Keys(l.Config.AdditionalLabels()))...)
	copyMissingKeys(labels, live, object.LabelApp)
}

// LabelRollingPods adds, in place, the labels that Fit withheld from those templates of a manifest
// that change between before and after anyway. It reports whether it changed anything.
// Pods keep the label of an app that they came from, since Services may select by it.
func (l Labeller) LabelRollingPods(o, before, after *object.Object) (changed bool) {
	ours := l.Config.AdditionalLabels()
	ours[l.App.Key], ours[object.LabelAssociation] = l.App.Value, o.Text("metadata", "labels", object.LabelAssociation)
	selector := o.Map("spec", "selector", "matchLabels")
	for _, path := range l.Config.OwnershipPaths(o) {
		template := path.TrimSuffix("labels").TrimSuffix("metadata")
		if !isPodTemplate(o, path) || isImmutableTemplate(o, path) || reflect.DeepEqual(template.Maps(before.Content), template.Maps(after.Content)) {
			continue
		}
		for _, labels := range path.MakeMaps(o.Content) {
			for key, value := range ours {
				if fixed := selector[key] != nil || key == l.App.Key && labels[key] != nil; !fixed && labels[key] != value {
					labels[key], changed = value, true
				}
			}
		}
	}
	return changed
}

// UnlabelRollingPods is the reverse of LabelRollingPods, for a built-in workload. It leaves a label that the selector needs.
func (l Labeller) UnlabelRollingPods(o, before, after *object.Object) (changed bool) {
	if o.Is(object.Job) || reflect.DeepEqual(before.PodTemplate(), after.PodTemplate()) {
		return false
	}
	labels, selector := object.Map(o.PodTemplate(), "metadata", "labels"), o.Map("spec", "selector", "matchLabels")
	for _, key := range []string{l.App.Key, object.LabelAssociation} {
		if labels[key] != nil && selector[key] == nil {
			delete(labels, key)
			changed = true
		}
	}
	return changed
}

// isPodTemplate reports whether a change of the labels at a path may restart pods.
func isPodTemplate(o *object.Object, path config.Path) bool {
	return !o.Is(object.CronJob) && !path.Under("metadata")
}

func isImmutableTemplate(o *object.Object, path config.Path) bool {
	return o.Is(object.Job) && path.Under("spec", "template") ||
		o.Is(object.StatefulSet) && path.Under("spec", "volumeClaimTemplates")
}

func (l Labeller) fitWorkload(o, live *object.Object) {
	selector, liveSelector := o.Map("spec", "selector", "matchLabels"), live.Map("spec", "selector", "matchLabels")
	ours := append(l.appKeys(), object.LabelAssociation)

	// Turning a label rule off cannot take a label out of an immutable field, except by replacing the object.
	if strategy, _ := o.Annotation(object.AnnotationUpdateStrategy); !strings.HasSuffix(strategy, "-replace") {
		if selector != nil {
			copyMissingKeys(selector, liveSelector, l.appKeys()...)
		}
		liveTemplates := immutableTemplates(live)
		for i, template := range immutableTemplates(o) {
			for _, key := range ours {
				_, has := object.Get(template, "metadata", "labels", key)
				if i < len(liveTemplates) && !has {
					copyLabel(template, object.Map(liveTemplates[i], "metadata", "labels"), key)
				}
			}
		}
	}

	if template := o.PodTemplate(); template != nil {
		for _, key := range slices.AppendSeq(ours, maps.Keys(l.Config.AdditionalLabels())) {
			if object.Equal(selector[key], liveSelector[key]) {
				copyLabel(template, selector, key)
			}
		}
	}
}

func immutableTemplates(o *object.Object) []map[string]any {
	if template := o.PodTemplate(); template != nil && o.Is(object.Job) {
		return []map[string]any{template}
	}
	return o.Maps("spec", "volumeClaimTemplates")
}

func copyLabel(template, from map[string]any, key string) {
	if value, found := from[key]; found {
		object.Set(template, value, "metadata", "labels", key)
	}
}

// copyKeys makes labels agree with live on the keys, present or not.
func copyKeys(labels, live map[string]any, keys ...string) {
	for _, key := range keys {
		delete(labels, key)
	}
	copyMissingKeys(labels, live, keys...)
}

// copyMissingKeys gives labels the live values of those keys that it lacks.
func copyMissingKeys(labels, live map[string]any, keys ...string) {
	for _, key := range keys {
		_, has := labels[key]
		if value, found := live[key]; found && !has {
			labels[key] = value
		}
	}
}
