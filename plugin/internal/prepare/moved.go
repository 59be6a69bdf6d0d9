package prepare

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// CodeOldNamespace is the finding for a reference to a namespace that --into-ns or --map-ns moves objects out of.
const CodeOldNamespace check.Code = "old-namespace"

// namespacedReference is a field that names a ServiceAccount or a Service together with its namespace.
type namespacedReference struct {
	path            []string
	kind            schema.GroupKind
	namespace, name string
}

// oldNamespaceReferences warns of references into the namespaces that are keys of moves, unless they find one of the placed objects.
func oldNamespaceReferences(o *object.Object, moves map[string]string, placed map[object.Key]*object.Object) check.Findings {
	var findings check.Findings
	for _, ref := range namespacedReferences(o) {
		target, moved := moves[ref.namespace]
		key := object.Key{Group: ref.kind.Group, Kind: ref.kind.Kind, Namespace: ref.namespace, Name: ref.name}
		if !moved || target == ref.namespace || placed[key] != nil {
			continue
		}
		what := fmt.Sprintf("%s '%s'", ref.kind.Kind, ref.name)
		if ref.name == "" {
			what = "every " + ref.kind.Kind
		}
		findings = append(findings, check.Finding{
			Code: CodeOldNamespace, Severity: check.Warning, Position: o.Locate(ref.path...),
			Message: fmt.Sprintf("Resource '%s' still names %s in namespace '%s', whose objects go to '%s'", o, what, ref.namespace, target),
			Remedy:  "--into-ns and --map-ns change only metadata.namespace, so change this in the manifest",
		})
	}
	return findings
}

func namespacedReferences(o *object.Object) []namespacedReference {
	var refs []namespacedReference
	switch {
	case o.Is(object.RoleBinding, object.ClusterRoleBinding):
		for i, subject := range o.Maps("subjects") {
			refs = append(refs, accountReference(subject, "subjects", strconv.Itoa(i)))
		}
	case o.Is(object.MutatingWebhooks, object.ValidatingWebhooks):
		for i, webhook := range o.Maps("webhooks") {
			refs = append(refs, serviceReference(object.Map(webhook, "clientConfig", "service"), "webhooks", strconv.Itoa(i), "clientConfig", "service"))
		}
	case o.Is(object.APIService):
		refs = append(refs, serviceReference(o.Map("spec", "service"), "spec", "service"))
	case o.Is(object.CustomResourceDefinition):
		path := []string{"spec", "conversion", "webhook", "clientConfig", "service"}
		refs = append(refs, serviceReference(o.Map(path...), path...))
	}
	return slices.DeleteFunc(refs, func(ref namespacedReference) bool { return ref.namespace == "" })
}

func serviceReference(service map[string]any, path ...string) namespacedReference {
	return namespacedReference{append(path, "namespace"), object.Service, object.Text(service, "namespace"), object.Text(service, "name")}
}

// accountReference also reads the user and group names that stand for ServiceAccounts.
func accountReference(subject map[string]any, path ...string) namespacedReference {
	name := object.Text(subject, "name")
	if object.Text(subject, "kind") == object.ServiceAccount.Kind {
		return namespacedReference{append(path, "namespace"), object.ServiceAccount, object.Text(subject, "namespace"), name}
	}
	for _, prefix := range []string{"system:serviceaccount:", "system:serviceaccounts:"} {
		if rest, found := strings.CutPrefix(name, prefix); found {
			namespace, account, _ := strings.Cut(rest, ":")
			return namespacedReference{append(path, "name"), object.ServiceAccount, namespace, account}
		}
	}
	return namespacedReference{}
}
