package config

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// subject is an object with the fields that most matchers read, looked up once.
type subject struct {
	*object.Object
	apiVersion string
	kind       schema.GroupKind
}

func subjectOf(o *object.Object) subject {
	return subject{Object: o, apiVersion: o.APIVersion(), kind: o.GroupKind()}
}

type matcher interface {
	matches(s subject) bool
}

type (
	everything     struct{}
	anyOf          []matcher
	allOf          []matcher
	not            struct{ matcher matcher }
	groupKind      schema.GroupKind
	versionKind    struct{ apiVersion, kind string }
	named          struct{ kind, namespace, name string }
	annotated      []string
	inNamespace    []string
	customResource struct{}
	emptyField     Path
)

func (everything) matches(subject) bool { return true }

func (m anyOf) matches(s subject) bool {
	return slices.ContainsFunc(m, func(inner matcher) bool { return inner.matches(s) })
}

func (m allOf) matches(s subject) bool {
	return !slices.ContainsFunc(m, func(inner matcher) bool { return !inner.matches(s) })
}

func (m not) matches(s subject) bool { return !m.matcher.matches(s) }

func (m groupKind) matches(s subject) bool { return schema.GroupKind(m) == s.kind }

func (m versionKind) matches(s subject) bool {
	return m.kind == s.kind.Kind && m.apiVersion == s.apiVersion
}

func (m named) matches(s subject) bool {
	return m.kind == s.kind.Kind && m.namespace == s.Namespace() && m.name == s.DisplayName()
}

func (m annotated) matches(s subject) bool {
	return !slices.ContainsFunc(m, func(key string) bool { return !s.HasAnnotation(key) })
}

func (m inNamespace) matches(s subject) bool {
	return s.Namespace() != "" && (len(m) == 0 || slices.Contains(m, s.Namespace()))
}

func (customResource) matches(s subject) bool { return !object.IsBuiltInGroup(s.kind.Group) }

func (m emptyField) matches(s subject) bool {
	empty := true
	Path(m).visit(s.Content, nil, func(_ []string, value any) {
		switch value := value.(type) {
		case nil:
		case []any:
			empty = empty && len(value) == 0
		case map[string]any:
			empty = empty && len(value) == 0
		default:
			empty = false
		}
	})
	return empty
}
