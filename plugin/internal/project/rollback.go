package project

import (
	"context"
	"fmt"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
)

// CheckRollback refuses to take an app back to different releases on different clusters.
// That would undo a good release wherever a failed deploy had not arrived.
func CheckRollback(ctx context.Context, clusters []Deployed) error {
	if len(clusters) == 1 {
		return nil
	}
	const remedy = "nothing was changed, so name each cluster that is to go back with --context"
	var first *revision.Content
	for i, d := range clusters {
		target, err := rollbackTarget(ctx, d.Records[0].History())
		switch {
		case err != nil:
			return d.Fail(fmt.Errorf("%w; %s", err, remedy))
		case i == 0:
			first = target
		case !target.SameSource(first):
			return fmt.Errorf("%s would go back to different releases on '%s' and '%s'; %s", d.Records[0], clusters[0].Name, d.Name, remedy)
		}
	}
	return nil
}

func rollbackTarget(ctx context.Context, history app.History) (*revision.Content, error) {
	revisions, err := history.Revisions(ctx)
	if err != nil {
		return nil, err
	}
	target, err := history.RollbackTarget(ctx, revisions, 0)
	if err != nil {
		return nil, err
	}
	return history.ReadRevision(ctx, target)
}
