//go:build unix

package e2e

import (
	"fmt"
	"strings"
)

// The functions here write small manifests. Each annotation is "key: value", without kapp's prefix.

func documents(manifests ...string) string { return strings.Join(manifests, "---\n") }

// header starts a manifest. A name that ends in "-" is a generateName.
func header(apiVersion, kind, name string, annotations []string) string {
	field := "name"
	if strings.HasSuffix(name, "-") {
		field = "generateName"
	}
	text := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  %s: %s\n", apiVersion, kind, field, name)
	if len(annotations) > 0 {
		text += "  annotations:\n"
	}
	for _, annotation := range annotations {
		key, value, _ := strings.Cut(annotation, ": ")
		text += fmt.Sprintf("    kapp.k14s.io/%s: %q\n", key, value)
	}
	return text
}

func inGroup(group string) string { return "change-group: " + group }

func afterGroup(group string) string { return "change-rule: upsert after upserting " + group }

func configMapYAML(name, value string, annotations ...string) string {
	return header("v1", "ConfigMap", name, annotations) + fmt.Sprintf("data: {value: %q}\n", value)
}

func namespaceYAML(name string, annotations ...string) string {
	return header("v1", "Namespace", name, annotations)
}

func jobYAML(name, image string, annotations ...string) string {
	return header("batch/v1", "Job", name, annotations) + fmt.Sprintf(`spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: example.com/%s}]
`, image)
}

func deploymentYAML(name, image string, annotations ...string) string {
	return header("apps/v1", "Deployment", name, annotations) + fmt.Sprintf(`spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers: [{name: main, image: example.com/%[2]s}]
`, name, image)
}

// definitionYAML defines a namespaced kind that takes any content.
func definitionYAML(group, kind string, annotations ...string) string {
	plural := strings.ToLower(kind) + "s"
	return header("apiextensions.k8s.io/v1", "CustomResourceDefinition", plural+"."+group, annotations) + fmt.Sprintf(`spec:
  group: %s
  scope: Namespaced
  names: {kind: %s, plural: %s}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`, group, kind, plural)
}

// within moves a manifest to a namespace.
func within(namespace, manifest string) string {
	return strings.Replace(manifest, "metadata:\n", "metadata:\n  namespace: "+namespace+"\n", 1)
}

// settled fails the test unless deploying the manifest again would do nothing.
func settled(e *Env, manifest string, flags ...string) {
	e.Deploy(manifest, append([]string{"--diff-run", "--diff-exit-status", "-c"}, flags...)...).Run().Exits(2)
}
