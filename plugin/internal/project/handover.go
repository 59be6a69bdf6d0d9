package project

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// handOver finds the live objects that one app has and another claims, and tells both. The giver then leaves
// the object alone, so either may go first. Where nothing else decides, the taker does, as pruning comes last.
func (p *clusterPlan) handOver(apps []contents, claims map[object.Key]claim) (needs []graph.Need) {
	for _, n := range p.nodes {
		n.among.Leaving, n.among.Arriving = map[object.Key]string{}, map[object.Key]*object.Object{}
	}
	for i, giver := range p.nodes {
		takers := sets.New[int]()
		for _, o := range giver.staged.Live.Members {
			key := plan.ManifestKey(o)
			c, claimed := claims[key]
			if !claimed || c.app == i || !o.HasOwnIdentity() {
				continue
			}
			// The taker deletes the versions that it has no use for, so it gets none that the giver still refers to.
			if key != o.Key() && slices.ContainsFunc(apps[i].objects, func(own *object.Object) bool { return own.Key() == key }) {
				continue
			}
			taker := p.nodes[c.app]
			giver.among.Leaving[o.Key()] = taker.Name
			taker.among.Arriving[o.Key()] = o
			takers.Insert(c.app)
		}
		if giver.skipped {
			staying := slices.DeleteFunc(slices.Clone(giver.staged.Live.Members), func(o *object.Object) bool {
				return !o.HasOwnIdentity() || giver.among.Leaving[o.Key()] != ""
			})
			for taker := range takers {
				p.nodes[taker].among.Staying = append(p.nodes[taker].among.Staying, staying...)
			}
		}
		needs = append(needs, graph.Need{
			Earlier: sets.List(takers), Later: []int{i}, Optional: true,
			Origin: graph.Inferred, Text: "it hands objects over",
		})
	}
	if awaitsNewObject(apps, claims) {
		// A taker that went first might wait for what its giver has yet to create.
		return nil
	}
	return needs
}

// awaitsNewObject reports whether an app refers to an object that another is about to create.
func awaitsNewObject(apps []contents, claims map[object.Key]claim) bool {
	return slices.ContainsFunc(apps, func(a contents) bool {
		return slices.ContainsFunc(a.objects, func(o *object.Object) bool {
			c, claimed := claims[o.Key()]
			return claimed && o.HasAnnotation(object.AnnotationExists) && !apps[c.app].has(o.Key())
		})
	})
}

// keepUntaken gives back to a dropped app the CRDs of charts, and what hooks have left, where the taker's plan
// does not write them. They would keep the app from being deleted, and its deletion spares those that hold data.
func keepUntaken(dropped *node, earlier []*node) {
	untaken := map[object.Key]bool{}
	for _, o := range dropped.staged.Live.Members {
		untaken[o.Key()] = plan.IsLeftByHook(o) || o.HasAnnotation(object.AnnotationChartCRD)
	}
	for _, taker := range earlier {
		for _, change := range taker.staged.Proposal.Changes {
			if change.Writes() {
				delete(untaken, change.Target().Key())
			}
		}
	}
	maps.DeleteFunc(dropped.among.Leaving, func(key object.Key, _ string) bool { return untaken[key] })
}
