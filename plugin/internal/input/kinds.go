package input

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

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
		return resource, nil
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
