package graph

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func many(count int, kind, prefix string, traits ...trait) []Node {
	nodes := make([]Node, count)
	for i := range nodes {
		nodes[i] = node(kind, prefix+strconv.Itoa(i), traits...)
	}
	return nodes
}

type shape struct {
	name string
	make func(n int) ([]Node, Options)
}

// shapes have about 2n objects each, and ask for about n² pairs.
var shapes = []shape{
	{"group after group", func(n int) ([]Node, Options) {
		return slices.Concat(many(n, "Job", "a", in("a")), many(n, "Job", "b", after("a"))), Options{}
	}},
	{"one offending pair", func(n int) ([]Node, Options) {
		return slices.Concat(many(n, "Job", "j"), many(n, "ConfigMap", "c"),
			[]Node{node("Job", "first", in("first")), node("ConfigMap", "late", after("first"))}), Options{}
	}},
	{"every pair offends", func(n int) ([]Node, Options) {
		return slices.Concat(many(n, "Job", "j", in("jobs")), many(n, "ConfigMap", "c", after("jobs"))), Options{}
	}},
	{"offending couples", func(n int) ([]Node, Options) {
		return slices.Concat(many(n, "Job", "x", in("{name}")), many(n, "ConfigMap", "x", after("{name}"))), Options{}
	}},
	{"offending chain", func(n int) ([]Node, Options) {
		nodes := []Node{node("Job", "0", in("0"))}
		for i := 1; i < 2*n; i++ {
			nodes = append(nodes, node([]string{"Job", "ConfigMap"}[i%2], strconv.Itoa(i), in("{name}"), after(strconv.Itoa(i-1))))
		}
		return nodes, Options{}
	}},
	{"optional rule on its own group", func(n int) ([]Node, Options) {
		binding := optional("upsert after upserting all")
		binding.Matches = func(*object.Object) bool { return true }
		return many(2*n, "Job", "j", in("all")), Options{Bindings: []Binding{binding}}
	}},
	{"pruning", func(n int) ([]Node, Options) {
		return slices.Concat(many(n, "Job", "new"), many(n, "Job", "old", deleted),
			[]Node{node("Service", "a", nodePort(30001)), node("Service", "b", nodePort(30001), deleted)}), Options{}
	}},
	{"custom resources and operators", func(n int) ([]Node, Options) {
		return slices.Concat(many(n, "Widget", "w", deleted), many(n, "Deployment", "d", deleted)), Options{}
	}},
	{"one host port", func(n int) ([]Node, Options) {
		return slices.Concat(many(n, "DaemonSet", "new", hostPort(80)), many(n, "DaemonSet", "old", hostPort(80), deleted)), Options{}
	}},
	{"wide", func(n int) ([]Node, Options) { return wide(n / 2), Options{} }},
	{"wide delete", func(n int) ([]Node, Options) { return wide(n/2, deleted), Options{} }},
}

func wide(services int, traits ...trait) []Node {
	var nodes []Node
	for i := range services {
		name := strconv.Itoa(i)
		nodes = append(nodes, node("RoleBinding", name, append(traits, roleRef("Role", name))...),
			node("Role", name, traits...), node("ConfigMap", name, traits...), node("Deployment", name, traits...))
	}
	return nodes
}

func TestEdgesGrowWithObjects(t *testing.T) {
	for _, s := range shapes {
		t.Run(s.name, func(t *testing.T) {
			nodes, opts := s.make(1000)
			g := mustBuild(t, nodes, opts)
			if edges := len(slices.Collect(g.Edges())); edges > 5*len(nodes) {
				t.Errorf("%d edges for %d objects", edges, len(nodes))
			}
			if walked := walkAll(g); walked != len(nodes) {
				t.Errorf("walked %d of %d nodes", walked, len(nodes))
			}
		})
	}
}

func TestOptionalBindingsShareTheirGroup(t *testing.T) {
	nodes := slices.Concat(many(200, "Job", "a", in("a")), many(200, "Job", "b"), []Node{node("Job", "z", in("z"), after("a"))})
	opts := Options{Bindings: []Binding{optional("upsert after upserting z", "a0")}}
	for i := range 200 {
		opts.Bindings = append(opts.Bindings, optional("upsert after upserting a", "b"+strconv.Itoa(i)))
	}
	g := mustBuild(t, nodes, opts)
	if edges := len(slices.Collect(g.Edges())); edges > 10*len(nodes) {
		t.Errorf("%d edges for %d objects and %d rules", edges, len(nodes), len(opts.Bindings))
	}
	expectOrder(t, g, "a0 < z", "a0 < b0", "a199 < b199")
}

func walkAll(g *Graph) int {
	walk := g.Walk()
	started := walk.Start()
	for i := 0; i < len(started); i++ {
		started = append(started, walk.Done(started[i])...)
	}
	return len(started)
}

func BenchmarkBuildAndWalk(b *testing.B) {
	for _, s := range shapes {
		for _, n := range []int{500, 5000} {
			b.Run(fmt.Sprint(s.name, "/", 2*n), func(b *testing.B) {
				nodes, opts := s.make(n)
				b.ReportAllocs()
				for b.Loop() {
					g := mustBuild(b, nodes, opts)
					walkAll(g)
					g.Summary()
				}
			})
		}
	}
}

func BenchmarkAdmit(b *testing.B) {
	nodes := []Node{node("Job", "0", in("0"))}
	for i := 1; i < 50; i++ {
		nodes = append(nodes, node("Job", strconv.Itoa(i), in("{name}"), after(strconv.Itoa(i-1))))
	}
	summary := mustBuild(b, nodes, Options{}).Summary()
	closing := node("Job", "0", in("0"), after("49")).Object
	for b.Loop() {
		if len(summary.Admit(closing, nodes[0].Object)) != 1 {
			b.Fatal("the cycle was not found")
		}
	}
}
