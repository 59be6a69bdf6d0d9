package graph

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"
)

// relation is the naive model: [a][b] says that b follows a.
type relation [][]bool

func newRelation(size int) relation {
	r := make(relation, size)
	for i := range r {
		r[i] = make([]bool, size)
	}
	return r
}

// closure follows paths whose every node is kept.
func (r relation) closure(keep func(node int) bool) relation {
	closed := newRelation(len(r))
	for a := range r {
		for b := range r {
			closed[a][b] = r[a][b] && keep(a) && keep(b)
		}
	}
	for via := range r {
		for a := range r {
			for b := range r {
				closed[a][b] = closed[a][b] || closed[a][via] && closed[via][b]
			}
		}
	}
	return closed
}

func everyNode(int) bool { return true }

// app is a random set of nodes, with the pairs that its rules ask for.
type app struct {
	nodes              []Node
	opts               Options
	required, optional relation
}

// randomApp uses a kind that no built-in rule orders, so that pruning is the only order to model besides the rules.
func randomApp(r *rand.Rand) app {
	size, groups := 1+r.IntN(14), 1+r.IntN(9)
	a := app{required: newRelation(size), optional: newRelation(size), opts: Options{PruneFirst: r.IntN(4) == 0}}
	members := map[string][]int{}
	action := func() Action { return Action(r.IntN(4) / 3) }
	for i := range size {
		n := node("Node", strconv.Itoa(i))
		if n.Action = action(); n.Action == Upsert && r.IntN(4) == 0 {
			settled(&n)
		}
		for range r.IntN(3) {
			group := fmt.Sprint("g", r.IntN(groups))
			in(group)(&n)
			members[group] = append(members[group], i)
		}
		a.nodes = append(a.nodes, n)
	}
	randomRule := func() Rule {
		return Rule{Action: action(), Before: r.IntN(2) == 0, Target: action(), Group: fmt.Sprint("g", r.IntN(groups))}
	}
	model := func(pairs relation, carrier int, rule Rule) {
		for _, member := range members[rule.Group] {
			switch {
			case a.nodes[carrier].Action != rule.Action || a.nodes[member].Action != rule.Target:
			case rule.Before:
				pairs[carrier][member] = true
			default:
				pairs[member][carrier] = true
			}
		}
	}
	for range r.IntN(size + 3) {
		carrier, required := r.IntN(size), randomRule()
		rule(required.String())(&a.nodes[carrier])
		model(a.required, carrier, required)
	}
	for range r.IntN(5) {
		var names []string
		rule := randomRule()
		for i := range size {
			if r.IntN(2) == 0 {
				names = append(names, strconv.Itoa(i))
				model(a.optional, i, rule)
			}
		}
		a.opts.Bindings = append(a.opts.Bindings, optional(rule.String(), names...))
	}
	for i, earlier := range a.nodes {
		for j, later := range a.nodes {
			if earlier.Action != later.Action && (earlier.Action == Delete) == a.opts.PruneFirst {
				a.optional[i][j] = true
			}
		}
	}
	return a
}

