package project

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// handOver finds the live objects that one app has and another claims, and tells both. The first then leaves
// the object alone, so either may go first. Where nothing else decides, the taker does, as pruning comes last.
func (p *clusterPlan) handOver(claims map[object.Key]claim) (needs []graph.Need) {
	for _, n := range p.nodes {
		n.among.Leaving, n.among.Arriving = map[object.Key]string{}, map[object.Key]*object.Object{}
	}
	for i, giver := range p.nodes {
		members, takers := giver.staged.Live.Members, sets.New[int]()
		superseded := plan.Superseded(members)
		for _, o := range members {
			c, claimed := claims[plan.ManifestKey(o)]
			if !claimed || c.app == i || !o.HasOwnIdentity() || superseded[o] {
				continue
			}
			taker := p.nodes[c.app]
			// Of a versioned manifest only the newest version moves, and only to an app that has none.
			if o.Key() != c.manifest.Key() && slices.ContainsFunc(taker.staged.Live.Members, func(own *object.Object) bool { return plan.ManifestKey(own) == c.manifest.Key() }) {
				continue
			}
			giver.among.Leaving[o.Key()], taker.among.Arriving[o.Key()] = taker.Name, o
			takers.Insert(c.app)
		}
		needs = append(needs, graph.Need{Earlier: sets.List(takers), Later: []int{i}, Optional: true, Origin: graph.Inferred, Text: "it hands objects over"})
	}
	return needs
}
