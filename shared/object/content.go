package object

import (
	"maps"
	"slices"
)

// Get returns the value at a path of map keys, and whether it is present.
func Get(content map[string]any, path ...string) (any, bool) {
	if len(path) == 0 {
		return content, content != nil
	}
	last := len(path) - 1
	value, found := Map(content, path[:last]...)[path[last]]
	return value, found
}

// Map returns the map at path itself, not a copy, or nil.
func Map(content map[string]any, path ...string) map[string]any {
	for _, key := range path {
		content, _ = content[key].(map[string]any)
	}
	return content
}

// Text returns the string at path, or "".
func Text(content map[string]any, path ...string) string { return typed[string](content, path) }

// Bool returns the boolean at path, or false.
func Bool(content map[string]any, path ...string) bool { return typed[bool](content, path) }

// List returns the list at path itself, not a copy, or nil.
func List(content map[string]any, path ...string) []any { return typed[[]any](content, path) }

// Int returns the number at path, and whether there is one.
func Int(content map[string]any, path ...string) (int64, bool) {
	value, _ := Get(content, path...)
	switch number := value.(type) {
	case int64:
		return number, true
	case float64:
		return int64(number), true
	}
	return 0, false
}

// Maps returns the items of the list at path that are maps.
func Maps(content map[string]any, path ...string) []map[string]any {
	return items[map[string]any](content, path)
}

// Strings returns the items of the list at path that are strings.
func Strings(content map[string]any, path ...string) []string { return items[string](content, path) }

// StringMap returns a copy of the string entries of the map at path.
func StringMap(content map[string]any, path ...string) map[string]string {
	source := Map(content, path...)
	result := make(map[string]string, len(source))
	for key, value := range source {
		if text, isText := value.(string); isText {
			result[key] = text
		}
	}
	return result
}

// Set stores value at path, making or replacing parents that are not maps.
func Set(content map[string]any, value any, path ...string) {
	last := len(path) - 1
	for _, key := range path[:last] {
		child, _ := content[key].(map[string]any)
		if child == nil {
			child = map[string]any{}
			content[key] = child
		}
		content = child
	}
	content[path[last]] = value
}

// Remove deletes the value at path, if there is one.
func Remove(content map[string]any, path ...string) {
	last := len(path) - 1
	delete(Map(content, path[:last]...), path[last])
}

// Copy returns a deep copy of a JSON value.
func Copy(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return CopyMap(value)
	case []any:
		result := make([]any, len(value))
		for i, item := range value {
			result[i] = Copy(item)
		}
		return result
	}
	return value
}

// CopyMap returns a deep copy of a JSON map.
func CopyMap(content map[string]any) map[string]any {
	if content == nil {
		return nil
	}
	result := make(map[string]any, len(content))
	for key, value := range content {
		result[key] = Copy(value)
	}
	return result
}

// Equal reports whether two JSON values are the same. Numbers compare by value.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, isMap := b.(map[string]any)
		return isMap && maps.EqualFunc(a, b, Equal)
	case []any:
		b, isList := b.([]any)
		return isList && slices.EqualFunc(a, b, Equal)
	case int64:
		if b, isFloat := b.(float64); isFloat {
			return float64(a) == b
		}
	case float64:
		if b, isInt := b.(int64); isInt {
			return a == float64(b)
		}
	}
	return a == b
}

func typed[T any](content map[string]any, path []string) T {
	value, _ := Get(content, path...)
	result, _ := value.(T)
	return result
}

func items[T any](content map[string]any, path []string) []T {
	var result []T
	for _, item := range List(content, path...) {
		if value, matches := item.(T); matches {
			result = append(result, value)
		}
	}
	return result
}
