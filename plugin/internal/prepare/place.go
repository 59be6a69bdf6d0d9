// Package prepare turns manifests into the objects that an app should have: it
// places them in namespaces, labels them, points them at versions, and filters them.
package prepare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// The codes of this package's findings.
const (
	CodeUnknownKind       check.Code = "unknown-kind"
	CodeUnmappedNamespace check.Code = "unmapped-namespace"
	CodeDuplicateObject   check.Code = "duplicate-object"
	CodeNotAllowed        check.Code = "not-allowed"
	CodeUnmatchedService  check.Code = "unmatched-service"
)

// Placement decides the namespace of each object.
type Placement struct {
	// Default is for objects that name none. Into overrides all, and Map applies last.
	Default, Into string
	Map           map[string]string
	// LastWins makes a repeated object with other content a warning. Helm accepts that, and users cannot correct others' charts.
	LastWins bool
	// Scope answers for the kinds that no CRD in the input defines.
	Scope func(schema.GroupVersionKind) (namespaced, known bool)
}

// Place sets the objects' namespaces, in place, and returns the objects without repeats.
func Place(objects []*object.Object, p Placement) ([]*object.Object, check.Findings) {
	definitions := map[schema.GroupKind]*object.Object{}
	for _, o := range objects {
		if kind, isCRD := o.DefinedKind(); isCRD && o.Text("spec", "scope") != "" {
			definitions[kind] = o
		}
	}
	var findings check.Findings
	placed := make([]*object.Object, 0, len(objects))
	seen := make(map[object.Key]*object.Object, len(objects))
	// moves says where the objects of each namespace go.
	moves := map[string]string{}
	if p.Into == "" {
		maps.Copy(moves, p.Map)
	}
	for _, o := range objects {
		written := cmp.Or(o.Namespace(), p.Default)
		findings = append(findings, p.place(o, definitions[o.GroupKind()])...)
		if o.Namespace() != "" && o.Namespace() != written {
			moves[written] = o.Namespace()
		}
		switch first := seen[o.Key()]; {
		case first == nil:
			seen[o.Key()] = o
			placed = append(placed, o)
		case !object.Equal(first.Content, o.Content):
			findings = append(findings, p.Duplicate(o, first))
			seen[o.Key()], placed[slices.Index(placed, first)] = o, o
		}
	}
	for _, o := range placed {
		findings = append(findings, oldNamespaceReferences(o, moves, seen)...)
	}
	return placed, findings
}

// place takes the CRD of the object's kind, if the input has one.
func (p Placement) place(o, crd *object.Object) check.Findings {
	kind := o.GroupVersionKind()
	namespaced, known := p.Scope(kind)
	if crd != nil {
		namespaced, known = crd.Text("spec", "scope") != "Cluster", known || definesVersion(crd, kind.Version)
	}
	switch {
	case !known:
		return check.Findings{{
			Code: CodeUnknownKind, Severity: check.Error, Position: o.Locate("kind"),
			Message: fmt.Sprintf("Expected to find kind '%s/%s/%s', but did not", kind.Group, kind.Version, kind.Kind),
			Remedy:  "check apiVersion and kind, or add the CRD that defines them to the input",
		}}
	case !namespaced:
		o.SetNamespace("")
		return nil
	}
	namespace := cmp.Or(p.Into, o.Namespace(), p.Default)
	mapped, found := p.Map[namespace]
	o.SetNamespace(cmp.Or(mapped, namespace))
	if !found && len(p.Map) > 0 {
		return check.Findings{{
			Code: CodeUnmappedNamespace, Severity: check.Error, Position: o.Locate("metadata", "namespace"),
			Message: fmt.Sprintf("Expected to find mapped namespace for '%s'", namespace),
			Remedy:  fmt.Sprintf("add --map-ns %s=NAMESPACE", namespace),
		}}
	}
	return nil
}

// definesVersion takes a CRD that lists no versions to define them all.
func definesVersion(crd *object.Object, version string) bool {
	versions := crd.Maps("spec", "versions")
	return len(versions) == 0 || slices.ContainsFunc(versions, func(v map[string]any) bool { return v["name"] == version })
}

// Duplicate is the finding for a manifest that has the name of an earlier, different one.
func (p Placement) Duplicate(o, first *object.Object) check.Finding {
	remedy := "keep one, or rename the other"
	severity := check.Error
	if p.LastWins {
		severity, remedy = check.Warning, "only this one is deployed"
	}
	if first.Source.File != "" {
		remedy = "the first is at " + first.Source.String() + ", so " + remedy
	}
	return check.Finding{
		Code: CodeDuplicateObject, Severity: severity, Position: o.Source.Position, Heading: "Uniqueness errors",
		Message: fmt.Sprintf("Found resource '%s' multiple times with different content", o), Remedy: remedy,
	}
}

// OfflineScope is a Placement's Scope without a cluster. It takes every kind
// to be namespaced but those that Kubernetes itself serves at cluster scope.
func OfflineScope(kind schema.GroupVersionKind) (namespaced, known bool) {
	return !slices.Contains(clusterKinds[kind.Group], kind.Kind), true
}

// clusterKinds are by API group.
var clusterKinds = map[string][]string{
	"": {"ComponentStatus", "Namespace", "Node", "PersistentVolume"},
	"admissionregistration.k8s.io": {
		"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration",
		"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration",
	},
	"apiextensions.k8s.io":         {"CustomResourceDefinition"},
	"apiregistration.k8s.io":       {"APIService"},
	"certificates.k8s.io":          {"CertificateSigningRequest", "ClusterTrustBundle"},
	"extensions":                   {"PodSecurityPolicy"},
	"policy":                       {"PodSecurityPolicy"},
	"flowcontrol.apiserver.k8s.io": {"FlowSchema", "PriorityLevelConfiguration"},
	"internal.apiserver.k8s.io":    {"StorageVersion"},
	"networking.k8s.io":            {"IngressClass", "IPAddress", "ServiceCIDR"},
	"node.k8s.io":                  {"RuntimeClass"},
	"rbac.authorization.k8s.io":    {"ClusterRole", "ClusterRoleBinding"},
	"resource.k8s.io":              {"DeviceClass", "DeviceTaintRule", "ResourceSlice"},
	"scheduling.k8s.io":            {"PriorityClass"},
	"storage.k8s.io":               {"CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"},
	"storagemigration.k8s.io":      {"StorageVersionMigration"},
}
