package kube

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Resource is a kind as one API version serves it.
type Resource struct {
	schema.GroupVersionKind
	Plural     string
	Namespaced bool
	Verbs      []string
	// Scalable is set if the kind has a scale subresource.
	Scalable bool
}

var storageVerbs = []string{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"}

// customVerbs are the verbs of every kind that a CRD defines, in the order in which discovery lists them.
var customVerbs = []string{"delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"}

// Resources that every cluster serves, and so need no discovery.
var (
	ConfigMaps = coreResource("ConfigMap", "configmaps", true)
	Namespaces = coreResource("Namespace", "namespaces", false)
	Pods       = coreResource("Pod", "pods", true)
	Secrets    = coreResource("Secret", "secrets", true)
	nodes      = coreResource("Node", "nodes", false)
)

func coreResource(kind, plural string, namespaced bool) Resource {
	return Resource{
		GroupVersionKind: schema.GroupVersionKind{Version: "v1", Kind: kind},
		Plural:           plural, Namespaced: namespaced, Verbs: storageVerbs,
	}
}

// ResourceOf returns what a CustomResourceDefinition will serve in a version. Without one, it
// prefers the stored version, which can be read even while a conversion webhook is down.
func ResourceOf(crd *object.Object, version string) (resource Resource, served bool) {
	kind, isCRD := crd.DefinedKind()
	for _, defined := range crd.Maps("spec", "versions") {
		name := object.Text(defined, "name")
		wanted := name == version || version == "" && (!served || object.Bool(defined, "storage"))
		if isCRD && wanted && object.Bool(defined, "served") {
			resource, served = Resource{
				GroupVersionKind: kind.WithVersion(name),
				Plural:           crd.Text("spec", "names", "plural"),
				Namespaced:       crd.Text("spec", "scope") != "Cluster",
				Verbs:            customVerbs,
				Scalable:         object.Map(defined, "subresources", "scale") != nil,
			}, true
		}
	}
	return resource, served
}

// resourcesIn returns the resources of a discovery document, without the subresources.
func resourcesIn(gv schema.GroupVersion, list *metav1.APIResourceList) []Resource {
	if list == nil {
		return nil
	}
	var resources []Resource
	for _, served := range list.APIResources {
		if !strings.Contains(served.Name, "/") {
			resources = append(resources, Resource{
				GroupVersionKind: gv.WithKind(served.Kind),
				Plural:           served.Name, Namespaced: served.Namespaced, Verbs: served.Verbs,
				Scalable: slices.ContainsFunc(list.APIResources, func(sub metav1.APIResource) bool {
					parent, isScale := strings.CutSuffix(sub.Name, "/scale")
					return isScale && parent == served.Name
				}),
			})
		}
	}
	return resources
}

// Supports reports whether the server offers a verb for the resource, to anyone.
func (r Resource) Supports(verb string) bool { return slices.Contains(r.Verbs, verb) }

// SupportsDryRun reports whether the kind is built in or defined by a CRD. An aggregated
// server may ignore the option and write, so no other kind must be sent a dry run.
//
// Reading CRDs or APIServices takes rights that many users lack, so this goes by discovery:
// aggregated servers sort their verbs, and the server of custom resources does not.
func (r Resource) SupportsDryRun() bool {
	return object.IsBuiltInGroup(r.Group) || slices.Equal(r.Verbs, customVerbs)
}

// GroupVersionResource returns the name that RBAC and URLs use.
func (r Resource) GroupVersionResource() schema.GroupVersionResource {
	return r.GroupVersion().WithResource(r.Plural)
}

func (r Resource) samePath(other Resource) bool {
	return r.GroupVersionResource() == other.GroupVersionResource() && r.Namespaced == other.Namespaced
}

func groupVersionPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "/api/" + gv.Version
	}
	return "/apis/" + gv.String()
}

// collection starts a request for the resource in a namespace, or in all of them.
func (r Resource) collection(method, namespace string) *request {
	if !r.Namespaced {
		namespace = ""
	}
	return &request{method: method, prefix: groupVersionPath(r.GroupVersion()), namespace: namespace, plural: r.Plural}
}

// item starts a request for one object.
func (r Resource) item(method, namespace, name string) *request {
	req := r.collection(method, namespace)
	req.name, req.named = name, true
	return req
}

func (r Resource) describe(namespace, name string) string {
	if !r.Namespaced {
		namespace = ""
	}
	return object.Key{Namespace: namespace, Group: r.Group, Kind: r.Kind, Name: name}.Describe(r.GroupVersion().String())
}

func (r Resource) describeAll(namespace string) string {
	text := r.Plural + " (" + r.GroupVersion().String() + ")"
	if namespace != "" {
		text += " namespace: " + namespace
	}
	return text
}

// stamp wraps content, setting the two fields that list items and metadata-only responses lack.
func (r Resource) stamp(content map[string]any) *object.Object {
	if content == nil {
		content = map[string]any{}
	}
	content["apiVersion"], content["kind"] = r.GroupVersion().String(), r.Kind
	return object.New(content)
}

// GenerateName picks a name as the API server would.
func GenerateName(prefix string) string {
	return object.KeptPrefix(prefix) + rand.String(object.SuffixLength)
}
