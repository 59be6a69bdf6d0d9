package workload

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
)

func TestOf(t *testing.T) {
	for name, c := range map[string]struct{ labels, owner, want string }{
		"a Deployment's pod":      {"pod-template-hash: 5d8f", "apiVersion: apps/v1, kind: ReplicaSet, name: web-5d8f, controller: true", "Deployment/web"},
		"a Deployment's own":      {"pod-template-hash: 5d8f", "apiVersion: apps/v1, kind: Deployment, name: web, controller: true", "Deployment/web"},
		"a bare ReplicaSet's pod": {"", "apiVersion: apps/v1, kind: ReplicaSet, name: web-5d8f, controller: true", "ReplicaSet/web-5d8f"},
		"a Job's pod":             {"", "apiVersion: batch/v1, kind: Job, name: migrate, controller: true", "Job/migrate"},
		"not the controller":      {"", "apiVersion: batch/v1, kind: Job, name: migrate", ""},
		"another group's Job":     {"", "apiVersion: example.com/v1, kind: Job, name: migrate, controller: true", ""},
	} {
		t.Run(name, func(t *testing.T) {
			child := objecttest.Parse(t, fmt.Sprintf("metadata: {namespace: shop, labels: {%s}, ownerReferences: [{%s}]}", c.labels, c.owner))
			key, found := Of(child)
			if found != (c.want != "") || found && (key.Kind+"/"+key.Name != c.want || key.Namespace != "shop") {
				t.Errorf("got %v, %t; want %q", key, found, c.want)
			}
		})
	}
}

func TestUnlabelled(t *testing.T) {
	app := labels.SelectorFromSet(labels.Set{"app": "1"})
	for text, want := range map[string]bool{
		`{apiVersion: apps/v1, kind: Deployment, spec: {template: {metadata: {labels: {app: "1"}}}}}`: false,
		`{apiVersion: apps/v1, kind: Deployment, spec: {template: {metadata: {labels: {app: "2"}}}}}`: true,
		`{apiVersion: batch/v1, kind: Job, metadata: {labels: {app: "1"}}, spec: {template: {}}}`:     true,
		`{apiVersion: v1, kind: ConfigMap}`: false,
	} {
		if got := Unlabelled(objecttest.Parse(t, text), app); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}