func TestRandomGraphs(t *testing.T) {
	for seed := range uint64(6000) {
		r := rand.New(rand.NewPCG(seed, 1))
		a := randomApp(r)
		g, problems := Build(a.nodes, a.opts)
		direct := newRelation(len(a.nodes))
		for later := range a.nodes {
			for _, dependency := range g.Before(later) {
				direct[dependency.Node][later] = true
			}
		}
		for _, err := range []error{a.checkCycles(g, problems), a.checkPairs(g, direct), checkWalk(g, direct, r)} {
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
		if again, _ := Build(a.nodes, a.opts); !reflect.DeepEqual(slices.Collect(again.Edges()), slices.Collect(g.Edges())) {
			t.Fatalf("seed %d: two builds differ", seed)
		}
	}
}

// checkCycles wants every reported loop to be real, and every cycle to meet one of the right severity.
func (a app) checkCycles(g *Graph, problems []Problem) error {
	all := a.required.closure(everyNode)
	unsettled := a.required.closure(func(node int) bool { return !a.nodes[node].Settled })
	index := func(step Step) int {
		return slices.IndexFunc(a.nodes, func(n Node) bool { return n.Object.String() == step.Subject })
	}
	var fatal, reported []int
	for _, problem := range problems {
		throughSettled := false
		for i, step := range problem.Loop {
			later, earlier := index(step), index(problem.Loop[(i+1)%len(problem.Loop)])
			if !a.required[earlier][later] {
				return fmt.Errorf("a loop has %d wait for %d, which no rule asks", later, earlier)
			}
			throughSettled = throughSettled || a.nodes[later].Settled
			if reported = append(reported, later); !problem.Warning {
				fatal = append(fatal, later)
			}
		}
		if problem.Kind == Cycle && problem.Warning != throughSettled {
			return fmt.Errorf("wrong severity: %+v", problem)
		}
	}
	for node := range a.nodes {
		meets := func(r relation, nodes []int) bool {
			return slices.ContainsFunc(nodes, func(other int) bool { return r[node][other] && r[other][node] })
		}
		if unsettled[node][node] && !meets(unsettled, fatal) || all[node][node] && !meets(all, reported) {
			return fmt.Errorf("the cycle through %d is not reported", node)
		}
	}
	inSummary := slices.ContainsFunc(g.Summary().Review(nil), func(p Problem) bool { return p.Kind == Cycle })
	if inSummary != (len(fatal) > 0) {
		return fmt.Errorf("the summary has a cycle: %v; the objects have: %v", inSummary, fatal)
	}
	return nil
}

// checkPairs wants no pair invented, and none dropped unless it would close a cycle.
func (a app) checkPairs(g *Graph, direct relation) error {
	follows, cyclic := direct.closure(everyNode), a.required.closure(everyNode)
	unsettled := a.required.closure(func(node int) bool { return !a.nodes[node].Settled })
	for i := range a.nodes {
		if follows[i][i] {
			return fmt.Errorf("%d follows itself", i)
		}
		if !slices.Equal(g.Downstream(i), follows[i]) {
			return fmt.Errorf("Downstream(%d) disagrees with Before", i)
		}
		for j := range a.nodes {
			asked := a.required[i][j] || a.optional[i][j]
			amongChanges := !a.nodes[i].Settled && !a.nodes[j].Settled && !unsettled[i][i] && !unsettled[j][j]
			switch {
			case direct[i][j] && !asked:
				return fmt.Errorf("%d follows %d, which no rule asks", j, i)
			case a.required[i][j] && !direct[i][j] && (amongChanges || !cyclic[j][i]):
				return fmt.Errorf("the required pair %d, %d is dropped", i, j)
			case asked && i != j && !direct[i][j] && !follows[j][i]:
				return fmt.Errorf("the pair %d, %d is dropped, though it closes no cycle", i, j)
			case (g.Why(j, i) != nil) != follows[i][j]:
				return fmt.Errorf("Why(%d, %d) disagrees with Before", j, i)
			}
		}
	}
	return nil
}

// checkWalk finishes nodes in random order. Each must start once, exactly when its last dependency ends.
func checkWalk(g *Graph, direct relation, r *rand.Rand) error {
	walk := g.Walk()
	running, done := walk.Start(), make([]bool, len(direct))
	for {
		var want []int
		for node := range direct {
			free := !done[node]
			for earlier := range direct {
				free = free && (done[earlier] || !direct[earlier][node])
			}
			if free {
				want = append(want, node)
			}
		}
		if slices.Sort(running); !slices.Equal(running, want) {
			return fmt.Errorf("running %v, want %v", running, want)
		}
		if len(running) == 0 {
			return nil
		}
		i := r.IntN(len(running))
		node := running[i]
		done[node] = true
		running = slices.Concat(running[:i], running[i+1:], walk.Done(node), walk.Done(node))
	}
}
