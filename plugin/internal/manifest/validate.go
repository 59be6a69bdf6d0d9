package manifest

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const (
	// configAPIVersion is that of kapp's Config, which needs no metadata.
	configAPIVersion = "kapp.k14s.io/v1alpha1"
	kustomizeGroup   = "kustomize.config.k8s.io"
)

// serverMetadata describes one stored copy of an object, and means nothing in a manifest.
var serverMetadata = []string{
	"uid", "resourceVersion", "generation", "selfLink", "managedFields",
	"creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
}

// validate checks what identifies an object, and drops what only the server may set.
func (r *reader) validate(o *object.Object, implied typeMeta) {
	if implied.kind != "" {
		for key, value := range map[string]string{"apiVersion": implied.apiVersion, "kind": implied.kind} {
			if given := o.Content[key]; given == nil || given == "" {
				o.Content[key] = value
			}
		}
	}
	switch {
	case !r.checkEncryption(o):
		return
	case o.APIVersion() == configAPIVersion && o.Kind() != "":
		return
	case isKustomization(o):
		r.report(failure(CodeKustomization, o.Source.Position, "this is a kustomization, not an object to deploy", "use -k with its folder to build it"))
		return
	case o.Content["apiVersion"] == nil && o.Content["kind"] == nil && o.Content["metadata"] == nil:
		finding := r.missing(o, "kind")
		finding.Code, finding.Remedy = CodeNotAnObject, "this is not a Kubernetes object, so leave it out of the input"
		r.report(finding)
		return
	case o.Kind() == "List":
		r.report(failure(CodeFieldType, o.Locate("items"), "a List must have a list of items", "put its objects under items, each after a dash"))
		return
	}
	r.checkIdentity(o)
	r.checkStringMaps(o, "metadata")
	if o.PodTemplate() != nil {
		template := []string{"spec", "template", "metadata"}
		if o.Is(object.CronJob) {
			template = slices.Insert(template, 0, "spec", "jobTemplate")
		}
		r.checkStringMaps(o, template...)
	}
	delete(o.Content, "status")
	metadata := o.Map("metadata")
	for _, key := range serverMetadata {
		delete(metadata, key)
	}
}

func isKustomization(o *object.Object) bool {
	if o.APIVersion() != "" {
		return o.GroupKind().Group == kustomizeGroup
	}
	// Kustomize needs neither apiVersion nor kind.
	name := filepath.Base(o.Source.File)
	return strings.EqualFold(strings.TrimSuffix(name, filepath.Ext(name)), "kustomization")
}

func (r *reader) checkIdentity(o *object.Object) {
	for _, key := range []string{"kind", "apiVersion"} {
		if r.checkString(o, key) && o.Text(key) == "" {
			r.report(r.missing(o, key))
		}
	}
	if o.Content["metadata"] != nil && o.Map("metadata") == nil {
		r.report(failure(CodeFieldType, o.Locate("metadata"), "metadata must be a map", "write name: and the other fields below it"))
		return
	}
	name, prefix := r.checkString(o, "metadata", "name"), r.checkString(o, "metadata", "generateName")
	if name && prefix && o.DisplayName() == "" {
		r.report(r.missing(o, "metadata.name"))
	}
	r.checkString(o, "metadata", "namespace")
}

func (r *reader) missing(o *object.Object, field string) check.Finding {
	finding := failure(CodeMissingField, o.Source.Position,
		fmt.Sprintf("Expected '%s' on resource '%s' to be non-empty (%s doc %d)", field, o, Describe(r.document.file), r.document.number),
		field+" is missing, so add it")
	finding.Heading = headingValidation
	return finding
}

// checkString reports whether a field is a string or absent. It removes a null.
func (r *reader) checkString(o *object.Object, path ...string) bool {
	value, _ := object.Get(o.Content, path...)
	switch value.(type) {
	case nil:
		object.Remove(o.Content, path...)
	case string:
	default:
		r.report(failure(CodeFieldType, o.Locate(path...), strings.Join(path, ".")+" must be a string", "quote it"))
		return false
	}
	return true
}

// checkStringMaps checks the labels and annotations of the metadata at path.
// Nulls mean what they do to the server: no map, or an empty value.
func (r *reader) checkStringMaps(o *object.Object, path ...string) {
	metadata := o.Map(path...)
	for _, field := range []struct{ name, entry string }{{"labels", "a label"}, {"annotations", "an annotation"}} {
		locate := func(key ...string) object.Position {
			return o.Locate(slices.Concat(path, []string{field.name}, key)...)
		}
		switch entries := metadata[field.name].(type) {
		case nil:
			delete(metadata, field.name)
		case map[string]any:
			keys := nonStrings(entries)
			for _, key := range keys[:min(len(keys), maxFindings)] {
				r.report(failure(CodeFieldType, locate(key),
					fmt.Sprintf("%s value must be a string, and that of %.317q is not", field.entry, key), "quote it"))
			}
		default:
			r.report(failure(CodeFieldType, locate(), field.name+" must be a map", "write each as key: value, without a dash"))
		}
	}
}

// nonStrings makes null values empty, and returns the keys of the other values that are not strings.
func nonStrings(entries map[string]any) []string {
	var keys []string
	for key, value := range entries {
		switch value.(type) {
		case nil:
			entries[key] = ""
		case string:
		default:
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
