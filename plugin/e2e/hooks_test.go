//go:build unix

package e2e

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

// inHelm and inArgo spell a manifest's annotations as those tools do.
func inHelm(manifest string) string { return strings.ReplaceAll(manifest, "kapp.k14s.io/", "helm.sh/") }

func inArgo(manifest string) string {
	return strings.ReplaceAll(manifest, "kapp.k14s.io/", "argocd.argoproj.io/")
}

func accountYAML(name string, annotations ...string) string {
	return header("v1", "ServiceAccount", name, annotations)
}

func secretYAML(name, password string, annotations ...string) string {
	return header("v1", "Secret", name, annotations) + "stringData: {password: " + password + "}\n"
}

func withLog(job, text string) string {
	return strings.Replace(job, "  template:\n", "  template:\n    metadata: {annotations: {testcluster/log: "+text+"}}\n", 1)
}

// objectWrites returns the writes since the mark that took effect, in order, but for those of records and history.
func objectWrites(e *Env) []string {
	return slices.DeleteFunc(e.Writes(), func(r testcluster.Request) bool {
		return r.Code >= http.StatusBadRequest || r.Name == "app" || r.Name == "app.apps.k14s.io" || strings.HasPrefix(r.Name, "app-change-") || strings.HasPrefix(r.Name, "kapp-revision-")
	}).Strings()
}

// wantInOrder checks the objectWrites, and marks.
func wantInOrder(e *Env, want ...string) {
	e.T.Helper()
	if got := objectWrites(e); !slices.Equal(got, want) {
		e.T.Fatalf("writes are %q, want %q", got, want)
	}
	e.Mark()
}

const (
	beforeDeploy = "hook: pre-install,pre-upgrade"
	afterDeploy  = "hook: post-install, Post-Upgrade"
	temporary    = "hook-delete-policy: before-hook-creation,hook-succeeded"
)

func TestHooksRunAtTheirEvents(t *testing.T) {
	t.Parallel()
	for name, spell := range map[string]func(string) string{"none": strings.Clone, "helm": inHelm} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			release := func(version string) string {
				return spell(documents(
					jobYAML("migrate", "migrate:"+version, beforeDeploy, temporary),
					accountYAML("runner", "hook: pre-install,pre-upgrade,post-install", "hook-weight: -1", temporary),
					jobYAML("announce", "announce", afterDeploy, "hook-weight: 5"),
					jobYAML("revert", "revert:"+version, "hook: pre-rollback", temporary),
					jobYAML("backup", "backup", "hook: pre-delete"),
					jobYAML("farewell", "farewell", "hook: post-delete"),
					secretYAML("key", "made-once", "hook: pre-install", "hook-weight: -2"),
					deploymentYAML("web", "web:"+version),
				))
			}
			hooks := "--hooks=" + name

			e.Deploy(release("1"), hooks).Run().Exits(0).Matches(`migrate\s+Job\s+-\s+create\s+pre-install hook\s+reconcile`).Lacks("made-once")
			wantInOrder(e, "create secrets/key", "create serviceaccounts/runner", "create jobs/migrate", "delete jobs/migrate", "delete serviceaccounts/runner",
				"create deployments/web", "create serviceaccounts/runner", "create jobs/announce", "delete serviceaccounts/runner")
			e.Deploy(release("1"), hooks, "--apply-exit-status").Run().Exits(2)
			e.Kapp("drift", "-a", "app")
			e.WantWrites()

			upgrade := []string{
				"create serviceaccounts/runner", "create jobs/migrate", "delete jobs/migrate", "delete serviceaccounts/runner",
				"update deployments/web", "delete jobs/announce", "create jobs/announce",
			}
			e.Deploy(release("2"), hooks).Run().Exits(0).Matches(`announce\s+Job\s+\S+\s+update\s+post-upgrade hook, replace`)
			wantInOrder(e, upgrade...)
			e.Deploy(release("2"), hooks, "--rerun-hooks").Run().Exits(0)
			wantInOrder(e, slices.Delete(upgrade, 4, 5)...)

			e.Kapp("rollback", "-a", "app", "-y", "--to", "1", "-c").Contains("example.com/revert:1")
			wantInOrder(e, "create jobs/revert", "delete jobs/revert", "update deployments/web")

			e.Kapp("delete", "-a", "app", "-y").Contains("Keeping secret/key")
			writes := slices.DeleteFunc(objectWrites(e), func(write string) bool {
				return strings.HasSuffix(write, "/announce") || strings.HasSuffix(write, "/key")
			})
			if want := []string{"create jobs/backup", "delete jobs/backup", "delete deployments/web", "create jobs/farewell", "delete jobs/farewell"}; !slices.Equal(writes, want) {
				t.Errorf("the delete wrote %q, want %q", writes, want)
			}
			e.Kubectl("delete", "secret/key")
			e.Eventually("the hooks' pods are gone", func() bool { return len(e.Names("pods")) == 0 })
			wantNothingLeft(t, e)
		})
	}
}

