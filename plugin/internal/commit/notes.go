package commit

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/chart"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// noteStates passes on what is worth knowing about objects that count as done.
// The result is nil if there was nothing to run.
func (c committer) noteStates(result *engine.Result) {
	defer c.out.Flush()
	for node, change := range c.Changes {
		state := change.State
		if result != nil {
			state = result.Outcomes[node].State
		}
		if change.Desired != nil && state.Note != "" && !c.isUnawaitedCustom(change) {
			c.noteState(change.Target(), state)
		}
	}
}

func (c committer) noteState(o *object.Object, state ready.State) {
	c.out.NoteFolded(fold.About("", o, ": "+state.Note))
}

// isUnawaitedCustom reports whether the change writes a custom resource that is done once written.
func (c committer) isUnawaitedCustom(change *plan.Change) bool {
	return change.Writes() && change.Wait == plan.WaitReconcile && !change.AwaitsEnd() &&
		!object.IsBuiltInGroup(change.Desired.GroupKind().Group) && !c.Checker.Awaits(change.Desired)
}

// noteUnreadyCustomResources looks again at those, since their controllers have had until now to speak.
func (c committer) noteUnreadyCustomResources(ctx context.Context) {
	defer c.out.Flush()
	written := map[object.Key]bool{}
	var kinds []schema.GroupVersionKind
	for _, change := range c.Changes {
		if c.isUnawaitedCustom(change) {
			written[change.Desired.Key()] = true
			if kind := change.Desired.GroupVersionKind(); !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	found := make([][]*object.Object, len(kinds))
	// The deploy has succeeded, and a note that cannot be had does not change that.
	_ = parallel.Each(kinds, c.opts.Limits.WaitConcurrency, func(i int, kind schema.GroupVersionKind) error {
		listing, err := c.Live.Client.List(ctx, c.Live.Resources[kind], c.Live.Query)
		if err == nil {
			found[i] = listing.Objects
		}
		return err
	})
	for _, o := range slices.Concat(found...) {
		if state := c.Checker.Check(o, ready.Wait{}); written[o.Key()] && state.Note != "" {
			c.noteState(o, state)
		}
	}
}

// showChartNotes prints a chart's NOTES.txt, without the values of its Secrets.
func (c committer) showChartNotes() {
	if c.Desired.Chart == nil || c.Desired.Origin.Release != nil {
		return
	}
	if notes := chart.Notes(c.Desired.Chart, c.Desired.All()); notes != "" {
		c.out.Note(fmt.Sprintf("Chart %s says:\n%s", c.Desired.Chart.Name, notes))
	}
}
