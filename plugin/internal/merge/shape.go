package merge

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// shape is what the Go types of the built-in kinds say about a field. It
// tells in what form the server will return a value, without asking it.
type shape struct {
	form form
	// typeName is the Go name of a struct.
	typeName string
	fields   map[string]*shape
	// element is the shape of a list's items or a dictionary's values.
	element *shape
	// optional is set for a pointer, where even an empty value counts.
	optional bool
	// omitsZero is set where the server cannot tell a zero from no value.
	omitsZero bool
	mergeKey  string
	// fallback returns the server's default given the field's siblings. It may be nil.
	fallback func(siblings map[string]any) any
}

type form int

const (
	anyForm form = iota
	structure
	dictionary
	list
	scalar
	text
	binary
	quantity
)

// untyped describes everything in a custom resource but its metadata.
var untyped = &shape{}

var (
	shapesMutex sync.Mutex
	shapes      = map[reflect.Type]*shape{}
)

func shapeOf(kind schema.GroupVersionKind) *shape {
	shapesMutex.Lock()
	defer shapesMutex.Unlock()
	if t, builtIn := scheme.Scheme.AllKnownTypes()[kind]; builtIn {
		return describe(t)
	}
	if kind == object.CustomResourceDefinition.WithVersion("v1") {
		return describe(reflect.TypeFor[apiextensionsv1.CustomResourceDefinition]())
	}
	return &shape{fields: map[string]*shape{"metadata": describe(reflect.TypeFor[metav1.ObjectMeta]())}}
}

// describe must be called with shapesMutex held.
func describe(t reflect.Type) *shape {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrArray]() || t == reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrBool]() {
		t = reflect.TypeFor[apiextensionsv1.JSONSchemaProps]()
	}
	if s, found := shapes[t]; found {
		return s
	}
	s := &shape{}
	shapes[t] = s
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[resource.Quantity]():
		s.form = quantity
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		s.form = anyForm
	case kind == reflect.Struct:
		s.form, s.typeName, s.fields = structure, t.Name(), map[string]*shape{}
		s.addFields(t)
	case kind == reflect.Map:
		s.form, s.element = dictionary, describe(t.Elem())
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		s.form = binary
	case kind == reflect.Slice:
		s.form, s.element = list, describe(t.Elem())
	case kind == reflect.String:
		s.form = text
	default:
		s.form = scalar
	}
	return s
}

func (s *shape) addFields(t reflect.Type) {
	for declared := range t.Fields() {
		name, options, _ := strings.Cut(declared.Tag.Get("json"), ",")
		if declared.Anonymous && name == "" {
			s.addFields(declared.Type)
			continue
		}
		field := *describe(declared.Type)
		field.optional = declared.Type.Kind() == reflect.Pointer
		field.omitsZero = !field.optional && slices.Contains(strings.Split(options, ","), "omitempty")
		field.mergeKey = declared.Tag.Get("patchMergeKey")
		field.fallback = serverDefault(s.typeName + "." + name)
		s.fields[name] = &field
	}
}

func (s *shape) field(key string) *shape {
	if s.form == dictionary {
		return s.element
	}
	if field, found := s.fields[key]; found {
		return field
	}
	return untyped
}

func (s *shape) item() *shape {
	if s.form == list {
		return s.element
	}
	return untyped
}

// valueIn returns a field of a manifest's map, or nil if the server will take it for unset.
func (s *shape) valueIn(fields map[string]any, key string) any {
	value, found := fields[key]
	field := s.field(key)
	if found && value == nil && s.form == dictionary && (field.form == text || field.form == binary) {
		return ""
	}
	switch value := value.(type) {
	case []any:
		if len(value) == 0 && field.form == list {
			return nil
		}
		if slices.Contains(value, nil) {
			return field.withEmptyItems(value)
		}
	case map[string]any:
		if len(value) == 0 && field.form == dictionary {
			return nil
		}
	case string, bool, int64:
		if field.omitsZero && field.form != quantity && field.fits(value) && reflect.ValueOf(value).IsZero() {
			return nil
		}
	}
	return value
}

// withEmptyItems replaces the nulls in a list, as the server does. Templates leave them where a value is not set.
func (s *shape) withEmptyItems(items []any) []any {
	items = slices.Clone(items)
	for i, item := range items {
		switch {
		case item != nil:
		case s.item().form == text:
			items[i] = ""
		case s.item().form == structure:
			items[i] = map[string]any{}
		}
	}
	return items
}

// fits is false for a scalar of the wrong type, which must reach the server to be refused.
func (s *shape) fits(value any) bool {
	_, isText := value.(string)
	return s.form == anyForm || s.form == scalar && !isText || (s.form == text || s.form == binary) && isText
}

// normalize returns a scalar as the server will return it.
func (s *shape) normalize(value any) any {
	switch {
	case value == nil:
	case s.form == quantity:
		if amount, err := resource.ParseQuantity(fmt.Sprint(value)); err == nil {
			return amount.String()
		}
	case s.form == binary:
		encoded, _ := value.(string)
		if strings.ContainsAny(encoded, "\r\n") {
			if data, err := base64.StdEncoding.DecodeString(encoded); err == nil {
				return base64.StdEncoding.EncodeToString(data)
			}
		}
	}
	return value
}

// same reports whether the server makes the same of two values.
func (s *shape) same(a, b any) bool {
	if object.Equal(a, b) {
		return true
	}
	return s.covers(a, b) && s.covers(b, a)
}

// covers reports whether live has every value that wanted sets. It may have more fields, but no more items.
func (s *shape) covers(wanted, live any) bool {
	switch wanted := wanted.(type) {
	case map[string]any:
		fields, isMap := live.(map[string]any)
		if !isMap && (live != nil || s.optional || s.form != structure && s.form != dictionary) {
			return false
		}
		for key := range wanted {
			if value := s.valueIn(wanted, key); value != nil && !s.field(key).covers(value, fields[key]) {
				return false
			}
		}
		return true
	case []any:
		items, isList := live.([]any)
		return isList && slices.EqualFunc(wanted, items, s.item().covers)
	}
	if object.Equal(wanted, live) {
		return true
	}
	if s.form == quantity {
		// The server may change the unit of an amount that it rounds or defaults.
		a, errA := resource.ParseQuantity(fmt.Sprint(wanted))
		b, errB := resource.ParseQuantity(fmt.Sprint(live))
		return errA == nil && errB == nil && a.Equal(b)
	}
	return s.form == binary && object.Equal(s.normalize(wanted), s.normalize(live))
}

// Covers reports whether a live object has all that its manifest sets under a path of keys.
func Covers(manifest, live *object.Object, keys ...string) bool {
	s := shapeOf(manifest.GroupVersionKind())
	for _, key := range keys {
		s = s.field(key)
	}
	wanted, _ := object.Get(manifest.Content, keys...)
	actual, _ := object.Get(live.Content, keys...)
	return s.covers(wanted, actual)
}