func TestAChangedHookIsAChange(t *testing.T) {
	e := New(t)
	release := func(image, password, later string) string {
		return documents(configMapYAML("settings", "1"), jobYAML("migrate", image, beforeDeploy, temporary),
			secretYAML("login", password, beforeDeploy, temporary), jobYAML("backup", later, "hook: pre-delete"))
	}
	for _, step := range []struct {
		manifest string
		runs     int
	}{
		{release("migrate:1", "first-password", "backup:1"), 1},
		{release("migrate:1", "first-password", "backup:2"), 0},
		{release("migrate:2", "first-password", "backup:2"), 1},
		{release("migrate:2", "other-password", "backup:2"), 1},
		{release("migrate:2", "other-password", "backup:2"), 0},
	} {
		e.Mark()
		e.Deploy(step.manifest).Run().Exits(0)
		if runs := e.Writes().With("create jobs/migrate"); len(runs) != step.runs {
			t.Fatalf("the hook ran %d times, want %d, for:\n%s", len(runs), step.runs, step.manifest)
		}
	}
	e.WantWrites()
	e.Kapp("history", "-a", "app").Matches(`^4\s`).Lacks("\n5\t")
	e.Kapp("delete", "-a", "app", "--diff-run", "-c").Contains("example.com/backup:2")
}

func TestAFailedHookStopsTheDeployAndTheRerunResumes(t *testing.T) {
	e := New(t)
	release := documents(
		accountYAML("runner", "hook: pre-install", "hook-weight: 1", temporary),
		jobYAML("first", "first", "hook: pre-install", "hook-weight: 2", temporary),
		withLog(jobYAML("second", "hold", "hook: pre-install", "hook-weight: 3", "hook-delete-policy: hook-failed"), "no such table"),
		jobYAML("page", "page", "hook: failure", temporary),
		jobYAML("never", "never", "hook: pre-upgrade"),
		configMapYAML("settings", "1"),
	)
	deploying := e.Deploy(release).Start()
	e.FinishJob("second", false)
	deploying.Wait().Exits(1).Contains("If this fails, these hooks run: job/page", "no such table", "The pre-install hook job/second failed", "--skip-hooks")
	wantInOrder(e, "create serviceaccounts/runner", "create jobs/first", "create jobs/second",
		"delete jobs/second", "delete jobs/first", "delete serviceaccounts/runner", "create jobs/page", "delete jobs/page")
	e.Eventually("the pods are gone", func() bool { return len(e.Names("pods")) == 0 })

	// It is still an install, and the Job that succeeded is not repeated, though it is gone.
	deploying = e.Deploy(release).Start().Await("ongoing: reconcile job/second")
	deploying.Signal(os.Interrupt).Wait().Exits(1)
	wantInOrder(e, "create serviceaccounts/runner", "create jobs/second")

	// A running Job is awaited, and keeps its ServiceAccount. Another input would replace it.
	e.Deploy(documents(release, configMapYAML("more", "1")), "--diff-run").Run().Exits(0).Matches(`second\s+Job\s+\S+\s+update\s+pre-install hook, replace`)
	deploying = e.Deploy(release).Start().Await("ongoing: reconcile job/second")
	e.FinishJob("second", true)
	deploying.Wait().Exits(0)
	wantInOrder(e, "delete serviceaccounts/runner", "create configmaps/settings")
	settled(e, release)
}

func TestASavedPlanWithHooksResumes(t *testing.T) {
	e := New(t)
	release := documents(jobYAML("first", "first", beforeDeploy, temporary), jobYAML("last", "hold", afterDeploy), configMapYAML("settings", "1"))
	savePlan(e, "app.plan", release)
	e.Kapp("plan", "-a", "app", "-f", e.File("app.yaml", release), "-o", "json").Contains(`"hook": "post-install"`)
	e.Command("apply", "app.plan").Start().Await("ongoing: reconcile job/last").Signal(os.Interrupt).Wait().Exits(1)
	wantInOrder(e, "create jobs/first", "delete jobs/first", "create configmaps/settings", "create jobs/last")
	applying := e.Command("apply", "app.plan").Start().Await("ongoing: reconcile job/last")
	e.FinishJob("last", true)
	applying.Wait().Exits(0)
	wantInOrder(e)
	settled(e, release)
}

