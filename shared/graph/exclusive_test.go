package graph

import (
	"testing"

	"sigs.k8s.io/yaml"
)

// field sets a value that is written in YAML.
func field(path, text string) trait {
	return func(n *Node) {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			panic(err)
		}
		set(path, value)(n)
	}
}

func inPod(name, text string) trait { return field("spec.template.spec."+name, text) }

func ports(text string) trait { return inPod("containers", "[{ports: ["+text+"]}]") }

func hostPort(port int64) trait {
	return set("spec.template.spec.containers", []any{map[string]any{"ports": []any{map[string]any{"hostPort": port}}}})
}

func affinity(terms string) trait {
	return inPod("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms", terms)
}

// was gives a node a live copy.
func was(traits ...trait) trait {
	return func(n *Node) { n.Exists, n.Live = true, node(n.Object.Kind(), n.Object.Name(), traits...).Object }
}

func TestOldObjectGoesFirstOnlyWhereItIsInTheWay(t *testing.T) {
	old := func(kind string, traits ...trait) Node { return node(kind, "old", append(traits, deleted)...) }
	next := func(kind string, traits ...trait) Node { return node(kind, "new", traits...) }
	const agent, first, last = "DaemonSet", "old < new", "new < old"
	port, poolA := hostPort(80), inPod("nodeSelector", "{pool: a}")
	pool := func(rest string) string { return "{matchExpressions: [{key: pool, operator: " + rest + "}]}" }
	mounts := func(claim string) trait { return inPod("volumes", "[{persistentVolumeClaim: {claimName: "+claim+"}}]") }
	balanced := func(port string) trait {
		return field("spec", "{type: LoadBalancer, loadBalancerIP: 192.0.2.1, ports: [{port: "+port+"}]}")
	}
	const barePod = "[{ports: [{hostPort: 80}]}]"

	for name, c := range map[string]struct {
		old, next Node
		want      string
	}{
		"one host port":        {old(agent, ports("{hostPort: 80, protocol: TCP}")), next(agent, port), first},
		"other kinds":          {old("Deployment", port), next("StatefulSet", port), first},
		"a pod":                {old("Pod", field("spec.containers", barePod)), next(agent, port), first},
		"the host's network":   {old(agent, inPod("hostNetwork", "true"), ports("{containerPort: 80}")), next(agent, port), first},
		"a sidecar":            {old(agent, inPod("initContainers", "[{restartPolicy: Always, ports: [{hostPort: 80}]}]")), next(agent, port), first},
		"every address":        {old(agent, ports("{hostPort: 80, hostIP: 0.0.0.0}")), next(agent, ports("{hostPort: 80, hostIP: 192.0.2.1}")), first},
		"hosts in common":      {old(agent, port, poolA), next(agent, port, affinity("["+pool("In, values: [b]")+", "+pool("Exists")+"]")), first},
		"a rerun":              {old(agent, port), next(agent, port, unready, was(port)), first},
		"a single pod's claim": {old("Deployment", mounts("single")), next("Deployment", mounts("single")), first},
		"a load balancer":      {old("Service", balanced("80")), next("Service", balanced("80")), first},

		"another port":           {old(agent, port), next(agent, hostPort(81)), last},
		"another protocol":       {old(agent, port), next(agent, ports("{hostPort: 80, protocol: UDP}")), last},
		"another address":        {old(agent, ports("{hostPort: 80, hostIP: 192.0.2.2}")), next(agent, ports("{hostPort: 80, hostIP: 192.0.2.1}")), last},
		"a container's port":     {old(agent, ports("{containerPort: 80}")), next(agent, ports("{containerPort: 80}")), last},
		"an init container":      {old(agent, inPod("initContainers", barePod)), next(agent, port), last},
		"another pool":           {old(agent, port, poolA), next(agent, port, inPod("nodeSelector", "{pool: b}")), last},
		"all other pools":        {old(agent, port, poolA), next(agent, port, affinity("["+pool("NotIn, values: [a]")+", "+pool("DoesNotExist")+"]")), last},
		"another host":           {old(agent, port, inPod("nodeName", "a")), next(agent, port, inPod("nodeName", "b")), last},
		"no replicas":            {old(agent, port), next("Deployment", port, field("spec.replicas", "0")), last},
		"paused":                 {old(agent, port), next("Deployment", port, field("spec.paused", "true")), last},
		"a pod that has ended":   {old("Pod", field("spec.containers", barePod), set("status.phase", "Failed")), next(agent, port), last},
		"a Job":                  {old("Job", port), next(agent, port), last},
		"both run already":       {old(agent, port), next(agent, port, was(port, field("status", "{desiredNumberScheduled: 1, numberReady: 1}"))), last},
		"a claim that is shared": {old("Deployment", mounts("shared")), next("Deployment", mounts("shared")), last},
		"a shared load balancer": {old("Service", balanced("80")), next("Service", balanced("81")), last},
		"the user's rule":        {old(agent, port, rule("delete after upserting new")), next(agent, port, in("new")), last},

		"an update gives a port up": {node(agent, "old", was(port)), next(agent, port), first},
		"two updates swap ports":    {node(agent, "old", hostPort(81), was(port)), next(agent, port, was(hostPort(81))), "old | new"},
	} {
		t.Run(name, func(t *testing.T) {
			g := mustBuild(t, []Node{
				c.old, c.next, node("ConfigMap", "cm"),
				node("PersistentVolumeClaim", "single", settled, field("spec.accessModes", "[ReadWriteOncePod]")),
				node("PersistentVolumeClaim", "shared", settled, field("spec.accessModes", "[ReadWriteOnce]")),
			}, Options{})
			expectOrder(t, g, c.want, "cm < old")
			if freed := g.Freed(1); len(freed) > 0 {
				t.Errorf("Freed is %v, though the server refuses nothing", freed)
			}
		})
	}
}
