package graph

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// exclusive is an object's use of something that two objects cannot have at once.
type exclusive struct {
	// name reads as "node port 30080". Only uses with the same name can conflict.
	name string
	// allocated is set where the API server refuses a second user. Elsewhere that user never gets ready.
	allocated bool
	// hostIP and hosts narrow a host port. Empty, they stand for every address and every host.
	hostIP string
	hosts  hosts
}

func (e exclusive) conflicts(other exclusive) bool {
	return e.name == other.name &&
		(e.hostIP == other.hostIP || e.hostIP == "" || other.hostIP == "") && !e.hosts.disjoint(other.hosts)
}

// serviceExclusives returns the ports and addresses that a Service holds or asks for.
func serviceExclusives(service *object.Object) []exclusive {
	var uses []exclusive
	addNodePort := func(port int64, _ bool) {
		if port != 0 {
			uses = append(uses, exclusive{name: fmt.Sprint("node port ", port), allocated: true})
		}
	}
	addNodePort(service.Int("spec", "healthCheckNodePort"))
	for _, port := range service.Maps("spec", "ports") {
		addNodePort(object.Int(port, "nodePort"))
		// Some load balancers let Services share an address, but none a port on it.
		if ip := service.Text("spec", "loadBalancerIP"); ip != "" && service.Text("spec", "type") == "LoadBalancer" {
			number, _ := object.Int(port, "port")
			uses = append(uses, exclusive{name: fmt.Sprintf("port %d/%s of load balancer IP %s", number, protocol(port), ip)})
		}
	}
	for _, ip := range append(object.Strings(service.Content, "spec", "clusterIPs"), service.Text("spec", "clusterIP")) {
		if ip != "" && ip != "None" {
			uses = append(uses, exclusive{name: "cluster IP " + ip, allocated: true})
		}
	}
	return uses
}

func protocol(port map[string]any) string { return cmp.Or(object.Text(port, "protocol"), "TCP") }

// hostPorts returns the ports that the scheduler reserves for a pod.
func hostPorts(pod map[string]any) []exclusive {
	sidecars := slices.DeleteFunc(object.Maps(pod, "initContainers"), func(container map[string]any) bool {
		return object.Text(container, "restartPolicy") != "Always"
	})
	field := "hostPort"
	if object.Bool(pod, "hostNetwork") {
		field = "containerPort"
	}
	var uses []exclusive
	for _, container := range append(sidecars, object.Maps(pod, "containers")...) {
		for _, port := range object.Maps(container, "ports") {
			number, _ := object.Int(port, field)
			if number == 0 {
				continue
			}
			use := exclusive{name: fmt.Sprintf("host port %d/%s", number, protocol(port)), hosts: hostsOf(pod)}
			if ip := object.Text(port, "hostIP"); ip != "0.0.0.0" {
				use.hostIP = ip
			}
			uses = append(uses, use)
		}
	}
	return uses
}

// podSpec returns the spec of the pods that an object runs, or nil if it runs none now.
func podSpec(o *object.Object) map[string]any {
	replicas, scaled := o.Int("spec", "replicas")
	switch phase := o.Text("status", "phase"); {
	case o.Is(object.Pod) && phase != "Succeeded" && phase != "Failed":
		return o.Map("spec")
	case o.Is(object.CronJob), scaled && replicas == 0, o.Bool("spec", "suspend"):
		return nil
	}
	return object.Map(o.PodTemplate(), "spec")
}

// hasAllPods reports whether a live workload wants no more pods than it runs.
func hasAllPods(live *object.Object) bool {
	wanted, _ := live.Int("spec", "replicas")
	ready, _ := live.Int("status", "readyReplicas")
	if live.Is(object.DaemonSet) {
		wanted, _ = live.Int("status", "desiredNumberScheduled")
		ready, _ = live.Int("status", "numberReady")
	}
	return wanted > 0 && ready >= wanted || live.Text("status", "phase") == "Running" || live.Text("status", "completionTime") != ""
}

// singlePodClaims holds the app's ReadWriteOncePod claims.
type singlePodClaims map[object.Key]bool