func TestPostHooksCanStartOnceWritten(t *testing.T) {
	e := New(t)
	release := documents(deploymentYAML("web", "unready"), jobYAML("migrate", "migrate", afterDeploy))
	e.Deploy(release, "--wait-timeout=1s").Run().Exits(1).Contains("--post-hooks=written")
	wantInOrder(e, "create deployments/web")
	e.Deploy(release, "--post-hooks=written").Start().Await("ok: reconcile job/migrate").Signal(os.Interrupt).Wait().Exits(1)
	wantInOrder(e, "create jobs/migrate")
}

func TestHooksFollowRulesAndTheirNamespace(t *testing.T) {
	e := New(t)
	e.Deploy(documents(
		namespaceYAML("$NS-own"),
		within("$NS-own", jobYAML("migrate", "migrate", beforeDeploy, afterGroup("db"))),
		within("$NS-own", jobYAML("farewell", "farewell", "hook: post-delete")),
		within("$NS-own", deploymentYAML("db", "db", inGroup("db"))),
		within("$NS-own", deploymentYAML("web", "web")),
	)).Run().Exits(0)
	wantInOrder(e, "create namespaces/"+e.NS+"-own", "create deployments/db", "create jobs/migrate", "create deployments/web")
	e.Kapp("delete", "-a", "app", "-y").InOrder("ok: reconcile job/farewell", "delete namespace/$NS-own")
}

func TestWhatHooksLeave(t *testing.T) {
	e := New(t)
	claim := header("v1", "PersistentVolumeClaim", "data", []string{beforeDeploy, temporary}) +
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}\n"
	e.Apply(jobYAML("migrate", "left-by-helm"))
	e.Deploy(configMapYAML("theirs", "1"), "-a", "other").Run().Exits(0)
	e.Deploy(configMapYAML("theirs", "2", beforeDeploy)).Run().Exits(1).Contains("already associated with a different app 'other'")

	e.Deploy(documents(claim, jobYAML("migrate", "migrate", beforeDeploy), secretYAML("key", "made-once", "hook: pre-install"),
		configMapYAML("note", "1", "hook: post-install"), configMapYAML("settings", "1"))).Run().Exits(0)
	e.WantField("job/migrate", ".spec.template.spec.containers[0].image", "example.com/migrate")
	data := uid(e, "pvc/data")

	e.Mark()
	e.Deploy(documents(claim, configMapYAML("settings", "1"))).Run().Exits(0)
	wantInOrder(e, "delete jobs/migrate")
	e.Kapp("delete", "-a", "app", "-y").Contains("Keeping secret/key", "Keeping persistentvolumeclaim/data")
	if uid(e, "pvc/data") != data || !e.Exists("secret/key") || e.Exists("configmap/note") {
		t.Error("the delete should leave the claim and the Secret, and nothing else")
	}
}

func TestAnObjectThatIsAlsoAHook(t *testing.T) {
	e := New(t)
	release := func(value string) string {
		return documents(configMapYAML("settings", value, beforeDeploy, temporary, "hook-weight: -1"), jobYAML("migrate", "migrate", beforeDeploy), configMapYAML("settings", value))
	}
	e.Deploy(release("1")).Run().Exits(0)
	settled(e, release("1"))
	first := uid(e, "configmap/settings")
	e.Mark()
	e.Deploy(release("2")).Run().Exits(0)
	wantInOrder(e, "update configmaps/settings", "delete jobs/migrate", "create jobs/migrate", "update configmaps/settings")
	settled(e, release("2"))
	e.WantField("configmap/settings", ".metadata.uid", first)
	e.Kapp("delete", "-a", "app", "-y")
	if e.Exists("configmap/settings") {
		t.Error("the delete left the ConfigMap")
	}
}

func TestAFailedDeleteHookDeletesNothing(t *testing.T) {
	e := New(t)
	e.Deploy(documents(configMapYAML("settings", "1"), withLog(jobYAML("backup", "fail", "hook: pre-delete"), "bucket is full"))).Run().Exits(0)
	e.Mark()
	e.Run("delete", "-a", "app", "-y").Exits(1).Contains("bucket is full", "--skip-hooks")
	wantInOrder(e, "create jobs/backup")
	e.Kapp("delete", "-a", "app", "-y", "--skip-hooks")
	wantNothingLeft(t, e)
}

