package merge

import (
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// serverDefault knows the commonest defaults by Go type and field. It only makes
// diffs more exact and saves dry runs: the server fills in the real values.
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
	if value := constantDefaults[field]; value != nil {
		return func(map[string]any) any { return value }
	}
	return nil
}

var constantDefaults = map[string]any{
	"Container.terminationMessagePath":                     "/dev/termination-log",
	"Container.terminationMessagePolicy":                   "File",
	"ContainerPort.protocol":                               "TCP",
	"ServicePort.protocol":                                 "TCP",
	"NetworkPolicyPort.protocol":                           "TCP",
	"EndpointPort.protocol":                                "TCP",
	"PodSpec.dnsPolicy":                                    "ClusterFirst",
	"PodSpec.restartPolicy":                                "Always",
	"PodSpec.schedulerName":                                "default-scheduler",
	"PodSpec.securityContext":                              map[string]any{},
	"PodSpec.terminationGracePeriodSeconds":                int64(30),
	"Probe.timeoutSeconds":                                 int64(1),
	"Probe.successThreshold":                               int64(1),
	"CronJobSpec.failedJobsHistoryLimit":                   int64(1),
	"DeploymentSpec.replicas":                              int64(1),
	"StatefulSetSpec.replicas":                             int64(1),
	"ReplicaSetSpec.replicas":                              int64(1),
	"Probe.failureThreshold":                               int64(3),
	"CronJobSpec.successfulJobsHistoryLimit":               int64(3),
	"Probe.periodSeconds":                                  int64(10),
	"DeploymentSpec.revisionHistoryLimit":                  int64(10),
	"StatefulSetSpec.revisionHistoryLimit":                 int64(10),
	"DaemonSetSpec.revisionHistoryLimit":                   int64(10),
	"HTTPGetAction.scheme":                                 "HTTP",
	"ObjectFieldSelector.apiVersion":                       "v1",
	"ConfigMapVolumeSource.defaultMode":                    int64(0o644),
	"SecretVolumeSource.defaultMode":                       int64(0o644),
	"ProjectedVolumeSource.defaultMode":                    int64(0o644),
	"DownwardAPIVolumeSource.defaultMode":                  int64(0o644),
	"DeploymentSpec.progressDeadlineSeconds":               int64(600),
	"DeploymentStrategy.type":                              "RollingUpdate",
	"DaemonSetUpdateStrategy.type":                         "RollingUpdate",
	"StatefulSetUpdateStrategy.type":                       "RollingUpdate",
	"DeploymentStrategy.rollingUpdate":                     map[string]any{"maxSurge": "25%", "maxUnavailable": "25%"},
	"RollingUpdateDeployment.maxSurge":                     "25%",
	"RollingUpdateDeployment.maxUnavailable":               "25%",
	"DaemonSetUpdateStrategy.rollingUpdate":                map[string]any{"maxSurge": int64(0), "maxUnavailable": int64(1)},
	"StatefulSetUpdateStrategy.rollingUpdate":              map[string]any{"partition": int64(0)},
	"StatefulSetSpec.persistentVolumeClaimRetentionPolicy": map[string]any{"whenDeleted": "Retain", "whenScaled": "Retain"},
	"StatefulSetSpec.podManagementPolicy":                  "OrderedReady",
	"CronJobSpec.concurrencyPolicy":                        "Allow",
	"CronJobSpec.suspend":                                  false,
	"ServiceSpec.type":                                     "ClusterIP",
	"ServiceSpec.sessionAffinity":                          "None",
	"ServiceSpec.internalTrafficPolicy":                    "Cluster",
	"ServiceSpec.externalTrafficPolicy":                    "Cluster",
	"RuleWithOperations.scope":                             "*",
	"CustomResourceDefinitionSpec.conversion":              map[string]any{"strategy": "None"},
	"Secret.type":                                          "Opaque",
	"PersistentVolumeClaimSpec.volumeMode":                 "Filesystem",
	"PersistentVolumeSpec.volumeMode":                      "Filesystem",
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
