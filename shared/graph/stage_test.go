package graph

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func at(phase Phase, wave, step int) trait {
	return func(n *Node) { n.Stage = Stage{Phase: phase, Wave: wave, Step: step} }
}

func wave(number int) trait { return at(Objects, number, 0) }

func TestStages(t *testing.T) {
	pre, post := node("Job", "pre", at(PreHooks, 0, 1)), node("Job", "post", at(PostHooks, 0, 1))
	crd := node("CustomResourceDefinition", "crd", at(ChartCRDs, 0, 0), set("spec.group", "example.com"), set("spec.names.kind", "Widget"))
	for name, c := range map[string]struct {
		nodes []Node
		opts  Options
		want  []string
	}{
		"phases": {
			nodes: []Node{node("Secret", "left", deleted, at(Leftovers, 0, 0)), post, node("Service", "old", deleted), node("Service", "new"), pre, crd},
			want:  []string{"crd < pre", "pre < new", "pre < old", "new < post", "old < post", "post < left"},
		},
		"pods wait for crds/": {
			nodes: []Node{crd, node("Deployment", "operator", inPod("containers", "[{name: a}]"))},
			want:  []string{"crd < operator"},
		},
		"early post- hooks still follow the pre- hooks": {
			nodes: []Node{pre, node("Service", "app"), post}, opts: Options{EarlyPostHooks: true},
			want: []string{"pre < post", "app | post"},
		},
		"weights win over the order of kinds": {
			nodes: []Node{node("ConfigMap", "cm", at(PreHooks, 1, 2)), pre, node("ServiceAccount", "account")},
			want:  []string{"pre < cm", "cm < account"},
		},
		"a hook follows its Namespace and its CRD": {
			nodes: []Node{
				node("Widget", "hook", at(PreHooks, 0, 1)), node("Namespace", "shop"), node("Service", "app"),
				node("CustomResourceDefinition", "crd", set("spec.group", "example.com"), set("spec.names.kind", "Widget")),
			},
			want: []string{"shop < hook", "crd < hook", "hook < app"},
		},
		"a rule wins, for its own pairs": {
			nodes: []Node{node("Job", "migrate", at(PreHooks, 0, 1), after("db")), node("Service", "db", in("db")), node("Service", "web")},
			want:  []string{"db < migrate", "migrate < web"},
		},
		"waves go up, and are deleted downwards": {
			nodes: []Node{
				node("Service", "high", wave(10)), node("Service", "a"), node("Service", "b"), node("Service", "low", wave(-1)),
				node("Service", "old-low", deleted, wave(-1)), node("Service", "old-high", deleted, wave(3)),
			},
			want: []string{"low < a", "a | b", "b < high", "high < old-high", "old-high < old-low"},
		},
	} {
		t.Run(name, func(t *testing.T) { expectOrder(t, mustBuild(t, c.nodes, c.opts), c.want...) })
	}
}

// staged reports whether the stages alone ask for b to follow a.
func staged(a, b Node) bool {
	switch {
	case a.Stage.Phase != Objects || b.Stage.Phase != Objects, a.Action == Upsert && b.Action == Upsert:
		return a.Stage.Compare(b.Stage) < 0
	case a.Action == Delete && b.Action == Delete:
		return a.Stage.Wave > b.Stage.Wave
	}
	return false
}

func TestRandomStages(t *testing.T) {
	for seed := range uint64(600) {
		r := rand.New(rand.NewPCG(seed, 2))
		nodes := make([]Node, 2+r.IntN(9))
		for i := range nodes {
			nodes[i] = node("Node", strconv.Itoa(i), in(fmt.Sprint("g", i)), at(PreHooks+Phase(r.IntN(4)), r.IntN(3)-1, 0))
			if r.IntN(4) == 0 {
				deleted(&nodes[i])
			}
		}
		// Rules lead from a lower number to a higher one, so they have no cycle of their own.
		var required [][2]int
		contradicted := false
		for range r.IntN(4) {
			b := 1 + r.IntN(len(nodes)-1)
			a := r.IntN(b)
			rule(Rule{Action: nodes[b].Action, Target: nodes[a].Action, Group: fmt.Sprint("g", a)}.String())(&nodes[b])
			required, contradicted = append(required, [2]int{a, b}), contradicted || !staged(nodes[a], nodes[b])
		}
		g := mustBuild(t, nodes, Options{})
		if walked := walkAll(g); walked != len(nodes) {
			t.Fatalf("seed %d: a cycle stops the walk after %d of %d nodes", seed, walked, len(nodes))
		}
		for a := range nodes {
			follows := g.Downstream(a)
			for b := range nodes {
				// A pair gives way only where it would close a cycle itself.
				holds := !contradicted || !g.Downstream(b)[a]
				if !follows[b] && (slices.Contains(required, [2]int{a, b}) || holds && staged(nodes[a], nodes[b])) {
					t.Fatalf("seed %d: %d (%+v) does not follow %d (%+v), with the rules %v", seed, b, nodes[b].Stage, a, nodes[a].Stage, required)
				}
			}
			if slices.ContainsFunc(g.Before(a), func(d Dependency) bool { return d.Reason.Text == "" }) {
				t.Fatalf("seed %d: an edge to %d has no reason", seed, a)
			}
		}
	}
}

func TestEdgesOfStagesGrowWithObjects(t *testing.T) {
	const n = 200
	hooks := many(n, "Job", "hook")
	for i := range hooks {
		at(PreHooks, 0, i+1)(&hooks[i])
	}
	for name, pre := range map[string][]Node{
		"one at a time":  hooks,
		"against a rule": many(n, "Job", "hook", at(PreHooks, 0, 0), after("db")),
	} {
		nodes := slices.Concat(pre, many(n, "Service", "db", in("db")), many(n, "Service", "web", wave(1)),
			many(n, "Service", "old", deleted), many(n, "Job", "post", at(PostHooks, 0, 0)))
		g := mustBuild(t, nodes, Options{})
		if edges := len(slices.Collect(g.Edges())); edges > 10*len(nodes) {
			t.Errorf("%s: %d edges for %d objects", name, edges, len(nodes))
		}
		expectOrder(t, g, "hook0 < web199", "db199 < web0", "old0 < post199")
	}
}
