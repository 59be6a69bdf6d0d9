package graph

import (
	"cmp"
	"maps"
	"slices"
)

// Phase is a part of a deploy or delete. Its nodes follow those of the earlier phases.
type Phase int

// The phases, in order.
const (
	// ChartCRDs holds what a chart has in crds/.
	ChartCRDs Phase = iota - 2
	PreHooks
	// Objects holds all that is no hook.
	Objects
	PostHooks
	// Leftovers holds the deletions that must wait for the last hook.
	Leftovers
)

// Stage places a node among hooks and sync waves. The zero value is that of an ordinary object.
type Stage struct {
	Phase Phase `json:"phase,omitempty"`
	// Wave is a sync wave or a hook's weight. Step orders hooks that run one at a time.
	Wave int `json:"wave,omitempty"`
	Step int `json:"step,omitempty"`
}

// Compare orders stages.
func (s Stage) Compare(other Stage) int {
	return cmp.Or(cmp.Compare(s.Phase, other.Phase), cmp.Compare(s.Wave, other.Wave), cmp.Compare(s.Step, other.Step))
}

// addStages orders the phases, and the stages within each. They yield to required rules,
// so that a hook still follows its Namespace, or the group that its own rule names.
func (b builder) addStages(earlyPostHooks bool) {
	links := slices.DeleteFunc(b.stageLinks(earlyPostHooks, false), link.empty)
	if len(links) == 0 || b.cyclicComponents(b.add(links...), nil) == nil {
		return
	}
	// A pair that yields would break the chain of stages, so each follows all before it.
	b.remove(links)
	b.addOptional(b.stageLinks(earlyPostHooks, true))
}

func (b builder) stageLinks(earlyPostHooks, toAllEarlier bool) []link {
	phases := map[Phase][]int{}
	for node := range b.profiles {
		phase := b.profiles[node].Stage.Phase
		phases[phase] = append(phases[phase], node)
	}
	var links []link
	for later := ChartCRDs; later <= Leftovers; later++ {
		for earlier := ChartCRDs; earlier < later; earlier++ {
			followers := phases[later]
			switch {
			case len(phases[earlier]) == 0, earlier == Objects && later == PostHooks && earlyPostHooks:
				continue
			case earlier == ChartCRDs && later == Objects:
				// Any pod may be an operator that needs them. A custom resource follows its own CRD anyway.
				followers = slices.DeleteFunc(slices.Clone(followers), func(node int) bool { return podSpec(b.profiles[node].Object) == nil })
			}
			links = append(links, because(BuiltIn, phaseReason(earlier, later), phases[earlier], followers))
		}
		if later != Objects {
			links = append(links, b.inOrder(phases[later], toAllEarlier, "hooks run by weight or wave, and are removed once all have succeeded")...)
		}
	}
	inObjects := func(p *profile) bool { return p.Stage.Phase == Objects }
	deletions := b.inOrder(b.find(Delete, inObjects), toAllEarlier, "sync waves are deleted from high to low")
	for i, l := range deletions {
		deletions[i] = link{earlier: l.later, later: l.earlier}
	}
	return slices.Concat(links, b.inOrder(b.find(Upsert, inObjects), toAllEarlier, "sync waves go from low to high"), deletions)
}

func phaseReason(earlier, later Phase) string {
	switch {
	case earlier == ChartCRDs:
		return "a chart's crds/ comes before its hooks and pods"
	case later == Leftovers:
		return "what hooks may need is deleted last"
	case earlier == PreHooks:
		return "pre- hooks run first"
	}
	return "post- hooks run once the objects are ready, or gone"
}

// inOrder puts the nodes of each stage after those of the one before, or of all before.
func (b builder) inOrder(nodes []int, toAllEarlier bool, reason string) []link {
	byStage := map[Stage][]int{}
	for _, node := range nodes {
		stage := b.profiles[node].Stage
		byStage[stage] = append(byStage[stage], node)
	}
	var links []link
	var earlier []int
	for _, stage := range slices.SortedFunc(maps.Keys(byStage), Stage.Compare) {
		if len(earlier) > 0 {
			links = append(links, because(BuiltIn, reason, earlier, byStage[stage]))
		}
		if !toAllEarlier {
			earlier = nil
		}
		earlier = append(earlier, byStage[stage]...)
	}
	return links
}
