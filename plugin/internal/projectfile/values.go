package projectfile

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// value is one argument of a flag. A pair keeps its parts, so that a path can be resolved before it is escaped.
type value struct {
	// key is empty unless this is such a pair.
	key      string
	text     string
	position object.Position
}

func (r *reader) values(n node, key Key) []value {
	var values []value
	switch {
	case !key.Type.isList():
		values = []value{{text: r.scalar(n, key), position: n.position()}}
	case key.Type.isPairs() && is[map[string]any](n):
		values = r.pairs(n, key.Type)
	default:
		for _, item := range r.texts(n) {
			if key.Type.isPairs() && key.Path != NoPath {
				values = append(values, r.splitPairs(item, key)...)
			} else {
				values = append(values, value{text: item.Name, position: item.Position})
			}
		}
	}
	for _, v := range values {
		if key.Path != NoPath && v.text == stdin {
			r.fail(v.position, key.Name+" cannot be standard input in a project", "name a file")
		}
	}
	return values
}

func (r *reader) scalar(n node, key Key) string {
	switch {
	case key.Type == Bool, key.Type == StringOrBool && is[bool](n):
		return strconv.FormatBool(r.boolean(n))
	case key.Type == Int, key.Type == StringOrInt && (is[int64](n) || is[float64](n)):
		number, _ := expect[int64](r, n, "write a whole number, without quotes")
		return strconv.FormatInt(number, 10)
	case len(key.Choices) > 0:
		text, ok := expect[string](r, n, "write "+oneOf(key.Choices))
		if ok && !slices.Contains(key.Choices, text) {
			r.fail(n.position(), fmt.Sprintf("%s cannot be %.253q", key.Name, text), "write "+oneOf(key.Choices))
		}
		return text
	}
	text, _ := r.text(n)
	return text
}

func (r *reader) boolean(n node) bool {
	value, _ := expect[bool](r, n, "write true or false, without quotes")
	return value
}
