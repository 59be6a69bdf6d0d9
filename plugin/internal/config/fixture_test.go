package config

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const head = "apiVersion: kapp.k14s.io/v1alpha1\nkind: Config\n"

func extract(t testing.TB, input string) (*Config, []*object.Object, check.Findings) {
	t.Helper()
	objects, findings := manifest.Parse([]manifest.File{{Name: "app.yml", Data: []byte(input)}})
	if err := findings.Err(); err != nil {
		t.Fatal(err)
	}
	return Extract(objects)
}

// mustRead takes the body of a Config that has nothing to report.
func mustRead(t testing.TB, body string) *Config {
	t.Helper()
	cfg, _, findings := extract(t, head+body)
	if len(findings) > 0 {
		t.Fatalf("unexpected findings: %v", findings)
	}
	return cfg
}

func parse(t testing.TB, text string) *object.Object {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	o := &object.Object{}
	if err := o.UnmarshalJSON(data); err != nil {
		t.Fatal(err)
	}
	return o
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
