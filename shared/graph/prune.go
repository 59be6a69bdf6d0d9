package graph

import (
	"maps"
	"slices"
	"strconv"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const webhooksFirst = "a webhook configuration is deleted first, since it can block other writes"

// addresses returns the node ports and cluster IPs that a Service holds or asks for.
func addresses(service *object.Object) []string {
	var held []string
	addPort := func(port int64, _ bool) {
		if port != 0 {
			held = append(held, strconv.FormatInt(port, 10))
		}
	}
	addPort(service.Int("spec", "healthCheckNodePort"))
	for _, port := range service.Maps("spec", "ports") {
		addPort(object.Int(port, "nodePort"))
	}
	for _, ip := range append(object.Strings(service.Content, "spec", "clusterIPs"), service.Text("spec", "clusterIP")) {
		if ip != "" && ip != "None" {
			held = append(held, ip)
		}
	}
	return held
}

// freedAddresses maps each upsert to the changes that give up a node port or cluster IP that it asks for.
func (b builder) freedAddresses() map[int][]int {
	holders := map[string]int{}
	for _, node := range b.find(Delete, ofKind(object.Service)) {
		for _, address := range addresses(b.profiles[node].Object) {
			holders[address] = node
		}
	}
	written := b.find(Upsert, func(p *profile) bool { return !p.Unchanged && p.is(object.Service) })
	for _, node := range written {
		if p := &b.profiles[node]; p.Live != nil {
			for _, address := range addresses(p.Live) {
				if !slices.Contains(addresses(p.Object), address) {
					holders[address] = node
				}
			}
		}
	}
	freed := map[int][]int{}
	for _, node := range written {
		for _, address := range addresses(b.profiles[node].Object) {
			if holder, held := holders[address]; held && !slices.Contains(freed[node], holder) {
				freed[node] = append(freed[node], holder)
			}
		}
	}
	return freed
}

// freedBy keeps the holders that have one action.
func (b builder) freedBy(action Action, freed map[int][]int) map[int][]int {
	kept := map[int][]int{}
	for taker, holders := range freed {
		for _, holder := range holders {
			if b.profiles[holder].Action == action {
				kept[taker] = append(kept[taker], holder)
			}
		}
	}
	return kept
}

// handovers put a Service after the updates that give up what it asks for.
func (b builder) handovers(freed map[int][]int) []link {
	updates := b.freedBy(Upsert, freed)
	var links []link
	for _, taker := range slices.Sorted(maps.Keys(updates)) {
		links = append(links, because(Inferred, "another Service has to give up a node port or cluster IP first", updates[taker], []int{taker}))
	}
	return links
}

// addPruning orders deletions against upserts, where the rules have not.
func (b builder) addPruning(freed map[int][]int, first bool) {
	upserts, deletions := b.find(Upsert, nil), b.find(Delete, nil)
	if len(upserts) == 0 {
		return
	}
	if first {
		b.addOptional([]link{because(BuiltIn, "--prune=first puts deletions before upserts", deletions, upserts)})
		return
	}

	webhooks := b.find(Delete, ofKind(object.MutatingWebhooks, object.ValidatingWebhooks))
	early := make([]bool, b.nodes)
	for _, node := range webhooks {
		early[node] = true
	}
	links := []link{because(Inferred, webhooksFirst, webhooks, upserts)}
	takers := slices.Sorted(maps.Keys(freed))
	var holders []int
	for _, taker := range takers {
		links = append(links, because(Inferred, "the old Service holds a node port or cluster IP that the new one needs", freed[taker], []int{taker}))
		for _, holder := range freed[taker] {
			if !early[holder] {
				early[holder] = true
				holders = append(holders, holder)
			}
		}
	}
	b.addOptional(links)

	if len(takers) > 0 {
		// The old Service keeps serving for as long as the new one could not be written anyway.
		ahead := b.reach(b.reversed(), takers)
		awaited := slices.DeleteFunc(slices.Clone(upserts), func(node int) bool { return !ahead[node] || freed[node] != nil })
		b.addOptional([]link{because(Inferred, "the old Service stays until the new one can be written", awaited, holders)})
	}

	// Foreign objects are only awaited, but their wait should not start before their owner can go.
	var late []int
	for node := range b.profiles {
		if b.profiles[node].Action == Delete && !early[node] {
			late = append(late, node)
		}
	}
	b.addOptional([]link{because(BuiltIn, "pruning follows the upserts", upserts, late)})
}
