//go:build unix

package e2e

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The sequence test reads the cluster through client-go alone, so that it shares no mistake with the product.

const appLabelKey = "kapp.k14s.io/app"

var (
	namespaceResource  = schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}
	definitionResource = resourceOf("apiextensions.k8s.io/v1", "CustomResourceDefinition")
)

func resourceOf(apiVersion, kind string) schema.GroupVersionResource {
	return schema.FromAPIVersionAndKind(apiVersion, kind).GroupVersion().WithResource(strings.ToLower(kind) + "s")
}

// snapshot holds a world's objects, except those that controllers make. No two in a namespace have the same name.
type snapshot []*unstructured.Unstructured

func (w *world) namespaces() []string { return []string{w.NS, w.NS + "-away", w.NS + "-b"} }

func (w *world) definitions() []string {
	return []string{"gadgets." + w.group(), "widgets." + w.apps[0].group(), "widgets." + w.apps[1].group()}
}

func (w *world) snapshot() snapshot {
	var all snapshot
	get := func(resource schema.GroupVersionResource, name string) bool {
		o, err := w.client.Resource(resource).Get(w.T.Context(), name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return false
		}
		w.Must(err)
		all = append(all, o)
		return true
	}
	resources := []schema.GroupVersionResource{
		resourceOf("v1", "ConfigMap"), resourceOf("v1", "Secret"), resourceOf("v1", "Service"),
		resourceOf("apps/v1", "Deployment"), resourceOf("batch/v1", "Job"), resourceOf("rbac.authorization.k8s.io/v1", "Role"),
		resourceOf("apps/v1", "ReplicaSet"),
	}
	for _, name := range w.definitions() {
		if plural, group, _ := strings.Cut(name, "."); get(definitionResource, name) {
			resources = append(resources, schema.GroupVersionResource{Group: group, Version: "v1", Resource: plural})
		}
	}
	for _, namespace := range w.namespaces() {
		if !get(namespaceResource, namespace) {
			continue
		}
		for _, resource := range resources {
			list, err := w.client.Resource(resource).Namespace(namespace).List(w.T.Context(), metav1.ListOptions{})
			if apierrors.IsNotFound(err) {
				continue
			}
			w.Must(err)
			for i := range list.Items {
				if o := &list.Items[i]; metav1.GetControllerOf(o) == nil {
					all = append(all, o)
				}
			}
		}
	}
	return all
}

func (s snapshot) find(namespace, name string) *unstructured.Unstructured {
	for _, o := range s {
		if o.GetNamespace() == namespace && o.GetName() == name {
			return o
		}
	}
	return nil
}

// recordedLabel returns the value of the label that a record names, or "" for any other object.
func recordedLabel(o *unstructured.Unstructured) string {
	if _, isRecord := o.GetLabels()["kapp.k14s.io/is-app"]; !isRecord {
		return ""
	}
	var spec struct {
		LabelValue string `json:"labelValue"`
	}
	text, _, _ := unstructured.NestedString(o.Object, "data", "spec")
	_ = json.Unmarshal([]byte(text), &spec) // A damaged record names no label, which the checks notice.
	return spec.LabelValue
}

// label returns the value of an app's label, or "" if it has no record.
func (s snapshot) label(a *sequenceApp) string {
	if record := s.find(a.home, a.name); record != nil {
		return recordedLabel(record)
	}
	return ""
}

func (s snapshot) members(label string) snapshot {
	return slices.DeleteFunc(slices.Clone(s), func(o *unstructured.Unstructured) bool { return label == "" || o.GetLabels()[appLabelKey] != label })
}

// feasible returns a release without what has no namespace to go to.
func (s snapshot) feasible(a *sequenceApp, r release) release {
	r = maps.Clone(r)
	if s.find("", a.namespaceOf("guest")) == nil {
		delete(r, "guest")
	}
	return r
}

// isContested reports whether a release has an object that is the other app's.
func (s snapshot) isContested(a *sequenceApp, r release) bool {
	return r["shared"] > 0 && s.members(s.label(a.other())).find(a.world.NS, "shared") != nil
}

func (s snapshot) allows(a *sequenceApp, r release) bool {
	return !s.isContested(a, r) && maps.Equal(s.feasible(a, r), r)
}

// content is what a manifest decides of an object, apart from its metadata.
func content(o *unstructured.Unstructured) map[string]any {
	fields := maps.Clone(o.Object)
	delete(fields, "metadata")
	delete(fields, "status")
	return fields
}
