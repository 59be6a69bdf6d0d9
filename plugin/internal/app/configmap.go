package app

import (
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

const (
	// annotationChangesByLabel says that the history is found by label value. Old records lack it, and go by name.
	annotationChangesByLabel = object.Prefix + "app-changes-use-app-label"
	annotationSuffixed       = object.Prefix + "is-configmap-migrated"
)

func isRecord(cm *object.Object) bool { return cm != nil && cm.HasLabel(object.LabelIsApp) }

func appName(cm *object.Object) string { return strings.TrimSuffix(cm.Name(), record.NameSuffix) }

func dataOf(cm *object.Object) map[string]string { return object.StringMap(cm.Content, "data") }

func setData(cm *object.Object, data map[string]string) {
	content := make(map[string]any, len(data))
	for key, value := range data {
		content[key] = value
	}
	cm.Content["data"] = content
}

func sameData(a, b *object.Object) bool { return object.Equal(a.Map("data"), b.Map("data")) }

func recordsSameApp(a, b *object.Object) bool {
	first, _ := record.Decode(dataOf(a))
	second, _ := record.Decode(dataOf(b))
	return first != nil && second != nil && first.Spec.Label() == second.Spec.Label()
}

func newConfigMap(namespace, name string) *object.Object {
	cm := object.New(map[string]any{"apiVersion": "v1", "kind": object.ConfigMap.Kind})
	cm.SetNamespace(namespace)
	cm.SetName(name)
	return cm
}

// newRecord returns a record to create: an empty one, or a copy of another under a new name.
func newRecord(namespace, name string, from *object.Object) *object.Object {
	cm := newConfigMap(namespace, name)
	if from == nil {
		cm.SetLabel(object.LabelIsApp, "")
		cm.SetAnnotation(annotationChangesByLabel, "")
	} else {
		for _, path := range [][]string{{"data"}, {"binaryData"}, {"metadata", "labels"}, {"metadata", "annotations"}} {
			if content := from.Map(path...); content != nil {
				object.Set(cm.Content, object.CopyMap(content), path...)
			}
		}
	}
	if strings.HasSuffix(name, record.NameSuffix) {
		cm.SetAnnotation(annotationSuffixed, "")
	}
	return cm
}
