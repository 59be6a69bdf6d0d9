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

// ruleIndex turns rules into links. All the objects that carry the same rule share one.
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

// carrier is a rule that applies to a node, and whose group has members.
type carrier struct {
	node int
	*carriedRule
}

// carriers returns the rules in force whose rank is wanted, highest rank first.
func (x ruleIndex) carriers(wanted func(rule *carriedRule) bool) []carrier {
	var carriers []carrier
	for node := range x.profiles {
		p := &x.profiles[node]
		for i := range p.rules {
			rule := &p.rules[i]
			if rule.Action == p.Action && wanted(rule) && x.members[membership{rule.Group, rule.Target}] != nil {
				carriers = append(carriers, carrier{node, rule})
			}
		}
	}
	slices.SortStableFunc(carriers, func(a, b carrier) int { return cmp.Compare(b.rank, a.rank) })
	return carriers
}

// links returns one link for each distinct rule, in the order of their first carriers.
func (x ruleIndex) links(carriers []carrier) []link {
	type bundle struct {
		carriers []arc
		builtIn  *Reason
	}
	type use struct {
		node int
		*bundle
	}
	var rules []Rule
	bundles := map[Rule]*bundle{}
	seen := make(map[use]bool, len(carriers))
	for _, c := range carriers {
		b := bundles[c.Rule]
		if b == nil {
			b = &bundle{builtIn: &Reason{Origin: BuiltIn, Text: c.String()}}
			bundles[c.Rule] = b
			rules = append(rules, c.Rule)
		}
		if !seen[use{c.node, b}] {
			seen[use{c.node, b}] = true
			b.carriers = append(b.carriers, arc{c.node, cmp.Or(c.reason, b.builtIn)})
		}
	}
	links := make([]link, len(rules))
	for i, rule := range rules {
		links[i] = link{earlier: x.members[membership{rule.Group, rule.Target}], later: bundles[rule].carriers}
		if rule.Before {
			links[i].earlier, links[i].later = links[i].later, links[i].earlier
		}
	}
	return links
}

func (x ruleIndex) required() []link {
	return x.links(x.carriers(func(rule *carriedRule) bool { return rule.rank == rankRequired }))
}

// addByRank adds optional rules. Rules of several ranks share their links unless they conflict
// with something; only then is the list halved, so that the higher rank wins.
func (x ruleIndex) addByRank(n *network, carriers []carrier) {
	if len(carriers) == 0 {
		return
	}
	links := x.links(carriers)
	highest, lowest := carriers[0].rank, carriers[len(carriers)-1].rank
	if highest == lowest {
		n.addOptional(links)
		return
	}
	if n.tangles(n.add(links...), nil) == nil {
		return
	}
	n.remove(links)
	half := slices.IndexFunc(carriers, func(c carrier) bool { return c.rank <= (highest+lowest)/2 })
	x.addByRank(n, carriers[:half])
	x.addByRank(n, carriers[half:])
}

// only returns the arcs whose vertex passes a test.
func only(arcs []arc, keep func(node int) bool) []arc {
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
