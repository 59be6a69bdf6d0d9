package prepare

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestPlace(t *testing.T) {
	const (
		bare  = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n---\n"
		in    = "apiVersion: v1\nkind: Secret\nmetadata: {name: b, namespace: x}\n---\n"
		node  = "apiVersion: v1\nkind: Node\nmetadata: {name: c, namespace: x}\n---\n"
		thing = "apiVersion: x.io/v1\nkind: Thing\nmetadata: {name: t, namespace: x}\n---\n"
		crd   = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: d}\nspec: {group: x.io, names: {kind: Thing}, scope: Cluster, "
	)
	for name, c := range map[string]struct {
		input         string
		placement     Placement
		want, failure string
	}{
		"default":  {input: bare + in + node, want: "home x -"},
		"into":     {input: bare + in + node, placement: Placement{Into: "i"}, want: "i i -"},
		"map":      {input: bare + in + node, placement: Placement{Map: map[string]string{"home": "x", "x": "y"}}, want: "x y -"},
		"into map": {input: in, placement: Placement{Into: "i", Map: map[string]string{"i": "j"}}, want: "j"},
		"unmapped": {input: in, placement: Placement{Map: map[string]string{"a": "b"}}, want: "x", failure: "app.yml:3: Expected to find mapped namespace for 'x'"},
		"unknown":  {input: thing, want: "x", failure: "app.yml:2: Expected to find kind 'x.io/v1/Thing', but did not"},
		"CRD":      {input: thing + crd + "versions: [name: v1]}", want: "- -"},
		"stub CRD": {input: thing + crd + "}", want: "- -"},
		"version":  {input: thing + crd + "versions: [name: v2]}", want: "x -", failure: "Expected to find kind"},
		"same":     {input: bare + strings.Replace(bare, "name: a", "name: a, namespace: home", 1), want: "home"},
		"differing": {
			input: bare + "type: other\n" + bare, want: "home",
			failure: "Uniqueness errors:\n- Found resource 'secret/a (v1) namespace: home' multiple times with different content; the first is at app.yml:1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.placement.Default = "home"
			c.placement.Scope = func(kind schema.GroupVersionKind) (bool, bool) {
				namespaced, _ := OfflineScope(kind)
				return namespaced, kind.Kind != "Thing"
			}
			placed, findings := Place(parseAll(t, c.input), c.placement)
			var namespaces []string
			for _, o := range placed {
				namespaces = append(namespaces, max(o.Namespace(), "-"))
			}
			wantEqual(t, strings.Join(namespaces, " "), c.want)
			wantError(t, findings.Err(), c.failure)
		})
	}
}

// wantError expects no error if text is empty.
func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if (err != nil) != (text != "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q", err, text)
	}
}

func TestAllowed(t *testing.T) {
	objects := parseAll(t, "apiVersion: v1\nkind: Secret\nmetadata: {name: a, namespace: x}\n---\napiVersion: v1\nkind: Node\nmetadata: {name: b}")
	const outside = "Validation errors:\n- Resource 'secret/a (v1) namespace: x' is outside of allowed namespaces"
	wantError(t, Allowed{Namespaces: []string{"x"}, Cluster: true}.Check(objects), "")
	wantError(t, Allowed{AllNamespaces: true, Cluster: true}.Check(objects), "")
	wantError(t, Allowed{Cluster: true}.Check(objects), outside)
	wantError(t, Allowed{AllNamespaces: true, Namespaces: []string{"y"}}.Check(objects), outside)
	wantError(t, Allowed{AllNamespaces: true}.Check(objects), "Cluster level resource 'node/b (v1) cluster' is not allowed")
}
