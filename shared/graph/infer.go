package graph

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func ofKind(kinds ...schema.GroupKind) func(p *profile) bool {
	return func(p *profile) bool { return p.is(kinds...) }
}

func keyOf(kind schema.GroupKind, namespace, name string) object.Key {
	return object.Key{Namespace: namespace, Group: kind.Group, Kind: kind.Kind, Name: name}
}

// reference is a node, and the nodes that name it.
type reference struct {
	target    int
	referrers []int
}

// references finds the nodes of some kinds that other nodes with the same action name.
func (b builder) references(action Action, named func(p *profile) []object.Key, kinds ...schema.GroupKind) []reference {
	referrers := map[object.Key][]int{}
	for _, node := range b.find(action, nil) {
		for _, key := range named(&b.profiles[node]) {
			if known := referrers[key]; len(known) == 0 || known[len(known)-1] != node {
				referrers[key] = append(known, node)
			}
		}
	}
	if len(referrers) == 0 {
		return nil
	}
	var references []reference
	for _, target := range b.find(action, ofKind(kinds...)) {
		if nodes := referrers[b.profiles[target].key]; nodes != nil {
			references = append(references, reference{target, nodes})
		}
	}
	return references
}

func boundRole(p *profile) []object.Key {
	if !p.is(object.RoleBinding, object.ClusterRoleBinding) {
		return nil
	}
	name := p.Object.Text("roleRef", "name")
	if p.Object.Text("roleRef", "kind") == object.ClusterRole.Kind {
		return []object.Key{keyOf(object.ClusterRole, "", name)}
	}
	return []object.Key{keyOf(object.Role, p.key.Namespace, name)}
}

func tokenAccount(p *profile) []object.Key {
	if !p.is(object.Secret) || p.Object.Text("type") != "kubernetes.io/service-account-token" {
		return nil
	}
	name, _ := p.Object.Annotation("kubernetes.io/service-account.name")
	return []object.Key{keyOf(object.ServiceAccount, p.key.Namespace, name)}
}

// calledServices returns the Services to which an object makes the API server send requests.
func calledServices(p *profile) []object.Key {
	var services []object.Key
	add := func(service map[string]any) {
		if service != nil {
			services = append(services, keyOf(object.Service, object.Text(service, "namespace"), object.Text(service, "name")))
		}
	}
	switch {
	case p.is(object.APIService):
		add(p.Object.Map("spec", "service"))
	case p.is(object.MutatingWebhooks, object.ValidatingWebhooks):
		for _, webhook := range p.Object.Maps("webhooks") {
			add(object.Map(webhook, "clientConfig", "service"))
		}
	}
	return services
}

// backend returns a Service, followed by the workloads whose pods it selects.
func (b builder) backend(service int) []int {
	s := &b.profiles[service]
	selector := object.StringMap(s.Object.Content, "spec", "selector")
	return append([]int{service}, b.find(s.Action, func(p *profile) bool {
		if len(selector) == 0 || p.key.Namespace != s.key.Namespace {
			return false
		}
		var pod map[string]any
		switch {
		case p.is(object.Pod):
			pod = p.Object.Content
		case p.is(object.Deployment, object.StatefulSet, object.DaemonSet, object.ReplicaSet):
			pod = p.Object.PodTemplate()
		}
		labels := object.Map(pod, "metadata", "labels")
		for key, value := range selector {
			if labels[key] != value {
				return false
			}
		}
		return true
	})...)
}

// inferUpserts returns the order that Kubernetes requires and that can be read from the manifests.
func (b builder) inferUpserts() []link {
	var links []link
	for _, r := range b.references(Upsert, boundRole, object.Role, object.ClusterRole) {
		links = append(links, because(Inferred, "a binding is written after its role", []int{r.target}, r.referrers))
	}
	for _, r := range b.references(Upsert, tokenAccount, object.ServiceAccount) {
		links = append(links, because(Inferred, "a token is written after its ServiceAccount", []int{r.target}, r.referrers))
	}
	links = slices.Concat(links, b.afterDefinitions(), b.afterLimits())

	const afterBackend = "the API server is pointed at a Service after the workload behind it is ready"
	for _, r := range b.references(Upsert, calledServices, object.Service) {
		backend := b.backend(r.target)
		// An existing configuration may be why an unchanged workload cannot start,
		// so its update does not wait for that workload.
		awaited := slices.DeleteFunc(slices.Clone(backend), func(node int) bool {
			return b.profiles[node].Unchanged && !b.profiles[node].Settled
		})
		var created, existing []int
		for _, node := range r.referrers {
			if b.profiles[node].Exists {
				existing = append(existing, node)
			} else {
				created = append(created, node)
			}
		}
		links = append(links, because(Inferred, afterBackend, backend, created), because(Inferred, afterBackend, awaited, existing))
	}
	return links
}

// afterDefinitions covers the custom resources that the built-in rule does not.
func (b builder) afterDefinitions() []link {
	uncovered := map[schema.GroupKind][]int{}
	for _, node := range b.find(Upsert, func(p *profile) bool { return p.key.Group != "" }) {
		p := &b.profiles[node]
		if object.IsBuiltInGroup(p.key.Group) || p.Object.HasAnnotation(object.AnnotationDisableDefaultOrder) {
			uncovered[p.key.GroupKind()] = append(uncovered[p.key.GroupKind()], node)
		}
	}
	var links []link
	for _, crd := range b.find(Upsert, ofKind(object.CustomResourceDefinition)) {
		kind, _ := b.profiles[crd].Object.DefinedKind()
		links = append(links, because(Inferred, "a custom resource is written after its CRD is established", []int{crd}, uncovered[kind]))
	}
	return links
}

