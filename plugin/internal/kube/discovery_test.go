package kube

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

var crds = Resource{GroupVersionKind: object.CustomResourceDefinition.WithVersion("v1"), Plural: "customresourcedefinitions"}

func (f *fixture) widgetCRD(scope string) *object.Object {
	const version = "served: true, schema: {openAPIV3Schema: {type: object}}"
	return f.parse(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$NS.example.com},
		spec: {group: $NS.example.com, scope: ` + scope + `, names: {kind: Widget, plural: widgets},
		versions: [{name: v1, storage: false, ` + version + `}, {name: v2, storage: true, ` + version + `}]}}`)
}

// serve creates a CRD and returns its v1 once discovery has it.
func (f *fixture) serve(crd *object.Object) (Resource, *object.Object) {
	created := f.create(crds, crd)
	want, _ := ResourceOf(crd, "v1")
	f.eventually("the kind is served", func() bool {
		resources, _, err := f.admin.Resources(f.Context())
		f.must(err)
		return slices.ContainsFunc(resources, func(r Resource) bool { return r.GroupKind() == want.GroupKind() && r.Namespaced == want.Namespaced })
	})
	return want, created
}

func (f *fixture) widget(name string) *object.Object {
	widget := f.configMap(name)
	widget.Content["apiVersion"], widget.Content["kind"] = f.ns+".example.com/v1", "Widget"
	return widget
}

func (f *fixture) resolveCommonKinds(c *Client) {
	kinds := []schema.GroupVersionKind{object.Secret.WithVersion("v1"), object.Deployment.WithVersion("v1"), object.Job.WithVersion("")}
	for _, kind := range kinds {
		r, err := c.Resource(f.Context(), kind)
		if err != nil || r.Version != "v1" || !r.Namespaced || !r.Supports("watch") {
			f.Fatalf("Resource(%s) = %+v, %v", kind, r, err)
		}
	}
}

func TestDiscoveryIsCached(t *testing.T) {
	f, opts := setUp(t), Options{CacheDir: t.TempDir()}
	f.resolveCommonKinds(f.newClient(opts))
	if calls := f.calls(); len(calls) != 2 {
		t.Errorf("a cold cache took %q", calls)
	}
	f.proxy.Reset()
	f.resolveCommonKinds(f.newClient(opts))
	if calls := f.calls(); len(calls) != 0 {
		t.Errorf("a warm cache took %q", calls)
	}

	cached := filepath.Join(string(newDiskCache(opts.CacheDir, f.client.Host())), "apps", "v1", "serverresources.json")
	f.must(os.Truncate(cached, 10))
	f.resolveCommonKinds(f.newClient(opts))

	_, err := f.newClient(opts).Resource(t.Context(), schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Absent"})
	if !errors.Is(err, ErrUnknownKind) || err.Error() != "Expected to find kind 'apps/v1/Absent', but did not" {
		t.Errorf("for an unknown kind: %v", err)
	}
}

func TestCacheIsSharedWithKubectl(t *testing.T) {
	f, opts := setUp(t), Options{CacheDir: t.TempDir()}
	kubeconfig := filepath.Join(t.TempDir(), "config")
	f.must(f.proxy.Access.WriteKubeconfig(kubeconfig))
	askAsKubectl := func(cacheDir string) {
		flags := genericclioptions.NewConfigFlags(false)
		flags.KubeConfig, flags.CacheDir = &kubeconfig, &cacheDir
		kubectl, err := flags.ToDiscoveryClient()
		f.must(err)
		_, err = kubectl.ServerGroups()
		f.must(err)
		for _, gv := range []string{"v1", "apps/v1", "batch/v1"} {
			_, err = kubectl.ServerResourcesForGroupVersion(gv)
			f.must(err)
		}
	}

	askAsKubectl(opts.CacheDir)
	f.proxy.Reset()
	f.resolveCommonKinds(f.newClient(opts))
	if calls := f.calls(); len(calls) != 0 {
		t.Errorf("kubectl's cache left us %q to ask", calls)
	}

	opts.CacheDir = t.TempDir()
	f.resolveCommonKinds(f.newClient(opts))
	f.proxy.Reset()
	askAsKubectl(opts.CacheDir)
	if calls := f.calls(); len(calls) != 0 {
		t.Errorf("our cache left kubectl %q to ask", calls)
	}
}

func TestStaleCacheIsNotBelieved(t *testing.T) {
	f, opts := setUp(t), Options{CacheDir: t.TempDir()}
	widgets, crd := f.serve(f.widgetCRD("Namespaced"))
	_, err := f.newClient(opts).Resource(t.Context(), widgets.GroupVersionKind)
	f.must(err)

	f.delete(crds, crd)
	f.eventually("the kind is unknown", func() bool {
		_, err := f.newClient(opts).Resource(t.Context(), widgets.GroupVersionKind)
		return errors.Is(err, ErrUnknownKind)
	})
	f.serve(f.widgetCRD("Cluster"))
	if r, err := f.newClient(opts).Resource(t.Context(), widgets.GroupVersionKind); err != nil || r.Namespaced {
		t.Errorf("after the kind came back cluster-scoped: %+v, %v", r, err)
	}
}

func TestObjectsAreFollowedToAVersionThatRemains(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	v1, crd := f.serve(f.widgetCRD("Namespaced"))
	widget := f.create(v1, f.widget("one"))
	versions := crd.Maps("spec", "versions")
	versions[0]["served"] = false
	_, err := f.admin.Patch(ctx, crds, "", crd.Name(), map[string]any{"spec": map[string]any{"versions": versions}}, WriteOptions{})
	f.must(err)

	f.eventually("the list moves to v2", func() bool {
		listing, err := f.client.List(ctx, v1, Query{})
		f.must(err)
		return listing.Resource.Version == "v2" && names(listing.Objects) == "one"
	})
	_, err = f.client.Delete(ctx, v1, widget, WriteOptions{})
	f.must(err)
	v2, _ := ResourceOf(crd, "v2")
	if live, err := f.client.Get(ctx, v2, f.ns, "one"); live != nil || err != nil {
		t.Errorf("after the delete: %v, %v", live, err)
	}
}

// withoutAggregation asks as if the server had no aggregated discovery.
type withoutAggregation struct{ next http.RoundTripper }

func (t withoutAggregation) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Accept", "application/json")
	return t.next.RoundTrip(req)
}

func TestDiscoveryOnAnOldServer(t *testing.T) {
	f := setUp(t)
	cfg := cluster.Admin.Config()
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper { return withoutAggregation{next} })
	client, err := New(cfg, Options{})
	f.must(err)
	f.resolveCommonKinds(client)
}

func TestBrokenAggregatedAPIMattersOnlyToItsUsers(t *testing.T) {
	if cluster.Attached() {
		t.Skip("a broken API would keep a shared cluster from deleting namespaces")
	}
	f, ctx := setUp(t), t.Context()
	services := Resource{GroupVersionKind: object.APIService.WithVersion("v1"), Plural: "apiservices"}
	f.create(services, f.parse(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.$NS.example.com},
		spec: {group: $NS.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: $NS, name: absent}}}`))
	broken := f.widget("one").GroupVersionKind()
	f.eventually("a search of all kinds notes the broken API", func() bool {
		found, err := f.client.Search(ctx, Search{Selector: f.selector(), AllKinds: true})
		f.must(err)
		return slices.Contains(found.Undiscovered, broken.GroupVersion())
	})

	search := Search{Selector: f.selector(), Kinds: []schema.GroupVersionKind{broken.GroupKind().WithVersion("")}}
	_, err := f.client.Search(ctx, search)
	if err == nil || !strings.HasPrefix(err.Error(), "unable to retrieve the complete list of server APIs: "+broken.GroupVersion().String()) {
		t.Errorf("searching one of its kinds: %v", err)
	}
	found, err := f.newClient(Options{IgnoreFailingAPIServices: true}).Search(ctx, search)
	if err != nil || !slices.Contains(found.Unlisted, broken.GroupKind()) {
		t.Errorf("ignoring it: %v", err)
	}
}
