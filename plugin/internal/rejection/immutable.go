package rejection

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// The server has no code for a field that cannot change, only these words.
var immutablePhrases = []string{"immutable", "may not change", "may not be changed", "cannot change", "updates to statefulset spec"}

const (
	// longestValue is how much of a refused value is worth reading. The server prints a Job's whole pod template.
	longestValue = 100
	fieldsAtMost = 5
)

// immutableError is the refusal of an update that only a replacement can make.
type immutableError struct {
	error
	text string
}

func (e *immutableError) Error() string { return e.text }

func (e *immutableError) Unwrap() error { return e.error }

// ExplainImmutable names the fields that an update changes and must not, in place of the server's dump of them.
func ExplainImmutable(change *plan.Change, err error) error {
	status, _ := statusOf(err)
	if !IsInvalid(err) || status.Details == nil || change.Op != plan.Update {
		return err
	}
	text, immutable, changed := err.Error(), false, sets.New[string]()
	for _, cause := range status.Details.Causes {
		if slices.ContainsFunc(immutablePhrases, func(phrase string) bool { return strings.Contains(cause.Message, phrase) }) {
			text, immutable = strings.Replace(text, cause.Message, withoutDump(cause), 1), true
			changed.Insert(changedUnder(cause.Field, change)...)
		}
	}
	if !immutable {
		return err
	}
	if paths := sets.List(changed); len(paths) > fieldsAtMost {
		text += fmt.Sprintf("; the update changes %s and %d more", strings.Join(paths[:fieldsAtMost], ", "), len(paths)-fieldsAtMost)
	} else if len(paths) > 0 {
		text += "; the update changes " + strings.Join(paths, ", ")
	}
	if change.Strategy == "" {
		text += fmt.Sprintf("; to delete the object and create it again, annotate it with %s: %s", object.AnnotationUpdateStrategy, plan.FallbackOnReplace)
		if plan.HoldsData(change.Live) {
			text += ", which loses the data that it holds"
		}
	}
	return &immutableError{err, text}
}

// withoutDump drops a long value from "Invalid value: VALUE: why", and the diff that follows the first line of other causes.
func withoutDump(cause metav1.StatusCause) string {
	if why := strings.LastIndex(cause.Message, "}: "); cause.Type == metav1.CauseTypeFieldValueInvalid && why > longestValue {
		return "Invalid value: {...}" + cause.Message[why+1:]
	}
	first, _, _ := strings.Cut(cause.Message, "\n")
	return first
}

// changedUnder returns the paths below a field that an update sets or, if it sets none, removes.
func changedUnder(parent string, change *plan.Change) (paths []string) {
	live, written := fieldsOf(change.Live), fieldsOf(change.Write)
	for _, differing := range []sets.Set[field]{written.Difference(live), live.Difference(written)} {
		for f := range differing {
			if strings.HasPrefix(f.path, parent+".") || strings.HasPrefix(f.path, parent+"[") {
				paths = append(paths, f.path)
			}
		}
		if len(paths) > 0 {
			break
		}
	}
	return paths
}
