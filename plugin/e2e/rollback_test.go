//go:build unix

package e2e

import (
	"slices"
	"syscall"
	"testing"
)

func wantNames(e *Env, kinds string, want ...string) {
	e.T.Helper()
	if got := e.Names(kinds, "-l", "kapp.k14s.io/app"); !slices.Equal(got, want) {
		e.T.Fatalf("%s are %q, want %q", kinds, got, want)
	}
}

func TestRollbackRestoresAndPrunes(t *testing.T) {
	e := New(t)
	one := documents(configMapYAML("changed", "1"), configMapYAML("dropped", "1"), passwordYAML("first-password"), deploymentYAML("web", "web:1"))
	e.Deploy(one).Run().Exits(0)
	e.Run("rollback", "-a", "app", "-y").Exits(1).Contains("no earlier successful revision")
	e.Deploy(documents(configMapYAML("changed", "2"), configMapYAML("added", "2"), passwordYAML("second-password"), deploymentYAML("web", "web:2"))).Run().Exits(0)

	e.Mark()
	e.Command("rollback", "-a", "app").Stdin("n\n").Run().Exits(1).Contains("1 create, 1 delete, 3 update", "Continue?")
	e.Run("rollback", "-a", "app", "--diff-run", "--diff-exit-status").Exits(3)
	e.WantWrites()

	e.Kapp("rollback", "-a", "app", "-y", "-c").Lacks("first-password", "second-password")
	wantNames(e, "configmaps", "changed", "dropped")
	settled(e, one)
	wantHistory(e, "app", "3 succeeded rollback to 1", "2 succeeded deploy", "1 succeeded deploy")

	e.Mark()
	e.Kapp("rollback", "-a", "app", "-y", "--to", "3")
	e.WantWrites()
}

func TestRollbackRunsNothingAgain(t *testing.T) {
	e := New(t)
	release := func(version string) string {
		return documents(
			configMapYAML("first", version, inGroup("first")),
			jobYAML("migrate-", "migrate:"+version, inGroup("migration"), afterGroup("first"), "generate: on-change"),
			jobYAML("replaced", "job:"+version, "update-strategy: always-replace"),
			jobYAML("numbered", "job:"+version, "versioned: ", "num-versions: 1"),
			jobYAML("only-in-v"+version, "job"),
			header("v1", "Pod", "pod-v"+version, nil)+"spec: {restartPolicy: Never, containers: [{name: main, image: example.com/job}]}\n",
			configMapYAML("last", version, afterGroup("migration")),
		)
	}
	e.Deploy(release("1")).Run().Exits(0)
	e.Deploy(release("2")).Run().Exits(0)
	before := e.Names("jobs")

	e.Mark()
	e.Kapp("rollback", "-a", "app", "-y").Contains("Not running again").
		InOrder("update configmap/first", "ok: reconcile configmap/first", "update configmap/last")
	if writes := append(e.Writes().With("jobs"), e.Writes().With("pods")...).Strings(); len(writes) != 2 ||
		!slices.Contains(writes, "delete jobs/only-in-v2") || !slices.Contains(writes, "delete pods/pod-v2") {
		t.Errorf("the rollback sent %q among %q", writes, before)
	}
	e.Kapp("drift", "-a", "app")
	// The record still knows which migration ran last.
	e.Deploy(release("2"), "--diff-run").Run().Exits(0).Lacks("migrate-*")

	e.Kapp("rollback", "-a", "app", "-y", "--to", "1", "--rerun-jobs").
		Contains("create job/migrate-", "update job/replaced", "create job/numbered-ver-3", "create job/only-in-v1", "create pod/pod-v1")
}

func TestRollbackOfVersionsNoncesAndConfig(t *testing.T) {
	e := New(t)
	release := func(version string) string {
		return documents(
			"apiVersion: kapp.k14s.io/v1alpha1\nkind: Config\nadditionalLabels: {release: v"+version+"}\n",
			configMapYAML("settings", version, "versioned: "),
			configMapYAML("stamped", "same", "nonce: "),
			deploymentYAML("web", "web")+"      volumes: [{name: settings, configMap: {name: settings}}]\n",
		)
	}
	const noncePath = `.metadata.annotations.kapp\.k14s\.io/nonce`
	e.Deploy(release("1")).Run().Exits(0)
	nonce := e.Field("configmap/stamped", noncePath)
	e.Deploy(release("2")).Run().Exits(0)

	e.Kapp("rollback", "-a", "app", "-y")
	e.WantField("deployment/web", ".spec.template.spec.volumes[0].configMap.name", "settings-ver-3")
	e.WantField("configmap/settings-ver-3", ".data.value", "1")
	e.WantField("deployment/web", ".metadata.labels.release", "v1")
	e.WantField("configmap/stamped", noncePath, nonce)
	e.Kapp("drift", "-a", "app")
}

