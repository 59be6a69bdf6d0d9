// Package crd reads the schema of a CustomResourceDefinition.
package crd

import "github.com/kubectlkapp/kubectl-kapp/shared/object"

// Item stands in a path for the items of a list.
const Item = "[]"

// Keeps reports whether a definition lets a resource store the field at a path outside its metadata.
func Keeps(definition, resource *object.Object, path []string) bool {
	for _, version := range definition.Maps("spec", "versions") {
		if object.Text(version, "name") == resource.GroupVersionKind().Version {
			return path[0] != "metadata" && declares(object.Map(version, "schema", "openAPIV3Schema"), path)
		}
	}
	return false
}

func declares(schema map[string]any, path []string) bool {
	for _, step := range path {
		switch {
		case step == Item && object.Map(schema, "items") != nil:
			schema = object.Map(schema, "items")
		case object.Map(schema, "properties", step) != nil:
			schema = object.Map(schema, "properties", step)
		case object.Map(schema, "additionalProperties") != nil:
			schema = object.Map(schema, "additionalProperties")
		default:
			return schema["x-kubernetes-preserve-unknown-fields"] == true
		}
	}
	return true
}

// APIs returns what some CRDs serve, as "GROUP/VERSION" and as "GROUP/VERSION/Kind". Other objects are passed over.
func APIs(crds []*object.Object) (apis []string) {
	for _, crd := range crds {
		kind, defines := crd.DefinedKind()
		for _, version := range crd.Maps("spec", "versions") {
			if defines && object.Bool(version, "served") {
				groupVersion := kind.Group + "/" + object.Text(version, "name")
				apis = append(apis, groupVersion, groupVersion+"/"+kind.Kind)
			}
		}
	}
	return apis
}
