package prepare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// ChangeFilter selects changes. A nil ChangeFilter selects all.
type ChangeFilter struct{ root changeNode }

// changeNode is one node of --diff-filter. Only the first of its fields that is set counts.
type changeNode struct {
	And      []changeNode `json:"and"`
	Or       []changeNode `json:"or"`
	Not      *changeNode  `json:"not"`
	New      *criteria    `json:"newResource"`
	Existing *criteria    `json:"existingResource"`
	Ops      []operation  `json:"ops"`
}

type operation string

func (op *operation) UnmarshalText(text []byte) error {
	known := []string{"add", "update", "delete", "keep", "exists", "noop"}
	if !slices.Contains(known, string(text)) {
		return fmt.Errorf("unknown op %q; use one of %s", text, strings.Join(known, ", "))
	}
	*op = operation(text)
	return nil
}

// NewChangeFilter reads the value of --diff-filter. It returns nil for an empty one.
func NewChangeFilter(json string) (*ChangeFilter, error) {
	if json == "" {
		return nil, nil
	}
	var filter ChangeFilter
	if err := decodeFilter("--diff-filter", json, &filter.root); err != nil {
		return nil, err
	}
	return &filter, nil
}

// Matches reports whether the filter selects a change, either side of which may be nil.
func (f *ChangeFilter) Matches(op string, desired, live *object.Object) bool {
	return f == nil || f.root.matches(operation(op), desired, live)
}

func (n changeNode) matches(op operation, desired, live *object.Object) bool {
	holds := func(inner changeNode) bool { return inner.matches(op, desired, live) }
	switch {
	case len(n.And) > 0:
		return !slices.ContainsFunc(n.And, func(inner changeNode) bool { return !holds(inner) })
	case len(n.Or) > 0:
		return slices.ContainsFunc(n.Or, holds)
	case n.Not != nil:
		return !holds(*n.Not)
	case n.New != nil:
		return desired != nil && n.New.matches(desired)
	case n.Existing != nil:
		return live != nil && n.Existing.matches(live)
	}
	return len(n.Ops) == 0 || slices.Contains(n.Ops, op)
}
