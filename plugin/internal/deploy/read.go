package deploy

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/lint"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/preflight"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/source"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// read loads the manifests and the Config, and reports every problem that shows without the live objects.
func (d *deployment) read(ctx context.Context) error {
	documents, findings := source.Read(ctx, d.Input)
	if err := ctx.Err(); err != nil {
		return err
	}
	return d.accept(ctx, documents, findings)
}

// accept takes documents as the input, wherever they came from.
func (d *deployment) accept(ctx context.Context, documents []*object.Object, findings check.Findings) error {
	cfg, manifests, problems := config.Extract(documents)
	if d.Hooks != HooksNone {
		manifests = prepare.WithoutRepeatedHooks(manifests)
	}
	return d.acceptManifests(ctx, cfg, manifests, append(findings, problems...))
}

// acceptManifests is accept for input whose Config has been taken out.
func (d *deployment) acceptManifests(ctx context.Context, cfg *config.Config, manifests []*object.Object, findings check.Findings) error {
	d.manifests = manifests
	d.useConfig(cfg)

	if err := d.resolveKinds(ctx); err != nil {
		// What is wrong with the input is wrong whatever the cluster would have said.
		return cmp.Or(d.report(findings), err)
	}
	var problems check.Findings
	d.manifests, problems = prepare.Place(manifests, prepare.Placement{
		Default: d.Namespace, Into: d.IntoNamespace, Map: d.MapNamespaces,
		Scope: func(kind schema.GroupVersionKind) (namespaced, known bool) {
			resource, known := d.resources[kind]
			return resource.Namespaced, known
		},
	})
	findings = append(findings, problems...)
	input := lint.Input{Manifests: d.manifests, Config: cfg}
	findings = append(findings, input.Objects()...)

	if findings.Err() != nil {
		// Planning would report these, but will not be reached.
		_, ordering := input.Order(graph.Upsert)
		findings = append(findings, ordering.Of(check.Error)...)
	} else if !d.AllowEmpty && !d.Patch && !slices.ContainsFunc(d.manifests, d.Filter.Matches) {
		findings = append(findings, d.emptyInput())
	}
	if err := d.report(findings); err != nil {
		return err
	}
	var err error
	if d.checks, err = preflight.Select(d.Preflight, d.Preflight != nil, cfg.Preflight()); err != nil {
		return err
	}
	return d.report(d.checks.Warnings)
}

func (d *deployment) emptyInput() check.Finding {
	inputs := strings.Join(slices.Concat(d.Input.Files, d.Input.Kustomizations), ", ")
	cause := "there are no objects in the input (" + inputs + ")"
	if len(d.manifests) > 0 {
		cause = "the filters leave no objects of the input (" + inputs + ")"
	}
	return check.Finding{
		Code: lint.CodeEmptyInput, Severity: check.Error,
		Message: "Trying to apply empty set of resources, which would delete every object of the app: " + cause,
		Remedy:  "pass --dangerous-allow-empty-list-of-resources if that is what you want",
	}
}

// report prints the warnings among findings and returns the errors.
func (d *deployment) report(findings check.Findings) error {
	if d.Validate == ValidateStrict {
		findings = findings.Strict()
	}
	findings = findings.Sorted()
	for _, warning := range findings.Of(check.Warning) {
		d.warnOnce(warning.String())
	}
	return findings.Err()
}

// resolveKinds finds the resource of each manifest. A CRD in the input wins over discovery.
func (d *deployment) resolveKinds(ctx context.Context) error {
	definitions := map[schema.GroupKind]*object.Object{}
	kinds := map[schema.GroupVersionKind]bool{}
	for _, manifest := range d.manifests {
		kinds[manifest.GroupVersionKind()] = true
		if kind, defines := manifest.DefinedKind(); defines {
			definitions[kind] = manifest
		}
	}

	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for kind := range kinds {
		group.Go(func() error {
			resource, err := d.resolve(ctx, kind, definitions[kind.GroupKind()])
			_, undiscovered := errors.AsType[*kube.DiscoveryError](err)
			if errors.Is(err, kube.ErrUnknownKind) || undiscovered && d.IgnoreFailingAPIServices {
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			d.resources[kind] = resource
			return err
		})
	}
	return group.Wait()
}

// resolve finds the resource of a kind, given its CRD in the input, if there is one.
func (d *deployment) resolve(ctx context.Context, kind schema.GroupVersionKind, definition *object.Object) (kube.Resource, error) {
	if definition == nil {
		return d.client.Resource(ctx, kind)
	}
	if resource, defined := kube.ResourceOf(definition, kind.Version); defined && resource.Plural != "" {
		return resource, nil
	}
	resource, err := d.client.Resource(ctx, kind)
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
