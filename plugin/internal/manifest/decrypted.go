package manifest

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const (
	// AnyItem is the step of a decrypted path that leads to every item of a list, since others may move them.
	AnyItem = "*"

	// decryptedVersion starts the value of object.AnnotationDecrypted.
	decryptedVersion = "v1"
	// maxDecryptedText is the length above which that annotation names whole top-level fields.
	maxDecryptedText = 8 << 10
	// leastDistinct is the length from which a text is not likely to be in another by chance.
	leastDistinct = 10
)

// DecryptedField is a value that SOPS had encrypted, and the nearest key above it. It has no
// path, so that it is found again wherever kustomize moves it.
type DecryptedField struct {
	key   string
	value any
}

// decryptedFields leaves out what is public in any object: its type and its metadata, other than annotations.
func decryptedFields(encrypted, plain *object.Object) []DecryptedField {
	var fields []DecryptedField
	var collect func(key string, stored, value any)
	collect = func(key string, stored, value any) {
		switch value := value.(type) {
		case map[string]any:
			entries, _ := stored.(map[string]any)
			for key, child := range value {
				collect(key, entries[key], child)
			}
		case []any:
			items, _ := stored.([]any)
			for i, item := range value[:min(len(value), len(items))] {
				collect(key, items[i], item)
			}
		default:
			if text, _ := stored.(string); strings.HasPrefix(text, CiphertextPrefix) {
				fields = append(fields, DecryptedField{key, value})
			}
		}
	}
	collect("", encrypted.Content, body(plain))
	collect("", encrypted.Map("metadata", "annotations"), foreignAnnotations(plain))
	return fields
}

// body returns the fields of an object other than its type and metadata.
func body(o *object.Object) map[string]any {
	fields := maps.Clone(o.Content)
	maps.DeleteFunc(fields, func(key string, _ any) bool { return key == "apiVersion" || key == "kind" || key == "metadata" })
	return fields
}

// foreignAnnotations leaves out kapp's own, which plans and messages have to show.
func foreignAnnotations(o *object.Object) map[string]any {
	annotations := maps.Clone(o.Map("metadata", "annotations"))
	maps.DeleteFunc(annotations, func(key string, _ any) bool { return strings.HasPrefix(key, object.Prefix) })
	return annotations
}

// marker notes on objects where they hold decrypted values.
type marker struct {
	fields map[DecryptedField]bool
	// distinct removes the values that count under any key, and inside longer ones.
	distinct *strings.Replacer
}

func newMarker(fields []DecryptedField) *marker {
	if len(fields) == 0 {
		return nil
	}
	m := &marker{fields: map[DecryptedField]bool{}}
	var removals []string
	for _, field := range fields {
		m.fields[field] = true
		if text, _ := field.value.(string); len(text) >= leastDistinct {
			removals = append(removals, text, "")
		}
	}
	m.distinct = strings.NewReplacer(removals...)
	return m
}

// mark sets object.AnnotationDecrypted, if there is anything to say. A Secret's data is hidden without it.
func (m *marker) mark(o *object.Object) {
	if m == nil || isConfig(o) {
		return
	}
	var paths []string
	if !o.Is(object.Secret) {
		paths, _ = m.pathsInMap(body(o))
	}
	if len(strings.Join(paths, ";")) > maxDecryptedText {
		for i, path := range paths {
			paths[i], _, _ = strings.Cut(path, "/")
		}
	}
	annotations, _ := m.pathsInMap(foreignAnnotations(o))
	setDecrypted(o, append(paths, below("metadata/annotations", annotations)...))
}

// MarkAllDecrypted marks all the fields and annotations of an object that may have copied decrypted values from another.
func MarkAllDecrypted(o *object.Object) {
	paths := []string{"metadata/annotations"}
	for key := range body(o) {
		paths = append(paths, url.PathEscape(key))
	}
	setDecrypted(o, paths)
}

func setDecrypted(o *object.Object, paths []string) {
	if len(paths) > 0 {
		slices.Sort(paths)
		o.SetAnnotation(object.AnnotationDecrypted, decryptedVersion+";"+strings.Join(slices.Compact(paths), ";"))
	}
}

// paths returns where a value holds decrypted ones, with "" for all of it, and whether it holds others too.
func (m *marker) paths(key string, value any) (paths []string, public bool) {
	switch value := value.(type) {
	case map[string]any:
		paths, public = m.pathsInMap(value)
	case []any:
		for _, item := range value {
			found, mixed := m.paths(key, item)
			// Items whose names are hidden could not be told apart.
			if slices.Contains(found, "") || slices.Contains(found, "name") {
				return []string{""}, false
			}
			paths, public = append(paths, below(AnyItem, found)...), public || mixed
		}
	default:
		if text, _ := value.(string); m.fields[DecryptedField{key, value}] || m.distinct.Replace(text) != text {
			return []string{""}, false
		}
		// SOPS does not encrypt these.
		public = value != nil && value != ""
	}
	if len(paths) > 0 && !public {
		return []string{""}, false
	}
	return paths, public
}

func (m *marker) pathsInMap(fields map[string]any) (paths []string, public bool) {
	for key, value := range fields {
		found, mixed := m.paths(key, value)
		paths, public = append(paths, below(url.PathEscape(key), found)...), public || mixed
	}
	return paths, public
}

func below(step string, paths []string) []string {
	for i, path := range paths {
		if paths[i] = step; path != "" {
			paths[i] += "/" + path
		}
	}
	return paths
}

// DecryptedPaths returns where an object says that it holds decrypted values. If
// its annotation is damaged or of a later version, that is everywhere but in its metadata.
func DecryptedPaths(o *object.Object) [][]string {
	text, found := o.Annotation(object.AnnotationDecrypted)
	if !found {
		return nil
	}
	if paths, valid := parseDecrypted(text); valid {
		return paths
	}
	var paths [][]string
	for key := range body(o) {
		paths = append(paths, []string{key})
	}
	return paths
}

func parseDecrypted(text string) (paths [][]string, valid bool) {
	text, valid = strings.CutPrefix(text, decryptedVersion+";")
	for path := range strings.SplitSeq(text, ";") {
		steps := strings.Split(path, "/")
		for i, step := range steps {
			key, err := url.PathUnescape(step)
			steps[i], valid = key, valid && err == nil
		}
		paths = append(paths, steps)
	}
	return paths, valid && text != ""
}
