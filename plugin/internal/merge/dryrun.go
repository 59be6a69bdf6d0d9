package merge

import (
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Correct corrects a result that NeedsDryRun by the server's answer to a dry run of Write.
func (r *Result) Correct(live, dryRun *object.Object) {
	if !r.Changed {
		return
	}
	actual := visible(dryRun).DeepCopy()
	r.config.Exclude(actual)
	actual.Content["metadata"] = withServerMetadata(actual.Map("metadata"), r.Before.Map("metadata"))
	dropDryRunAllocations(actual, live, r.After)

	// Only the differences that we meant count, since a webhook may change something in every request.
	moves := func(f diff.Field) bool { return f.Steps.Differs(r.Before, actual) }
	if !r.needsIdentity && !slices.ContainsFunc(diff.Fields(r.Before, r.After), moves) {
		*r = Result{}
		return
	}
	shareSchemas(actual, r.After)
	r.After, r.NeedsDryRun = actual, false
	r.Drift = slices.DeleteFunc(r.Drift, func(d Drift) bool { return !d.steps.Differs(r.Before, actual) })
}

// Ignored returns the changes that the manifest calls for and that a dry run of Write
// did not make. Among them may be the removal of a field that had its default value.
func (r *Result) Ignored(dryRun *object.Object) []diff.Path {
	return slices.DeleteFunc(slices.Clone(r.asked), func(path diff.Path) bool { return path.Differs(r.Before, dryRun) })
}

// FieldsToDrop returns the sets of kept fields to drop, in the order to try them, if the server finds Write invalid.
func (r *Result) FieldsToDrop() [][]string {
	// Each set costs a dry run.
	const maxSingleFields = 4
	slices.Sort(r.maybeExcluded)
	var sets [][]string
	for _, path := range r.maybeExcluded[:min(len(r.maybeExcluded), maxSingleFields)] {
		sets = append(sets, []string{path})
	}
	if len(r.maybeExcluded) > 1 {
		sets = append(sets, r.maybeExcluded)
	}
	return sets
}
