package graph

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// profile is a node with the groups and rules that apply to it.
type profile struct {
	Node
	key    object.Key
	groups []string // sorted
	rules  []rankedRule
	// optionalGroups need not be declared.
	optionalGroups []string
}

// rankedRule is a rule of one object, with its precedence and where it was written.
type rankedRule struct {
	Rule
	rank int
	// reason is nil for a built-in rule.
	reason *Reason
}

func (p *profile) is(kinds ...schema.GroupKind) bool {
	return slices.Contains(kinds, p.key.GroupKind())
}

func (p *profile) in(group string) bool { return sortedContains(p.groups, group) }

// readProfile collects a node's groups and rules, and leaves out the malformed ones.
func readProfile(node Node, bindings []Binding) (profile, []Problem) {
	o := node.Object
	p := profile{Node: node, key: o.Key()}
	if node.Foreign {
		return p, nil
	}
	p.groups = builtInGroups(o, p.key)
	p.addBuiltInRules()

	var problems []Problem
	malformed := func(kind ProblemKind, reason Reason, err error) {
		// Editing the input cannot fix a live object, and the mistake must not prevent its deletion.
		problems = append(problems, Problem{Kind: kind, Warning: node.Action == Delete, Object: o, Reason: reason, Err: err})
	}
	addGroup := func(reason Reason) {
		if group, err := readGroup(reason.Text, o); err != nil {
			malformed(MalformedGroup, reason, err)
		} else {
			p.groups = append(p.groups, group)
		}
	}
	addRule := func(reason Reason, rank int) {
		if rule, err := readRule(reason.Text, o); err != nil {
			malformed(MalformedRule, reason, err)
		} else {
			reason.Text = rule.String()
			p.rules = append(p.rules, rankedRule{Rule: rule, rank: rank, reason: &reason})
		}
	}

	for _, key := range orderingKeys(o) {
		text, _ := o.Annotation(key)
		reason := Reason{Origin: FromAnnotation, Text: text, Annotation: key, annotated: o}
		if hasStem(key, object.AnnotationChangeGroup) {
			addGroup(reason)
		} else {
			addRule(reason, rankRequired)
		}
	}
	for i, binding := range bindings {
		if !binding.Matches(o) {
			continue
		}
		if binding.Group != "" {
			addGroup(Reason{Origin: FromBinding, Text: binding.Group, position: binding.Position})
		}
		rank := rankRequired
		if binding.IgnoreIfCyclical {
			rank = rankFirstBinding + i
		}
		for _, text := range binding.Rules {
			addRule(Reason{Origin: FromBinding, Text: text, position: binding.Position}, rank)
		}
	}
	p.groups = sortedSet(p.groups)
	p.optionalGroups = readOptionalGroups(o)
	return p, problems
}

// orderingKeys returns the keys of an object's group and rule annotations, sorted.
func orderingKeys(o *object.Object) []string {
	var keys []string
	for key := range o.Map("metadata", "annotations") {
		if hasStem(key, object.AnnotationChangeGroup) || hasStem(key, object.AnnotationChangeRule) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// hasStem reports whether key is stem, or stem with a dot and a suffix.
func hasStem(key, stem string) bool {
	rest, found := strings.CutPrefix(key, stem)
	return found && (rest == "" || rest[0] == '.')
}

func readOptionalGroups(o *object.Object) []string {
	list, _ := o.Annotation(object.AnnotationOptionalGroups)
	var groups []string
	for item := range strings.SplitSeq(list, ",") {
		// An entry that does not expand is ignored, so the rule it was meant for is reported.
		if group, err := expand(strings.TrimSpace(item), o); err == nil && group != "" {
			groups = append(groups, group)
		}
	}
	return sortedSet(groups)
}

// sortedSet sorts items in place and removes repeats.
func sortedSet[T cmp.Ordered](items []T) []T {
	slices.Sort(items)
	return slices.Compact(items)
}

func sortedContains(sorted []string, text string) bool {
	_, found := slices.BinarySearch(sorted, text)
	return found
}

// selfCycles reports the required rules that put an object before or after its own group.
func (p *profile) selfCycles(action Action) []Problem {
	var problems []Problem
	for _, rule := range p.rules {
		if rule.reason == nil || rule.rank != rankRequired || rule.Action != action || rule.Target != action || !p.in(rule.Group) {
			continue
		}
		if action == Delete {
			problems = append(problems, Problem{Kind: DeleteCycle, Warning: true, Object: p.Object, Reason: *rule.reason, Group: rule.Group})
		} else {
			problems = append(problems, Problem{Kind: Cycle, Loop: []Step{{Subject: p.Object.String(), Reason: *rule.reason}}})
		}
	}
	return problems
}

// dangling reports the user's rules that name the upserts, or the deletions, of an undeclared group.
func (p *profile) dangling(target Action, declared groupSet) []Problem {
	var problems []Problem
	for _, rule := range p.rules {
		if rule.reason != nil && rule.Target == target && !declared.has(rule.Group) && !slices.Contains(p.optionalGroups, rule.Group) {
			problems = append(problems, Problem{Kind: Dangling, Warning: true, Object: p.Object, Reason: *rule.reason, Group: rule.Group})
		}
	}
	return problems
}

// class summarises p. Of the built-in rules it keeps those that could be part of a cycle:
// the required ones whose group has a member.
func (p *profile) class(op Operation, populated groupSet) Class {
	class := Class{Op: op, Groups: p.groups, OptionalGroups: p.optionalGroups}
	for _, rule := range p.rules {
		switch {
		case rule.reason != nil && rule.rank == rankRequired:
			class.Rules = append(class.Rules, rule.reason.Text)
		case rule.reason != nil:
			class.OptionalRules = append(class.OptionalRules, rule.reason.Text)
		case rule.rank == rankRequired && populated[rule.Group]:
			class.Rules = append(class.Rules, rule.String())
		}
	}
	class.Rules, class.OptionalRules = sortedSet(class.Rules), sortedSet(class.OptionalRules)
	return class
}

// groupSet holds the names of groups.
type groupSet map[string]bool

func (s groupSet) add(groups []string) {
	for _, group := range groups {
		s[group] = true
	}
}

// has also counts the built-in groups.
func (s groupSet) has(group string) bool { return s[group] || isBuiltInGroup(group) }

// names returns the groups in order, with the built-in ones that every app has.
func (s groupSet) names() []string {
	return sortedSet(slices.AppendSeq(slices.Clone(fixedGroups), maps.Keys(s)))
}
