package hook

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// manifest expands the prefixes "~/", "helm/" and "argo/" in its annotations.
func manifest(t *testing.T, kind, name, annotations string) *object.Object {
	t.Helper()
	annotations = strings.NewReplacer("~/", object.Prefix, "helm/", "helm.sh/", "argo/", "argocd.argoproj.io/").Replace(annotations)
	return objecttest.Parse(t, fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: %s, annotations: {%s}}}", kind, name, annotations))
}

func describe(h Hook) string {
	text := fmt.Sprint(h.Events, " ", h.Weight)
	for i, set := range []bool{h.DeleteBefore, h.DeleteOnSuccess, h.DeleteOnFailure, h.LogOnSuccess} {
		if set {
			text += []string{" before", " succeeded", " failed", " logs"}[i]
		}
	}
	return text
}

func TestSplit(t *testing.T) {
	for _, c := range []struct {
		mode              Mode
		annotations, want string
	}{
		{Helm, "", "ordinary"},
		{"", "~/hook: 'pre-install, failure'", "[pre-install failure] 0 before"},
		{None, "~/hook: test, ~/hook-weight: '-3', ~/hook-delete-policy: hook-failed", "[test] -3 failed"},
		{Helm, "~/hook: post-delete, helm/hook: test, helm/hook-weight: '5'", "[post-delete] 0 before"},
		{Argo, "~/hook: pre-rollback, argo/hook: Skip", "[pre-rollback] 0 before"},

		{Helm, "helm/hook: 'Pre-Upgrade,POST-rollback', helm/hook-weight: '7'", "[pre-upgrade post-rollback] 7 before"},
		{Helm, "helm/hook: test-success, helm/hook-weight: heavy", "[test] 0 before"},
		{Helm, "helm/hook: test, helm/hook-delete-policy: 'Hook-Succeeded, hook-failed'", "[test] 0 succeeded failed"},
		{Helm, "helm/hook: test, helm/hook-delete-policy: 'before-hook-creation,hook-succeeded'", "[test] 0 before succeeded"},
		{Helm, "helm/hook: test, helm/hook-output-log-policy: hook-succeeded", "[test] 0 before logs"},
		{Helm, "helm/hook: 'pre-install,crd-install'", "warning"},
		{Helm, "helm/hook: failure", "warning"},
		{Helm, "helm/hook: pre-test", "warning"},
		{Helm, "helm/hook: crd-install, ~/chart-crd: 'v1;db;1.0.0'", "ordinary"},
		{Helm, "argo/hook: PreSync", "ordinary"},
		{None, "helm/hook: pre-install", "ordinary"},
		{"", "helm/hook: pre-install, argo/hook: PreSync", "ordinary"},

		{Argo, "argo/hook: PreSync, argo/sync-wave: '-2'", "[pre-install pre-upgrade] -2 before"},
		{Argo, "argo/hook: 'Sync,PostSync', argo/hook-delete-policy: HookSucceeded", "[sync post-install post-upgrade] 0 succeeded"},
		{Argo, "argo/hook: SyncFail, argo/hook-delete-policy: 'BeforeHookCreation,HookFailed'", "[failure] 0 before failed"},
		{Argo, "argo/hook: 'PreDelete,PostDelete', helm/hook: test", "[pre-delete post-delete] 0 before"},
		{Argo, "argo/hook: Skip", ""},
		{Argo, "argo/hook: pre-install", "warning"},
		{Argo, "argo/sync-wave: '1'", "ordinary"},
		{Argo, "helm/hook: pre-install", "[pre-install] 0 before"},
	} {
		ordinary, hooks, findings := Split([]*object.Object{manifest(t, "Pod", "a", c.annotations)}, c.mode)
		got := strings.Repeat("ordinary", len(ordinary))
		for _, h := range hooks {
			got += describe(h)
		}
		for _, finding := range findings {
			got += string(finding.Severity)
		}
		if got != c.want {
			t.Errorf("%s under %q: got %q, want %q", c.annotations, c.mode, got, c.want)
		}
	}
}

func TestArgosHooksDisplaceHelms(t *testing.T) {
	argo, ours := manifest(t, "Pod", "argo", "argo/hook: PostSync"), manifest(t, "Pod", "ours", "~/hook: test")
	ordinary, hooks, findings := Split([]*object.Object{manifest(t, "Pod", "helm", "helm/hook: pre-install"), argo, ours}, Argo)
	if len(ordinary) > 0 || !slices.Equal(Manifests(hooks), []*object.Object{argo, ours}) || len(findings.Of(check.Warning)) != 1 {
		t.Errorf("got %v, the hooks %v and %v", ordinary, Manifests(hooks), findings)
	}
}

