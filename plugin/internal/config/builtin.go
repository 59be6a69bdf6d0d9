package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Builtin returns the Config of an input that has none.
func Builtin() *Config {
	secret := anyOf{groupKind(object.Secret)}
	return &Config{
		builtinRebase:    builtinRebaseRules(),
		ownership:        builtinOwnershipRules(),
		scoping:          builtinScopingRules(),
		additionalLabels: map[string]string{},
		templates:        builtinTemplateRules(),
		masks:            []pathRule{{matchers: secret, path: at("data")}, {matchers: secret, path: at("stringData")}},
		ignoredDrift:     []pathRule{{matchers: anyOf{groupKind(object.Deployment)}, path: annotation(revisionAnnotation)}},
		exclusions:       []pathRule{{matchers: anyOf{everything{}}, path: at("status")}},
	}
}

const revisionAnnotation = "deployment.kubernetes.io/revision"

// at makes a path from keys joined by dots, where "[]" after a key means all
// its items. The further keys are taken as they are.
func at(dotted string, keys ...string) Path {
	path := make(Path, 0, strings.Count(dotted, ".")+strings.Count(dotted, "[")+len(keys)+1)
	for part := range strings.SplitSeq(dotted, ".") {
		key, isList := strings.CutSuffix(part, "[]")
		path = append(path, step{key: key})
		if isList {
			path = append(path, step{kind: byAllIndexes})
		}
	}
	for _, key := range keys {
		path = append(path, step{key: key})
	}
	return path
}

func annotation(key string) Path { return at("metadata.annotations", key) }

func without(annotation string) matcher { return not{annotated{annotation}} }

// versions matches each of the kinds in each of the API versions.
func versions(apiVersions []string, kinds ...string) anyOf {
	var matchers anyOf
	for _, kind := range kinds {
		for _, apiVersion := range apiVersions {
			matchers = append(matchers, versionKind{apiVersion, kind})
		}
	}
	return matchers
}

// labelledWorkloads, like all the label rules, must stay exactly kapp's: the server refuses
// a change to a selector's labels, and a change to a pod template's restarts the pods.
func labelledWorkloads() anyOf {
	return append(
		versions([]string{"apps/v1", "apps/v1beta2", "apps/v1beta1", "extensions/v1beta1"}, "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"),
		versionKind{"batch/v1", "Job"})
}

func builtinOwnershipRules() []pathRule {
	rule := func(kinds anyOf, path string) pathRule {
		return pathRule{matchers: anyOf{allOf{kinds, without(object.AnnotationDisableOwnershipLabels)}}, path: at(path)}
	}
	return []pathRule{
		{matchers: anyOf{everything{}}, path: at("metadata.labels")},
		rule(labelledWorkloads(), "spec.template.metadata.labels"),
		rule(versions([]string{"apps/v1", "apps/v1beta1", "extensions/v1beta1"}, "StatefulSet"), "spec.volumeClaimTemplates[].metadata.labels"),
		rule(versions([]string{"batch/v1", "batch/v1beta1", "batch/v2alpha1"}, "CronJob"), "spec.jobTemplate.spec.template.metadata.labels"),
	}
}

func builtinScopingRules() []pathRule {
	rule := func(kinds matcher, path string) pathRule {
		enabled := allOf{kinds, without(object.AnnotationDisableScoping), without(object.AnnotationDisableScopingOld)}
		return pathRule{matchers: anyOf{enabled}, path: at(path), isDefault: true}
	}
	return []pathRule{
		rule(versionKind{"v1", "Service"}, "spec.selector"),
		rule(append(labelledWorkloads(), versionKind{"policy/v1beta1", "PodDisruptionBudget"}), "spec.selector.matchLabels"),
	}
}

func builtinRebaseRules() []rebaseRule {
	unlessSet := func(kinds matcher, paths ...Path) rebaseRule {
		return rebaseRule{matchers: anyOf{kinds}, paths: paths, sources: []source{fromNew, fromExisting}}
	}
	clusterWins := func(kinds matcher, paths ...Path) rebaseRule {
		return rebaseRule{matchers: anyOf{kinds}, paths: paths, sources: []source{fromExisting, fromNew}}
	}
	// A bundle alone, without the webhook that it is for, would make the CRD invalid.
	conversionBundle := func(client string) rebaseRule {
		return unlessSet(allOf{groupKind(object.CustomResourceDefinition), not{emptyField(at(client))}}, at(client, "caBundle"))
	}
	const jobLabels = "spec.template.metadata.labels"
	return []rebaseRule{
		unlessSet(groupKind(object.Service), at("spec.clusterIP"), at("spec.healthCheckNodePort")),
		unlessSet(groupKind(object.Namespace), at("spec.finalizers"), annotation("openshift.io/sa.scc.mcs"),
			annotation("openshift.io/sa.scc.supplemental-groups"), annotation("openshift.io/sa.scc.uid-range")),
		unlessSet(groupKind(object.PersistentVolumeClaim), at("spec.storageClassName"), at("spec.volumeMode"), at("spec.volumeName"),
			annotation("pv.kubernetes.io/bind-completed"), annotation("pv.kubernetes.io/bound-by-controller"),
			annotation("pv.kubernetes.io/migrated-to"), annotation("volume.beta.kubernetes.io/storage-provisioner"),
			append(at("metadata.annotations"), step{kind: byRegex, regex: regexp.MustCompile(`^volume\.kubernetes\.io/`)})),
		unlessSet(groupKind(object.PersistentVolume), at("spec.claimRef")),
		unlessSet(groupKind(object.Deployment), annotation(revisionAnnotation)),
		unlessSet(groupKind(object.Job), at("spec.selector"), at(jobLabels, "controller-uid"), at(jobLabels, "job-name"),
			at(jobLabels, "batch.kubernetes.io/controller-uid"), at(jobLabels, "batch.kubernetes.io/job-name")),
		unlessSet(anyOf{groupKind(object.MutatingWebhooks), groupKind(object.ValidatingWebhooks)},
			slices.Concat(at("webhooks"), Path{{kind: byAllIndexes, key: "name"}}, at("clientConfig.caBundle"))),
		unlessSet(groupKind(object.APIService), at("spec.caBundle")),
		conversionBundle("spec.conversion.webhook.clientConfig"),
		conversionBundle("spec.conversion.webhookClientConfig"),
		unlessSet(groupKind(object.Pod), at("spec.nodeName")),
		clusterWins(
			allOf{groupKind(object.Secret), annotated{"secretgen.carvel.dev/image-pull-secret"}, without(object.AnnotationDisableSecretgenRebase)},
			at("data", ".dockerconfigjson"), annotation("secretgen.carvel.dev/status")),
		clusterWins(allOf{groupKind(object.ClusterRole), not{emptyField(at("aggregationRule"))}}, at("rules")),
	}
}
