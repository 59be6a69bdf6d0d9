package ready

import (
	"fmt"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// condition is an item of status.conditions. A nil one is absent.
type condition map[string]any

func (c condition) kind() string    { return object.Text(c, "type") }
func (c condition) status() string  { return object.Text(c, "status") }
func (c condition) reason() string  { return object.Text(c, "reason") }
func (c condition) message() string { return object.Text(c, "message") }
func (c condition) isTrue() bool    { return c.status() == "True" }
func (c condition) isFalse() bool   { return c.status() == "False" }

// cause keeps its punctuation when parts are empty, as kapp's does.
func (c condition) cause() string { return fmt.Sprintf("%s (message: %s)", c.reason(), c.message()) }

func findCondition(o *object.Object, kind string) condition {
	for _, item := range o.Maps("status", "conditions") {
		if condition(item).kind() == kind {
			return item
		}
	}
	return nil
}

// requireTrue waits for the first of the conditions that is not True.
func requireTrue(o *object.Object, kinds ...string) State {
	for _, kind := range kinds {
		switch found := findCondition(o, kind); {
		case found == nil:
			return waiting("Condition %s is not set", kind)
		case !found.isTrue():
			return waiting("Condition %s is not True (%s)", kind, found.status())
		}
	}
	return done("")
}

// statusNumber reads a number of the status, which leaves out those that are zero.
func statusNumber(o *object.Object, field string) int64 {
	number, _ := o.Int("status", field)
	return number
}

func isObserved(o *object.Object) bool {
	return statusNumber(o, "observedGeneration") == o.Generation()
}

func awaitGeneration(o *object.Object) State {
	return waiting("Waiting for generation %d to be observed", o.Generation())
}
