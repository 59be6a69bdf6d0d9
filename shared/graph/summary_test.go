package graph

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// storedSummary is the format as released. Records hold it, so it must stay readable.
const storedSummary = `{"version":1,"classes":[` +
	`{"op":"delete","groups":["old"]},` +
	`{"op":"keep","groups":["change-groups.kapp.k14s.io/namespaces","change-groups.kapp.k14s.io/namespaces-shop"]},` +
	`{"op":"upsert","groups":["web"],"rules":["upsert after upserting change-groups.kapp.k14s.io/namespaces-shop","upsert after upserting db"],` +
	`"optionalRules":["upsert before upserting late"],"optionalGroups":["db"]}],"declared":["late"]}`

func TestSummaryFormat(t *testing.T) {
	nodes := many(3, "Deployment", "web", in("web"), after("db"), annotated(object.AnnotationOptionalGroups, " db, "))
	nodes = append(nodes, node("Namespace", "shop", settled), node("Node", "old", in("old"), deleted), node("Node", "plain"))
	bindings := []Binding{{Matches: named(), Group: "late"}, optional("upsert before upserting late", "web0", "web1", "web2")}
	summary := mustBuild(t, nodes, Options{Bindings: bindings}).Summary()
	if encoded, err := json.Marshal(summary); err != nil || string(encoded) != storedSummary {
		t.Errorf("got %s, %v\nwant %s", encoded, err, storedSummary)
	}
	var decoded Summary
	if err := json.Unmarshal([]byte(storedSummary), &decoded); err != nil || !decoded.Equal(summary) {
		t.Errorf("read back %+v, %v", decoded, err)
	}
}

func TestSummaryAtRestEqualsThatOfARerun(t *testing.T) {
	app := func(traits ...trait) []Node {
		return []Node{node("Job", "job", append(traits, in("job"))...), node("Deployment", "web", append(traits, after("job"))...)}
	}
	deployed := mustBuild(t, slices.Concat(app(), []Node{node("Namespace", "shop", deleted, in("old"))}), Options{}).Summary()
	rerun := mustBuild(t, app(settled), Options{}).Summary()
	partial := mustBuild(t, app(settled)[1:], Options{Bystanders: []*object.Object{app()[0].Object}}).Summary()
	if deployed.Equal(rerun) || deployed.Equal(nil) {
		t.Error("the summary of a deploy should show its changes")
	}
	if !deployed.AtRest().Equal(rerun.AtRest()) || !deployed.AtRest().Equal(partial.AtRest()) {
		t.Errorf("at rest %+v\nrerun %+v\npartial %+v", deployed.AtRest(), rerun.AtRest(), partial.AtRest())
	}
}

func FuzzSummary(f *testing.F) {
	f.Add([]byte(storedSummary))
	f.Add([]byte(`{"classes":[{"op":"upsert","groups":["b","a","a"],"rules":["upsert after upserting a","upsert after upserting a",""]},{}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var s Summary
		if json.Unmarshal(data, &s) != nil {
			return
		}
		rest := s.AtRest()
		if !rest.Equal(rest.AtRest()) {
			t.Error("a summary at rest moves")
		}
		o := node("Job", "job", in("a"), after("b"), rule("upsert before upserting web")).Object
		for _, problem := range slices.Concat(s.Review(nil), s.Review(rest), s.Admit(o, nil)) {
			if problem.Kind == Cycle && len(problem.Loop) == 0 {
				t.Error("a cycle has no steps")
			}
		}
	})
}
