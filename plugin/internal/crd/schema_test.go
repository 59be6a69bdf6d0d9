package crd

import (
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
)

const definition = `
spec:
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        properties:
          metadata: {type: object}
          spec:
            properties:
              size: {type: integer}
              ports: {items: {properties: {name: {type: string}}}}
              limits: {additionalProperties: {properties: {max: {type: string}}}}
              values:
                x-kubernetes-preserve-unknown-fields: true
                properties: {image: {properties: {tag: {type: string}}}}
  - name: v2
    schema: {openAPIV3Schema: {x-kubernetes-preserve-unknown-fields: true}}
`

func TestKeeps(t *testing.T) {
	crd := objecttest.Parse(t, definition)
	for _, c := range []struct {
		version, path string
		want          bool
	}{
		{"v1", "spec.size", true},
		{"v1", "spec.colour", false},
		{"v1", "spec.ports.[].name", true},
		{"v1", "spec.ports.[].number", false},
		{"v1", "spec.limits.cpu.max", true},
		{"v1", "spec.limits.cpu.min", false},
		{"v1", "spec.values.anything.below", true},
		// Pruning starts again under a declared property.
		{"v1", "spec.values.image.digest", false},
		{"v2", "spec.colour", true},
		{"v2", "metadata.colour", false},
		{"v3", "spec.size", false},
	} {
		resource := objecttest.Parse(t, "apiVersion: example.com/"+c.version)
		if got := Keeps(crd, resource, strings.Split(c.path, ".")); got != c.want {
			t.Errorf("%s in %s: got %t", c.path, c.version, got)
		}
	}
}
