package engine

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/crd"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

var unknownField = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`unknown field "(.*?)"`) })

// isUnknownField reports a refusal under strict field validation.
func isUnknownField(err error) bool {
	return apierrors.IsBadRequest(err) && unknownField().MatchString(err.Error())
}

// usedOldSchema reports whether the server called a field of a custom resource unknown that its CRD declares.
func usedOldSchema(refusal error, definition, resource *object.Object) bool {
	return slices.ContainsFunc(unknownField().FindAllStringSubmatch(refusal.Error(), -1), func(match []string) bool {
		return crd.Keeps(definition, resource, strings.Split(listIndex().ReplaceAllString(match[1], "."+crd.Item), "."))
	})
}
