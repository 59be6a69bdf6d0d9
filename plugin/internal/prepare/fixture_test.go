package prepare

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func parseAll(t testing.TB, text string) []*object.Object {
	t.Helper()
	objects, findings := manifest.Parse([]manifest.File{{Name: "app.yml", Data: []byte(text)}})
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	return objects
}

// build makes an object named "o" in the namespace "shop". Its type is written "apps/v1, kind: Deployment".
func build(t testing.TB, kind, fields string) *object.Object {
	t.Helper()
	return parseAll(t, "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: "+kind+", metadata: {name: o, namespace: shop}, "+fields+"}")[0]
}

func readConfig(t testing.TB, body string) *config.Config {
	t.Helper()
	cfg, _, findings := config.Extract(parseAll(t, "apiVersion: kapp.k14s.io/v1alpha1\nkind: Config\n"+body))
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	return cfg
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

const (
	service     = "v1, kind: Service"
	deployment  = "apps/v1, kind: Deployment"
	statefulSet = "apps/v1, kind: StatefulSet"
	job         = "batch/v1, kind: Job"
	cronJob     = "batch/v1, kind: CronJob"
	pod         = "v1, kind: Pod"
	rollout     = "example.com/v1, kind: Rollout"
)
