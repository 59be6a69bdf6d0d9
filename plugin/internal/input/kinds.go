package input

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// CodeChangedScope is the finding for a CRD whose scope is not the one that it has in the cluster.
const CodeChangedScope check.Code = "changed-scope"

// resolveKinds finds the resource of each manifest. A CRD in the input wins over one that another app brings, and that over discovery.
func resolveKinds(ctx context.Context, c *kube.Client, manifests, brought []*object.Object) (map[schema.GroupVersionKind]kube.Resource, error) {
	definitions := map[schema.GroupKind]*object.Object{}
	for _, crd := range brought {
		kind, _ := crd.DefinedKind()
		definitions[kind] = crd
	}
	kinds := map[schema.GroupVersionKind]bool{}
	for _, manifest := range manifests {
		kinds[manifest.GroupVersionKind()] = true
		if kind, defines := manifest.DefinedKind(); defines {
			definitions[kind] = manifest
		}
	}

	var mu sync.Mutex
	resources := map[schema.GroupVersionKind]kube.Resource{}
	return resources, parallel.UntilError(ctx, slices.Collect(maps.Keys(kinds)), len(kinds), func(ctx context.Context, _ int, kind schema.GroupVersionKind) error {
		resource, err := resolve(ctx, c, kind, definitions[kind.GroupKind()])
		_, undiscovered := errors.AsType[*kube.DiscoveryError](err)
		if errors.Is(err, kube.ErrUnknownKind) || undiscovered && c.IgnoresFailingAPIServices() {
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		resources[kind] = resource
		return err
	})
}

// resolve finds the resource of a kind, given its CRD in the input, if there is one.
func resolve(ctx context.Context, c *kube.Client, kind schema.GroupVersionKind, definition *object.Object) (kube.Resource, error) {
	if definition == nil {
		return c.Resource(ctx, kind)
	}
	if resource, defined := kube.ResourceOf(definition, kind.Version); defined && resource.Plural != "" {
		return resource, refuseNewScope(ctx, c, definition, resource)
	}
	resource, err := c.Resource(ctx, kind)
	if errors.Is(err, kube.ErrUnknownKind) && definition.IsReference() {
		// A stub of a CRD that something else installs may list no versions. Its name still gives the plural.
		plural, _, _ := strings.Cut(definition.Name(), ".")
		return kube.Resource{
			GroupVersionKind: kind, Plural: plural, Namespaced: definition.Text("spec", "scope") != "Cluster",
			Verbs: []string{"create", "delete", "get", "list", "patch", "update", "watch"},
		}, nil
	}
	return resource, err
}

// refuseNewScope refuses a CRD that would put its resources where the cluster cannot have them.
// The guards on upgrades of CRDs come too late for that, since those resources are read before them.
func refuseNewScope(ctx context.Context, c *kube.Client, definition *object.Object, defined kube.Resource) error {
	// The CRD may be new, and any other failure is for the lists that follow to report.
	live, err := c.Resource(ctx, defined.GroupKind().WithVersion(""))
	if changed := err == nil && live.Namespaced != defined.Namespaced; !changed || definition.Text("spec", "scope") == "" {
		return nil
	}
	remedy := "keep its scope, or save its objects and delete it first"
	if definition.HasAnnotation(object.AnnotationChartCRD) {
		remedy = "save its objects and delete it first, or pass --crds=skip to leave the CRDs as they are"
	}
	return check.Findings{{
		Code: CodeChangedScope, Severity: check.Error, Position: definition.Locate("spec", "scope"), Remedy: remedy,
		Message: fmt.Sprintf("the scope of the CRD %s cannot be changed to %q", definition.Name(), definition.Text("spec", "scope")),
	}}.Err()
}
