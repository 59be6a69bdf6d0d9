// Package object holds a Kubernetes object with its identity, its place in the
// input, and the labels and annotations that kapp gives a meaning.
package object

import (
	"fmt"
	"maps"
	"strings"
	"time"

	jsonv1 "github.com/go-json-experiment/json/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Object is a manifest or a live object. Its accessors never copy and treat a
// field of the wrong type as absent.
type Object struct {
	// Content holds JSON values only: maps, slices, string, bool, int64, float64 and nil.
	Content map[string]any
	// Source is empty for objects read from the cluster.
	Source Source
}

// New wraps content that has no place in the input.
func New(content map[string]any) *Object { return &Object{Content: content} }

// MarshalJSON encodes the content exactly as encoding/json would, since stored manifests and digests are compared with it.
func (o *Object) MarshalJSON() ([]byte, error) {
	// The library is twice as fast when it finds the map inside an interface.
	return jsonv1.Marshal(new(any(o.Content)))
}

// UnmarshalJSON decodes content, keeping integers exact.
func (o *Object) UnmarshalJSON(data []byte) error { return utiljson.Unmarshal(data, &o.Content) }

// DeepCopy returns a copy that shares only the source.
func (o *Object) DeepCopy() *Object {
	return &Object{Content: CopyMap(o.Content), Source: o.Source}
}

// CopyMetadata returns a copy that shares the values of all top-level fields but metadata.
func (o *Object) CopyMetadata() *Object {
	content := maps.Clone(o.Content)
	if metadata, found := content["metadata"]; found {
		content["metadata"] = Copy(metadata)
	}
	return &Object{Content: content, Source: o.Source}
}

// APIVersion returns apiVersion.
func (o *Object) APIVersion() string { return o.Text("apiVersion") }

// Kind returns kind.
func (o *Object) Kind() string { return o.Text("kind") }

// Name returns metadata.name.
func (o *Object) Name() string { return o.Text("metadata", "name") }

// GenerateName returns metadata.generateName.
func (o *Object) GenerateName() string { return o.Text("metadata", "generateName") }

// Namespace returns metadata.namespace, which is empty at cluster scope.
func (o *Object) Namespace() string { return o.Text("metadata", "namespace") }

// UID returns metadata.uid.
func (o *Object) UID() string { return o.Text("metadata", "uid") }

// ResourceVersion returns metadata.resourceVersion.
func (o *Object) ResourceVersion() string { return o.Text("metadata", "resourceVersion") }

// Generation returns metadata.generation.
func (o *Object) Generation() int64 {
	generation, _ := o.Int("metadata", "generation")
	return generation
}

// Created returns the creation time, or the zero time for a manifest.
func (o *Object) Created() time.Time {
	created, _ := time.Parse(time.RFC3339, o.Text("metadata", "creationTimestamp"))
	return created
}

// Terminating reports whether the object's deletion has begun.
func (o *Object) Terminating() bool { return o.Text("metadata", "deletionTimestamp") != "" }

// Finalizers returns metadata.finalizers.
func (o *Object) Finalizers() []string { return Strings(o.Content, "metadata", "finalizers") }

// GroupVersionKind splits apiVersion and adds the kind.
func (o *Object) GroupVersionKind() schema.GroupVersionKind {
	group, version, grouped := strings.Cut(o.APIVersion(), "/")
	if !grouped {
		group, version = "", group
	}
	return schema.GroupVersionKind{Group: group, Version: version, Kind: o.Kind()}
}

// GroupKind returns the API group and kind.
func (o *Object) GroupKind() schema.GroupKind { return o.GroupVersionKind().GroupKind() }

// Generated reports whether the manifest leaves its name to be generated.
func (o *Object) Generated() bool { return o.Name() == "" && o.GenerateName() != "" }

// DisplayName returns the name, or "prefix*" while it is yet to be generated.
func (o *Object) DisplayName() string {
	if o.Generated() {
		return o.GenerateName() + "*"
	}
	return o.Name()
}

// Key returns the object's identity. Its name is the DisplayName.
func (o *Object) Key() Key {
	kind, metadata := o.GroupKind(), o.Map("metadata")
	key := Key{Namespace: Text(metadata, "namespace"), Group: kind.Group, Kind: kind.Kind, Name: Text(metadata, "name")}
	if key.Name == "" {
		key.Name = o.DisplayName()
	}
	return key
}

// String describes the object in kapp's words:
// "deployment/web (apps/v1) namespace: shop" or "namespace/shop (v1) cluster".
func (o *Object) String() string { return o.Key().Describe(o.APIVersion()) }

// Describe is Object.String for an object known only by key and API version.
func (k Key) Describe(apiVersion string) string {
	scope := "cluster"
	if k.Namespace != "" {
		scope = "namespace: " + k.Namespace
	}
	return fmt.Sprintf("%s/%s (%s) %s", strings.ToLower(k.Kind), k.Name, apiVersion, scope)
}

// SetName sets metadata.name.
func (o *Object) SetName(name string) { Set(o.Content, name, "metadata", "name") }

// SetNamespace sets metadata.namespace, or removes it if namespace is empty.
func (o *Object) SetNamespace(namespace string) {
	if namespace == "" {
		Remove(o.Content, "metadata", "namespace")
		return
	}
	Set(o.Content, namespace, "metadata", "namespace")
}

// Label returns one label and whether it is present.
func (o *Object) Label(key string) (string, bool) {
	value, found := o.Map("metadata", "labels")[key].(string)
	return value, found
}

// HasLabel reports whether a label is present, whatever its value.
func (o *Object) HasLabel(key string) bool {
	_, found := o.Label(key)
	return found
}

// Labels returns a copy of the labels.
func (o *Object) Labels() map[string]string { return StringMap(o.Content, "metadata", "labels") }

// SetLabel sets one label.
func (o *Object) SetLabel(key, value string) { Set(o.Content, value, "metadata", "labels", key) }

// Annotation returns one annotation and whether it is present.
func (o *Object) Annotation(key string) (string, bool) {
	value, found := o.Map("metadata", "annotations")[key].(string)
	return value, found
}

// HasAnnotation reports whether an annotation is present, whatever its value.
func (o *Object) HasAnnotation(key string) bool {
	_, found := o.Annotation(key)
	return found
}

// Annotations returns a copy of the annotations.
func (o *Object) Annotations() map[string]string {
	return StringMap(o.Content, "metadata", "annotations")
}

// SetAnnotation sets one annotation.
func (o *Object) SetAnnotation(key, value string) {
	Set(o.Content, value, "metadata", "annotations", key)
}

// RemoveAnnotations removes annotations, and the map itself if that empties it.
func (o *Object) RemoveAnnotations(keys ...string) {
	annotations := o.Map("metadata", "annotations")
	for _, key := range keys {
		delete(annotations, key)
	}
	if len(annotations) == 0 {
		Remove(o.Content, "metadata", "annotations")
	}
}

// Owner is an entry of metadata.ownerReferences.
type Owner struct {
	APIVersion, Kind, Name, UID string
	Controller                  bool
}

// Owners returns the owner references.
func (o *Object) Owners() []Owner {
	var owners []Owner
	for _, reference := range o.Maps("metadata", "ownerReferences") {
		owners = append(owners, Owner{
			APIVersion: Text(reference, "apiVersion"),
			Kind:       Text(reference, "kind"),
			Name:       Text(reference, "name"),
			UID:        Text(reference, "uid"),
			Controller: Bool(reference, "controller"),
		})
	}
	return owners
}

// Text is the function Text on the object's content.
func (o *Object) Text(path ...string) string { return Text(o.Content, path...) }

// Int is the function Int on the object's content.
func (o *Object) Int(path ...string) (int64, bool) { return Int(o.Content, path...) }

// Bool is the function Bool on the object's content.
func (o *Object) Bool(path ...string) bool { return Bool(o.Content, path...) }

// Map is the function Map on the object's content.
func (o *Object) Map(path ...string) map[string]any { return Map(o.Content, path...) }

// Maps is the function Maps on the object's content.
func (o *Object) Maps(path ...string) []map[string]any { return Maps(o.Content, path...) }
