package merge

import (
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// serverDefault knows the commonest defaults by Go type and field. It only
// sharpens diffs and saves dry runs: the server fills in the real values.
func serverDefault(field string) func(siblings map[string]any) any {
	switch field {
	case "Container.imagePullPolicy":
		return func(container map[string]any) any { return pullPolicy(object.Text(container, "image")) }
	case "ServicePort.targetPort":
		return func(port map[string]any) any { return port["port"] }
	case "Subject.apiGroup":
		return func(subject map[string]any) any {
			if subject["kind"] == rbacv1.ServiceAccountKind {
				return nil
			}
			return rbacv1.GroupName
		}
	case "PodSpec.serviceAccount":
		return func(pod map[string]any) any { return pod["serviceAccountName"] }
	}
	if value := constantDefault(field); value != nil {
		return func(map[string]any) any { return value }
	}
	return nil
}

func constantDefault(field string) any {
	switch field {
	case "Container.terminationMessagePath":
		return "/dev/termination-log"
	case "Container.terminationMessagePolicy":
		return "File"
	case "ContainerPort.protocol", "ServicePort.protocol", "NetworkPolicyPort.protocol", "EndpointPort.protocol":
		return "TCP"
	case "PodSpec.dnsPolicy":
		return "ClusterFirst"
	case "PodSpec.restartPolicy":
		return "Always"
	case "PodSpec.schedulerName":
		return "default-scheduler"
	case "PodSpec.securityContext":
		return map[string]any{}
	case "PodSpec.terminationGracePeriodSeconds":
		return int64(30)
	case "Probe.timeoutSeconds", "Probe.successThreshold", "CronJobSpec.failedJobsHistoryLimit",
		"DeploymentSpec.replicas", "StatefulSetSpec.replicas", "ReplicaSetSpec.replicas":
		return int64(1)
	case "Probe.failureThreshold", "CronJobSpec.successfulJobsHistoryLimit":
		return int64(3)
	case "Probe.periodSeconds", "DeploymentSpec.revisionHistoryLimit",
		"StatefulSetSpec.revisionHistoryLimit", "DaemonSetSpec.revisionHistoryLimit":
		return int64(10)
	case "HTTPGetAction.scheme":
		return "HTTP"
	case "ObjectFieldSelector.apiVersion":
		return "v1"
	case "ConfigMapVolumeSource.defaultMode", "SecretVolumeSource.defaultMode",
		"ProjectedVolumeSource.defaultMode", "DownwardAPIVolumeSource.defaultMode":
		return int64(0o644)
	case "DeploymentSpec.progressDeadlineSeconds":
		return int64(600)
	case "DeploymentStrategy.type", "DaemonSetUpdateStrategy.type", "StatefulSetUpdateStrategy.type":
		return "RollingUpdate"
	case "DeploymentStrategy.rollingUpdate":
		return map[string]any{"maxSurge": "25%", "maxUnavailable": "25%"}
	case "RollingUpdateDeployment.maxSurge", "RollingUpdateDeployment.maxUnavailable":
		return "25%"
	case "DaemonSetUpdateStrategy.rollingUpdate":
		return map[string]any{"maxSurge": int64(0), "maxUnavailable": int64(1)}
	case "StatefulSetUpdateStrategy.rollingUpdate":
		return map[string]any{"partition": int64(0)}
	case "StatefulSetSpec.persistentVolumeClaimRetentionPolicy":
		return map[string]any{"whenDeleted": "Retain", "whenScaled": "Retain"}
	case "StatefulSetSpec.podManagementPolicy":
		return "OrderedReady"
	case "CronJobSpec.concurrencyPolicy":
		return "Allow"
	case "CronJobSpec.suspend":
		return false
	case "ServiceSpec.type":
		return "ClusterIP"
	case "ServiceSpec.sessionAffinity":
		return "None"
	case "ServiceSpec.internalTrafficPolicy", "ServiceSpec.externalTrafficPolicy":
		return "Cluster"
	case "RuleWithOperations.scope":
		return "*"
	case "CustomResourceDefinitionSpec.conversion":
		return map[string]any{"strategy": "None"}
	case "Secret.type":
		return "Opaque"
	case "PersistentVolumeClaimSpec.volumeMode", "PersistentVolumeSpec.volumeMode":
		return "Filesystem"
	}
	return nil
}

func pullPolicy(image string) string {
	name, _, pinned := strings.Cut(image, "@")
	_, tag, tagged := strings.Cut(name[strings.LastIndexByte(name, '/')+1:], ":")
	if tag == "latest" || !tagged && !pinned {
		return "Always"
	}
	return "IfNotPresent"
}

// withDefaultsOf adds to a new list item the defaults that the item it replaces
// has too, so that they do not show as removed.
func withDefaultsOf(replaced, item any, s *shape) any {
	old, _ := replaced.(map[string]any)
	fields, isMap := item.(map[string]any)
	if !isMap {
		return item
	}
	result := object.CopyMap(fields)
	for key, value := range old {
		field := s.field(key)
		switch {
		case fields[key] != nil:
			result[key] = withDefaultsOf(value, fields[key], field)
		case field.fallback != nil && field.fallback(fields) != nil:
			result[key] = field.fallback(fields)
		case field.form == structure && !field.optional:
			result[key] = map[string]any{}
		}
	}
	return result
}
