package graph

import (
	"cmp"
	"slices"
)

// SummaryVersion is the format of the summaries that this release writes and understands.
const SummaryVersion = 1

// Summary is an app's groups and rules without its objects, small enough to keep in its record.
type Summary struct {
	Version int     `json:"version"`
	Classes []Class `json:"classes,omitempty"`
	// Declared holds the groups that Config bindings name, which may have no member.
	Declared []string `json:"declared,omitempty"`
}

// Operation is what a deploy does with a class of objects.
type Operation string

// The operations.
const (
	OpUpsert Operation = "upsert"
	OpDelete Operation = "delete"
	// OpKeep marks unchanged objects.
	OpKeep Operation = "keep"
	// OpSkip marks objects of the app that the deploy does not cover.
	OpSkip Operation = "skip"
)

// Class stands for all the objects with equal operation, groups and rules.
// Its lists are sorted, and their placeholders expanded.
type Class struct {
	Op     Operation `json:"op"`
	Groups []string  `json:"groups,omitempty"`
	Rules  []string  `json:"rules,omitempty"`
	// OptionalRules come from bindings with ignoreIfCyclical, and so close no cycle.
	OptionalRules []string `json:"optionalRules,omitempty"`
	// OptionalGroups may be named by the class's rules without being declared.
	OptionalGroups []string `json:"optionalGroups,omitempty"`
}

func (c Class) compare(other Class) int {
	return cmp.Or(
		cmp.Compare(c.Op, other.Op),
		slices.Compare(c.Groups, other.Groups),
		slices.Compare(c.Rules, other.Rules),
		slices.Compare(c.OptionalRules, other.OptionalRules),
		slices.Compare(c.OptionalGroups, other.OptionalGroups),
	)
}

func (c Class) equal(other Class) bool { return c.compare(other) == 0 }

func newSummary(classes []Class, declared []string) *Summary {
	slices.SortFunc(classes, Class.compare)
	return &Summary{Version: SummaryVersion, Classes: slices.CompactFunc(classes, Class.equal), Declared: declared}
}

// AtRest returns the summary after a successful deploy: every object unchanged, the pruned ones gone.
func (s *Summary) AtRest() *Summary {
	if s == nil {
		return nil
	}
	var classes []Class
	for _, class := range s.Classes {
		if class.Op != OpDelete {
			class.Op = OpKeep
			classes = append(classes, class)
		}
	}
	return newSummary(classes, s.Declared)
}

// Equal reports whether two summaries are the same. Either may be nil.
func (s *Summary) Equal(other *Summary) bool {
	if s == nil || other == nil {
		return s == other
	}
	return s.Version == other.Version && slices.Equal(s.Declared, other.Declared) &&
		slices.EqualFunc(s.Classes, other.Classes, Class.equal)
}
