package config

import (
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

var (
	carvelApp         = groupKind{Group: "kappctrl.k14s.io", Kind: "App"}
	packageInstall    = groupKind{Group: "packaging.carvel.dev", Kind: "PackageInstall"}
	packageRepository = groupKind{Group: "packaging.carvel.dev", Kind: "PackageRepository"}
)

// refer makes the references of one kind of referrer, at each path below each parent.
func refer(referrer matcher, nameKey string, parents []string, paths ...string) referencePaths {
	group := referencePaths{matchers: anyOf{referrer}, nameKey: nameKey}
	if alternatives, isAny := referrer.(anyOf); isAny {
		group.matchers = alternatives
	}
	for _, parent := range parents {
		for _, path := range paths {
			group.paths = append(group.paths, at(parent+path))
		}
	}
	return group
}

func under(parents ...string) []string { return parents }

// inTemplates makes references within the pod specs of workloads.
func inTemplates(nameKey string, paths ...string) []referencePaths {
	workloads := anyOf{
		groupKind(object.Deployment), groupKind(object.ReplicaSet), groupKind(object.StatefulSet), groupKind(object.DaemonSet), groupKind(object.Job),
		groupKind{Group: "extensions", Kind: "Deployment"}, groupKind{Group: "extensions", Kind: "ReplicaSet"}, groupKind{Group: "extensions", Kind: "DaemonSet"},
	}
	return []referencePaths{
		refer(workloads, nameKey, under("spec.template.spec."), paths...),
		refer(groupKind(object.CronJob), nameKey, under("spec.jobTemplate.spec.template.spec."), paths...),
	}
}

func inPods(nameKey string, paths ...string) []referencePaths {
	return []referencePaths{refer(groupKind(object.Pod), nameKey, under("spec."), paths...)}
}

// inControllers makes references within the pod specs of ReplicationControllers.
func inControllers(nameKey string, paths ...string) []referencePaths {
	return []referencePaths{refer(groupKind{Kind: "ReplicationController"}, nameKey, under("spec.template.spec."), paths...)}
}

// podReferences are the places in a pod spec that read a "configMap" or a "secret" in the same way.
func podReferences(kind string) []string {
	return []string{
		"containers[].env[].valueFrom." + kind + "KeyRef", "containers[].envFrom[]." + kind + "Ref",
		"initContainers[].env[].valueFrom." + kind + "KeyRef", "initContainers[].envFrom[]." + kind + "Ref",
		"volumes[].projected.sources[]." + kind,
	}
}

// carvelSources are the places in kapp-controller's kinds that take a "configMapRef" or a "secretRef".
func carvelSources(field string) []referencePaths {
	return []referencePaths{
		refer(carvelApp, "name", under(
			"spec.fetch[].inline.pathsFrom[].", "spec.template[].ytt.inline.pathsFrom[].", "spec.template[].ytt.valuesFrom[].",
			"spec.template[].helmTemplate.valuesFrom[].", "spec.template[].cue.valuesFrom[]."), field),
		refer(packageRepository, "name", under("spec.fetch.inline.pathsFrom[]."), field),
	}
}

// builtinTemplateRules has two rules for each kind: the references that kapp rewrites, and those that it misses.
// kapp's users make the missed ones work with versioned-keep-original. Those are then not rewritten,
// so that taking such an app over from kapp changes nothing.
func builtinTemplateRules() []TemplateRule {
	replaced := func(kind matcher) anyOf {
		return anyOf{allOf{kind, without(object.AnnotationVersionedKeepOriginal)}}
	}
	configMap, secret := groupKind(object.ConfigMap), groupKind(object.Secret)
	return []TemplateRule{
		{matchers: anyOf{configMap}, references: slices.Concat(
			inTemplates("name", append(podReferences("configMap"), "volumes[].configMap")...),
			inPods("name", "volumes[].configMap"),
			carvelSources("configMapRef"))},
		{matchers: anyOf{secret}, references: secretReferences()},
		{matchers: replaced(configMap), references: slices.Concat(
			inPods("name", podReferences("configMap")...),
			inControllers("name", append(podReferences("configMap"), "volumes[].configMap")...))},
		{matchers: replaced(secret), references: furtherSecretReferences()},
	}
}

func secretReferences() []referencePaths {
	return slices.Concat(
		inTemplates("name", append(podReferences("secret"), "imagePullSecrets[]")...),
		inTemplates("secretName", "volumes[].secret"),
		inPods("name", "imagePullSecrets[]"),
		inPods("secretName", "volumes[].secret"),
		carvelSources("secretRef"),
		[]referencePaths{
			refer(groupKind(object.ServiceAccount), "name", under(""), "secrets[]", "imagePullSecrets[]"),
			refer(carvelApp, "name", under("spec.fetch[]."), "imgpkgBundle.secretRef", "http.secretRef", "git.secretRef", "helmChart.repository.secretRef"),
			refer(carvelApp, "name", under("spec.template[]."), "sops.pgp.privateKeySecretRef"),
			refer(anyOf{carvelApp, packageInstall}, "name", under("spec."), "cluster.kubeconfigSecretRef"),
			refer(packageInstall, "name", under("spec."), "values[].secretRef"),
		})
}

func furtherSecretReferences() []referencePaths {
	drivers := []string{
		"volumes[].csi.nodePublishSecretRef", "volumes[].cephfs.secretRef", "volumes[].cinder.secretRef", "volumes[].flexVolume.secretRef",
		"volumes[].iscsi.secretRef", "volumes[].rbd.secretRef", "volumes[].scaleIO.secretRef", "volumes[].storageos.secretRef",
	}
	ingress := anyOf{groupKind{Group: "networking.k8s.io", Kind: "Ingress"}, groupKind{Group: "extensions", Kind: "Ingress"}}
	return slices.Concat(
		inTemplates("name", drivers...),
		inTemplates("secretName", "volumes[].azureFile"),
		inPods("name", slices.Concat(podReferences("secret"), drivers)...),
		inPods("secretName", "volumes[].azureFile"),
		inControllers("name", slices.Concat(podReferences("secret"), drivers, []string{"imagePullSecrets[]"})...),
		inControllers("secretName", "volumes[].secret", "volumes[].azureFile"),
		[]referencePaths{
			refer(ingress, "secretName", under("spec."), "tls[]"),
			refer(carvelApp, "name", under("spec."), "fetch[].image.secretRef", "fetch[].git.verification.publicKeysSecretRef",
				"template[].sops.pgp.privateKeysSecretRef", "template[].sops.age.privateKeysSecretRef"),
			refer(packageRepository, "name", under("spec.fetch."), "image.secretRef", "imgpkgBundle.secretRef", "http.secretRef", "git.secretRef"),
		})
}
