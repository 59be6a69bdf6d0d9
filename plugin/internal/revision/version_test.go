package revision

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// The Secrets are as version 2 was first written. They are never to be regenerated.
func TestVersion2StillOpens(t *testing.T) {
	var secrets []*object.Object
	if err := json.Unmarshal(must(os.ReadFile("testdata/v2.json")), &secrets); err != nil {
		t.Fatal(err)
	}
	if history := Group(secrets); len(history) != 1 || !history[0].Restorable() || must(partOf(secrets[0])).Version != 2 {
		t.Fatalf("got %+v", history)
	}
	content := must(Join(secrets))
	if len(content.Items) != 2 || len(content.Hooks) != 2 || content.Settings != (Settings{Hooks: hook.Helm, CRDs: plan.CreateCRDs}) {
		t.Fatalf("got %+v", content)
	}
	if job := content.HookManifests()[0]; !hook.Read(job, content.Settings.Hooks).At("pre-install") || job.Source.String() != "db/templates/migrate.yaml:1" {
		t.Errorf("got %v from %v", job.Content, job.Source)
	}
	want := Chart{
		Name: "db", Version: "1.2.3", AppVersion: "17", Digest: "sha256:0123", Values: map[string]any{"replicas": 2.0}, Notes: "Welcome",
		Release: "shop", Revision: 1, Install: true,
		Calls:   map[string][]json.RawMessage{"db/templates/login.yaml randAlphaNum 0123": {json.RawMessage(`"example"`)}},
		Lookups: []Lookup{{Query{APIVersion: "v1", Kind: "Secret", Namespace: "shop", Name: "login"}, []*object.Object{content.Items[1].Manifest}}},
	}
	if diff := cmp.Diff(want, *content.Chart, cmp.Comparer(func(a, b *object.Object) bool { return object.Equal(a.Content, b.Content) })); diff != "" {
		t.Error(diff)
	}
}

func TestContentIsWrittenInTheOldestVersionThatHoldsIt(t *testing.T) {
	for name, c := range map[string]struct {
		add  func(*Content)
		want int
	}{
		"files":      {func(*Content) {}, 1},
		"a chart":    {func(c *Content) { c.Chart = &Chart{Name: "db"} }, 2},
		"a hook":     {func(c *Content) { c.Hooks = contentOf("a=1").Items }, 2},
		"sync waves": {func(c *Content) { c.Settings.Hooks = hook.Argo }, 2},
	} {
		content := must(Join(sample(t)))
		c.add(content)
		secrets := Split("shop", testApp, Header{Number: 1}, must(content.Compress()))
		if got := must(partOf(secrets[0])).Version; got != c.want || !must(Join(secrets)).SameInput(content) {
			t.Errorf("%s: got version %d, want %d, or the content changed", name, got, c.want)
		}
	}
}
