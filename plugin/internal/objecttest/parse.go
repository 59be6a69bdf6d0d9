// Package objecttest makes objects for tests.
package objecttest

import (
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Parse reads one object from YAML. It checks nothing else, so a test may give only the fields that it needs.
func Parse(tb testing.TB, text string) *object.Object {
	tb.Helper()
	var o object.Object
	if err := yaml.Unmarshal([]byte(text), &o); err != nil {
		tb.Fatal(err)
	}
	return &o
}
