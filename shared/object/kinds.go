package object

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	groupAdmission = "admissionregistration.k8s.io"
	groupRBAC      = "rbac.authorization.k8s.io"
)

// Kinds that get special treatment somewhere.
var (
	ConfigMap             = schema.GroupKind{Kind: "ConfigMap"}
	Endpoints             = schema.GroupKind{Kind: "Endpoints"}
	Event                 = schema.GroupKind{Kind: "Event"}
	Namespace             = schema.GroupKind{Kind: "Namespace"}
	Node                  = schema.GroupKind{Kind: "Node"}
	PersistentVolume      = schema.GroupKind{Kind: "PersistentVolume"}
	PersistentVolumeClaim = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	Pod                   = schema.GroupKind{Kind: "Pod"}
	Secret                = schema.GroupKind{Kind: "Secret"}
	Service               = schema.GroupKind{Kind: "Service"}
	ServiceAccount        = schema.GroupKind{Kind: "ServiceAccount"}

	DaemonSet   = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	Deployment  = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	ReplicaSet  = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	StatefulSet = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	CronJob     = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	Job         = schema.GroupKind{Group: "batch", Kind: "Job"}

	ClusterRole        = schema.GroupKind{Group: groupRBAC, Kind: "ClusterRole"}
	ClusterRoleBinding = schema.GroupKind{Group: groupRBAC, Kind: "ClusterRoleBinding"}
	Role               = schema.GroupKind{Group: groupRBAC, Kind: "Role"}
	RoleBinding        = schema.GroupKind{Group: groupRBAC, Kind: "RoleBinding"}

	APIService               = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
	CustomResourceDefinition = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	MutatingWebhooks         = schema.GroupKind{Group: groupAdmission, Kind: "MutatingWebhookConfiguration"}
	ValidatingWebhooks       = schema.GroupKind{Group: groupAdmission, Kind: "ValidatingWebhookConfiguration"}

	Project = schema.GroupKind{Group: "project.openshift.io", Kind: "Project"}
)

// Is reports whether the object is of one of the kinds.
func (o *Object) Is(kinds ...schema.GroupKind) bool {
	name := o.Kind()
	return slices.ContainsFunc(kinds, func(kind schema.GroupKind) bool { return kind.Kind == name && kind == o.GroupKind() })
}

// IsNamespace also recognises OpenShift's Project, which is created and deleted with the Namespace of its name.
func (o *Object) IsNamespace() bool { return o.Is(Namespace, Project) }

// DefinedKind returns the kind that a CustomResourceDefinition defines.
func (o *Object) DefinedKind() (schema.GroupKind, bool) {
	if !o.Is(CustomResourceDefinition) {
		return schema.GroupKind{}, false
	}
	return schema.GroupKind{Group: o.Text("spec", "group"), Kind: o.Text("spec", "names", "kind")}, true
}

// IsBuiltInGroup reports whether Kubernetes itself serves an API group.
func IsBuiltInGroup(group string) bool {
	switch group {
	case "", "apps", "autoscaling", "batch", "extensions", "policy":
		return true
	}
	name, official := strings.CutSuffix(group, ".k8s.io")
	return official && slices.Contains(builtInGroups, name)
}

// builtInGroups end in ".k8s.io". Not every such group is built in: the Gateway API is made of CRDs.
var builtInGroups = []string{
	"admissionregistration", "apiextensions", "apiregistration", "authentication", "authorization",
	"certificates", "coordination", "discovery", "events", "flowcontrol.apiserver", "internal.apiserver",
	"metrics", "migration", "networking", "node", "rbac.authorization", "resource", "scheduling",
	"storage", "storagemigration",
}

// PodTemplate returns the pod template of a built-in workload itself, not a copy, or nil.
func (o *Object) PodTemplate() map[string]any {
	switch {
	case o.Is(CronJob):
		return o.Map("spec", "jobTemplate", "spec", "template")
	case o.Is(Deployment, ReplicaSet, StatefulSet, DaemonSet, Job):
		return o.Map("spec", "template")
	}
	return nil
}
