package diff

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const notShown = "<-- value not shown"

// Masker hides secret values. Equal values get equal numbers for as long as it
// lives. A nil Masker hides nothing. It is safe for concurrent use.
type Masker struct {
	config *config.Config

	mutex   sync.Mutex
	numbers map[string]int
	// learnt objects are read only once there is a text to redact. read counts those that have been.
	learnt []*object.Object
	read   int
	known  dictionary
	// decrypted holds the paths that SOPS had encrypted in learnt objects.
	decrypted map[lineage][][]string
}

// NewMasker returns a Masker for the mask rules of cfg.
func NewMasker(cfg *config.Config) *Masker {
	return &Masker{config: cfg, numbers: map[string]int{}, decrypted: map[lineage][][]string{}}
}

// AddRules makes the Masker also hide what the mask rules of cfg hide.
func (m *Masker) AddRules(cfg *config.Config) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.config, m.read, m.known = m.config.WithMasksOf(cfg), 0, dictionary{}
}

// Renumber makes the next value that is masked number 1.
func (m *Masker) Renumber() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	clear(m.numbers)
}

// Mask returns a copy of o without its secret values, also where annotations repeat them.
// Only its metadata may be modified, since it may share the rest with o.
func (m *Masker) Mask(o *object.Object) *object.Object {
	if o == nil {
		return nil
	}
	masked := o.CopyMetadata()
	if m == nil {
		return masked
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	paths := append(SecretPaths(m.config, o), existing(o, m.decrypted[lineageOf(o)])...)
	if len(paths) > 0 {
		masked = o.DeepCopy()
	}
	secret := replace(masked, sortedSet(paths), m.placeholder)
	annotations := masked.Map("metadata", "annotations")
	if len(annotations) == 0 {
		return masked
	}
	var own dictionary
	if secret {
		own.learn(m.config, o)
	}
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		text, _ := annotations[key].(string)
		recorded := key == object.AnnotationLastApplied || strings.HasPrefix(key, object.AnnotationOriginal)
		switch {
		case recorded && (secret || o.Is(object.Secret) || holdsSecrets(m.config, text)):
			// Without a number, so that the values keep the numbers that kapp gives them.
			annotations[key] = notShown
		case key == object.AnnotationDecrypted:
		case holdsSecrets(m.config, text) || own.redact(text) != text:
			annotations[key] = m.placeholder(text)
		}
	}
	return masked
}

func (m *Masker) placeholder(value any) any {
	encoded, _ := json.Marshal(value) // Content holds JSON values only.
	number, seen := m.numbers[string(encoded)]
	if !seen {
		number = len(m.numbers) + 1
		m.numbers[string(encoded)] = number
	}
	return fmt.Sprintf("%s (#%d)", notShown, number)
}

// SecretPaths returns the paths in o whose values are secret; of a map, the keys are not. In a
// Secret that is every field but the few public ones, so that a misspelt "stringData" gives nothing away.
func SecretPaths(cfg *config.Config, o *object.Object) [][]string {
	return sortedSet(append(declaredPaths(cfg, o), existing(o, manifest.DecryptedPaths(o))...))
}

// declaredPaths returns the paths that are secret by the kind of an object, or by a mask rule.
func declaredPaths(cfg *config.Config, o *object.Object) [][]string {
	paths := slices.Clip(cfg.Masked(o))
	if o.Is(object.Secret) {
		for key := range o.Content {
			if !slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable"}, key) {
				paths = append(paths, []string{key})
			}
		}
	}
	return paths
}

func sortedSet(paths [][]string) [][]string {
	slices.SortFunc(paths, slices.Compare)
	return slices.CompactFunc(paths, slices.Equal)
}

// ReplaceSecrets replaces each secret value of o in place, in the order of its
// keys, and reports whether there was any.
func ReplaceSecrets(cfg *config.Config, o *object.Object, replacement func(value any) any) bool {
	return replace(o, SecretPaths(cfg, o), replacement)
}

// replace takes sorted paths, so that those inside a replaced value follow it, and can be skipped.
func replace(o *object.Object, paths [][]string, replacement func(value any) any) (found bool) {
	var outer []string
	for _, path := range paths {
		if outer != nil && len(path) > len(outer) && slices.Equal(path[:len(outer)], outer) {
			continue
		}
		outer = path
		switch value := At(o.Content, path).(type) {
		case nil:
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				value[key], found = replacement(value[key]), true
			}
		default:
			last := path[len(path)-1]
			switch parent := At(o.Content, path[:len(path)-1]).(type) {
			case map[string]any:
				parent[last], found = replacement(value), true
			case []any:
				i, _ := strconv.Atoi(last) // At has found the value there.
				parent[i], found = replacement(value), true
			}
		}
	}
	return found
}

// At returns the value at a path whose list indexes are written in decimal, or nil.
func At(value any, path []string) any {
	for _, step := range path {
		switch parent := value.(type) {
		case map[string]any:
			value = parent[step]
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(parent) {
				return nil
			}
			value = parent[i]
		default:
			return nil
		}
	}
	return value
}

// embedded returns the object of which an annotation is a copy, or nil.
func embedded(annotation string) *object.Object {
	var o object.Object
	if !strings.HasPrefix(annotation, "{") || o.UnmarshalJSON([]byte(annotation)) != nil {
		return nil
	}
	return &o
}

func holdsSecrets(cfg *config.Config, annotation string) bool {
	o := embedded(annotation)
	return o != nil && len(SecretPaths(cfg, o)) > 0
}
