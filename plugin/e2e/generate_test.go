//go:build unix

package e2e

import (
	"slices"
	"strings"
	"testing"
)

// instances returns the names of the live objects of a kind, without the kind.
func instances(e *Env, kind string) []string {
	return strings.Fields(e.Kubectl("get", kind, "-o", "jsonpath={.items[*].metadata.name}"))
}

func wantInstances(t *testing.T, e *Env, kind string, count int) []string {
	t.Helper()
	names := instances(e, kind)
	if len(names) != count {
		t.Fatalf("want %d %s, have %v", count, kind, names)
	}
	return names
}

func TestEachDeployMakesAnInstance(t *testing.T) {
	e := New(t)
	manifest := jobYAML("migrate-", "task", "num-versions: 3")
	var made []string
	for range 5 {
		e.Mark()
		e.Deploy(manifest).Run().Exits(0).Contains("migrate-*").Matches(`ok: reconcile job/migrate-\w{5} `)
		created := e.Writes().With("create jobs/").Strings()
		if len(created) != 1 || len(e.Writes().With("update jobs/")) > 0 {
			t.Fatalf("an instance takes one write, not %v", e.Writes().Strings())
		}
		made = append(made, strings.TrimPrefix(created[0], "create jobs/"))
	}
	if have, want := instances(e, "jobs"), slices.Sorted(slices.Values(made[2:])); !slices.Equal(have, want) {
		t.Errorf("kept %v, want the newest: %v", have, want)
	}
	e.WantField("job/"+made[4], `.metadata.annotations.kapp\.k14s\.io/identity`, e.Expand("v1;$NS/batch/Job/"+made[4]+";batch/v1"))

	e.Kapp("delete", "-a", "app", "-y")
	wantInstances(t, e, "jobs,pods", 0)
}

func TestFailedInstanceFailsOnlyItsOwnDeploy(t *testing.T) {
	e := New(t)
	e.Deploy(documents(jobYAML("run-", "fail", inGroup("run")), configMapYAML("next", "1", afterGroup("run")))).Run().Exits(1).
		Contains("Finished unsuccessfully").Lacks("ok: reconcile configmap/next")
	e.Deploy(jobYAML("run-", "task")).Run().Exits(0)
	wantInstances(t, e, "jobs", 2)
}

func TestUnfinishedInstanceIsAwaitedNotRepeated(t *testing.T) {
	e := New(t)
	manifest := jobYAML("run-", "hold")
	e.Deploy(manifest, "--wait-timeout=1s").Run().Exits(1)
	first := wantInstances(t, e, "jobs", 1)[0]

	rerun := e.Deploy(manifest).Start().Await("ongoing: reconcile job/" + first)
	e.FinishJob(first, true)
	rerun.Wait().Exits(0)
	wantInstances(t, e, "jobs", 1)

	e.Deploy(manifest, "--wait=false").Run().Exits(0)
	wantInstances(t, e, "jobs", 2)
}

func TestUnawaitedInstancesAreLeftToRun(t *testing.T) {
	e := New(t)
	manifest := jobYAML("run-", "hold", "disable-wait", "num-versions: 1")
	for range 3 {
		e.Deploy(manifest).Run().Exits(0)
	}
	for _, name := range wantInstances(t, e, "jobs", 3) {
		e.FinishJob(name, true)
		e.Kubectl("wait", "--for=condition=Complete", "job/"+name)
	}
	e.Deploy(manifest).Run().Exits(0)
	wantInstances(t, e, "jobs", 1)
}

func TestGenerateOnChange(t *testing.T) {
	e := New(t)
	manifest := func(image string) string { return jobYAML("run-", image, "generate: on-change") }
	e.Deploy(manifest("task:1")).Run().Exits(0)
	// As a TTL would.
	e.Kubectl("delete", "jobs", "--all")
	e.Mark()
	e.Deploy(manifest("task:1"), "--apply-exit-status").Run().Exits(2)
	e.WantWrites()

	e.Deploy(manifest("fail")).Run().Exits(1)
	e.Deploy(manifest("fail")).Run().Exits(1)
	wantInstances(t, e, "jobs", 2)
}

func TestInstanceRemovedOnCompletionStillSucceeds(t *testing.T) {
	e := New(t)
	e.Deploy(jobYAML("run-", "task") + "  ttlSecondsAfterFinished: 0\n").Run().Exits(0)
}

func TestPipelineInstancesAreAwaited(t *testing.T) {
	t.Parallel()
	for _, kind := range []struct{ group, name, running, succeeded, failed string }{
		{
			"tekton.dev", "PipelineRun", `{"conditions":[{"type":"Succeeded","status":"Unknown"}]}`,
			`{"conditions":[{"type":"Succeeded","status":"True"}]}`, `{"conditions":[{"type":"Succeeded","status":"False"}]}`,
		},
		{"argoproj.io", "Workflow", `{"phase":"Running"}`, `{"phase":"Succeeded"}`, `{"phase":"Failed"}`},
	} {
		t.Run(kind.name, func(t *testing.T) {
			e := New(t)
			resource := strings.ToLower(kind.name) + "s." + kind.group
			e.Apply(definitionYAML(kind.group, kind.name))
			e.Kubectl("wait", "--for=condition=Established", "crd/"+resource)
			manifest := header(kind.group+"/v1", kind.name, "run-", nil)

			var earlier []string
			for exit, status := range []string{kind.succeeded, kind.failed} {
				deploy := e.Deploy(manifest).Start().Await("ongoing: reconcile")
				all := wantInstances(t, e, resource, exit+1)
				name := all[slices.IndexFunc(all, func(name string) bool { return !slices.Contains(earlier, name) })]
				earlier = all
				e.Kubectl("patch", resource, name, "--type=merge", "-p", `{"status":`+kind.running+`}`)
				if !deploy.Running() {
					t.Fatalf("the deploy did not await the outcome:\n%s", deploy.Output())
				}
				e.Kubectl("patch", resource, name, "--type=merge", "-p", `{"status":`+status+`}`)
				deploy.Wait().Exits(exit)
			}
			e.Kapp("delete", "-a", "app", "-y")
			wantInstances(t, e, resource, 0)
		})
	}
}