func TestTestRunsStoredHooks(t *testing.T) {
	e := New(t)
	probe := func(name, image string) string {
		return header("v1", "Pod", name, []string{"hook: test"}) + "    testcluster/log: connection refused\n" +
			"spec: {restartPolicy: Never, containers: [{name: main, image: example.com/" + image + "}]}\n"
	}
	e.Run("test", "-a", "app").Exits(1).Contains("does not exist")
	e.Deploy(configMapYAML("settings", "1")).Run().Exits(0)
	e.Kapp("test", "-a", "app").Contains("has no tests")

	release := documents(configMapYAML("settings", "1"), probe("probe", "probe"))
	e.Deploy(release).Run().Exits(0)
	e.Mark()
	e.Kapp("test", "-a", "app")
	e.Kapp("test", "-a", "app")
	wantInOrder(e, "create pods/probe", "delete pods/probe", "create pods/probe")
	e.Deploy(release).Run().Exits(0)
	e.Kapp("drift", "-a", "app")
	e.WantWrites()

	e.Deploy(documents(configMapYAML("settings", "1"), probe("broken", "fail"))).Run().Exits(0).Contains("delete pod/probe")
	e.Run("test", "-a", "app").Exits(1).Contains("connection refused")
	e.Kapp("history", "-a", "app").Matches(`^3\s.*succeeded`).Lacks("failed")
}

func TestArgoHooksAndWaves(t *testing.T) {
	e := New(t)
	hooks := documents(
		jobYAML("migrate-", "migrate", "hook: PreSync", "hook-delete-policy: HookSucceeded"),
		jobYAML("seed", "seed", "hook: Sync", "sync-wave: 1"),
		jobYAML("smoke", "smoke", "hook: PostSync"),
		jobYAML("skipped", "skipped", "hook: Skip"),
	)
	objects := documents(
		configMapYAML("late", "1", "sync-wave: 2"), deploymentYAML("db", "db", "sync-wave: -1"),
		configMapYAML("unpruned", "1", "sync-options: Prune=false"), configMapYAML("undeleted", "1", "sync-wave: 3", "sync-options: Validate=false,Delete=false"),
	)
	release := documents(inArgo(documents(hooks, objects)), inHelm(jobYAML("ignored", "ignored", beforeDeploy)))
	e.Deploy(release, "--hooks=argo").Run().Exits(0).Contains("Leaving out job/ignored")
	migrate := strings.TrimPrefix(objectWrites(e)[0], "create ")
	wantInOrder(e, "create "+migrate, "create deployments/db", "create configmaps/unpruned", "create jobs/seed", "create configmaps/late",
		"create configmaps/undeleted", "create jobs/smoke", "delete "+migrate)
	if !strings.HasPrefix(migrate, "jobs/migrate-") {
		t.Errorf("%s came first", migrate)
	}
	settled(e, release, "--hooks=argo")
	e.Kapp("why", "late", "db", "-a", "app").Contains("sync waves go from low to high")

	e.Deploy(inArgo(objects), "--diff-run").Run().Exits(0).Contains("The last deploy had --hooks=argo")
	fewer := strings.Replace(release, "name: unpruned", "name: renamed", 1)
	e.Deploy(fewer, "--hooks=argo", "--skip-hooks").Run().Exits(0).Contains("Prune=false")
	wantInOrder(e, "create configmaps/renamed")
	e.Kapp("delete", "-a", "app", "-y").InOrder("delete configmap/late", "delete job/seed", "delete configmap/unpruned", "delete deployment/db")
	if left := e.Names("configmaps"); !slices.Equal(left, []string{"kube-root-ca.crt", "undeleted"}) {
		t.Errorf("the delete left %q", left)
	}
}

func TestBadHooksAreRefused(t *testing.T) {
	e := New(t)
	for _, bad := range []struct{ manifest, says string }{
		{jobYAML("a", "a", "hook: pre-instal"), "app.yaml:6"},
		{jobYAML("a", "a", beforeDeploy, "hook-weight: first"), "app.yaml:7"},
		{jobYAML("a", "a", beforeDeploy, "hook-delete-policy: never"), "'before-hook-creation', 'hook-succeeded', 'hook-failed'"},
		{configMapYAML("a", "a", beforeDeploy, "versioned"), "is a hook, and so cannot have"},
		{documents(jobYAML("a", "a", beforeDeploy), jobYAML("a", "b", "hook: pre-upgrade")), "multiple times with different content"},
	} {
		e.Deploy(bad.manifest).Run().Exits(1).Contains(bad.says)
		e.Run("lint", "-f", e.File("app.yaml", bad.manifest)).Exits(1).Contains(bad.says)
	}
	e.Deploy(configMapYAML("a", "a"), "--skip-hooks", "--rerun-hooks").Run().Exits(1).Contains("exclude each other")
	e.WantWrites()
}

