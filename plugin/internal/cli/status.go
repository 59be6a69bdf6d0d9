package cli

import (
	"fmt"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
)

// The exit statuses. The last two are given only when a flag asks for them.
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

func newVerdict(outcomes []deploy.Outcome, activity, changes string) *verdict {
	status := StatusChanges
	if !slices.ContainsFunc(outcomes, deploy.Outcome.HasChanges) {
		status, changes = StatusNoChanges, "no "+changes
	}
	return &verdict{status, fmt.Sprintf("Exiting after %s with %s (exit status %d)", activity, changes, status)}
}
