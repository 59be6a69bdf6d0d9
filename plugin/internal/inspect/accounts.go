package inspect

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Grant joins a service account, a binding and a role. A part that the app lacks is nil.
type Grant struct {
	Account, Binding, Role *object.Object
}

// GrantKinds returns the kinds that Grants reads.
func GrantKinds() []schema.GroupKind {
	return []schema.GroupKind{object.ServiceAccount, object.Role, object.RoleBinding, object.ClusterRole, object.ClusterRoleBinding}
}

// Grants joins accounts, bindings and roles. Each of them appears at least once.
func Grants(objects []*object.Object) []Grant {
	byKey := map[object.Key]*object.Object{}
	for _, o := range objects {
		byKey[o.Key()] = o
	}
	var grants []Grant
	joined := map[*object.Object]bool{}
	for _, binding := range objects {
		if !binding.Is(object.RoleBinding, object.ClusterRoleBinding) {
			continue
		}
		role := byKey[roleOf(binding)]
		joined[role] = true
		before := len(grants)
		for _, subject := range binding.Maps("subjects") {
			key := object.Key{
				Namespace: cmp.Or(object.Text(subject, "namespace"), binding.Namespace()),
				Kind:      object.Text(subject, "kind"), Name: object.Text(subject, "name"),
			}
			if account := byKey[key]; account != nil {
				joined[account] = true
				grants = append(grants, Grant{Account: account, Binding: binding, Role: role})
			}
		}
		if len(grants) == before {
			grants = append(grants, Grant{Binding: binding, Role: role})
		}
	}
	for _, o := range objects {
		switch {
		case joined[o]:
		case o.Is(object.ServiceAccount):
			grants = append(grants, Grant{Account: o})
		case o.Is(object.Role, object.ClusterRole):
			grants = append(grants, Grant{Role: o})
		}
	}
	return grants
}

func roleOf(binding *object.Object) object.Key {
	key := object.Key{Group: object.Role.Group, Kind: binding.Text("roleRef", "kind"), Name: binding.Text("roleRef", "name")}
	if key.Kind == object.Role.Kind {
		key.Namespace = binding.Namespace()
	}
	return key
}
