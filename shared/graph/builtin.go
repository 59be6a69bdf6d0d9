package graph

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// BuiltInPrefix starts the name of every built-in group.
const BuiltInPrefix = "change-groups.kapp.k14s.io/"

const (
	groupCRDs           = BuiltInPrefix + "crds"
	groupNamespaces     = BuiltInPrefix + "namespaces"
	groupStorageClass   = BuiltInPrefix + "storage-class"
	groupStorage        = BuiltInPrefix + "storage"
	groupRoles          = BuiltInPrefix + "rbac-roles"
	groupRoleBindings   = BuiltInPrefix + "rbac-role-bindings"
	groupRBAC           = BuiltInPrefix + "rbac"
	groupPodRelated     = BuiltInPrefix + "pod-related"
	groupServiceAccount = BuiltInPrefix + "serviceaccount"
	groupApp            = BuiltInPrefix + "kapp-controller-app"
	groupPackageInstall = BuiltInPrefix + "kapp-controller-packageinstall"
)

var (
	fixedGroups = []string{
		groupCRDs, groupNamespaces, groupStorageClass, groupStorage, groupRoles, groupRoleBindings,
		groupRBAC, groupPodRelated, groupServiceAccount, groupApp, groupPackageInstall,
	}
	// prerequisiteGroups are upserted before all other namespaced objects.
	prerequisiteGroups = []string{groupPodRelated, groupRBAC, groupStorageClass, groupStorage}
)

func crdGroup(kind schema.GroupKind) string { return groupCRDs + "-" + kind.Group + "-" + kind.Kind }

func namespaceGroup(name string) string { return groupNamespaces + "-" + name }

// isBuiltInGroup reports whether the built-in bindings declare a group, with or without members.
func isBuiltInGroup(group string) bool {
	return slices.Contains(fixedGroups, group) ||
		strings.HasPrefix(group, groupCRDs+"-") || strings.HasPrefix(group, groupNamespaces+"-")
}

// builtInGroups matches on API group and kind, so that new API versions are covered too.
func builtInGroups(o *object.Object, key object.Key) []string {
	switch key.GroupKind() {
	case object.CustomResourceDefinition:
		defined, _ := o.DefinedKind()
		if own := crdGroup(defined); validateGroup(own) == nil {
			return []string{groupCRDs, own}
		}
		return []string{groupCRDs}
	case object.Namespace:
		return []string{groupNamespaces, namespaceGroup(key.Name)}
	case schema.GroupKind{Group: "storage.k8s.io", Kind: "StorageClass"}:
		return []string{groupStorageClass}
	case object.PersistentVolume, object.PersistentVolumeClaim:
		return []string{groupStorage}
	case object.Role, object.ClusterRole:
		return []string{groupRoles, groupRBAC}
	case object.RoleBinding, object.ClusterRoleBinding:
		return []string{groupRoleBindings, groupRBAC}
	case object.ServiceAccount:
		return []string{groupPodRelated, groupServiceAccount}
	case object.ConfigMap, object.Secret,
		schema.GroupKind{Kind: "ResourceQuota"},
		schema.GroupKind{Kind: "LimitRange"},
		schema.GroupKind{Group: "networking.k8s.io", Kind: "NetworkPolicy"},
		schema.GroupKind{Group: "extensions", Kind: "NetworkPolicy"},
		schema.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"},
		schema.GroupKind{Group: "policy", Kind: "PodSecurityPolicy"},
		schema.GroupKind{Group: "extensions", Kind: "PodSecurityPolicy"},
		schema.GroupKind{Group: "policy", Kind: "PodDisruptionBudget"},
		schema.GroupKind{Group: "node.k8s.io", Kind: "RuntimeClass"}:
		return []string{groupPodRelated}
	case schema.GroupKind{Group: "kappctrl.k14s.io", Kind: "App"}:
		return []string{groupApp}
	case schema.GroupKind{Group: "packaging.carvel.dev", Kind: "PackageInstall"}:
		return []string{groupPackageInstall}
	}
	return nil
}

// Ranks order the optional rules: the higher is added first, and so wins a conflict.
// The built-in ranks follow kapp's bindings, and users' bindings come above them.
const (
	rankRequired = iota
	rankDeleteBeforeCRDs
	rankDeleteAfterCRDs
	rankDeleteBeforeNamespace
	rankAfterRoles
	rankKappController
	rankAfterStorageClass
	rankAfterPrerequisites
	rankFirstBinding
)

// addBuiltInRules gives p kapp's default rules. p must hold its built-in groups and no others.
func (p *profile) addBuiltInRules() {
	add := func(rank int, rule Rule) {
		p.rules = append(p.rules, rankedRule{Rule: rule, rank: rank})
	}
	in := func(group string) bool { return slices.Contains(p.groups, group) }

	if in(groupStorage) {
		add(rankAfterStorageClass, Rule{Group: groupStorageClass})
	}
	namespaced := p.key.Namespace != ""
	if namespaced && !slices.ContainsFunc(prerequisiteGroups, in) {
		for _, group := range prerequisiteGroups {
			add(rankAfterPrerequisites, Rule{Group: group})
		}
	}
	if p.Object.HasAnnotation(object.AnnotationDisableDefaultOrder) {
		return
	}

	if !object.IsBuiltInGroup(p.key.Group) {
		add(rankRequired, Rule{Group: crdGroup(p.key.GroupKind())})
		add(rankDeleteBeforeCRDs, Rule{Action: Delete, Before: true, Target: Delete, Group: groupCRDs})
	} else if !in(groupCRDs) {
		add(rankDeleteAfterCRDs, Rule{Action: Delete, Target: Delete, Group: groupCRDs})
	}
	if namespaced {
		add(rankRequired, Rule{Group: namespaceGroup(p.key.Namespace)})
	}
	if namespaced && in(groupServiceAccount) {
		add(rankDeleteBeforeNamespace, Rule{Action: Delete, Before: true, Target: Delete, Group: namespaceGroup(p.key.Namespace)})
	}
	if in(groupRoleBindings) {
		add(rankAfterRoles, Rule{Group: groupRoles})
	}
	if in(groupServiceAccount) || in(groupRBAC) {
		for _, group := range [...]string{groupApp, groupPackageInstall} {
			add(rankKappController, Rule{Before: true, Group: group})
			add(rankKappController, Rule{Action: Delete, Target: Delete, Group: group})
		}
	}
}
