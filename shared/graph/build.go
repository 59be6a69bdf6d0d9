package graph

import (
	"slices"
	"strings"
)

// builder adds edges in order of precedence: an edge that would close a cycle with earlier ones is dropped.
type builder struct {
	*digraph
	ruleIndex
}

// Build orders the nodes. The graph never has a cycle, but it may be deployed
// only if every problem is a warning.
func Build(nodes []Node, opts Options) (*Graph, []Problem) {
	g := &Graph{nodes: nodes, profiles: make([]profile, len(nodes)), net: newDigraph(len(nodes))}
	problems := g.read(opts)
	b := builder{g.net, newRuleIndex(g.profiles)}

	problems = append(problems, b.addRequired(append(b.required(), needLinks(opts.Needs, false)...))...)
	for _, optional := range needLinks(opts.Needs, true) {
		b.addOptional([]link{optional})
	}
	b.addByRank(g.net, b.nodeRules(func(rule *rankedRule) bool { return rule.rank >= rankFirstBinding }))
	b.addStages(opts.EarlyPostHooks)

	claims := findSinglePodClaims(g.profiles, g.skipped)
	byUpdate, byDeletion := b.findHandovers(Upsert, claims), b.findHandovers(Delete, claims)
	g.handovers = slices.Concat(byUpdate, byDeletion)
	b.addOptional(b.inferUpserts())
	b.addOptional(handoverLinks(byUpdate))
	b.skipUnboundClaims()
	b.addBuiltIn(Upsert)

	// Pruning takes precedence over the order among deletions. Otherwise one Service that
	// must be deleted early would make every CRD, and so every custom resource, go early too.
	b.addPruning(byDeletion, opts.PruneFirst)

	b.addOptional(b.inferDeletions())
	b.addBuiltIn(Delete)
	b.addOptional(b.deleteOperatorsLast())
	b.addOptional(b.deletePermissionsLast())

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
		p, _ := readProfile(Node{Object: o}, opts.Bindings) // This run does not write them, so their problems are not reported.
		g.skipped = append(g.skipped, p)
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
// settled node if it has one, so that the changes keep their order.
func (b builder) addRequired(links []link) []Problem {
	firstJoin := b.add(links...)
	cyclic := b.cyclicComponents(firstJoin, nil)
	if cyclic == nil {
		return nil
	}
	settled := func(vertex int) bool { return vertex < b.nodes && b.profiles[vertex].Settled }
	cyclicChanges := b.cyclicComponents(firstJoin, settled)
	subject := func(node int) string { return b.profiles[node].Object.String() }
	var problems []Problem
	for _, loop := range b.loops(cyclicChanges, nil) {
		problems = append(problems, cycle(loop, b.profiles, subject))
	}
	for _, loop := range b.loops(cyclic, settled) {
		problem := cycle(loop, b.profiles, subject)
		problem.Warning = true
		problems = append(problems, problem)
	}
	b.remove(links)

	// The edges of a node at which a cycle may be broken become optional. All others stay required.
	breakable := func(node int) bool {
		return cyclic[node] != 0 && (settled(node) || cyclicChanges != nil && cyclicChanges[node] != 0)
	}
	fixed := func(node int) bool { return !breakable(node) }
	var leaving, entering []link
	for _, l := range links {
		fixedLater := filterArcs(l.later, fixed)
		if between := (link{filterArcs(l.earlier, fixed), fixedLater}); !between.empty() {
			b.add(between)
		}
		leaving = append(leaving, link{filterArcs(l.earlier, breakable), fixedLater})
		entering = append(entering, link{l.earlier, filterArcs(l.later, breakable)})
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
	b.addByRank(b.digraph, b.nodeRules(func(rule *rankedRule) bool {
		return rule.Action == action && rule.rank != rankRequired && rule.rank < rankFirstBinding
	}))
}

// skipUnboundClaims keeps the built-in rules from waiting for storage that is unchanged and unready.
// A claim may bind only once its pod exists, and finishes terminating only once its pod has gone.
func (b builder) skipUnboundClaims() {
	storage := membership{groupStorage, Upsert}
	b.members[storage] = filterArcs(b.members[storage], func(node int) bool {
		return !b.profiles[node].Unchanged || b.profiles[node].Settled
	})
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
