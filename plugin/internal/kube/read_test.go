package kube

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

func TestListPagesAndSurvivesExpiry(t *testing.T) {
	f := setUp(t)
	f.must(parallel.UntilError(t.Context(), make([]struct{}, pageSize+1), 16, func(ctx context.Context, i int, _ struct{}) error {
		_, err := f.admin.Create(ctx, ConfigMaps, f.configMap(strconv.Itoa(i)), WriteOptions{})
		return err
	}))
	for _, wantCalls := range []int{2, 3} {
		listing, err := f.client.List(t.Context(), ConfigMaps, Query{Namespace: f.ns, Labels: f.selector(), MetadataOnly: true})
		f.must(err)
		if len(listing.Objects) != pageSize+1 || len(f.calls()) != wantCalls || !listing.Objects[0].Is(object.ConfigMap) {
			t.Errorf("listed %d objects with %q", len(listing.Objects), f.calls())
		}
		f.proxy.Reset()
		f.proxy.Add(testcluster.Rule{Nth: 2, Fault: testcluster.Expired})
	}
}

func TestListFallsBackToKnownNamespaces(t *testing.T) {
	f := setUp(t)
	f.create(ConfigMaps, f.configMap("one"))
	f.restrict("list")
	for _, test := range []struct {
		fallback, forbidden []string
		found               string
	}{
		{fallback: []string{"(cluster)", f.ns, f.ns}, found: "one"},
		{fallback: []string{f.ns, "default"}, found: "one", forbidden: []string{"default"}},
		{fallback: []string{"default"}, forbidden: []string{""}},
		{forbidden: []string{""}},
	} {
		listing, err := f.client.List(t.Context(), ConfigMaps, Query{Labels: f.selector(), Fallback: test.fallback})
		f.must(err)
		if names(listing.Objects) != test.found || !slices.Equal(listing.Forbidden, test.forbidden) || apierrors.IsForbidden(listing.Refusal) != (test.forbidden != nil) {
			t.Errorf("with %q: found %q, forbidden %q, refusal %v", test.fallback, names(listing.Objects), listing.Forbidden, listing.Refusal)
		}
	}

	f.proxy.Reset()
	_, err := f.newClient(Options{ScopeToFallbackNamespaces: true}).List(t.Context(), ConfigMaps, Query{Fallback: []string{f.ns}})
	if calls := f.proxy.Calls(); err != nil || len(calls) != 1 || calls[0].Namespace != f.ns {
		t.Errorf("a confined list took %q: %v", f.calls(), err)
	}
}

func TestSearch(t *testing.T) {
	f := setUp(t)
	widgets, _ := f.serve(f.widgetCRD("Namespaced"))
	f.create(widgets, f.widget("widget"))
	f.create(ConfigMaps, f.configMap("map"))
	gone := schema.GroupVersionKind{Group: "gone.example.com", Kind: "Gone"}
	asked := []schema.GroupVersionKind{widgets.GroupVersionKind, widgets.GroupKind().WithVersion("v2"), object.Event.WithVersion(""), gone}

	found, err := f.client.Search(t.Context(), Search{Selector: f.selector(), Kinds: asked, AllKinds: true})
	f.must(err)
	if names(found.Objects) != "map widget" || found.Objects[1].GroupVersionKind() != widgets.GroupVersionKind {
		t.Errorf("found %s", found.Objects)
	}
	for _, call := range f.proxy.Calls() {
		if call.Resource == "events" || call.Resource == "componentstatuses" || strings.Contains(call.URI, widgets.Group+"/v2/") {
			t.Errorf("listed %s", call.URI)
		}
	}

	f.proxy.Add(testcluster.Rule{Match: testcluster.Matching("list", "widgets", ""), Fault: testcluster.Unavailable, Times: testcluster.Always})
	found, err = f.client.Search(t.Context(), Search{Selector: f.selector(), AllKinds: true})
	if err != nil || !slices.Contains(found.Unlisted, widgets.GroupKind()) {
		t.Errorf("a failing kind that was not asked for: %v", err)
	}
	found, err = f.newClient(Options{IgnoreFailingAPIServices: true}).Search(t.Context(), Search{Selector: f.selector(), Kinds: asked})
	if err != nil || !slices.Contains(found.Unlisted, widgets.GroupKind()) {
		t.Errorf("a failing kind that is to be ignored: %v", err)
	}
	if _, err = f.client.Search(t.Context(), Search{Selector: f.selector(), Kinds: asked}); !apierrors.IsServiceUnavailable(err) {
		t.Errorf("a failing kind that was asked for: %v", err)
	}
}

func TestLookupListsWhereThereAreMany(t *testing.T) {
	f := setUp(t)
	f.create(ConfigMaps, f.configMap("1"))
	var wanted []Wanted
	for i := range 50 {
		wanted = append(wanted, Wanted{ConfigMaps, f.ns, strconv.Itoa(i)})
	}
	lookUp := func(wanted []Wanted, wantCalls int) {
		t.Helper()
		f.proxy.Reset()
		found, err := f.client.Lookup(t.Context(), wanted, 4)
		if err != nil || names(found) != "1" || len(f.calls()) != wantCalls {
			t.Errorf("found %q with %d requests, want %d: %v", names(found), len(f.calls()), wantCalls, err)
		}
	}
	lookUp(wanted[:3], 3)
	lookUp(wanted, 2)
	f.restrict("get")
	lookUp(wanted, 51)
}

func TestNodes(t *testing.T) {
	f := setUp(t)
	if oldest, others, err := f.client.Nodes(t.Context()); oldest == "" || others != 0 || err != nil {
		t.Errorf("Nodes = %q, %d, %v", oldest, others, err)
	}
}
