package diagram

import (
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
)

// builtInSentences puts the built-in rules into words. The first whose rule is a prefix applies.
var builtInSentences = []struct{ rule, sentence string }{
	{"upsert after upserting crds-", "A custom resource is written after its CRD."},
	{"upsert after upserting namespaces-", "An object is written after its Namespace."},
	{"upsert after upserting pod-related", "What pods may need, such as ConfigMaps, Secrets and ServiceAccounts, is written first."},
	{"upsert after upserting rbac-roles", "Roles are written before role bindings."},
	{"upsert after upserting rbac", "Roles and their bindings are written before what may need the permissions."},
	{"upsert after upserting storage-class", "StorageClasses are written before what may use them."},
	{"upsert after upserting storage", "Volumes and claims are written before what may mount them."},
	{"upsert before upserting kapp-controller-", "ServiceAccounts and RBAC are written before kapp-controller's Apps and PackageInstalls."},
	{"delete after deleting kapp-controller-", "ServiceAccounts and RBAC are deleted after kapp-controller's Apps and PackageInstalls."},
	{"delete before deleting crds", "Custom resources are deleted before CRDs."},
	{"delete after deleting crds", "Built-in kinds are deleted after CRDs, since an operator may still need them."},
	{"delete before deleting namespaces-", "A ServiceAccount is deleted before its Namespace."},
}

// explain returns a user's rule as it is, and any other reason as a sentence.
func explain(reason *graph.Reason) string {
	if reason.Origin != graph.BuiltIn && reason.Origin != graph.Inferred {
		return reason.Text
	}
	text := brief(reason.Text)
	for _, builtIn := range builtInSentences {
		if strings.HasPrefix(text, builtIn.rule) {
			return builtIn.sentence
		}
	}
	return strings.ToUpper(text[:1]) + text[1:] + "."
}