// afterLimits lets one deploy raise a limit and then use it. The built-in order
// does that for workloads, but not for claims, ConfigMaps and the other prerequisiteGroups.
func (b builder) afterLimits() []link {
	isLimit := ofKind(schema.GroupKind{Kind: "ResourceQuota"}, schema.GroupKind{Kind: "LimitRange"})
	var links []link
	for _, limit := range b.find(Upsert, func(p *profile) bool { return isLimit(p) && p.Exists && !p.Unchanged }) {
		bounded := b.find(Upsert, func(p *profile) bool {
			return p.key.Namespace == b.profiles[limit].key.Namespace && !p.Unchanged && !isLimit(p) &&
				(p.in(groupStorage) || p.in(groupPodRelated) && !p.Exists)
		})
		links = append(links, because(Inferred, "a changed quota or limit is written before what it bounds", []int{limit}, bounded))
	}
	return links
}

// inferDeletions deletes what refers to an object before the object itself.
func (b builder) inferDeletions() []link {
	isWebhook := ofKind(object.MutatingWebhooks, object.ValidatingWebhooks)
	links := []link{because(Inferred, webhooksFirst,
		b.find(Delete, isWebhook), b.find(Delete, func(p *profile) bool { return !isWebhook(p) }))}
	for _, r := range b.references(Delete, boundRole, object.Role, object.ClusterRole) {
		links = append(links, because(Inferred, "a binding is deleted before its role", r.referrers, []int{r.target}))
	}
	// An APIService without its server breaks discovery, and that stalls the deletion of every Namespace.
	for _, r := range b.references(Delete, calledServices, object.Service) {
		apiServices := slices.DeleteFunc(r.referrers, func(node int) bool { return isWebhook(&b.profiles[node]) })
		links = append(links, because(Inferred, "an APIService is deleted before its server", apiServices, b.backend(r.target)))
	}
	return append(links, because(Inferred, "an APIService is deleted before Namespaces",
		b.find(Delete, ofKind(object.APIService)), b.find(Delete, ofKind(object.Namespace))))
}

// deleteOperatorsLast deletes custom resources before workloads and what those need to run, since any
// workload may be the operator that clears their finalizers. deletePermissionsLast covers its RBAC.
func (b builder) deleteOperatorsLast() []link {
	var resources, operators []int
	for _, node := range b.find(Delete, func(p *profile) bool { return !p.Object.HasAnnotation(object.AnnotationDisableDefaultOrder) }) {
		switch p := &b.profiles[node]; {
		case !object.IsBuiltInGroup(p.key.Group):
			resources = append(resources, node)
		case p.is(object.Deployment, object.StatefulSet, object.DaemonSet, object.ReplicaSet, object.Pod, object.Job, object.CronJob),
			p.is(object.Service, object.APIService, object.Namespace), p.in(groupPodRelated):
			operators = append(operators, node)
		}
	}
	// The resources that an operator made for these are deleted with them, and may have finalizers too.
	var links []link
	terminating, owned := b.foreignResources()
	resources = append(resources, terminating...)
	for i := 0; i < len(resources); i++ {
		if dependents := owned[b.profiles[resources[i]].Object.UID()]; dependents != nil {
			links = append(links, because(Inferred, "an object goes with its owner", []int{resources[i]}, dependents))
			resources = append(resources, dependents...)
		}
	}
	return append(links, because(Inferred, "a custom resource is deleted before what its operator may need", resources, operators))
}

// foreignResources returns the foreign custom resources that are terminating, as after
// a delete that was interrupted, and the others that have exactly one owner, by its UID.
func (b builder) foreignResources() (terminating []int, owned map[string][]int) {
	owned = map[string][]int{}
	for node := range b.profiles {
		p := &b.profiles[node]
		if !p.Foreign || object.IsBuiltInGroup(p.key.Group) {
			continue
		}
		if owners := p.Object.Owners(); p.Object.Terminating() {
			terminating = append(terminating, node)
		} else if len(owners) == 1 {
			owned[owners[0].UID] = append(owned[owners[0].UID], node)
		}
	}
	return terminating, owned
}

// deletePermissionsLast deletes permissions after the objects that they may be needed for: the deployer's
// own rights can be part of the app, and so can those of a controller that removes finalizers.
func (b builder) deletePermissionsLast() []link {
	const reason = "permissions are deleted after the objects that they may be needed for"
	var ordinary, local, notGlobal, global []int
	localIn := map[string][]int{}
	for _, node := range b.find(Delete, nil) {
		switch p := &b.profiles[node]; {
		case p.is(object.ClusterRole, object.ClusterRoleBinding):
			global = append(global, node)
			continue
		case p.is(object.Role, object.RoleBinding, object.ServiceAccount):
			local = append(local, node)
			if p.is(object.RoleBinding) {
				localIn[p.key.Namespace] = append(localIn[p.key.Namespace], node)
			}
		case p.in(groupNamespaces), p.in(groupStorage):
			// Storage may stay in use until its Namespace goes, so the Namespace must not wait for it.
		default:
			ordinary = append(ordinary, node)
		}
		notGlobal = append(notGlobal, node)
	}
	links := []link{because(Inferred, reason, ordinary, local), because(Inferred, reason, notGlobal, global)}
	for _, namespace := range b.find(Delete, ofKind(object.Namespace)) {
		links = append(links, because(Inferred, "a Namespace is deleted after the bindings in it",
			localIn[b.profiles[namespace].key.Name], []int{namespace}))
	}
	return links
}