func TestAPartialDeployLeavesHooksForTheNextWholeOne(t *testing.T) {
	e := New(t)
	release := func(value, image string) string {
		return documents(configMapYAML("settings", value), jobYAML("setup", "setup", "hook: pre-install"), jobYAML("check", image, "hook: post-upgrade"))
	}
	e.Deploy(release("1", "check"), "--filter-kind", "ConfigMap").Run().Exits(0).Contains("job/setup", "does not run now")
	wantInOrder(e, "create configmaps/settings")
	e.Deploy(release("1", "check"), "--filter-kind", "ConfigMap").Run().Exits(0)
	e.WantWrites()
	e.Deploy(release("1", "check")).Run().Exits(0)
	wantInOrder(e, "create jobs/setup")

	e.Deploy(release("2", "check"), "--diff-filter", `{"ops":["update"]}`).Run().Exits(0)
	wantInOrder(e, "update configmaps/settings")
	e.Deploy(release("2", "check")).Run().Exits(0)
	wantInOrder(e, "create jobs/check")

	e.Deploy(release("2", "fail")).Run().Exits(1)
	e.Deploy(configMapYAML("settings", "2"), "--patch").Run().Exits(0)
	e.Deploy(release("2", "fail")).Run().Exits(1).Contains("The post-upgrade hook job/check failed")
}

func TestNoHookRemovesAnOrdinaryObjectOfItsName(t *testing.T) {
	e := New(t)
	release := func(value string) string {
		return documents(
			secretYAML("login", "the-real-one"), configMapYAML("settings", value),
			secretYAML("login", "the-real-one", "hook: pre-upgrade", temporary), secretYAML("login", "another", "hook: test,failure,pre-delete", temporary),
			jobYAML("last", "fail", "hook: pre-delete,post-upgrade", "hook-weight: 1"),
		)
	}
	e.Deploy(release("1")).Run().Exits(0)
	e.Mark()
	e.Kapp("test", "-a", "app")
	e.Deploy(release("2"), "--diff-filter", `{"not":{"ops":["keep"]}}`).Run().Exits(1)
	e.Run("delete", "-a", "app", "-y").Exits(1)
	if writes := e.Writes().With("secrets/login"); len(writes) > 0 {
		t.Errorf("the Secret was written: %q", writes.Strings())
	}
}

func TestARollbackAfterAFailureAndTheHooks(t *testing.T) {
	e := New(t)
	release := func(password string) string {
		return documents(configMapYAML("settings", "1"), secretYAML("login", password, beforeDeploy), jobYAML("backup", "backup", "hook: pre-delete"))
	}
	e.Deploy(release("first-password")).Run().Exits(0)
	first := e.Field("secret/login", ".data.password")
	next := documents(configMapYAML("settings", "2"), configMapYAML("more", "1"), secretYAML("login", "other-password", beforeDeploy), jobYAML("migrate", "hold", "hook: post-upgrade"))
	e.Deploy(next, "--wait-timeout=2s").Run().Exits(1)
	// The failed revision has no delete hook, but what it has not replaced needs one.
	e.Kapp("delete", "-a", "app", "--diff-run").Contains("pre-delete hook")

	e.Deploy(next, "--wait-timeout=2s", "--rollback-on-failure").Run().Exits(1).Contains("Keeping job/migrate", "secret/login", "was rolled back")
	e.WantField("job/migrate", ".metadata.deletionTimestamp", "")
	e.Deploy(release("first-password")).Run().Exits(0)
	e.WantField("secret/login", ".data.password", first)
	settled(e, release("first-password"))
}

func TestHooksWithClaimsVersionsAndGeneratedNames(t *testing.T) {
	e := New(t)
	using := func(job, volume string) string { return job + "      volumes: [{name: v, " + volume + "}]\n" }
	release := func(value string) string {
		return documents(configMapYAML("settings", value, "versioned"),
			using(jobYAML("migrate-", "migrate", beforeDeploy), "configMap: {name: settings}"),
			using(jobYAML("backup", "backup", "hook: pre-delete"), "configMap: {name: settings}"))
	}
	claim := header("v1", "PersistentVolumeClaim", "data", nil) + "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}\n"
	seed := jobYAML("seed", "seed", "hook: post-install")
	e.Deploy(documents(release("1"), claim, using(seed, "persistentVolumeClaim: {claimName: data}"))).Run().Exits(0)
	e.Deploy(documents(release("2"), seed)).Run().Exits(0).InOrder("create configmap/settings-ver-2", "create job/migrate-", "ok: delete persistentvolumeclaim/data")
	if jobs := e.Names("jobs"); len(jobs) != 1 {
		t.Errorf("the Jobs are %q, want only the last migration", jobs)
	}
	e.Kapp("delete", "-a", "app", "--diff-run", "-c").Matches(`\+.*name: settings-ver-2`)
}

