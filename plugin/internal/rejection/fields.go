package rejection

import (
	"fmt"
	"regexp"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// field is one scalar of an object, with its path as the server writes it: spec.ports[0].port.
type field struct {
	path  string
	value any
}

var listIndex = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[\d+\]`) })

// fieldsOf returns the scalars of an object, which may be nil, that a manifest can set.
func fieldsOf(o *object.Object) sets.Set[field] {
	fields := sets.New[field]()
	var collect func(path string, value any)
	collect = func(path string, value any) {
		switch typed := value.(type) {
		case map[string]any:
			for key, child := range typed {
				collect(path+"."+key, child)
			}
		case []any:
			for i, item := range typed {
				collect(fmt.Sprintf("%s[%d]", path, i), item)
			}
		case nil:
		default:
			fields.Insert(field{path, value})
		}
	}
	if o == nil {
		return fields
	}
	for key, value := range o.Content {
		if key != "metadata" && key != "status" {
			collect(key, value)
		}
	}
	collect("metadata.labels", o.Map("metadata", "labels"))
	collect("metadata.annotations", o.Map("metadata", "annotations"))
	return fields
}

// inAnyOrder drops the list indexes from the paths.
func inAnyOrder(fields sets.Set[field]) sets.Set[field] {
	unordered := sets.New[field]()
	for f := range fields {
		unordered.Insert(field{listIndex().ReplaceAllString(f.path, ""), f.value})
	}
	return unordered
}
