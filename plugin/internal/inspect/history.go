package inspect

import (
	"slices"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
)

// Between returns the changes that started strictly between two times. A zero time is no bound.
func Between(changes []app.Change, after, before time.Time) []app.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(change app.Change) bool {
		return !after.IsZero() && !change.StartedAt.After(after) || !before.IsZero() && !change.StartedAt.Before(before)
	})
}
