package kube

import (
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
)

func TestResourceOfPrefersTheStoredVersion(t *testing.T) {
	for versions, want := range map[string]string{
		"{name: a, served: true}, {name: b, served: true, storage: true}, {name: c, served: true}": "b",
		"{name: a, storage: true}, {name: b, served: true}, {name: c, served: true}":               "b",
		"{name: a, storage: true}": "",
	} {
		crd := objecttest.Parse(t, "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, "+
			"spec: {group: example.com, names: {kind: Widget, plural: widgets}, versions: ["+versions+"]}}")
		if got, served := ResourceOf(crd, ""); got.Version != want || served != (want != "") {
			t.Errorf("%s: got %q, %t, want %q", versions, got.Version, served, want)
		}
	}
}
