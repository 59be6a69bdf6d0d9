package ready

import "github.com/kubectlkapp/kubectl-kapp/shared/object"

func checkCRD(o *object.Object, _ Wait) State {
	return requireTrue(o, "Established", "NamesAccepted")
}

func (c Checker) checkAPIService(o *object.Object, _ Wait) State {
	state := requireTrue(o, "Available")
	if state.Phase == Ongoing && c.IgnoreFailingAPIServices {
		return done("Ignoring (" + state.Message + ")")
	}
	// Nothing else tells a Service without endpoints from a server that does not answer.
	if available := findCondition(o, "Available"); state.Phase == Ongoing && available.reason() != "" {
		state.Message += ": " + reasonAndMessage(available)
	}
	return state
}

func (c Checker) checkService(o *object.Object, _ Wait) State {
	switch kind := o.Text("spec", "type"); {
	case kind == "ExternalName":
		return done("External service")
	case o.Text("spec", "clusterIP") == "":
		return waiting("ClusterIP is empty")
	case kind == "LoadBalancer" && len(o.Maps("status", "loadBalancer", "ingress")) == 0:
		if c.LoadBalancersOptional {
			return noted("its load balancer has no address yet")
		}
		return waiting("Load balancer ingress is empty")
	}
	return done("")
}
