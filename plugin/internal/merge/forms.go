package merge

import (
	"encoding/base64"
	"maps"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// The functions here return other forms of an object. The results share
// whatever they do not change with their arguments.

// withoutBookkeeping drops what a manifest exported from a cluster says of earlier writes.
func withoutBookkeeping(manifest *object.Object, cfg *config.Config) *object.Object {
	if manifest.HasAnnotation(object.AnnotationLastApplied) && len(diff.SecretPaths(cfg, manifest)) > 0 {
		manifest = WithoutAnnotations(manifest, object.AnnotationLastApplied)
	}
	if slices.ContainsFunc(object.Bookkeeping, manifest.HasAnnotation) {
		return WithoutAnnotations(manifest, object.Bookkeeping...)
	}
	return manifest
}

// visible is a live object without bookkeeping, managedFields and status.
func visible(live *object.Object) *object.Object {
	o := WithoutAnnotations(live, object.Bookkeeping...)
	delete(o.Content, "status")
	delete(o.Map("metadata"), "managedFields")
	return o
}

// WithoutAnnotations copies only the top two levels of an object, which a large plan can afford for each.
func WithoutAnnotations(o *object.Object, keys ...string) *object.Object {
	result := withOwnAnnotations(o)
	result.RemoveAnnotations(keys...)
	return result
}

// withOwnAnnotations returns a copy whose annotations may be changed.
func withOwnAnnotations(o *object.Object) *object.Object {
	result := &object.Object{Content: maps.Clone(o.Content), Source: o.Source}
	result.Content["metadata"] = maps.Clone(o.Map("metadata"))
	if annotations := o.Map("metadata", "annotations"); annotations != nil {
		object.Set(result.Content, maps.Clone(annotations), "metadata", "annotations")
	}
	return result
}

// asStored folds a Secret's stringData into its data, as the server does.
func asStored(manifest *object.Object) *object.Object {
	plain := manifest.Map("stringData")
	if plain == nil || !manifest.Is(object.Secret) {
		return manifest
	}
	data, isMap := manifest.Content["data"].(map[string]any)
	if !isMap && manifest.Content["data"] != nil {
		return manifest // The server will refuse it.
	}
	folded := make(map[string]any, len(data)+len(plain))
	maps.Copy(folded, data)
	for key, value := range plain {
		text, isText := value.(string)
		if !isText && value != nil {
			return manifest
		}
		folded[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	result := object.New(maps.Clone(manifest.Content))
	result.Content["data"] = folded
	delete(result.Content, "stringData")
	return result
}

// mergeable is the part of an object that the merge walks.
func mergeable(content map[string]any) map[string]any {
	result := maps.Clone(content)
	delete(result, "status")
	metadata, _ := content["metadata"].(map[string]any)
	if metadata != nil {
		result["metadata"] = withServerMetadata(metadata, nil)
	}
	return result
}
