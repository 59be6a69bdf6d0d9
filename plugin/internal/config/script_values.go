package config

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"carvel.dev/ytt/pkg/orderedmap"
	"carvel.dev/ytt/pkg/template/core"
	"github.com/k14s/starlark-go/starlark"
)

// toOrdered copies a JSON value into ytt's types, with sorted keys. ytt's own conversion is quadratic in the keys of a map.
func toOrdered(value any) any {
	switch value := value.(type) {
	case map[string]any:
		items := make([]orderedmap.MapItem, 0, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			items = append(items, orderedmap.MapItem{Key: key, Value: toOrdered(value[key])})
		}
		return orderedmap.NewMapWithItems(items)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = toOrdered(item)
		}
		return items
	}
	return value
}

// toStruct copies an object's content into the struct that scripts see.
func toStruct(content map[string]any) starlark.Value {
	return core.NewGoValueWithOpts(toOrdered(content), core.GoValueOpts{MapIsStruct: true}).AsStarlarkValue()
}

// fromOrdered is the inverse of toOrdered.
func fromOrdered(value any) (any, error) {
	switch value := value.(type) {
	case *orderedmap.Map:
		entries := make(map[string]any, value.Len())
		return entries, value.IterateErr(func(key, item any) (err error) {
			entries[fmt.Sprint(key)], err = fromOrdered(item)
			return err
		})
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			var err error
			if items[i], err = fromOrdered(item); err != nil {
				return nil, err
			}
		}
		return items, nil
	case int:
		return int64(value), nil
	case uint64:
		return float64(value), nil
	case float64:
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			return value, nil
		}
	case nil, bool, string, int64:
		return value, nil
	}
	return nil, safeError(fmt.Sprintf("the result holds a value that JSON cannot, of type %T", value))
}
