// Package workload finds the pods and other children of an app's workloads. Labels
// do not always tell: the pods of a workload that an app has taken over have none
// of ours, or those of the app that it came from.
package workload

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Kinds are those that make pods.
var Kinds = []schema.GroupKind{object.Deployment, object.ReplicaSet, object.StatefulSet, object.DaemonSet, object.Job}

// ChildKinds are what workloads make.
var ChildKinds = []schema.GroupKind{object.ReplicaSet, {Group: appsv1.GroupName, Kind: "ControllerRevision"}, object.Pod}

// Of returns the workload that made an object. For a Deployment's pod that is the Deployment.
func Of(child *object.Object) (key object.Key, found bool) {
	for _, owner := range child.Owners() {
		kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
		if !owner.Controller || !slices.Contains(Kinds, kind) {
			continue
		}
		name := owner.Name
		if hash, found := child.Label(appsv1.DefaultDeploymentUniqueLabelKey); found && kind == object.ReplicaSet {
			kind, name = object.Deployment, strings.TrimSuffix(name, "-"+hash)
		}
		return object.Key{Namespace: child.Namespace(), Group: kind.Group, Kind: kind.Kind, Name: name}, true
	}
	return object.Key{}, false
}

// Own returns the workloads among objects that a deploy wrote.
func Own(objects []*object.Object) []*object.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o *object.Object) bool { return !o.Is(Kinds...) || !o.HasOwnIdentity() })
}

// Unlabelled reports whether o is a workload whose pods the app's selector does not find.
func Unlabelled(o *object.Object, app labels.Selector) bool {
	return o.Is(Kinds...) && !app.Matches(labels.Set(object.StringMap(o.PodTemplate(), "metadata", "labels")))
}

// Namespaces returns those of some objects, once each.
func Namespaces(objects []*object.Object) []string {
	namespaces := make([]string, len(objects))
	for i, o := range objects {
		namespaces[i] = o.Namespace()
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}
