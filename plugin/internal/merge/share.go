package merge

import (
	"sync"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// mergingCRD keeps memory from growing with the number of cores: a merge needs about ten times a CRD's size.
var mergingCRD sync.Mutex

// shareSchemas lets a copy of a CRD use what is equal in another's spec. That can be megabytes, and a plan keeps several copies.
func shareSchemas(copied, model *object.Object) {
	if spec := copied.Map("spec"); spec != nil && copied.Is(object.CustomResourceDefinition) {
		copied.Content["spec"] = shared(spec, model.Map("spec"))
	}
}

// shared returns the equal of a value, made of the model's parts where it can be. It modifies neither.
func shared(value, model any) any {
	if object.Equal(value, model) {
		return model
	}
	switch value := value.(type) {
	case map[string]any:
		if model, isMap := model.(map[string]any); isMap {
			fields := make(map[string]any, len(value))
			for key, field := range value {
				fields[key] = shared(field, model[key])
			}
			return fields
		}
	case []any:
		if model, isList := model.([]any); isList {
			items := make([]any, len(value))
			for i, item := range value {
				items[i] = shared(item, itemAt(model, i))
			}
			return items
		}
	}
	return value
}
