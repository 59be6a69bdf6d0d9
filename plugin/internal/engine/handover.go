package engine

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
)

// Handovers finds the updates of a plan that give up a value which another of its objects takes:
// the host of an Ingress, or the one load balancer that a quota allows. Only the server knows
// which values are exclusive, so this is asked once it has refused a write.
type Handovers struct {
	plan *plan.Plan
	// givenUp lists the nodes whose updates drop each value.
	givenUp func() map[kindField][]int
}

type kindField struct {
	kind schema.GroupKind
	field
}

// NewHandovers does no work until it is asked.
func NewHandovers(p *plan.Plan) Handovers {
	return Handovers{p, sync.OnceValue(func() map[kindField][]int {
		givenUp := map[kindField][]int{}
		for node, change := range p.Changes {
			if change.Op != plan.Update || !change.Writes() {
				continue
			}
			for f := range inAnyOrder(fieldsOf(change.Live)).Difference(inAnyOrder(fieldsOf(change.Write))) {
				key := kindField{change.Live.GroupKind(), f}
				givenUp[key] = append(givenUp[key], node)
			}
		}
		return givenUp
	})}
}

// Cures returns the nodes whose updates may end the refusal of a node's write, and do not wait for it.
func (h Handovers) Cures(node int, refusal error) []int {
	change := h.plan.Changes[node]
	if change.Write == nil || !kube.IsWebhookDenial(refusal) && !kube.IsOverQuota(refusal) {
		return nil
	}
	var cures []int
	for f := range inAnyOrder(fieldsOf(change.Write)).Difference(inAnyOrder(fieldsOf(change.Live))) {
		cures = append(cures, h.givenUp()[kindField{change.Write.GroupKind(), f}]...)
	}
	waiting := h.plan.Graph.Downstream(node)
	return slices.DeleteFunc(cures, func(cure int) bool { return waiting[cure] })
}
