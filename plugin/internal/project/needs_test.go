package project

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/projectfile"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func manifest(apiVersion, kind, namespace, name string, annotations ...string) *object.Object {
	o := object.New(map[string]any{"apiVersion": apiVersion, "kind": kind})
	o.SetName(name)
	o.SetNamespace(namespace)
	for _, key := range annotations {
		o.SetAnnotation(key, "")
	}
	return o
}

func definition(group string, annotations ...string) *object.Object {
	o := manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "widgets."+group, annotations...)
	o.Content["spec"] = map[string]any{
		"group": group, "names": map[string]any{"kind": "Widget"}, "versions": []any{map[string]any{"name": "v1", "served": true}},
	}
	return o
}

// appsWith returns the apps a, b, c and so on.
func appsWith(objects ...[]*object.Object) (apps []contents, specs []projectfile.App) {
	for i, own := range objects {
		specs = append(specs, projectfile.App{Name: string(rune('a' + i))})
		apps = append(apps, contents{App: specs[i], objects: own})
	}
	return apps, specs
}

func list(objects ...*object.Object) []*object.Object { return objects }

func need(earlier, later int, optional bool) graph.Need {
	return graph.Need{Earlier: []int{earlier}, Later: []int{later}, Optional: optional}
}

func TestFindClaims(t *testing.T) {
	plain, ofChart := definition("x.io"), definition("x.io", object.AnnotationChartCRD)
	for name, c := range map[string]struct {
		a, b           *object.Object
		needs          []graph.Need
		owner          int
		want, findings int
	}{
		"twice":                             {a: plain, b: plain, owner: -1, want: 0, findings: 1},
		"a reference claims nothing":        {a: definition("x.io", object.AnnotationExists), b: plain, owner: -1, want: 1},
		"crds/ gives way":                   {a: ofChart, b: plain, owner: 0, want: 1},
		"of two charts, the first":          {a: ofChart, b: ofChart, owner: -1, want: 0},
		"of two charts, the one needed":     {a: ofChart, b: ofChart, needs: []graph.Need{need(1, 0, false)}, owner: -1, want: 1},
		"of two charts, the one who has it": {a: ofChart, b: ofChart, needs: []graph.Need{need(1, 0, false)}, owner: 0, want: 0},
	} {
		apps, specs := appsWith(list(c.a), list(c.b))
		declared, _ := order(specs, graph.Upsert, c.needs)
		claims, findings := findClaims(apps, declared, func(app int, _ object.Key) bool { return app == c.owner })
		if got := claims[plain.Key()].app; got != c.want || len(findings) != c.findings {
			t.Errorf("%s: app %d has it, with findings %v", name, got, findings)
		}
	}
}

func TestInferNeeds(t *testing.T) {
	namespace, widget := manifest("v1", "Namespace", "", "shop"), manifest("x.io/v1", "Widget", "other", "w")
	for name, c := range map[string]struct {
		a, b, liveOfB []*object.Object
		record, want  string
	}{
		"unrelated":             {a: list(widget), b: list(namespace)},
		"its own kind":          {a: list(widget, definition("x.io")), b: list(namespace)},
		"a kind, once":          {a: list(widget, manifest("x.io/v1", "Widget", "other", "v")), b: list(definition("x.io")), want: "[1]<[0] false;"},
		"a kind that exists":    {a: list(widget), b: list(definition("x.io")), liveOfB: list(definition("x.io")), want: "[1]<[0] true;"},
		"a namespace":           {a: list(manifest("v1", "Secret", "shop", "s")), b: list(namespace), want: "[1]<[0] false;"},
		"that of its record":    {record: "shop", b: list(namespace), want: "[1]<[0] false;"},
		"that of its reference": {a: list(manifest("v1", "Secret", "shop", "s", object.AnnotationExists)), b: list(namespace), want: "[1]<[0] true;"},
	} {
		apps, specs := appsWith(c.a, c.b)
		apps[0].recordNamespace, apps[1].live = c.record, c.liveOfB
		declared, _ := order(specs, graph.Upsert, nil)
		claims, _ := findClaims(apps, declared, func(int, object.Key) bool { return false })
		var got strings.Builder
		for _, n := range inferNeeds(apps, claims) {
			fmt.Fprintf(&got, "%v<%v %t;", n.Earlier, n.Later, n.Optional)
		}
		if got.String() != c.want {
			t.Errorf("%s: the needs are %q, want %q", name, got.String(), c.want)
		}
	}
}

func TestOrder(t *testing.T) {
	for name, c := range map[string]struct {
		needs []graph.Need
		want  []int
		cycle bool
	}{
		"a chain":                      {needs: []graph.Need{need(2, 1, false), need(1, 0, false)}, want: []int{2, 1, 0}},
		"reversed":                     {needs: reversed([]graph.Need{need(2, 1, false), need(1, 0, false)}), want: []int{0, 1, 2}},
		"an optional need gives way":   {needs: []graph.Need{need(0, 2, true), need(2, 1, false), need(1, 0, false)}, want: []int{2, 1, 0}},
		"the first optional need wins": {needs: []graph.Need{need(1, 0, true), need(0, 1, true), need(0, 2, true)}, want: []int{1, 0, 2}},
		"only the pair in a cycle goes": {
			needs: []graph.Need{need(0, 1, false), {Earlier: []int{1, 2}, Later: []int{0}, Optional: true}}, want: []int{2, 0, 1},
		},
		"a cycle": {needs: []graph.Need{need(0, 1, false), need(1, 0, false)}, cycle: true},
	} {
		_, specs := appsWith(nil, nil, nil)
		g, findings := order(specs, graph.Upsert, c.needs)
		if c.cycle {
			if len(findings) != 1 || !strings.Contains(findings[0].Message, "a -> b") {
				t.Errorf("%s: the findings are %v", name, findings)
			}
			continue
		}
		p := &clusterPlan{order: g, nodes: []*node{{}, {}, {}}}
		if got := p.sequence(); !slices.Equal(got, c.want) || len(findings) > 0 {
			t.Errorf("%s: the order is %v with findings %v, want %v", name, got, findings, c.want)
		}
	}
}

func TestReadAllShowsEachAppTheAPIsThatItMayFollow(t *testing.T) {
	// App 1 defines a kind only where it sees that of app 0. App 3 may follow none.
	read := func(app int, apis []string) []*object.Object {
		switch {
		case app == 0:
			return list(definition("x.io"), definition("served.io"), definition("referred.io", object.AnnotationExists))
		case app == 1 && slices.Contains(apis, "x.io/v1"):
			return list(definition("y.io"))
		}
		return nil
	}
	apis, definitions := readAll(4, []string{"served.io/v1", "served.io/v1/Widget"}, func(app, other int) bool { return other < app && app != 3 }, read)
	const want = "[[] [x.io/v1 x.io/v1/Widget] [x.io/v1 x.io/v1/Widget y.io/v1 y.io/v1/Widget] []]"
	if got := fmt.Sprint(apis); got != want || len(definitions) != 3 {
		t.Errorf("the APIs are %s, with the CRDs %v", got, definitions)
	}
}
