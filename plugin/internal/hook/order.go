package hook

import (
	"cmp"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Step is one hook at one event.
type Step struct {
	Hook
	Event Event
	Stage graph.Stage
}

// Steps returns the hooks of an event in their order: by weight, then name, then kind.
func Steps(hooks []Hook, event Event) []Step {
	var steps []Step
	for _, h := range hooks {
		if h.At(event) {
			steps = append(steps, Step{Hook: h, Event: event, Stage: graph.Stage{Phase: event.Phase(), Wave: h.Weight}})
		}
	}
	slices.SortStableFunc(steps, func(a, b Step) int {
		x, y := a.Manifest, b.Manifest
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(x.DisplayName(), y.DisplayName()), cmp.Compare(rank(x), rank(y)), cmp.Compare(x.Kind(), y.Kind()))
	})
	for i := range steps {
		if !steps[i].Argo {
			steps[i].Stage.Step = i + 1
		}
	}
	return steps
}

// kindOrder is the order in which Helm installs kinds. Others come last.
var kindOrder = []string{
	"PriorityClass", "Namespace", "NetworkPolicy", "ResourceQuota", "LimitRange", "PodSecurityPolicy", "PodDisruptionBudget",
	"ServiceAccount", "Secret", "ConfigMap", "StorageClass", "PersistentVolume", "PersistentVolumeClaim", "CustomResourceDefinition",
	"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "Service", "DaemonSet", "Pod", "ReplicationController", "ReplicaSet",
	"Deployment", "HorizontalPodAutoscaler", "StatefulSet", "Job", "CronJob", "IngressClass", "Ingress", "APIService",
	"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
}

func rank(o *object.Object) int {
	if i := slices.Index(kindOrder, o.Kind()); i >= 0 {
		return i
	}
	return len(kindOrder)
}

// StageOf returns the stage of an object that is no hook.
func StageOf(o *object.Object, action graph.Action, mode Mode) graph.Stage {
	switch {
	case action == graph.Upsert && o.HasAnnotation(object.AnnotationChartCRD):
		return graph.Stage{Phase: graph.ChartCRDs}
	case mode == Argo:
		return graph.Stage{Wave: Wave(o)}
	}
	return graph.Stage{}
}
