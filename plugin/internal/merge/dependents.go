package merge

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Some fields exist, or have their default, only because of another field.
// The functions here change them along with it, as the server will.

// followSiblings adjusts the merged fields of one struct.
func followSiblings(typeName string, wanted, live, after, write map[string]any) {
	drop := func(key string) {
		if wanted[key] == nil {
			delete(after, key)
			delete(write, key)
		}
	}
	switch typeName {
	case "Container":
		if write["imagePullPolicy"] == nil && after["imagePullPolicy"] != nil && !object.Equal(write["image"], live["image"]) {
			after["imagePullPolicy"] = pullPolicy(object.Text(after, "image"))
		}
	case "DeploymentStrategy", "DaemonSetUpdateStrategy", "StatefulSetUpdateStrategy":
		if kind := object.Text(after, "type"); kind == "Recreate" || kind == "OnDelete" {
			drop("rollingUpdate")
		}
	case "Volume":
		// A volume without a source defaults to an emptyDir.
		if len(wanted) > 1 && live["emptyDir"] != nil && write["emptyDir"] == nil {
			drop("emptyDir")
		}
	case "SeccompProfile", "AppArmorProfile":
		if after["type"] != "Localhost" {
			drop("localhostProfile")
		}
	case "PodSpec":
		followServiceAccount(wanted, live, after, write)
	}
}

// followServiceAccount keeps serviceAccountName and its old spelling equal.
// Either one, if left behind, would bring the other back.
func followServiceAccount(wanted, live, after, write map[string]any) {
	const current, old = "serviceAccountName", "serviceAccount"
	account := after[current]
	if object.Text(wanted, current) == "" && object.Text(wanted, old) != "" {
		account = after[old]
		write[current] = write[old]
	}
	if object.Text(wanted, old) == "" {
		delete(write, old)
	}
	switch {
	case account == nil:
		delete(after, old)
	case live[old] != nil:
		after[current], after[old] = account, account
	}
}

// followConversion drops, in place, the injected CA bundle of a CRD that no longer has a conversion webhook.
func followConversion(manifest, after, write *object.Object) {
	if manifest.Is(object.CustomResourceDefinition) && manifest.Map("spec", "conversion", "webhook") == nil &&
		write.Text("spec", "conversion", "strategy") != "Webhook" {
		object.Remove(after.Content, "spec", "conversion", "webhook")
		object.Remove(write.Content, "spec", "conversion", "webhook")
		if write.Map("spec", "conversion") != nil {
			object.Set(after.Content, "None", "spec", "conversion", "strategy")
			object.Set(write.Content, "None", "spec", "conversion", "strategy")
		}
	}
}

// followServiceType drops, in place, what a Service of the new type cannot have.
func followServiceType(manifest, before, after, write *object.Object) {
	if !manifest.Is(object.Service) {
		return
	}
	spec := after.Map("spec")
	drop := func(keys ...string) {
		for _, key := range keys {
			if wanted := manifest.Map("spec")[key]; wanted == nil || wanted == "" {
				delete(spec, key)
				object.Remove(write.Content, "spec", key)
			}
		}
	}
	kind := object.Text(spec, "type")
	external := kind == "NodePort" || kind == "LoadBalancer"
	if kind != before.Text("spec", "type") {
		if kind != "LoadBalancer" {
			drop("allocateLoadBalancerNodePorts", "loadBalancerClass")
		}
		if !external && spec["externalIPs"] == nil {
			drop("externalTrafficPolicy")
		}
		if kind == "ExternalName" {
			drop("clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "internalTrafficPolicy")
		}
	}
	if kind != "LoadBalancer" || spec["externalTrafficPolicy"] != "Local" {
		drop("healthCheckNodePort")
	}
	if spec["sessionAffinity"] == "None" {
		drop("sessionAffinityConfig")
	}
	if external {
		inheritNodePorts(before, after)
		return
	}
	for _, port := range manifest.Maps("spec", "ports") {
		if number, _ := object.Int(port, "nodePort"); number != 0 {
			return // The server will accept or refuse it.
		}
	}
	for _, port := range append(after.Maps("spec", "ports"), write.Maps("spec", "ports")...) {
		delete(port, "nodePort")
	}
}

// dropRemovedHeadless drops, in place, a "clusterIP: None" that the manifest no longer has.
// The built-in rule that keeps a Service's address has put it back, but "None" is not an address.
func dropRemovedHeadless(manifest *object.Object, earlier any, after, write *object.Object) {
	recorded, _ := earlier.(map[string]any)
	if manifest.Is(object.Service) && manifest.Text("spec", "clusterIP") == "" &&
		object.Text(recorded, "spec", "clusterIP") == corev1.ClusterIPNone && after.Text("spec", "clusterIP") == corev1.ClusterIPNone {
		for _, key := range []string{"clusterIP", "clusterIPs"} {
			if manifest.Map("spec")[key] == nil {
				object.Remove(after.Content, "spec", key)
				object.Remove(write.Content, "spec", key)
			}
		}
	}
}

// inheritNodePorts shows that a port written without a node port keeps the one of its name.
func inheritNodePorts(before, after *object.Object) {
	free := map[string]int64{}
	taken := nodePorts(after)
	for _, port := range before.Maps("spec", "ports") {
		if number, found := object.Int(port, "nodePort"); found && !taken[number] {
			free[object.Text(port, "name")] = number
		}
	}
	for _, port := range after.Maps("spec", "ports") {
		if number, found := free[object.Text(port, "name")]; found && port["nodePort"] == nil {
			port["nodePort"] = number
		}
	}
}

func nodePorts(service *object.Object) map[int64]bool {
	numbers := map[int64]bool{}
	for _, port := range service.Maps("spec", "ports") {
		if number, found := object.Int(port, "nodePort"); found {
			numbers[number] = true
		}
	}
	return numbers
}

// dropDryRunAllocations removes from a dry run's answer, in place, the
// addresses and ports that the real write will allocate differently.
func dropDryRunAllocations(dryRun, live, expected *object.Object) {
	if !dryRun.Is(object.Service) {
		return
	}
	for _, key := range []string{"clusterIP", "clusterIPs", "healthCheckNodePort"} {
		if live.Map("spec")[key] == nil && expected.Map("spec")[key] == nil {
			object.Remove(dryRun.Content, "spec", key)
		}
	}
	existing, asked := nodePorts(live), nodePorts(expected)
	for _, port := range dryRun.Maps("spec", "ports") {
		if number, _ := object.Int(port, "nodePort"); !existing[number] && !asked[number] {
			delete(port, "nodePort")
		}
	}
}
