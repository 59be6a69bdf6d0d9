package check

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// job makes a Job from NAME.yml. Annotations are "key=value", without kapp's prefix unless they have another.
func job(name string, annotations ...string) *object.Object {
	o := object.New(map[string]any{"apiVersion": "batch/v1", "kind": "Job"})
	o.SetName(name)
	o.SetNamespace("shop")
	o.Source.Position = object.Position{File: name + ".yml", Line: 3}
	for _, annotation := range annotations {
		key, value, _ := strings.Cut(annotation, "=")
		if !strings.Contains(key, "/") {
			key = object.Prefix + key
		}
		o.SetAnnotation(key, value)
	}
	return o
}

func in(group string) string    { return "change-group=" + group }
func after(group string) string { return "change-rule=upsert after upserting " + group }

func upserts(objects ...*object.Object) []graph.Node {
	nodes := make([]graph.Node, len(objects))
	for i, o := range objects {
		nodes[i].Object = o
	}
	return nodes
}

func summarise(nodes []graph.Node) *graph.Summary {
	g, _ := graph.Build(nodes, graph.Options{})
	return g.Summary()
}

// expect wants one finding for each "severity code: part of its text".
func expect(t *testing.T, name string, findings Findings, wanted ...string) {
	t.Helper()
	fits := func(f Finding, want string) bool {
		kind, text, _ := strings.Cut(want, ": ")
		return kind == string(f.Severity)+" "+string(f.Code) && strings.Contains(f.String(), text) && f.Remedy != ""
	}
	if !slices.EqualFunc(findings, wanted, fits) {
		t.Errorf("%s: want %q, got %#v", name, wanted, findings)
	}
}

func TestCycleText(t *testing.T) {
	_, findings := Order(upserts(job("a", in("a"), after("b")), job("b", in("b"), "change-rule.x=upsert after upserting a")), graph.Options{})
	const a, b = "job/a (batch/v1) namespace: shop", "job/b (batch/v1) namespace: shop"
	want := "Detected cycle while ordering changes: [" + a + "] -> [" + b + "] -> [" + a + "] (found repeated: " + a + ")\n" +
		"  upsert " + a + " waits for upsert " + b + ": upsert after upserting b (annotation kapp.k14s.io/change-rule) at a.yml:3\n" +
		"  upsert " + b + " waits for upsert " + a + ": upsert after upserting a (annotation kapp.k14s.io/change-rule.x) at b.yml:3\n" +
		"Remove one of these rules, or move it to a Config binding with ignoreIfCyclical"
	if err := findings.Err(); err == nil || err.Error() != want {
		t.Fatalf("got %v\nwant %s", err, want)
	}
	if f := findings[0]; f.Position.String() != "a.yml:3" || strings.Contains(f.OneLine(), "\n") {
		t.Errorf("position %s, one line %q", f.Position, f.OneLine())
	}
}

func TestOrder(t *testing.T) {
	everything := func(*object.Object) bool { return true }
	config := object.Position{File: "config.yml", Line: 9}
	for name, c := range map[string]struct {
		nodes []graph.Node
		opts  graph.Options
		want  []string
	}{
		"all problems together": {
			nodes: upserts(job("a", in("a b")), job("b", "change-rule=after a"), job("c", in("c"), after("c")), job("d", in("d"), after("d"))),
			want:  []string{"error malformed-group: a.yml:3: ", "error malformed-rule: four words", "error cycle: job/c", "error cycle: job/d"},
		},
		"a settled cycle": {
			nodes: []graph.Node{{Object: job("a", in("a"), after("a")), Unchanged: true, Settled: true}},
			want:  []string{"warning cycle: a fresh deploy would fail"},
		},
		"an unready cycle": {
			nodes: []graph.Node{{Object: job("a", in("a"), after("a")), Unchanged: true}},
			want:  []string{"error cycle"},
		},
		"a typo": {
			nodes: upserts(job("a", in("example.com/migrations")), job("b", after("example.com/migratoins"))),
			want:  []string{`warning dangling-group: did you mean "example.com/migrations"?`},
		},
		"every way to be declared": {
			nodes: append(upserts(
				job("a", after("x"), "optional-groups=w, x"), job("b", after("aside")), job("c", after("pruned")), job("d", after("bound")),
				job("e", after(graph.BuiltInPrefix+"crds")), job("f", "change-rule=upsert after deleting gone"), job("g", "change-rules=nonsense"),
			), graph.Node{Object: job("old", in("pruned"), after("gone")), Action: graph.Delete}),
			opts: graph.Options{
				Bystanders: []*object.Object{job("aside", in("aside"), "change-rule=nonsense")},
				Bindings:   []graph.Binding{{Matches: func(*object.Object) bool { return false }, Group: "bound"}},
			},
		},
		"a binding's mistakes are reported once": {
			nodes: upserts(job("a"), job("b")),
			opts:  graph.Options{Bindings: []graph.Binding{{Matches: everything, Rules: []string{"nonsense", "upsert after upserting x"}, Position: config}}},
			want:  []string{"error malformed-rule: config.yml:9: ", "warning dangling-group: config.yml:9: "},
		},
		"a malformed live copy can be deleted": {
			nodes: []graph.Node{{Object: job("a", "change-rule=nonsense"), Action: graph.Delete}},
			want:  []string{"warning malformed-rule: ignored"},
		},
	} {
		_, findings := Order(c.nodes, c.opts)
		expect(t, name, findings, c.want...)
	}
}

