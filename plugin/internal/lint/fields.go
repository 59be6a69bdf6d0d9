package lint

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// CodeUnknownField is the finding for a field that the API server would drop.
const CodeUnknownField check.Code = "unknown-field"

// unknownFields compares manifests with client-go's types. Of other kinds it knows only the metadata.
// A deploy leaves this to the server, which knows its own version and the CRDs.
func unknownFields(manifests []*object.Object) check.Findings {
	c := fieldChecker{fields: map[reflect.Type]map[string]reflect.Type{}}
	for _, o := range manifests {
		kind := o.GroupVersionKind()
		switch goType := scheme.Scheme.AllKnownTypes()[kind]; {
		case goType != nil:
			c.check(o, o.Content, goType, nil)
		case scheme.Scheme.IsVersionRegistered(kind.GroupVersion()) && kind.Kind != "":
			c.findings = append(c.findings, check.Finding{
				Code: prepare.CodeUnknownKind, Severity: check.Warning, Position: o.Locate("kind"),
				Message: fmt.Sprintf("Kubernetes has no kind %q in %s", kind.Kind, o.APIVersion()),
				Remedy:  suggest(kind.Kind, scheme.Scheme.KnownTypes(kind.GroupVersion()), "check apiVersion and kind"),
			})
		default:
			c.check(o, o.Content["metadata"], reflect.TypeFor[metav1.ObjectMeta](), []string{"metadata"})
		}
	}
	return c.findings
}

type fieldChecker struct {
	// fields holds the fields of each struct by their names in JSON.
	fields   map[reflect.Type]map[string]reflect.Type
	findings check.Findings
}

// check passes over values of the wrong type, and those that decode themselves, such as a RawExtension.
func (c *fieldChecker) check(o *object.Object, value any, goType reflect.Type, path []string) {
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	switch value := value.(type) {
	case []any:
		if goType.Kind() == reflect.Slice {
			for i, item := range value {
				c.check(o, item, goType.Elem(), append(path, strconv.Itoa(i)))
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			switch {
			case goType.Kind() == reflect.Map:
				c.check(o, value[key], goType.Elem(), append(path, key))
			case goType.Kind() != reflect.Struct, reflect.PointerTo(goType).Implements(reflect.TypeFor[json.Unmarshaler]()):
				return
			case c.fieldsOf(goType)[key] == nil:
				c.findings = append(c.findings, unknownField(o, append(path, key), c.fieldsOf(goType)))
			default:
				c.check(o, value[key], c.fieldsOf(goType)[key], append(path, key))
			}
		}
	}
}

func (c *fieldChecker) fieldsOf(goType reflect.Type) map[string]reflect.Type {
	if fields, found := c.fields[goType]; found {
		return fields
	}
	fields := map[string]reflect.Type{}
	for field := range goType.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = field.Type
		} else if field.Anonymous && field.Type.Kind() == reflect.Struct {
			maps.Copy(fields, c.fieldsOf(field.Type))
		}
	}
	c.fields[goType] = fields
	return fields
}

func unknownField(o *object.Object, path []string, known map[string]reflect.Type) check.Finding {
	remedy := suggest(path[len(path)-1], known, "the server would drop it, so check its spelling and indentation")
	// The field is spelt as the server does: spec.ports[0].port.
	field := path[0]
	for _, step := range path[1:] {
		if _, err := strconv.Atoi(step); err == nil {
			field += "[" + step + "]"
		} else {
			field += "." + step
		}
	}
	return check.Finding{
		Code: CodeUnknownField, Severity: check.Warning, Position: o.Locate(path...),
		Message: fmt.Sprintf("unknown field %q in %s", field, o), Remedy: remedy,
	}
}

// suggest offers the known name that is nearest, if one is near.
func suggest(name string, known map[string]reflect.Type, otherwise string) string {
	if nearest := check.Nearest(name, slices.Sorted(maps.Keys(known))); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return otherwise
}