func TestAllowCheckCoversHooksThatRunLater(t *testing.T) {
	e := New(t)
	for _, event := range []string{"failure", "pre-delete"} {
		e.Deploy(documents(configMapYAML("a", "1"), within("default", configMapYAML("b", "1", "hook: "+event))), "--allow-check").Run().Exits(1).Contains("configmap/b")
	}
	e.WantWrites()
}

func TestARollbackKeepsWhatMustNotBePruned(t *testing.T) {
	e := New(t)
	e.Deploy(configMapYAML("a", "1")).Run().Exits(0)
	e.Deploy(inArgo(documents(configMapYAML("a", "2"), configMapYAML("b", "1", "sync-options: Prune=false"))), "--hooks=argo").Run().Exits(0)
	e.Mark()
	e.Kapp("rollback", "-a", "app", "-y").Contains("Keeping configmap/b")
	wantInOrder(e, "update configmaps/a")
	e.Kapp("rollback", "-a", "app", "-y", "--to", "1").Contains("Keeping configmap/b")
	wantInOrder(e)
	e.Deploy(configMapYAML("a", "1"), "--diff-run").Run().Exits(0).Contains("Prune=false and Delete=false no longer hold")
}

func TestDeleteKeepsToSyncOptionsWithAnOlderRevisionsHooks(t *testing.T) {
	e := New(t)
	e.Deploy(jobYAML("backup", "backup", "hook: pre-delete")).Run().Exits(0)
	e.Deploy(inArgo(documents(configMapYAML("kept", "1", "sync-options: Delete=false"), jobYAML("check", "fail", "hook: PostSync"))), "--hooks=argo").Run().Exits(1)
	e.Kapp("delete", "-a", "app", "-y").Contains("ok: reconcile job/backup")
	if !e.Exists("configmap/kept") {
		t.Error("the delete took an object with Delete=false")
	}
}

func TestAHookMayHaveTheAppsName(t *testing.T) {
	e := New(t)
	release := documents(configMapYAML("app", "1", "hook: pre-install,pre-delete,test"), configMapYAML("settings", "1"))
	e.Deploy(release).Run().Exits(0)
	settled(e, release)
	e.Kapp("test", "-a", "app")
	e.Kapp("delete", "-a", "app", "-y")
	wantNothingLeft(t, e)

	// The record moves out of the way of a hook that comes later.
	e.Deploy(configMapYAML("settings", "1")).Run().Exits(0)
	e.Deploy(documents(configMapYAML("app", "1", beforeDeploy), configMapYAML("settings", "1"))).Run().Exits(0)
	e.Kapp("delete", "-a", "app", "-y")
	wantNothingLeft(t, e)
}

func TestAFailureHookFindsTheNewVersionThatItUses(t *testing.T) {
	e := New(t)
	page := jobYAML("page", "page", "hook: failure") + "      volumes: [{name: v, configMap: {name: settings}}]\n"
	e.Deploy(documents(configMapYAML("settings", "1", "versioned"), jobYAML("migrate", "fail", beforeDeploy), page)).Run().Exits(1)
	wantInOrder(e, "create configmaps/settings-ver-1", "create jobs/migrate", "create jobs/page")
}

func TestHookShowsItsLogAfterASuccessIfItAsks(t *testing.T) {
	e := New(t)
	e.Deploy(inHelm(documents(
		withLog(jobYAML("loud", "migrate", beforeDeploy, temporary, "hook-output-log-policy: hook-succeeded"), "migrated with swordfish-42"),
		withLog(jobYAML("quiet", "migrate", beforeDeploy), "nothing to see"),
		secretYAML("login", "swordfish-42"),
	)), "--hooks=helm").Run().Exits(0).Contains("migrated with <redacted>").Lacks("nothing to see", "swordfish")
}

func TestARerunDoesNotPassAHookThatFollowsTheLastJob(t *testing.T) {
	e := New(t)
	release := documents(jobYAML("first", "first", beforeDeploy), configMapYAML("settings", "1"),
		configMapYAML("gate", "1", beforeDeploy, temporary, "hook-weight: 1", "wait-for: jsonpath={.data.open}=yes"))
	for range 2 {
		e.Deploy(release).Start().Await("ongoing: reconcile configmap/gate").Signal(os.Interrupt).Wait().Exits(1)
	}
	wantInOrder(e, "create jobs/first", "create configmaps/gate", "delete configmaps/gate", "create configmaps/gate")
}