func TestEventsOfActions(t *testing.T) {
	for action, want := range map[Action]string{
		"":       "[] []",
		Install:  "[pre-install sync post-install] [failure]",
		Upgrade:  "[pre-upgrade sync post-upgrade] [failure]",
		Rollback: "[pre-rollback post-rollback] [failure]",
		Delete:   "[pre-delete post-delete] []",
		Test:     "[test] []",
	} {
		if got := fmt.Sprint(action.Events(), action.OnFailure()); got != want {
			t.Errorf("%q: got %s, want %s", action, got, want)
		}
	}
}

func TestStepsGoByWeightThenNameThenKind(t *testing.T) {
	var want []*object.Object
	for _, text := range []string{
		"Job z -10", "Job y -2", "Job a 0", "ServiceAccount b 0", "Secret b 0", "ConfigMap b 0", "PersistentVolumeClaim b 0",
		"Role b 0", "RoleBinding b 0", "Service b 0", "Deployment b 0", "Job b 0", "Gadget b 0", "Widget b 0", "Job c 2", "Job a1 10",
	} {
		words := strings.Fields(text)
		want = append(want, manifest(t, words[0], "h"+words[1], "helm/hook: post-install, helm/hook-weight: '"+words[2]+"'"))
	}
	_, hooks, _ := Split(append(slices.Clone(want), manifest(t, "Job", "other", "helm/hook: post-upgrade")), Helm)
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		random.Shuffle(len(hooks), func(i, j int) { hooks[i], hooks[j] = hooks[j], hooks[i] })
		var got []*object.Object
		var last graph.Stage
		for _, step := range Steps(hooks, "post-install") {
			if step.Stage.Phase != graph.PostHooks || step.Stage.Compare(last) <= 0 {
				t.Fatalf("%s has the stage %+v, after %+v", step.Manifest, step.Stage, last)
			}
			got, last = append(got, step.Manifest), step.Stage
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %v", got)
		}
	}
}

func TestASyncHookSharesTheStageOfItsWave(t *testing.T) {
	o := manifest(t, "Service", "a", "argo/sync-wave: '3'")
	step := Steps([]Hook{Read(manifest(t, "Pod", "b", "argo/hook: Sync, argo/sync-wave: '3'"), Argo)}, Sync)[0]
	if want := (graph.Stage{Wave: 3}); step.Stage != want || StageOf(o, graph.Upsert, Argo) != want {
		t.Errorf("the hook has %+v, and the object %+v", step.Stage, StageOf(o, graph.Upsert, Argo))
	}
	for _, mode := range []Mode{"", None, Helm} {
		if stage := StageOf(o, graph.Upsert, mode); stage != (graph.Stage{}) {
			t.Errorf("under %q the object has %+v", mode, stage)
		}
	}
}

func TestHooksForLater(t *testing.T) {
	for annotations, want := range map[string]bool{
		"": false, "~/hook: test": false, "helm/hook: 'pre-delete,post-upgrade'": false, "argo/hook: PostSync": false,
		"helm/hook: 'Pre-Delete, post-rollback'": true, "helm/hook: test": true, "argo/hook: 'SyncFail,PostDelete'": true, "argo/hook: Skip": true,
	} {
		if got := IsForLater(manifest(t, "Pod", "a", annotations)); got != want {
			t.Errorf("%s: got %v", annotations, got)
		}
	}
	later := func(name string) *object.Object { return manifest(t, "Pod", name, "helm/hook: pre-delete") }
	all := []*object.Object{later("a"), manifest(t, "Pod", "a", ""), later("b"), later("b")}
	if got := WithoutRepeats(slices.Clone(all)); !slices.Equal(got, all[1:3]) {
		t.Errorf("without repeats: got %v", got)
	}
}

func TestPlace(t *testing.T) {
	placement := prepare.Placement{Default: "shop", Scope: func(kind schema.GroupVersionKind) (bool, bool) { return true, kind.Kind == "Pod" }}
	for name, c := range map[string]struct {
		kind           string
		events         []string
		placed, errors int
	}{
		"one name at two events":            {"Pod", []string{"pre-install", "post-install"}, 2, 0},
		"an exact repeat":                   {"Pod", []string{"test", "test"}, 1, 0},
		"two manifests at one event":        {"Pod", []string{"test", "test,pre-delete"}, 1, 1},
		"an unknown kind that would run":    {"Widget", []string{"pre-install"}, 1, 1},
		"an unknown kind that is for later": {"Widget", []string{"pre-delete"}, 1, 0},
	} {
		var hooks []Hook
		for _, events := range c.events {
			hooks = append(hooks, Read(manifest(t, c.kind, "a", "~/hook: '"+events+"'"), None))
		}
		placed, findings := Place(hooks, placement, Install.Events())
		if len(placed) != c.placed || len(findings.Of(check.Error)) != c.errors || c.errors == 0 && placed[0].Manifest.Namespace() != "shop" {
			t.Errorf("%s: got %v and %v", name, Manifests(placed), findings)
		}
	}
}