func TestRollbackToAPartialDeployKeepsTheRest(t *testing.T) {
	for name, flags := range map[string][]string{
		"patch": {"--patch"}, "filter": {"--filter-name", "a"}, "diff-filter": {"--diff-filter", `{"ops":["update"]}`},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			e.Deploy(documents(configMapYAML("a", "1"), configMapYAML("b", "1"))).Run().Exits(0)
			e.Deploy(configMapYAML("a", "2"), flags...).Run().Exits(0)
			e.Kapp("drift", "-a", "app")
			e.Deploy(documents(configMapYAML("a", "3"), configMapYAML("b", "3"), configMapYAML("c", "3"))).Run().Exits(0)

			e.Kapp("rollback", "-a", "app", "-y")
			wantNames(e, "configmaps", "a", "b")
			e.WantField("configmap/a", ".data.value", "2")
			e.WantField("configmap/b", ".data.value", "1")
		})
	}
	t.Run("without an earlier revision", func(t *testing.T) {
		e := New(t)
		e.Deploy(documents(configMapYAML("a", "1"), configMapYAML("b", "1")), "--revisions-max-to-keep", "0").Run().Exits(0)
		e.Deploy(configMapYAML("a", "2"), "--patch").Run().Exits(0)
		e.Deploy(configMapYAML("a", "3"), "--patch").Run().Exits(0)
		e.Kapp("rollback", "-a", "app", "-y").Contains("nothing is pruned")
		wantNames(e, "configmaps", "a", "b")
		e.WantField("configmap/a", ".data.value", "2")
	})
}

func TestRollbackOnFailure(t *testing.T) {
	e := New(t)
	good := documents(configMapYAML("a", "1"), deploymentYAML("web", "web:1"))
	e.Deploy(good).Run().Exits(0)

	claim := header("v1", "PersistentVolumeClaim", "data", []string{"disable-wait: "}) +
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}\n"
	bad := documents(
		configMapYAML("a", "2", inGroup("rest")), configMapYAML("added", "2", inGroup("rest")), deploymentYAML("web", "web:2", inGroup("rest")),
		claim, namespaceYAML("$NS-new", inGroup("rest")), definitionYAML("$NS.example.com", "Widget", inGroup("rest")),
		jobYAML("check", "fail", afterGroup("rest")),
	)
	// One answer is enough: the rollback does not ask.
	e.Deploy(bad, "--rollback-on-failure", "--yes=false").Stdin("y\n").Run().Exits(1).
		Contains("job/check", "was rolled back to revision 1", "Keeping persistentvolumeclaim/data")
	wantNames(e, "configmaps", "a")
	wantNames(e, "jobs")
	e.WantField("configmap/a", ".data.value", "1")
	e.WantField("deployment/web", ".spec.template.spec.containers[0].image", "example.com/web:1")
	for _, ref := range []string{"pvc/data", "namespace/$NS-new", "crd/widgets.$NS.example.com"} {
		e.WantField(ref, ".metadata.deletionTimestamp", "")
	}
	wantHistory(e, "app", "3 succeeded rollback to 1", "2 failed deploy", "1 succeeded deploy")
	e.Run("rollback", "-a", "app", "-y", "--to", "2").Exits(1).Contains("was not successful")
	// What was spared is still the app's.
	e.Deploy(good).Run().Exits(0).Contains("0 create, 3 delete")
}

func TestRollbackOnFailureHoldsBack(t *testing.T) {
	failing := documents(configMapYAML("a", "bad", inGroup("a")), jobYAML("check", "fail", afterGroup("a")))
	t.Run("without an earlier revision", func(t *testing.T) {
		e := New(t)
		e.Deploy(failing, "--rollback-on-failure").Run().Exits(1).Contains("job/check", "was not rolled back", "no earlier successful revision")
		wantNames(e, "configmaps", "a")
	})
	t.Run("past a deploy that left no revision", func(t *testing.T) {
		e := New(t)
		e.Deploy(configMapYAML("a", "1")).Run().Exits(0)
		e.Deploy(configMapYAML("a", "2"), "--revisions-max-to-keep", "0").Run().Exits(0)
		e.Deploy(failing, "--rollback-on-failure").Run().Exits(1).Contains("would undo that one too")
	})
	t.Run("after a refusal", func(t *testing.T) {
		e := New(t)
		e.Deploy(configMapYAML("a", "1")).Run().Exits(0)
		e.Mark()
		e.Deploy(documents(configMapYAML("a", "2"), configMapYAML("Not_A_Name", "2")), "--rollback-on-failure").Run().Exits(1).Lacks("roll")
		e.WantWrites()
	})
	t.Run("after an interrupt", func(t *testing.T) {
		e := New(t)
		e.Deploy(configMapYAML("a", "1")).Run().Exits(0)
		held := documents(configMapYAML("a", "2", inGroup("a")), jobYAML("slow", "hold", afterGroup("a")))
		e.Deploy(held, "--rollback-on-failure").Start().Await("create job/slow").Signal(syscall.SIGINT).Wait().Lacks("rolling back")
		e.WantField("configmap/a", ".data.value", "2")
		wantHistory(e, "app", "2 failed deploy", "1 succeeded deploy")
	})
}

func TestRollbackOnFailureReplacesNothingThatHoldsData(t *testing.T) {
	e := New(t)
	holders := func(annotations ...string) string {
		annotations = append(annotations, "disable-wait: ", inGroup("data"))
		return documents(
			header("v1", "PersistentVolumeClaim", "data", annotations)+"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}\n",
			namespaceYAML("$NS-data", annotations...), definitionYAML("$NS.example.com", "Widget", annotations...),
		)
	}
	e.Deploy(holders("update-strategy: always-replace")).Run().Exits(0)
	savePlan(e, "app.plan", documents(holders(), jobYAML("check", "fail", afterGroup("data"))))
	e.Mark()
	e.Run("apply", "app.plan", "--rollback-on-failure").Exits(1).Contains("was rolled back to revision 1", "Leaving persistentvolumeclaim/data")
	if deletes := e.Writes().With("delete ").Strings(); !slices.Equal(deletes, []string{"delete jobs/check"}) {
		t.Errorf("sent %q", deletes)
	}
	e.WantField("namespace/$NS-data", `.metadata.annotations.kapp\.k14s\.io/update-strategy`, "always-replace")
}
