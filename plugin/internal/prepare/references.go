package prepare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// References points objects at the current versions of versioned objects.
// Once all are added, it is safe for concurrent use.
type References struct {
	rules []*referenceRule
	// explicit holds the targets of every rule, which explicit refs may name.
	explicit targets
}

type referenceRule struct {
	config.TemplateRule
	targets targets
	// locations are the kinds and namespaces that its references can lead to: keys without a name, each with its API version.
	locations map[object.Key]string
}

// targets are versioned objects by their bare name.
type targets map[string][]target

type target struct {
	key        object.Key
	apiVersion string
	version    string
}

// NewReferences returns References with no versioned object yet.
func NewReferences(cfg *config.Config) *References {
	r := &References{explicit: targets{}}
	for _, rule := range cfg.TemplateRules() {
		r.rules = append(r.rules, &referenceRule{TemplateRule: rule, targets: targets{}, locations: map[object.Key]string{}})
	}
	return r
}

// Add says that references to a versioned manifest, which has its bare name, should use name.
func (r *References) Add(versioned *object.Object, name string) {
	t := target{key: versioned.Key(), apiVersion: versioned.APIVersion(), version: name}
	suffixed := object.New(maps.Clone(versioned.Content))
	suffixed.Content["metadata"] = object.CopyMap(versioned.Map("metadata"))
	suffixed.SetName(name)
	matched := slices.DeleteFunc(slices.Clone(r.rules), func(rule *referenceRule) bool {
		return !rule.Matches(versioned) && !rule.Matches(suffixed)
	})
	for _, rule := range matched {
		rule.targets[t.key.Name] = append(rule.targets[t.key.Name], t)
		rule.locations[t.key.Named("")] = t.apiVersion
	}
	if len(matched) > 0 {
		r.explicit[t.key.Name] = append(r.explicit[t.key.Name], t)
	}

	// A pod inherits references from its template, also in places where a bare Pod's are not rewritten.
	suffixed.RemoveAnnotations(object.AnnotationVersionedKeepOriginal)
	for _, rule := range r.rules {
		if rule.Matches(suffixed) {
			rule.locations[t.key.Named("")] = t.apiVersion
		}
	}
}

// Rewrite replaces, in place, the bare names in o's references and explicit refs.
func (r *References) Rewrite(o *object.Object) error {
	if len(r.explicit) == 0 {
		return nil
	}
	for _, rule := range r.rules {
		if len(rule.targets) == 0 {
			continue
		}
		for _, reference := range rule.References(o) {
			rule.targets.rewrite(reference, o.Namespace())
		}
	}
	for _, key := range explicitRefKeys(o) {
		reference, err := explicitRef(o, key)
		if err != nil {
			return err
		}
		// The annotation only triggers an update, so it may mean an object in any namespace.
		if !r.explicit.rewrite(reference, o.Namespace()) {
			r.explicit.rewrite(reference, "")
		}
		// kapp encodes it anew even if it names nothing, and a takeover must find no difference.
		text, err := yaml.Marshal(reference.Fields)
		if err != nil {
			return fmt.Errorf("annotation %q: %w", key, err)
		}
		o.SetAnnotation(key, string(text))
	}
	return nil
}

// Used returns the keys of the objects of the added kinds that o refers to, under the names that o gives.
func (r *References) Used(o *object.Object) []object.Key {
	var used []object.Key
	for _, rule := range r.rules {
		if len(rule.locations) == 0 {
			continue
		}
		for _, reference := range rule.References(o) {
			name := object.Text(reference.Fields, reference.NameKey)
			for location, apiVersion := range rule.locations {
				if name != "" && canReferTo(reference.Fields, o.Namespace(), location, apiVersion) {
					used = append(used, location.Named(name))
				}
			}
		}
	}
	slices.SortFunc(used, object.Key.Compare)
	return slices.Compact(used)
}

func (ts targets) rewrite(reference config.Reference, namespace string) bool {
	for _, t := range ts[object.Text(reference.Fields, reference.NameKey)] {
		if canReferTo(reference.Fields, namespace, t.key, t.apiVersion) {
			reference.Fields[reference.NameKey] = t.version
			return true
		}
	}
	return false
}

// canReferTo reports whether a reference made from a namespace can mean an object of the key's kind and namespace.
func canReferTo(fields map[string]any, from string, key object.Key, apiVersion string) bool {
	if cmp.Or(object.Text(fields, "kind"), key.Kind) != key.Kind || cmp.Or(object.Text(fields, "apiVersion"), apiVersion) != apiVersion {
		return false
	}
	if namespace := object.Text(fields, "namespace"); namespace != "" {
		return namespace == key.Namespace
	}
	if from == key.Namespace || from == "" || key.Namespace == "" {
		return true
	}
	// Custom resources also say where to look in fields such as secretNamespace.
	for field, value := range fields {
		if strings.HasSuffix(field, "Namespace") && value == key.Namespace {
			return true
		}
	}
	return false
}

func explicitRefKeys(o *object.Object) []string {
	var keys []string
	for key := range o.Map("metadata", "annotations") {
		if key == object.AnnotationVersionedExplicitRef || strings.HasPrefix(key, object.AnnotationVersionedExplicitRef+".") {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func explicitRef(o *object.Object, key string) (config.Reference, error) {
	reference := config.Reference{NameKey: "name"}
	text, _ := o.Annotation(key)
	if err := yaml.Unmarshal([]byte(text), &reference.Fields); err != nil {
		return reference, fmt.Errorf("annotation %q must be a YAML map of apiVersion, kind and name: %w", key, err)
	}
	for _, field := range []string{"apiVersion", "kind", "name"} {
		if object.Text(reference.Fields, field) == "" {
			return reference, fmt.Errorf("annotation %q must give apiVersion, kind and name, but lacks %s", key, field)
		}
	}
	return reference, nil
}
