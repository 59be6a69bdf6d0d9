package merge

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func TestAdoptWritesOnlyWhatIsOurs(t *testing.T) {
	manifest := objecttest.Parse(t, `{apiVersion: apps/v1, kind: Deployment,
		metadata: {name: web, labels: {kapp.k14s.io/app: "1", team: new}, annotations: {note: new}},
		spec: {replicas: 2, template: {metadata: {labels: {kapp.k14s.io/app: "1"}}}}}`)
	live := objecttest.Parse(t, `{apiVersion: apps/v1, kind: Deployment,
		metadata: {name: web, uid: u, resourceVersion: "7", labels: {team: old, kapp.k14s.io/orphaned: ""}, annotations: {meta.helm.sh/release-name: web}},
		spec: {replicas: 5, paused: true, template: {metadata: {labels: {app: web}}}}}`)
	untouched := live.DeepCopy()
	result := Adopt(manifest, live, defaults())
	if !result.Changed || !result.Write.HasOwnIdentity() || !object.Equal(live.Content, untouched.Content) {
		t.Fatalf("got %+v, and the live object is now %v", result, live.Content)
	}
	want := live.DeepCopy()
	object.Set(want.Content, map[string]any{"team": "old", object.LabelApp: "1"}, "metadata", "labels")
	if diff := cmp.Diff(want.Content, WithoutAnnotations(result.Write, object.Bookkeeping...).Content); diff != "" {
		t.Error(diff)
	}
	if again := Adopt(manifest, result.Write, defaults()); again.Changed {
		t.Errorf("a second adoption writes %v", again.Write.Content)
	}
}

func TestAnAdoptedObjectCountsAsWrittenFromItsManifest(t *testing.T) {
	withData := func(data string) *object.Object {
		return objecttest.Parse(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {"+data+"}}")
	}
	adopted := stored(Adopt(withData("kept: a, dropped: b"), withData("kept: a, dropped: b, theirs: c"), defaults()).Write)
	checkChanges(t, "the next deploy", mustUpdate(t, withData("kept: a"), adopted, defaults()), []string{`data.dropped: "b" -> null`})
}

func TestRival(t *testing.T) {
	const release = "annotations: {meta.helm.sh/release-name: web}"
	for metadata, want := range map[string]string{
		"":      "",
		release: Helm,
		"annotations: {argocd.argoproj.io/tracking-id: a}":                                       ArgoCD,
		"labels: {argocd.argoproj.io/instance: a}, " + release:                                   ArgoCD,
		"labels: {app.kubernetes.io/instance: a}, managedFields: [{manager: argocd-controller}]": ArgoCD,
		"labels: {app.kubernetes.io/instance: a, app.kubernetes.io/managed-by: Helm}":            "",
		"labels: {kustomize.toolkit.fluxcd.io/name: a}":                                          Flux,
		"labels: {helm.toolkit.fluxcd.io/name: a}, " + release:                                   Flux,
	} {
		if got := Rival(objecttest.Parse(t, "{apiVersion: v1, kind: Service, metadata: {"+metadata+"}}")); got != want {
			t.Errorf("%s: got %q, want %q", metadata, got, want)
		}
	}
}

func TestAdoptLabelsTheJobsOfACronJob(t *testing.T) {
	cronJob := func(labels, image string) string {
		return `{apiVersion: batch/v1, kind: CronJob, metadata: {name: c, labels: {` + labels + `}},
			spec: {jobTemplate: {spec: {template: {metadata: {labels: {` + labels + `}}, spec: {containers: [{name: c, image: ` + image + `}]}}}}}}`
	}
	manifest := objecttest.Parse(t, cronJob(`kapp.k14s.io/app: "1", team: new`, "new"))
	live := objecttest.Parse(t, cronJob("team: old", "old"))
	checkChanges(t, "adopted", Adopt(manifest, live, defaults()), []string{
		`metadata.labels["kapp.k14s.io/app"]: null -> "1"`,
		`spec.jobTemplate.spec.template.metadata.labels["kapp.k14s.io/app"]: null -> "1"`,
	})
}
