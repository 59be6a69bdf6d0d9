package cli

import "fmt"

// The exit statuses. The last two are given only where a flag or a command asks for them.
const (
	StatusOK        = 0
	StatusFailed    = 1
	StatusNoChanges = 2
	StatusChanges   = 3
)

// verdict is how a command ends that succeeded, and was asked to say by its status whether it found changes.
type verdict struct {
	status  int
	message string
}

func newVerdict(changed bool, activity, changes string) *verdict {
	status := StatusChanges
	if !changed {
		status, changes = StatusNoChanges, "no "+changes
	}
	return exitWith(status, "after "+activity+" with "+changes)
}

// exitWith returns the verdict whose message is "Exiting", the reason and the status.
func exitWith(status int, reason string) *verdict {
	return &verdict{status, fmt.Sprintf("Exiting %s (exit status %d)", reason, status)}
}