func TestRulesAgreesWithOrder(t *testing.T) {
	for want, o := range map[string]*object.Object{
		"error malformed-rule":  job("a", after("{nome}")),
		"error malformed-group": job("a", in("")),
		"error cycle":           job("a", in("g-{name}"), "change-rule=upsert before upserting g-a"),
		"warning delete-cycle":  job("a", in("g"), "change-rule=delete after deleting g"),
	} {
		expect(t, want, Rules(o, job("a")), want)
		expect(t, want+", there already", Rules(o, o))
		if _, findings := Order(upserts(o), graph.Options{}); !slices.Equal(findings, Rules(o, nil)) {
			t.Errorf("the plugin says %v, the webhook %v", findings, Rules(o, nil))
		}
	}
}

func TestSummary(t *testing.T) {
	db, web := job("db", in("db")), job("web", in("web"), after("db"))
	good := summarise(upserts(db, web))
	alone := summarise(upserts(web))
	loop := upserts(job("db", in("db"), after("web")), web)
	settledLoop := slices.Clone(loop)
	settledLoop[0].Unchanged, settledLoop[0].Settled = true, true
	class := func(c graph.Class) *graph.Summary {
		c.Op = graph.OpUpsert
		return &graph.Summary{Version: graph.SummaryVersion, Classes: []graph.Class{c}}
	}

	expect(t, "good", Summary(good, nil))
	expect(t, "removed", Summary(nil, good))
	expect(t, "unchanged", Summary(alone, alone))
	expect(t, "malformed", Summary(class(graph.Class{Groups: []string{"a b"}, Rules: []string{"x"}}), nil), "error malformed-rule", "error malformed-group")
	expect(t, "cycle", Summary(summarise(loop), good), "error cycle: [objects in db] -> [objects in web] -> [objects in db]")
	expect(t, "cycle through an unchanged object", Summary(summarise(settledLoop), good))
	expect(t, "optional cycle", Summary(class(graph.Class{Groups: []string{"a"}, OptionalRules: []string{"upsert after upserting a"}}), nil))
	expect(t, "one group on both sides of another", Summary(summarise(upserts(
		job("a", in("g1"), "change-rule=upsert before upserting g2"), job("b", in("g1"), after("g2")), job("c", in("g2")))), nil))
	expect(t, "typo", Summary(summarise(upserts(db, job("web", after("bd")))), good), `error dangling-group: did you mean "db"?`)
	expect(t, "optional group", Summary(summarise(upserts(job("web", after("x"), "optional-groups=x"))), nil))
	expect(t, "deleting target", Summary(summarise(upserts(job("web", "change-rule=delete before deleting x"))), nil), "warning dangling-group")
	expect(t, "the group has gone", Summary(alone, good), "warning dangling-group")
	expect(t, "the group went earlier", Summary(alone, alone.AtRest()))
	expect(t, "taking over from kapp", Summary(alone.AtRest(), nil), "warning dangling-group")
}

func TestAgainstSummary(t *testing.T) {
	db, web, smoke := job("db", in("db")), job("web", in("web"), after("db")), job("smoke", in("smoke"), after("web"))
	app := summarise(upserts(db, web, smoke)).AtRest()

	expect(t, "no summary", AgainstSummary(job("x", after("nothing")), nil, nil))
	expect(t, "a good rule", AgainstSummary(job("x", after("web")), nil, app))
	expect(t, "typo", AgainstSummary(job("x", after("wbe")), job("x"), app), `error dangling-group: did you mean "web"?`)
	expect(t, "an old typo", AgainstSummary(job("x", after("wbe"), in("x")), job("x", after("wbe")), app))
	expect(t, "optional", AgainstSummary(job("x", after("wbe"), "optional-groups=wbe"), nil, app))
	expect(t, "a rule closes a cycle", AgainstSummary(job("db", in("db"), after("smoke")), db, app),
		"error cycle: [job/db (batch/v1) namespace: shop] -> [objects in smoke] -> [objects in web] -> [job/db")
	expect(t, "a group closes a cycle", AgainstSummary(job("smoke", in("db"), after("web")), smoke, app), "error cycle")
	expect(t, "its old self is no part of a cycle", AgainstSummary(job("web", in("db"), after("smoke")), web, app))

	announced := job("db", in("db"), after("smoke"))
	expect(t, "the summary has it", AgainstSummary(announced, db, summarise(upserts(announced, web, smoke))))

	expect(t, "no app, declared nearby", AgainstNamespace(job("x", after("web")), nil, []*graph.Summary{nil, app}))
	expect(t, "no app, undeclared", AgainstNamespace(job("x", after("wbe")), nil, []*graph.Summary{app}), `warning dangling-group: "web"`)

	finding := AgainstSummary(announced, db, app)[0]
	if warning := Provisional(finding); !SettledBySummary(warning[:256]) || SettledBySummary(finding.OneLine()) || strings.Contains(warning, "\n") {
		t.Errorf("a dry run's warning is not told from others: %s", warning)
	}
}
