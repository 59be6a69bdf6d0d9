//go:build unix

package e2e

import (
	"fmt"
	"slices"
	"testing"
)

func TestBadInputWritesNothing(t *testing.T) {
	t.Parallel()
	good := configMapYAML("good", "1") + "---\n"
	for name, c := range map[string]struct {
		manifest string
		want     []string
	}{
		"unparseable":    {good + "kind: [\n", []string{"bad.yaml:7"}},
		"malformed rule": {good + configMapYAML("a", "1", "change-rule: upsert behind x"), []string{"bad.yaml:12", "upsert behind x"}},
		"cycle": {
			good + documents(configMapYAML("a", "1", inGroup("a"), afterGroup("b")), configMapYAML("b", "1", inGroup("b"), afterGroup("a"))),
			[]string{"Detected cycle while ordering changes", "bad.yaml:13", "bad.yaml:22", "upsert after upserting b"},
		},
		"unknown kind":  {good + header("example.com/v1", "Nothing", "a", nil), []string{"bad.yaml:", "Expected to find kind 'example.com/v1/Nothing', but did not"}},
		"no objects":    {"# nothing\n", []string{"bad.yaml", "Trying to apply empty set of resources"}},
		"no fixed name": {good + configMapYAML("a-", "1", "versioned"), []string{"bad.yaml:", "generateName"}},
		"several": {
			good + documents(configMapYAML("a", "1", "change-rule: wrong"), header("example.com/v1", "Nothing", "b", nil), "metadata: {name: c}\n"),
			[]string{"wrong", "Nothing", "'kind'"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			e.Run("deploy", "-a", "app", "-y", "-f", e.File("bad.yaml", c.manifest)).Exits(1).Contains(c.want...)
			e.WantWrites()
		})
	}
}

func TestPrompt(t *testing.T) {
	e := New(t)
	manifest := configMapYAML("settings", "1")
	e.Deploy(manifest, "--yes=false").Stdin("n\n").Run().Exits(1).Contains("Stopped")
	e.Deploy(manifest, "--diff-run", "--diff-exit-status").Run().Exits(3)
	e.WantWrites()

	e.Command("deploy", "-a", "app", "-f", "-").Stdin(manifest).Terminal(120, 40).Start().Answer("Continue? [yN]", "y").Wait().Exits(0)
	e.Deploy(manifest, "--yes=false").Run().Exits(0).Lacks("Continue?")
}

func TestOneWritePerChangedObject(t *testing.T) {
	e := New(t)
	manifests := func(first string) string {
		all := []string{configMapYAML("c0", first), deploymentYAML("web", "web:1")}
		for i := 1; i < 30; i++ {
			all = append(all, configMapYAML(fmt.Sprintf("c%d", i), "1"))
		}
		return documents(all...)
	}
	e.Deploy(manifests("1")).Run().Exits(0)
	if writes := e.Writes(); len(writes.With("configmaps/c")) != 30 || len(writes.With("deployments/")) != 1 {
		t.Errorf("creating 31 objects took %v", writes.Strings())
	}

	e.Mark()
	e.Deploy(manifests("1")).Run().Exits(0)
	e.WantWrites()
	if requests := e.Requests(); len(requests.With("list configmaps")) != 1 || len(requests.With("configmaps/c")) > 0 {
		t.Errorf("an unchanged deploy lists each kind once, not %v", requests.Strings())
	}

	e.Mark()
	e.Deploy(manifests("2")).Run().Exits(0)
	if writes := e.Writes(); !slices.Equal(writes.With("configmaps/c").Strings(), []string{"update configmaps/c0"}) || len(writes.With("deployments/")) > 0 {
		t.Errorf("changing one object took %v", writes.Strings())
	}
}

func TestDeployWithoutTheRightToWatch(t *testing.T) {
	e := New(t).Restricted(Allow("get,list,create,update,delete", "configmaps,jobs.batch"))
	deploy := e.Deploy(jobYAML("migrate", "hold"), "--wait-check-interval=100ms").Start().Await("ongoing: reconcile job/migrate")
	e.FinishJob("migrate", true)
	deploy.Wait().Exits(0)
	e.Kapp("delete", "-a", "app", "-y")
	wantInstances(t, e, "jobs", 0)
}

func TestPreviewByAReadOnlyUser(t *testing.T) {
	e := New(t)
	e.Deploy(configMapYAML("settings", "1")).Run().Exits(0)
	reader := e.Restricted(Allow("get,list", "configmaps"))
	reader.Deploy(configMapYAML("settings", "2"), "--diff-run", "--diff-exit-status").Run().Exits(3)
	settled(reader, configMapYAML("settings", "1"))
}

func TestTerminatingObjectIsCreatedAgain(t *testing.T) {
	e := New(t)
	manifest := configMapYAML("settings", "1")
	e.Deploy(manifest).Run().Exits(0)
	e.Kubectl("patch", "configmap/settings", "-p", `{"metadata":{"finalizers":["example.com/hold"]}}`)
	e.Kubectl("delete", "configmap/settings", "--wait=false")
	e.Deploy(manifest, "--wait-timeout=1s").Run().Exits(1).Contains("example.com/hold")

	deploy := e.Deploy(manifest).Start().Await("applying 1 changes")
	e.Kubectl("patch", "configmap/settings", "-p", `{"metadata":{"finalizers":null}}`)
	deploy.Wait().Exits(0)
	settled(e, manifest)
}