func TestADeleteResumesOnceItsHooksNamespaceIsGone(t *testing.T) {
	e := New(t)
	e.Deploy(documents(
		namespaceYAML("$NS-own"),
		within("$NS-own", accountYAML("runner", "hook: pre-delete", "hook-weight: -1")),
		within("$NS-own", jobYAML("backup", "backup", "hook: pre-delete")),
	)).Run().Exits(0)
	e.Command("delete", "-a", "app", "-y").Start().Await("ongoing: delete namespace/").Signal(os.Interrupt).Wait().Exits(1)
	e.Mark()
	e.Kapp("delete", "-a", "app", "-y").Lacks("pre-delete hook")
	wantNothingLeft(t, e)
}

func TestADeleteThatHasFinishedItsHooksResumesWithoutThem(t *testing.T) {
	t.Parallel()
	for name, manifests := range map[string]string{
		"after a Job": documents(namespaceYAML("$NS-own"),
			within("$NS-own", jobYAML("backup", "backup", "hook: pre-delete")),
			within("$NS-own", configMapYAML("done", "1", "hook: pre-delete", "hook-weight: 1"))),
		"without a Job": documents(namespaceYAML("$NS-own"),
			within("$NS-own", secretYAML("login", "the-password", "hook: post-delete")),
			secretYAML("kept", "the-password", "hook: post-delete")),
		"of its own CRD": documents(namespaceYAML("$NS-own"), definitionYAML("$NS.example.com", "Widget"),
			header("$NS.example.com/v1", "Widget", "backup", []string{"hook: pre-delete"})),
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			e.Deploy(manifests).Run().Exits(0)
			e.Command("delete", "-a", "app", "-y").Start().Await("ongoing: delete namespace/").Signal(os.Interrupt).Wait().Exits(1)
			e.Kapp("delete", "-a", "app", "-y").Lacks("delete hook")
			e.Kubectl("delete", "secret/kept", "--ignore-not-found")
			wantNothingLeft(t, e)
		})
	}
}

func TestADeployMakesTheHooksOfAnUnfinishedDeleteDueAgain(t *testing.T) {
	e := New(t)
	release := documents(jobYAML("backup", "backup", "hook: pre-delete"), configMapYAML("settings", "1"))
	e.Deploy(release).Run().Exits(0)
	e.Kubectl("patch", "configmap/settings", "-p", `{"metadata":{"finalizers":["example.com/hold"]}}`)
	e.Command("delete", "-a", "app", "-y").Start().Await("ongoing: delete configmap/settings").Signal(os.Interrupt).Wait().Exits(1)
	e.Kubectl("patch", "configmap/settings", "-p", `{"metadata":{"finalizers":null}}`)
	e.Deploy(release).Run().Exits(0)
	e.Kapp("delete", "-a", "app", "-y").Contains("ok: reconcile job/backup")
}

func TestAPostDeleteHookKeepsItsCRDUntilItHasRun(t *testing.T) {
	e := New(t)
	e.Deploy(documents(
		definitionYAML("$NS.example.com", "Widget"), deploymentYAML("operator", "operator"), accountYAML("operator"),
		header("$NS.example.com/v1", "Widget", "one", nil),
		header("$NS.example.com/v1", "Widget", "farewell", []string{"hook: post-delete"}),
	)).Run().Exits(0)
	e.Command("delete", "-a", "app").Stdin("y\n").Run().Exits(0).
		InOrder("ok: delete widget/one", "ok: delete deployment/operator", "create widget/farewell", "ok: delete widget/farewell", "delete customresourcedefinition/")
	wantNothingLeft(t, e)
}

func TestADeleteNamesTheWayPastAHookWhoseCRDIsGone(t *testing.T) {
	e := New(t)
	e.Deploy(documents(configMapYAML("settings", "1"), header("$NS.example.com/v1", "Widget", "backup", []string{"hook: post-delete"}))).Run().Exits(0)
	e.Mark()
	e.Run("delete", "-a", "app", "-y").Exits(1).Contains("the hook backup needs its CRD", "--skip-hooks")
	e.WantWrites()
	e.Kapp("delete", "-a", "app", "-y", "--skip-hooks")
}

func TestARefusedHookNamesTheWayPastIt(t *testing.T) {
	e := New(t)
	release := documents(configMapYAML("settings", "1"), jobYAML("Migrate", "migrate", beforeDeploy))
	e.Deploy(release).Run().Exits(1).Contains("The pre-install hook job/Migrate failed", "--skip-hooks")
	e.Deploy(release, "--skip-hooks").Run().Exits(0)
}

