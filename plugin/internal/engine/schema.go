package engine

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

var unknownField = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`unknown field "(.*?)"`) })

// isUnknownField reports a refusal under strict field validation.
func isUnknownField(err error) bool {
	return apierrors.IsBadRequest(err) && unknownField().MatchString(err.Error())
}

// usedOldSchema reports whether the server called a field of a custom resource unknown that its CRD declares.
func usedOldSchema(refusal error, crd, resource *object.Object) bool {
	for _, version := range crd.Maps("spec", "versions") {
		if object.Text(version, "name") == resource.GroupVersionKind().Version {
			return slices.ContainsFunc(unknownField().FindAllStringSubmatch(refusal.Error(), -1), func(match []string) bool {
				path := strings.Split(listIndex().ReplaceAllString(match[1], ".[]"), ".")
				return path[0] != "metadata" && declares(object.Map(version, "schema", "openAPIV3Schema"), path)
			})
		}
	}
	return false
}

// declares reports whether a schema keeps the field at a path, in which "[]" stands for a list's items.
func declares(schema map[string]any, path []string) bool {
	for _, step := range path {
		switch {
		case step == "[]" && object.Map(schema, "items") != nil:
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
