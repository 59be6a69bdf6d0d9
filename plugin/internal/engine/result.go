package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Status is how far a change got.
type Status int

// The statuses.
const (
	// NotStarted changes were held back, or stopped before their write was sent.
	NotStarted Status = iota
	// WriteFailed changes failed in their write, which may still have taken effect.
	WriteFailed
	// Unfinished changes were applied, and still awaited when the run or their time ended.
	Unfinished
	// Failed changes were applied, and their object failed.
	Failed
	Succeeded
)

// Outcome is what became of one change.
type Outcome struct {
	Change *plan.Change
	Status Status
	// UID is that of the object as the change left it. It is empty after a deletion, and if the write did not succeed.
	UID string
	// State is the last one observed.
	State ready.State
	// Object is the last copy seen of an object that did not succeed. It may be nil.
	Object *object.Object
}

// Result has an outcome for each of a plan's changes, in the same order.
type Result struct {
	Outcomes []Outcome
}

// With returns the outcomes of table rows that have one of the statuses.
func (r *Result) With(statuses ...Status) []Outcome {
	var outcomes []Outcome
	for _, outcome := range r.Outcomes {
		if outcome.Change.Listed() && slices.Contains(statuses, outcome.Status) {
			outcomes = append(outcomes, outcome)
		}
	}
	return outcomes
}

// ListError is an error that ends in a list, whose items are printed one a line.
type ListError struct {
	Lead  string
	Items []fold.Line
	// errs are the errors that the items tell of, if any.
	errs []error
}

func (e ListError) Unwrap() []error { return e.errs }

func (e ListError) Error() string {
	list := "[" + strings.Join(fold.Texts(e.Items), ", ") + "]"
	if e.Lead == "" {
		return list
	}
	return e.Lead + ": " + list
}

// DetailedError puts our own explanation after kapp's words.
type DetailedError struct {
	Err    error
	Detail string
}

func (e DetailedError) Error() string { return e.Err.Error() + "\n\n" + e.Detail }

func (e DetailedError) Unwrap() error { return e.Err }

// Join returns one error as it is, and several as a list.
func Join(errs []error) error {
	switch len(errs) {
	case 0:
		return nil
	case 1:
		return errs[0]
	}
	list := ListError{errs: errs}
	for _, err := range errs {
		list.Items = append(list.Items, ErrorLine(err))
	}
	return list
}

// ApplyError is the error for a change whose write failed.
func ApplyError(change *plan.Change, err error) error {
	// kapp's message starts with the timeout. A lost object matters more, so that error stays whole.
	if blocked, timedOut := errors.AsType[*blockedError](err); timedOut && !isLost(err) {
		return &blockedError{blocked.after, ApplyError(change, blocked.last)}
	}
	return &writeError{change, rejection.ExplainImmutable(change, err)}
}

type writeError struct {
	change *plan.Change
	err    error
}

func (e *writeError) Error() string {
	return fmt.Sprintf("%s %s: %v", e.change.Op, e.change.Target(), e.err)
}

func (e *writeError) Unwrap() error { return e.err }

// ErrorLine returns an error as a line, which folds with those of other writes that the
// server refused for the same cause. The loss of an object never does.
func ErrorLine(err error) fold.Line {
	line := fold.Line{Text: err.Error()}
	if write, ok := errors.AsType[*writeError](err); ok && !isLost(err) {
		line.Gist, line.Name = rejection.Cause(err, write.change.Target().Name()), write.change.ShortName()
	}
	return line
}
