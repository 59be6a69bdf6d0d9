package merge

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/api/validation"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const (
	// annotationRoom leaves some of the server's limit to controllers.
	annotationRoom = validation.TotalAnnotationSizeLimitB - 4<<10
	// digestRoom is small because the object is already large.
	digestRoom    = 32 << 10
	digestVersion = 1
	// outlineDepth is where an outline starts before it is cut down to fit.
	outlineDepth = 12
	// hashMark starts a string in an outline that stands for a hashed value.
	hashMark = "#"
	// longestLiteral is the length above which an outline hashes a string.
	longestLiteral = 32
)

// digest is the value of object.AnnotationOriginalDigest.
type digest struct {
	Version int `json:"version"`
	// Hash and Fields stand in for an original that does not fit. Both are made
	// after secret values have been blanked.
	Hash   string `json:"hash,omitempty"`
	Fields any    `json:"fields,omitempty"`
	// Rebased says that a rebase rule overrode the manifest, so that the
	// original's values are not all the ones that were written.
	Rebased bool `json:"rebased,omitempty"`
}

// unknown stands in the earlier manifest for a value that was not recorded.
type unknown struct {
	// present is set when the field itself is known to have been there.
	present bool
}

// annotate adds the identity and the record of the manifest to a request's body.
func annotate(body, manifest *object.Object, cfg *config.Config, rebased bool) {
	recorded := Blanked(manifest, cfg)
	original := encodeManifest(recorded)
	body.SetAnnotation(object.AnnotationIdentity, body.Identity())
	if manifest.HasAnnotation(object.AnnotationDisableOriginal) {
		return
	}
	room := annotationRoom
	for key, value := range body.Annotations() {
		room -= len(key) + len(value)
	}
	summary := digest{Version: digestVersion, Rebased: rebased}
	if len(original) <= room {
		body.SetAnnotation(object.AnnotationOriginal, original)
		if rebased {
			body.SetAnnotation(object.AnnotationOriginalDigest, encode(summary))
		}
		return
	}
	summary.Hash = hash(original)
	for depth := outlineDepth; depth >= 0; depth-- {
		summary.Fields = outline(recorded.Content, depth)
		if text := encode(summary); len(text) <= min(room, digestRoom) {
			body.SetAnnotation(object.AnnotationOriginalDigest, text)
			return
		}
	}
}

// Blanked returns the manifest without its secret values.
func Blanked(manifest *object.Object, cfg *config.Config) *object.Object {
	if len(diff.SecretPaths(cfg, manifest)) == 0 {
		return manifest
	}
	result := manifest.DeepCopy()
	diff.ReplaceSecrets(cfg, result, keysOnly)
	return result
}

// keysOnly keeps the structure, so that isRecorded notices a field or item that is removed deep inside.
func keysOnly(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			value[key] = keysOnly(child)
		}
	case []any:
		for i, item := range value {
			value[i] = keysOnly(item)
		}
	default:
		return ""
	}
	return value
}

func encodeManifest(manifest *object.Object) string {
	text, _ := manifest.MarshalJSON() // Content holds JSON values only.
	return string(text)
}

func encode(value any) string {
	text, _ := json.Marshal(value) // Only JSON values get here.
	return string(text)
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hashMark + base64.RawURLEncoding.EncodeToString(sum[:16])
}

// outline keeps a value's structure down to a depth, and hashes what is deeper or long.
func outline(value any, depth int) any {
	switch value := value.(type) {
	case map[string]any:
		if depth > 0 {
			fields := make(map[string]any, len(value))
			for key, child := range value {
				fields[key] = outline(child, depth-1)
			}
			return fields
		}
	case []any:
		if depth > 0 {
			items := make([]any, len(value))
			for i, item := range value {
				items[i] = outline(item, depth-1)
			}
			return items
		}
	case string:
		if len(value) <= longestLiteral && !strings.HasPrefix(value, hashMark) {
			return value
		}
	default:
		return value
	}
	return hash(encode(value))
}

// fillIn is the inverse of outline, as far as the current manifest still has the hashed values.
func fillIn(outlined, current any) any {
	switch outlined := outlined.(type) {
	case map[string]any:
		fields, _ := current.(map[string]any)
		for key, child := range outlined {
			outlined[key] = fillIn(child, fields[key])
		}
	case []any:
		items, _ := current.([]any)
		for i, item := range outlined {
			outlined[i] = fillIn(item, itemAt(items, i))
		}
	case string:
		if outlined == hash(encode(current)) {
			return object.Copy(current)
		}
		if strings.HasPrefix(outlined, hashMark) {
			return unknown{present: true}
		}
	}
	return outlined
}

// storedDigest returns the zero value for a digest that is missing, damaged or of a later version.
func storedDigest(live *object.Object) digest {
	var stored digest
	text, found := live.Annotation(object.AnnotationOriginalDigest)
	if !found || utiljson.Unmarshal([]byte(text), &stored) != nil || stored.Version != digestVersion {
		return digest{}
	}
	return stored
}

// isRecorded reports whether the last write was for this manifest, secret values aside.
func (h history) isRecorded(manifest, live *object.Object, cfg *config.Config) bool {
	text := encodeManifest(Blanked(manifest, cfg))
	if original, found := live.Annotation(object.AnnotationOriginal); found {
		return original == text
	}
	return h.digest.Hash == hash(text)
}

// earlierManifest returns the content of the manifest that was last written,
// with unknown in place of secret values, or unknown if there is no record.
func (h history) earlierManifest(manifest, live *object.Object, cfg *config.Config) any {
	var content map[string]any
	text, found := live.Annotation(object.AnnotationLastApplied)
	if h.adopted || !found {
		text, found = live.Annotation(object.AnnotationOriginal)
	}
	if found {
		_ = utiljson.Unmarshal([]byte(text), &content) // A damaged record counts as none.
	} else {
		content, _ = fillIn(h.digest.Fields, Blanked(manifest, cfg).Content).(map[string]any)
	}
	earlier := object.New(content)
	// Controllers copy annotations to their children.
	if earlier.Kind() != manifest.Kind() {
		return unknown{}
	}
	earlier = asStored(earlier)
	diff.ReplaceSecrets(cfg, earlier, func(any) any { return unknown{present: true} })
	return mergeable(earlier.Content)
}
