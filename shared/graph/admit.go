package graph

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Inspect reports what is wrong with one object's own groups and rules, whatever app it is in.
func Inspect(o *object.Object) []Problem {
	p, problems := readProfile(Node{Object: o}, nil)
	return slices.Concat(problems, p.selfCycles(Upsert), p.selfCycles(Delete))
}

// Groups returns the groups that any of the summaries declares, sorted.
func Groups(summaries ...*Summary) []string { return declaredBy(summaries...).names() }

func declaredBy(summaries ...*Summary) groupSet {
	declared := groupSet{}
	for _, s := range summaries {
		if s == nil {
			continue
		}
		declared.add(s.Declared)
		for _, class := range s.Classes {
			declared.add(class.Groups)
		}
	}
	return declared
}

// profile treats a class as one node. Every member has the same edges, so the classes
// have a cycle exactly if the objects do.
func (c Class) profile() (profile, []Problem) {
	p := profile{groups: sortedSet(slices.Clone(c.Groups)), optionalGroups: c.OptionalGroups}
	if c.Op == OpDelete {
		p.Action = Delete
	}
	var problems []Problem
	for i, text := range slices.Concat(c.Rules, c.OptionalRules) {
		carried := rankedRule{reason: &Reason{Origin: FromSummary, Text: text}}
		if i >= len(c.Rules) {
			carried.rank = rankFirstBinding
		}
		var err error
		if carried.Rule, err = ParseRule(text); err != nil {
			problems = append(problems, Problem{Kind: MalformedRule, Reason: *carried.reason, Err: err})
		} else {
			p.rules = append(p.rules, carried)
		}
	}
	return p, problems
}

// subject describes an object, or a class by its groups: the user's own, if it has any.
func (p *profile) subject() string {
	if p.Object != nil {
		return p.Object.String()
	}
	groups := slices.DeleteFunc(slices.Clone(p.groups), isBuiltInGroup)
	if len(groups) == 0 {
		groups = p.groups
	}
	if len(groups) == 0 {
		return "objects in no group"
	}
	return "objects in " + strings.Join(groups, " and ")
}

// requiredCycles reports the cycles of required rules through the wanted profiles.
func requiredCycles(profiles []profile, wanted func(node int) bool) []Problem {
	n := newDigraph(len(profiles))
	cyclic := n.cyclicComponents(n.add(newRuleIndex(profiles).required()...), nil)
	var problems []Problem
	for _, loop := range n.loops(cyclic, wanted) {
		problems = append(problems, cycle(loop, profiles, func(node int) string { return profiles[node].subject() }))
	}
	return problems
}

// Review checks a summary that replaces old, which may be nil. A malformed rule, a cycle among
// the changes and a new rule about the upserts of an undeclared group are errors. Any other rule
// that has lost or never had its group is a warning, the first time that it is seen.
func (s *Summary) Review(old *Summary) []Problem {
	var problems []Problem
	var changes []profile
	declared, wasDeclared := declaredBy(s), declaredBy(old)
	oldRules, reported := old.rules(), map[string]int{}
	for _, class := range s.Classes {
		p, malformed := class.profile()
		problems = append(problems, malformed...)
		for _, group := range class.Groups {
			// Built-in groups hold names that only the API server can validate.
			if err := validateGroup(group); err != nil && !isBuiltInGroup(group) {
				problems = append(problems, Problem{Kind: MalformedGroup, Reason: Reason{Origin: FromSummary, Text: group}, Err: err})
			}
		}
		if class.Op == OpUpsert || class.Op == OpDelete {
			changes = append(changes, p)
		}
		if class.Op == OpDelete {
			continue
		}
		// These objects are not written, so their rules are already in the cluster.
		existing := class.Op == OpSkip || class.Op == OpKeep && old == nil
		for _, rule := range p.rules {
			text := rule.reason.Text
			if declared.has(rule.Group) || slices.Contains(p.optionalGroups, rule.Group) || oldRules.Has(text) && !wasDeclared.has(rule.Group) {
				continue
			}
			warning := existing || oldRules.Has(text) || rule.Target == Delete
			if i, repeated := reported[text]; repeated {
				problems[i].Warning = problems[i].Warning && warning
				continue
			}
			reported[text] = len(problems)
			problems = append(problems, Problem{Kind: Dangling, Warning: warning, Reason: *rule.reason, Group: rule.Group})
		}
	}
	return append(problems, requiredCycles(changes, nil)...)
}

func (s *Summary) rules() sets.Set[string] {
	if s == nil {
		return nil
	}
	rules := sets.New[string]()
	for _, class := range s.Classes {
		rules.Insert(slices.Concat(class.Rules, class.OptionalRules)...)
	}
	return rules
}

// covers reports whether the class has all of other's groups and rules.
func (c Class) covers(other Class) bool {
	hasAll := func(have, want []string) bool {
		return !slices.ContainsFunc(want, func(text string) bool { return !sortedContains(have, text) })
	}
	return hasAll(c.Groups, other.Groups) && hasAll(c.Rules, other.Rules)
}

// write is an object after and before a request.
type write struct {
	now, was           profile
	nowClass, wasClass Class
}

func readWrite(o, old *object.Object) write {
	var w write
	w.now, _ = readProfile(Node{Object: o}, nil) // Inspect reports the malformed ones.
	w.nowClass = w.now.class(OpUpsert, nil)
	if old != nil {
		w.was, _ = readProfile(Node{Object: old}, nil)
		w.wasClass = w.was.class(OpUpsert, nil)
	}
	return w
}

// dangling reports the rules that the write adds and whose group is not declared.
func (w write) dangling(declared groupSet) []Problem {
	declared.add(w.now.groups)
	return slices.DeleteFunc(w.now.dangling(Upsert, declared), func(p Problem) bool {
		return sortedContains(w.wasClass.Rules, p.Reason.Text)
	})
}

// Undeclared warns of the rules that o adds to old, which may be nil, and
// that name the upserts of a group which none of the summaries declares.
func Undeclared(o, old *object.Object, summaries []*Summary) []Problem {
	return readWrite(o, old).dangling(declaredBy(summaries...))
}

// Admit checks what a write adds to one of the app's objects: a rule that names the upserts
// of an undeclared group, or a group or rule that closes a cycle. old may be nil.
func (s *Summary) Admit(o, old *object.Object) []Problem {
	w := readWrite(o, old)
	// A class that is in the summary was checked when the summary was stored.
	inSummary := func(class Class) bool { return class.Op != OpDelete && class.covers(w.nowClass) }
	if w.wasClass.covers(w.nowClass) || slices.ContainsFunc(s.Classes, inSummary) {
		return nil
	}
	problems := w.dangling(declaredBy(s))
	for i := range problems {
		problems[i].Warning = false
	}

	// If the object drops a group or rule, its old class may now be empty.
	leaves := !w.nowClass.covers(w.wasClass)
	var others []profile
	for _, class := range s.Classes {
		if (class.Op == OpUpsert || class.Op == OpKeep) && (!leaves || !class.covers(w.wasClass)) {
			p, _ := class.profile() // Review has reported its problems.
			others = append(others, p)
		}
	}
	through := func(p profile) []Problem {
		// Inspect reports a loop of the object alone.
		p.rules = slices.DeleteFunc(slices.Clone(p.rules), func(rule rankedRule) bool { return p.in(rule.Group) })
		return requiredCycles(append([]profile{p}, others...), func(node int) bool { return node == 0 })
	}
	if cycles := through(w.now); cycles != nil && through(w.was) == nil {
		problems = append(problems, cycles...)
	}
	return problems
}
