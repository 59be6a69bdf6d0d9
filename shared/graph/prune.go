package graph

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const webhooksFirst = "a webhook configuration is deleted first, since it can block other writes"

// addPruning orders deletions against upserts, where the rules have not.
func (b builder) addPruning(handovers []handover, first bool) {
	upserts, deletions := b.find(Upsert, nil), b.find(Delete, nil)
	if len(upserts) == 0 {
		return
	}
	if first {
		b.addOptional([]link{because(BuiltIn, "--prune=first puts deletions before upserts", deletions, upserts)})
		return
	}

	webhooks := b.find(Delete, ofKind(object.MutatingWebhooks, object.ValidatingWebhooks))
	var holders, takers []int
	for _, h := range handovers {
		holders, takers = append(holders, h.holders...), append(takers, h.takers...)
	}
	holders = sortedSet(holders)
	b.addOptional(append([]link{because(Inferred, webhooksFirst, webhooks, upserts)}, handoverLinks(handovers)...))

	if len(takers) > 0 {
		// The old object keeps serving until nothing else blocks the new one.
		ahead := b.reach(b.reversed(), takers)
		taking := sets.New(takers...)
		awaited := slices.DeleteFunc(slices.Clone(upserts), func(node int) bool { return !ahead[node] || taking.Has(node) })
		b.addOptional([]link{because(Inferred, "the old object stays until the new one can be written", awaited, holders)})
	}

	// Foreign objects are only awaited, but their wait should not start before their owner can be deleted.
	early := sets.New(webhooks...).Insert(holders...)
	var late []int
	for node := range b.profiles {
		if b.profiles[node].Action == Delete && !early.Has(node) {
			late = append(late, node)
		}
	}
	b.addOptional([]link{because(BuiltIn, "pruning follows the upserts", upserts, late)})
}
