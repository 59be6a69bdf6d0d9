package ready

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

var noon = time.Date(2025, time.March, 1, 12, 0, 0, 0, time.UTC)

// parse builds an object of "GROUP/VERSION Kind" from the inside of a YAML flow map.
func parse(t *testing.T, kind, fields string) *object.Object {
	t.Helper()
	text, err := yaml.YAMLToJSON([]byte("{" + strings.ReplaceAll(fields, "\t", " ") + "}"))
	if err != nil {
		t.Fatal(err)
	}
	o := &object.Object{}
	if err := o.UnmarshalJSON(text); err != nil {
		t.Fatal(err)
	}
	o.Content["apiVersion"], o.Content["kind"], _ = strings.Cut(kind, " ")
	return o
}

// conditions writes a status from items such as "Ready=False".
func conditions(items ...string) string {
	for i, item := range items {
		kind, status, _ := strings.Cut(item, "=")
		items[i] = "{type: " + kind + ", status: '" + status + "', reason: Why, message: text}"
	}
	return "status: {conditions: [" + strings.Join(items, ", ") + "]}"
}

type example struct {
	name, kind, fields string
	want               State
}

func verify(t *testing.T, checker Checker, wait Wait, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			if diff := cmp.Diff(e.want, checker.Check(parse(t, e.kind, e.fields), wait)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

const (
	pod         = "v1 Pod"
	service     = "v1 Service"
	deployment  = "apps/v1 Deployment"
	statefulSet = "apps/v1 StatefulSet"
	daemonSet   = "apps/v1 DaemonSet"
	job         = "batch/v1 Job"
	definition  = "apiextensions.k8s.io/v1 CustomResourceDefinition"
	apiService  = "apiregistration.k8s.io/v1 APIService"
	carvelApp   = "kappctrl.k14s.io/v1alpha1 App"
	pipelineRun = "tekton.dev/v1 PipelineRun"
	workflow    = "argoproj.io/v1alpha1 Workflow"
	widget      = "example.com/v1 Widget"

	unobserved  = "metadata: {generation: 2}, status: {observedGeneration: 1}"
	terminating = "metadata: {deletionTimestamp: '2025-03-01T12:00:00Z'}, "
)

var awaitsSecond = waiting("Waiting for generation 2 to be observed")