func TestAGeneratedFailureHookReplacesItsEarlierJobs(t *testing.T) {
	e := New(t)
	release := func(version string) string {
		return documents(jobYAML("migrate", "fail:"+version, beforeDeploy), jobYAML("alert-", "alert", "hook: failure"))
	}
	e.Deploy(release("1")).Run().Exits(1).Lacks("they replace")
	e.Deploy(release("2")).Run().Exits(1).Contains("they replace job/alert-")
	for _, version := range []string{"3", "4"} {
		savePlan(e, "app.plan", release(version))
		if version == "4" {
			e.Kubectl("delete", "jobs", "-l", object.LabelSeries)
		}
		e.Run("apply", "app.plan").Exits(1).Contains("ok: reconcile job/alert-").Lacks("did not finish")
		if jobs := e.Names("jobs"); len(jobs) != 2 {
			t.Errorf("the Jobs are %q, want only the migration and the last alert", jobs)
		}
	}
}

func TestAnApprovedDeleteTakesItsOwnHooksWithTheirNamespaceAndCRD(t *testing.T) {
	e := New(t)
	e.Deploy(documents(
		namespaceYAML("$NS-own"), definitionYAML("$NS.example.com", "Widget"),
		header("$NS.example.com/v1", "Widget", "backup", []string{"hook: pre-delete"}),
		within("$NS-own", secretYAML("login", "the-password", "hook: pre-delete")),
		within("$NS-own", accountYAML("runner", "hook: post-delete")),
	)).Run().Exits(0)
	e.Command("delete", "-a", "app").Stdin("y\n").Run().Exits(0).Lacks("orphan", "not the app's").
		InOrder("ok: delete widget/backup", "delete customresourcedefinition/", "ok: delete serviceaccount/runner", "delete namespace/")
	wantNothingLeft(t, e)
}

func TestARollbackRunsItsHooksIfOnlyHooksHaveRun(t *testing.T) {
	e := New(t)
	release := func(password, image string) string {
		return documents(configMapYAML("settings", "1"), secretYAML("login", password, beforeDeploy),
			jobYAML("migrate", image, beforeDeploy), jobYAML("restore", "restore", "hook: pre-rollback", temporary))
	}
	good := release("first-password", "migrate")
	e.Deploy(good).Run().Exits(0)
	first := e.Field("secret/login", ".data.password")
	wantRestored := func(revision string) {
		t.Helper()
		e.Kapp("rollback", "-a", "app", "-y", "--to", revision).Lacks("job/restore")
		e.Deploy(good).Run().Exits(0)
		e.WantField("secret/login", ".data.password", first)
		settled(e, good)
	}

	e.Deploy(release("other-password", "fail"), "--rollback-on-failure").Run().Exits(1).Contains("ok: reconcile job/restore", "does not run now", "was rolled back")
	wantRestored("1")

	e.Deploy(release("other-password", "hold"), "--rollback-on-failure", "--wait-timeout=2s").Run().Exits(1).Contains("was rolled back").Lacks("job/restore")
	wantRestored("5")

	e.Deploy(release("other-password", "migrate")).Run().Exits(0)
	e.Kapp("rollback", "-a", "app", "-y").Contains("ok: reconcile job/restore", "does not run now")
	wantRestored("9")
}

func TestHooksStayDueAfterAFailedDelete(t *testing.T) {
	e := New(t)
	release := func(value string) string {
		return documents(configMapYAML("settings", value), jobYAML("check", "fail", "hook: post-upgrade"), jobYAML("backup", "fail", "hook: pre-delete"))
	}
	e.Deploy(release("1")).Run().Exits(0)
	e.Deploy(release("2")).Run().Exits(1)
	e.Run("delete", "-a", "app", "-y").Exits(1)
	e.Deploy(release("2"), "--diff-run").Run().Exits(0).Contains("post-upgrade hook")
}

func TestAResumedPlanKeepsItsSyncWaves(t *testing.T) {
	e := New(t)
	savePlan(e, "app.plan", inArgo(documents(deploymentYAML("db", "unready", "sync-wave: -1"), configMapYAML("settings", "1"))), "--hooks=argo")
	e.Command("apply", "app.plan").Start().Await("ongoing: reconcile deployment/db").Signal(os.Interrupt).Wait().Exits(1)
	e.Run("apply", "app.plan", "--wait-timeout=1s").Exits(1).Contains("waits for deployment/db")
	wantInOrder(e, "create deployments/db")
}
