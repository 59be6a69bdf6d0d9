package graph

import (
	"cmp"
	"slices"
)

// membership is a group as rules see it: its members with one action.
type membership struct {
	group  string
	action Action
}

// ruleIndex turns rules into links. All the objects with the same rule share one link.
type ruleIndex struct {
	profiles []profile
	members  map[membership][]arc
}

func newRuleIndex(profiles []profile) ruleIndex {
	index := ruleIndex{profiles: profiles, members: map[membership][]arc{}}
	for node := range profiles {
		for _, group := range profiles[node].groups {
			key := membership{group, profiles[node].Action}
			index.members[key] = append(index.members[key], arc{vertex: node})
		}
	}
	return index
}

// nodeRule is a rule that applies to a node, and whose group has members.
type nodeRule struct {
	node int
	*rankedRule
}

// nodeRules returns the wanted rules that apply, highest rank first.
func (x ruleIndex) nodeRules(wanted func(rule *rankedRule) bool) []nodeRule {
	var applying []nodeRule
	for node := range x.profiles {
		p := &x.profiles[node]
		for i := range p.rules {
			rule := &p.rules[i]
			if rule.Action == p.Action && wanted(rule) && len(x.members[membership{rule.Group, rule.Target}]) > 0 {
				applying = append(applying, nodeRule{node, rule})
			}
		}
	}
	slices.SortStableFunc(applying, func(a, b nodeRule) int { return cmp.Compare(b.rank, a.rank) })
	return applying
}

// links returns one link for each distinct rule, in the order in which they first appear.
func (x ruleIndex) links(applying []nodeRule) []link {
	type bundle struct {
		nodes   []arc
		builtIn *Reason
	}
	type use struct {
		node int
		*bundle
	}
	var rules []Rule
	bundles := map[Rule]*bundle{}
	seen := make(map[use]bool, len(applying))
	for _, r := range applying {
		b := bundles[r.Rule]
		if b == nil {
			b = &bundle{builtIn: &Reason{Origin: BuiltIn, Text: r.String()}}
			bundles[r.Rule] = b
			rules = append(rules, r.Rule)
		}
		if !seen[use{r.node, b}] {
			seen[use{r.node, b}] = true
			b.nodes = append(b.nodes, arc{r.node, cmp.Or(r.reason, b.builtIn)})
		}
	}
	links := make([]link, len(rules))
	for i, rule := range rules {
		links[i] = link{earlier: x.members[membership{rule.Group, rule.Target}], later: bundles[rule].nodes}
		if rule.Before {
			links[i].earlier, links[i].later = links[i].later, links[i].earlier
		}
	}
	return links
}

func (x ruleIndex) required() []link {
	return x.links(x.nodeRules(func(rule *rankedRule) bool { return rule.rank == rankRequired }))
}

// addByRank adds optional rules. Rules of several ranks share their links unless they conflict
// with something; only then is the list halved, so that the higher rank wins.
func (x ruleIndex) addByRank(n *digraph, applying []nodeRule) {
	if len(applying) == 0 {
		return
	}
	links := x.links(applying)
	highest, lowest := applying[0].rank, applying[len(applying)-1].rank
	if highest == lowest {
		n.addOptional(links)
		return
	}
	if n.cyclicComponents(n.add(links...), nil) == nil {
		return
	}
	n.remove(links)
	half := slices.IndexFunc(applying, func(r nodeRule) bool { return r.rank <= (highest+lowest)/2 })
	x.addByRank(n, applying[:half])
	x.addByRank(n, applying[half:])
}

// filterArcs returns the arcs whose vertex passes a test.
func filterArcs(arcs []arc, keep func(node int) bool) []arc {
	return slices.DeleteFunc(slices.Clone(arcs), func(a arc) bool { return !keep(a.vertex) })
}

// because links two sets of nodes for a reason that is not a rule.
func because(origin Origin, text string, earlier, later []int) link {
	reason := &Reason{Origin: origin, Text: text}
	l := link{earlier: make([]arc, len(earlier)), later: make([]arc, len(later))}
	for i, node := range earlier {
		l.earlier[i].vertex = node
	}
	for i, node := range later {
		l.later[i] = arc{node, reason}
	}
	return l
}
