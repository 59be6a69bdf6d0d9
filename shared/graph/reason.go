package graph

import "github.com/kubectlkapp/kubectl-kapp/shared/object"

// Origin says where an edge comes from.
type Origin string

// The origins.
const (
	FromAnnotation Origin = "annotation"
	FromBinding    Origin = "binding"
	BuiltIn        Origin = "built-in"
	Inferred       Origin = "inferred"
	FromProject    Origin = "project file"
	// FromSummary marks a rule read from a Summary, which does not keep origins.
	FromSummary Origin = "summary"
)

// Reason says why one node follows another.
type Reason struct {
	Origin Origin
	// Text is the rule with its placeholders expanded, or else a sentence.
	Text string
	// Annotation is the key that holds the rule, if one does.
	Annotation string

	annotated *object.Object
	position  object.Position
}

// String returns the text and its origin.
func (r Reason) String() string {
	switch r.Origin {
	case FromAnnotation:
		return r.Text + " (annotation " + r.Annotation + ")"
	case FromBinding:
		return r.Text + " (Config binding)"
	case FromSummary:
		return r.Text + " (in the app's record)"
	default:
		return r.Text + " (" + string(r.Origin) + ")"
	}
}

// Position returns where a user wrote the rule. It may parse the manifest again.
func (r Reason) Position() object.Position {
	if r.annotated != nil {
		return r.annotated.LocateAnnotation(r.Annotation)
	}
	return r.position
}

// Dependency is a node that another one directly follows.
type Dependency struct {
	Node   int
	Reason Reason
}

// Hop is one step of a chain: Later directly follows Earlier.
type Hop struct {
	Later, Earlier int
	Reason         Reason
}

// ProblemKind tells problems apart.
type ProblemKind int

// The kinds of problem.
const (
	MalformedGroup ProblemKind = iota
	MalformedRule
	// Cycle is a loop of required rules.
	Cycle
	// DeleteCycle is a rule that would make an object's deletion follow itself.
	DeleteCycle
	// Dangling is a rule that names a group which nothing declares.
	Dangling
)

// Problem is something wrong with the groups and rules. Package check puts it into words.
type Problem struct {
	Kind ProblemKind
	// Warning says that the order can be followed all the same.
	Warning bool
	// Object is the one that carries the group or rule. It is nil for a Cycle, and in a summary.
	Object *object.Object
	// Reason is the group or rule at fault, except for a Cycle.
	Reason Reason
	// Err says what is malformed.
	Err error
	// Group is the undeclared group.
	Group string
	// Loop is a Cycle's steps. Each waits for the next, and the last for the first.
	Loop []Step
}

// Step is one member of a cycle.
type Step struct {
	// Subject describes an object, or a class of objects.
	Subject string
	Action  Action
	// Reason says why it waits for the next step.
	Reason Reason
}
