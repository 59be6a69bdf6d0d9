package merge

import (
	"errors"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// movedBy returns live after another writer's merge patch, which takes over the fields in owned.
func movedBy(t *testing.T, live *object.Object, manager, patch, owned string) *object.Object {
	t.Helper()
	moved := patched(live, objecttest.Parse(t, patch).Content)
	var release func(ours, theirs map[string]any)
	release = func(ours, theirs map[string]any) {
		for key := range theirs {
			if inner := object.Map(theirs, key); len(inner) > 0 {
				release(object.Map(ours, key), inner)
			} else {
				delete(ours, key)
			}
		}
	}
	fields := objecttest.Parse(t, owned).Content
	for _, entry := range moved.Maps("metadata", "managedFields") {
		release(object.Map(entry, "fieldsV1"), fields)
	}
	entry := map[string]any{"manager": manager, "time": "2099-01-02T03:04:05Z", "fieldsV1": fields}
	object.Set(moved.Content, append(object.List(moved.Content, "metadata", "managedFields"), entry), "metadata", "managedFields")
	object.Set(moved.Content, "moved", "metadata", "resourceVersion")
	return moved
}

func TestReconcileKeepsTheNewcomersChange(t *testing.T) {
	manifest, planned := recorded(t, "controllers' fields stay")
	for _, test := range []struct{ manager, patch, owned string }{
		{"kubectl-annotate", `{metadata: {annotations: {note: x}}}`, `{"f:metadata": {"f:annotations": {"f:note": {}}}}`},
		{"kubectl-edit", `{spec: {revisionHistoryLimit: 2}}`, `{"f:spec": {"f:revisionHistoryLimit": {}}}`},
		{"autoscaler", `{spec: {replicas: 9}}`, `{"f:spec": {"f:replicas": {}}}`},
	} {
		body, err := Reconcile(manifest, planned, movedBy(t, planned, test.manager, test.patch, test.owned), defaults())
		if err != nil {
			t.Fatalf("%s: %v", test.patch, err)
		}
		if !untyped.covers(objecttest.Parse(t, test.patch).Content, body.Content) || body.ResourceVersion() != "moved" {
			t.Errorf("%s: wrote %s", test.patch, encode(body.Content))
		}
	}
}

func TestReconcileRecognisesALostResponse(t *testing.T) {
	recordings := loadRecordings(t)
	for _, s := range loadScenarios(t) {
		if r := recordings[s.Name]; len(s.Changes) > 0 {
			_, manifest := s.manifests()
			if body, err := Reconcile(manifest, r.Live, r.Answer, s.options()); body != nil || err != nil {
				t.Errorf("%s: got %v, %v", s.Name, body, err)
			}
		}
	}
}

func TestConflictsExplainThemselves(t *testing.T) {
	for _, test := range []struct {
		scenario, patch, owned string
		report                 []string
	}{
		{
			"replicas that the manifest sets are restored", `{spec: {replicas: 7}}`, `{"f:spec": {"f:replicas": {}}}`,
			[]string{
				"Recalculated diff:\n", " -   replicas: 7\n", " +   replicas: 2\n",
				"  spec.replicas\n    planned: 5\n    current: 7\n    wanted:  2\n    written by other at 2099-01-02T03:04:05Z\n",
			},
		},
		{
			"controllers' fields stay", `{spec: {template: {spec: {containers: [{name: main, image: hotfix}]}}}}`,
			`{"f:spec": {"f:template": {"f:spec": {"f:containers": {'k:{"name":"main"}': {"f:image": {}}}}}}}`,
			[]string{"spec.template.spec.containers[name=main].image", "written by other", "containers, {index: 0}, image]"},
		},
		{
			"a secret value changes", `{data: {code: Y2FuYXJ5LXRocmVl}}`, `{"f:data": {"f:code": {}}}`,
			[]string{`current: "<-- value not shown (#1)"`},
		},
		{"a secret value changes", `{data: {other: null}}`, `{"f:data": {"f:other": {}}}`, []string{"current: (not set)", "type: remove"}},
		{"a secret key goes", `{data: {code: Y2FuYXJ5LXRocmVl}}`, `{"f:data": {"f:code": {}}}`, []string{"wanted:  (not set)"}},
	} {
		t.Run(test.scenario, func(t *testing.T) {
			manifest, planned := recorded(t, test.scenario)
			current := movedBy(t, planned, "other", test.patch, test.owned)
			_, err := Reconcile(manifest, planned, current, defaults())
			conflict, isConflict := errors.AsType[*Conflict](err)
			if !isConflict {
				t.Fatalf("got %v", err)
			}
			report := conflict.Report(diff.NewMasker(config.Builtin()))
			for _, want := range test.report {
				if !strings.Contains(report, want) {
					t.Errorf("no %q in\n%s", want, report)
				}
			}
			if strings.Contains(report, "canary") || strings.Contains(report, "Y2FuYXJ5") {
				t.Errorf("a secret is in\n%s", report)
			}
			_, rule, _ := strings.Cut(report, "\n---\n")
			if _, err := Reconcile(manifest, planned, current, withConfig(t, rule)); err != nil {
				t.Errorf("with the rule: %v\n%s", err, rule)
			}
		})
	}
}

func TestRuleQuotesWhatYAMLWouldMisread(t *testing.T) {
	for _, key := range []string{"example.com/a", "on", "80", "a, b", "a: b", "#", "", "[", "null", "é\n"} {
		if got := objecttest.Parse(t, "list: ["+yamlText(key)+"]").Content["list"]; !object.Equal(got, []any{key}) {
			t.Errorf("%q was read back as %v", key, got)
		}
	}
}