func findSinglePodClaims(profiles ...[]profile) singlePodClaims {
	claims := singlePodClaims{}
	for _, list := range profiles {
		for i := range list {
			if p := &list[i]; p.is(object.PersistentVolumeClaim) {
				claims[p.key] = slices.Contains(object.Strings(cmp.Or(p.Live, p.Object).Content, "spec", "accessModes"), "ReadWriteOncePod")
			}
		}
	}
	return claims
}

// exclusives returns what an object holds or asks for.
func exclusives(o *object.Object, claims singlePodClaims) []exclusive {
	if o.Is(object.Service) {
		return serviceExclusives(o)
	}
	pod := podSpec(o)
	uses := hostPorts(pod)
	for _, volume := range object.Maps(pod, "volumes") {
		name := object.Text(volume, "persistentVolumeClaim", "claimName")
		if claims[keyOf(object.PersistentVolumeClaim, o.Namespace(), name)] {
			uses = append(uses, exclusive{name: "the ReadWriteOncePod claim " + o.Namespace() + "/" + name})
		}
	}
	return uses
}

// without returns the uses that conflict with none of the others.
func without(uses, others []exclusive) []exclusive {
	return slices.DeleteFunc(slices.Clone(uses), func(use exclusive) bool { return slices.ContainsFunc(others, use.conflicts) })
}

// transfer returns what a node's change gives up, and what it needs and does not have yet.
func (p *profile) transfer(claims singlePodClaims) (given, needed []exclusive) {
	switch {
	case p.Action == Delete && p.is(object.Job):
		// A Job frees what it holds when it ends, so it is not deleted early.
		return nil, nil
	case p.Action == Delete:
		return exclusives(p.Object, claims), nil
	case p.Settled, p.Object.Bool("spec", "paused"):
		return nil, nil
	case p.Live == nil:
		return nil, exclusives(p.Object, claims)
	}
	held, needed := exclusives(p.Live, claims), exclusives(p.Object, claims)
	if !p.Unchanged {
		given = without(held, needed)
	}
	// A workload that lacks pods may be waiting for what its spec already names.
	if p.is(object.Service) {
		held = slices.DeleteFunc(held, func(use exclusive) bool {
			return !use.allocated && len(p.Live.Maps("status", "loadBalancer", "ingress")) == 0
		})
	} else if !hasAllPods(p.Live) {
		held = nil
	}
	return given, without(needed, held)
}

// handover is one exclusive thing, with the nodes that give it up and those that need it from them.
type handover struct {
	name            string
	allocated       bool
	holders, takers []int
}

// findHandovers returns the handovers from the nodes with one action.
func (b builder) findHandovers(action Action, claims singlePodClaims) []handover {
	type user struct {
		node int
		exclusive
	}
	if len(b.find(action, func(p *profile) bool { return !p.Unchanged })) == 0 {
		return nil
	}
	givers, takers := map[string][]user{}, map[string][]user{}
	for _, node := range append(b.find(Upsert, nil), b.find(Delete, nil)...) {
		given, needed := b.profiles[node].transfer(claims)
		for _, use := range needed {
			takers[use.name] = append(takers[use.name], user{node, use})
		}
		for _, use := range given {
			// Workloads that swap ports get ready only if both are written at once.
			if b.profiles[node].Action == action && (use.allocated || len(needed) == 0) {
				givers[use.name] = append(givers[use.name], user{node, use})
			}
		}
	}
	conflicting := func(users, others []user) (nodes []int) {
		for _, u := range users {
			if slices.ContainsFunc(others, func(other user) bool { return u.conflicts(other.exclusive) }) {
				nodes = append(nodes, u.node)
			}
		}
		return slices.Compact(nodes)
	}
	var handovers []handover
	for _, name := range slices.Sorted(maps.Keys(givers)) {
		if holders := conflicting(givers[name], takers[name]); holders != nil {
			handovers = append(handovers, handover{name, givers[name][0].allocated, holders, conflicting(takers[name], givers[name])})
		}
	}
	return handovers
}

func handoverLinks(handovers []handover) []link {
	links := make([]link, len(handovers))
	for i, h := range handovers {
		links[i] = because(Inferred, "another object has to give up "+h.name+" first", h.holders, h.takers)
	}
	return links
}
