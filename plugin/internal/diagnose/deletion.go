package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// maxBlockers limits how many of the objects that block a deletion are named.
const maxBlockers = 5

// Blockers returns the first few objects whose finalizers hold up the deletion of a
// CustomResourceDefinition or Namespace, as far as they can be seen.
func Blockers(ctx context.Context, client *kube.Client, container *object.Object) []*object.Object {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	blockers, _ := listBlockers(ctx, client, container)
	return blockers[:min(len(blockers), maxBlockers)]
}

// listBlockers returns those that it could see, even with an error.
func listBlockers(ctx context.Context, client *kube.Client, container *object.Object) ([]*object.Object, error) {
	contents, refusal, err := client.Contents(ctx, container, nil)
	blockers := slices.DeleteFunc(contents, func(o *object.Object) bool { return !o.Terminating() || len(o.Finalizers()) == 0 })
	slices.SortFunc(blockers, func(a, b *object.Object) int { return a.Key().Compare(b.Key()) })
	return blockers, cmp.Or(err, refusal)
}

// addBlockers names what blocks the deletion of a CustomResourceDefinition or Namespace.
func (d *diagnosis) addBlockers(ctx context.Context) {
	blockers, err := listBlockers(ctx, d.client, d.Object)
	if err != nil {
		d.noteUnreadable("all that it holds", err)
	}
	for _, o := range blockers[:min(len(blockers), maxBlockers)] {
		d.Faulty = true
		d.add(0, fmt.Sprintf("%s is waiting on finalizers: %s", o, strings.Join(o.Finalizers(), ", ")))
	}
	if more := len(blockers) - maxBlockers; more > 0 {
		d.add(0, fmt.Sprintf("and %d more", more))
	}
}
