package graph

import (
	"slices"
	"strings"
)

// builder adds edges in order of precedence: what comes later yields to what is there.
type builder struct {
	*network
	ruleIndex
}

// Build orders the nodes. The graph never has a cycle, but it is fit to deploy
// only if every problem is a warning.
func Build(nodes []Node, opts Options) (*Graph, []Problem) {
	g := &Graph{nodes: nodes, profiles: make([]profile, len(nodes)), net: newNetwork(len(nodes))}
	problems := g.read(opts)
	b := builder{g.net, newRuleIndex(g.profiles)}

	problems = append(problems, b.addRequired()...)
	b.addByRank(g.net, b.carriers(func(rule *carriedRule) bool { return rule.rank >= rankFirstBinding }))

	claims := findSinglePodClaims(g.profiles, g.bystanders)
	byUpdate, byDeletion := b.findHandovers(Upsert, claims), b.findHandovers(Delete, claims)
	g.handovers = slices.Concat(byUpdate, byDeletion)
	b.addOptional(b.inferUpserts())
	b.addOptional(handoverLinks(byUpdate))
	b.spareUnboundClaims()
	b.addBuiltIn(Upsert)

	// Pruning outranks the order among deletions. Otherwise one Service that must
	// go early would take every CRD, and so every custom resource, along with it.
	b.addPruning(byDeletion, opts.PruneFirst)

	b.addOptional(b.inferDeletions())
	b.addBuiltIn(Delete)
	b.addOptional(b.keepOperators())
	b.addOptional(b.keepAccess())

	g.in = g.net.reversed()
	return g, problems
}

// read fills in the profiles and the declared groups, and reports what is wrong with single objects.
func (g *Graph) read(opts Options) []Problem {
	var problems []Problem
	g.declared = groupSet{}
	for i, node := range g.nodes {
		p, malformed := readProfile(node, opts.Bindings)
		g.profiles[i] = p
		g.declared.add(p.groups)
		problems = append(problems, malformed...)
	}
	for _, o := range opts.Bystanders {
		p, _ := readProfile(Node{Object: o}, opts.Bindings) // Their mistakes are not this run's.
		g.bystanders = append(g.bystanders, p)
		g.declared.add(p.groups)
	}
	for _, binding := range opts.Bindings {
		if binding.Group != "" && !strings.Contains(binding.Group, "{") {
			g.bound = append(g.bound, binding.Group)
		}
	}
	g.bound = sortedSet(g.bound)
	g.declared.add(g.bound)

	for i := range g.profiles {
		if p := &g.profiles[i]; p.Action == Upsert {
			problems = append(problems, p.dangling(Upsert, g.declared)...)
			problems = append(problems, p.selfCycles(Delete)...)
		}
	}
	return problems
}

// addRequired adds the required rules and reports their cycles. A cycle is broken at a
// settled node if it has one, so that the order among the changes stays whole.
func (b builder) addRequired() []Problem {
	links := b.required()
	firstJoin := b.add(links...)
	tangled := b.tangles(firstJoin, nil)
	if tangled == nil {
		return nil
	}
	settled := func(vertex int) bool { return vertex < b.nodes && b.profiles[vertex].Settled }
	fatal := b.tangles(firstJoin, settled)
	subject := func(node int) string { return b.profiles[node].Object.String() }
	var problems []Problem
	for _, loop := range b.loops(fatal, nil) {
		problems = append(problems, cycle(loop, b.profiles, subject))
	}
	for _, loop := range b.loops(tangled, settled) {
		problem := cycle(loop, b.profiles, subject)
		problem.Warning = true
		problems = append(problems, problem)
	}
	b.remove(links)

	loose := func(node int) bool { return tangled[node] != 0 && (settled(node) || fatal != nil && fatal[node] != 0) }
	firm := func(node int) bool { return !loose(node) }
	var leaving, entering []link
	for _, l := range links {
		firmLater := only(l.later, firm)
		if between := (link{only(l.earlier, firm), firmLater}); !between.empty() {
			b.add(between)
		}
		leaving = append(leaving, link{only(l.earlier, loose), firmLater})
		entering = append(entering, link{l.earlier, only(l.later, loose)})
	}
	b.addOptional(slices.Concat(leaving, entering))
	return problems
}

func cycle(loop []Hop, profiles []profile, subject func(node int) string) Problem {
	problem := Problem{Kind: Cycle}
	for _, hop := range loop {
		problem.Loop = append(problem.Loop, Step{Subject: subject(hop.Later), Action: profiles[hop.Later].Action, Reason: hop.Reason})
	}
	return problem
}

// addBuiltIn adds kapp's optional rules for one action.
func (b builder) addBuiltIn(action Action) {
	b.addByRank(b.network, b.carriers(func(rule *carriedRule) bool {
		return rule.Action == action && rule.rank != rankRequired && rule.rank < rankFirstBinding
	}))
}

// spareUnboundClaims keeps the built-in rules from waiting for storage that is unchanged and unready.
// A claim may bind only once its pod exists, and finishes terminating only once its pod has gone.
func (b builder) spareUnboundClaims() {
	storage := membership{groupStorage, Upsert}
	b.members[storage] = only(b.members[storage], func(node int) bool {
		return !b.profiles[node].Unchanged || b.profiles[node].Settled
	})
	if len(b.members[storage]) == 0 {
		delete(b.members, storage)
	}
}

// find returns the nodes with an action that pass a test. It never returns a foreign one.
func (b builder) find(action Action, test func(p *profile) bool) []int {
	var nodes []int
	for node := range b.profiles {
		if p := &b.profiles[node]; p.Action == action && !p.Foreign && (test == nil || test(p)) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}
