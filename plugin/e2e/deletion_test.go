//go:build unix

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

// These tests are about deletions that nobody agreed to.

func wantKept(e *Env, ref string, flags ...string) {
	e.T.Helper()
	if o := e.Get(ref, flags...); o == nil || o.GetDeletionTimestamp() != nil {
		e.T.Fatalf("%s was deleted", ref)
	}
}

// annotated adds an annotation that is not kapp's to a manifest without any.
func annotated(annotation, manifest string) string {
	return strings.Replace(manifest, "metadata:\n", "metadata:\n  annotations: {"+annotation+"}\n", 1)
}

func TestRollbackLetsGoOfWhatItDidNotCreate(t *testing.T) {
	e := New(t)
	deployValues(e, "1")
	e.Apply(configMapYAML("theirs", "1"))
	e.Deploy(documents(configMapYAML("a", "1"), configMapYAML("theirs", "1"), jobYAML("check", "fail")), "--rollback-on-failure").Run().Exits(1)
	wantKept(e, "configmap/theirs")
	wantNames(e, "configmaps", "a")
}

func TestSecondRollbackKeepsAnOrphan(t *testing.T) {
	e := New(t)
	e.Deploy(documents(configMapYAML("a", "1"), configMapYAML("data", "1"))).Run().Exits(0)
	e.Deploy(documents(configMapYAML("a", "1"), configMapYAML("data", "1", "delete-strategy: orphan"))).Run().Exits(0)
	deployValues(e, "2")
	e.Kapp("rollback", "-a", "app", "-y", "--to", "1")
	e.Kapp("rollback", "-a", "app", "-y")
	wantKept(e, "configmap/data")
}

func TestCascadeIsPartOfThePlan(t *testing.T) {
	t.Parallel()
	rest := configMapYAML("a", "1")
	arrive := func(e *Env) { e.Apply(within("$NS-own", configMapYAML("newcomer", "1"))) }
	for name, prune := range map[string]func(*Env){
		"another app's object": func(e *Env) {
			e.Deploy(within("$NS-own", configMapYAML("newcomer", "1")), "-a", "other").Run().Exits(0)
			e.Deploy(rest).Run().Exits(1).Contains("objects of another app", "app 'other'")
			e.Deploy(rest, "--diff-run", "--dangerous-ownership-override-allowed-apps=other").Run().Exits(0).Contains("configmap/newcomer")
		},
		"after a saved plan": func(e *Env) {
			savePlan(e, "app.plan", rest)
			arrive(e)
			refusesPlan(e, "app.plan", "configmap/newcomer")
		},
		"during the prompt": func(e *Env) {
			deploy := e.Deploy(rest, "--yes=false").Terminal(200, 50).Start().Await("Continue?")
			arrive(e)
			deploy.Type("y\n").Wait().Exits(1).Contains("configmap/newcomer")
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			e.Deploy(documents(rest, namespaceYAML("$NS-own"))).Run().Exits(0)
			prune(e)
			wantKept(e, "namespace/$NS-own")
		})
	}
}

func TestGroupDeletesOnlyWhatItIsAskedTo(t *testing.T) {
	e := New(t)
	for _, file := range []string{"all/db", "all/web", "some/web"} {
		e.File(file+"/app.yaml", configMapYAML(file[strings.Index(file, "/")+1:], "1"))
	}
	e.Kapp("app-group", "deploy", "-g", "prod", "-d", "all", "-y")
	e.Kapp("app-group", "deploy", "-g", "prod", "-d", "some", "-y", "--patch")
	wantKept(e, "configmap/db")
	e.Kapp("rename", "-a", "prod-db", "--new-name", "database", "-y")
	e.Kapp("app-group", "deploy", "-g", "prod", "-d", "some", "-y")
	e.Kapp("app-group", "delete", "-g", "prod", "-y")
	wantNames(e, "configmaps", "db")
}

func TestOldNameOfAHalfRenamedAppDeletesNothing(t *testing.T) {
	e, proxy := New(t).Proxied()
	deployValues(e, "1")
	cutShort(e.Command("rename", "-a", "app", "--new-name", "new", "-y"), proxy, os.Kill, testcluster.Matching("create", "configmaps", ""))
	e.Run("delete", "-a", "app", "-y")
	wantKept(e, "configmap/a")
	settled(e, configMapYAML("a", "1"), "-a", "new")
	if e.Exists("configmap/app") {
		t.Error("the old record is still there")
	}
}

func TestPruningAVolumeGetsAWarning(t *testing.T) {
	e := New(t)
	volume := header("v1", "PersistentVolume", "$NS", nil) + "spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], storageClassName: $NS, csi: {driver: example.com, volumeHandle: v}}\n"
	e.Deploy(documents(configMapYAML("a", "1"), configMapYAML("b", "1"), volume), "--wait=false").Run().Exits(0)
	e.Deploy(documents(configMapYAML("a", "1"), configMapYAML("b", "1"))).Run().Exits(0).Matches(`Warning: .*persistentvolume/$NS`)
}

func TestHelmsKeepPolicyOrphans(t *testing.T) {
	e := New(t)
	e.Deploy(annotated("helm.sh/resource-policy: keep", configMapYAML("data", "1"))).Run().Exits(0)
	e.Kapp("delete", "-a", "app", "-y").Contains("orphan")
	wantKept(e, "configmap/data")
}

func TestHooksForLaterAreLeftOut(t *testing.T) {
	e := New(t)
	app := documents(configMapYAML("a", "1"),
		annotated("helm.sh/hook: pre-install", configMapYAML("installer", "1")),
		annotated("helm.sh/hook: 'pre-delete,test'", configMapYAML("uninstaller", "1")),
		annotated("argocd.argoproj.io/hook: SyncFail", configMapYAML("alarm", "1")))
	e.Deploy(app).Run().Exits(0).Contains("are left out", "configmap/uninstaller")
	wantNames(e, "configmaps", "a", "installer")
	e.Deploy(app, "--hooks=none").Run().Exits(0).Lacks("Warning")
	e.Deploy(app).Run().Exits(0)
	wantNames(e, "configmaps", "a", "alarm", "installer", "uninstaller")
}

func TestDeleteThatFailsOnItsOwnNamespaceIsNoSuccess(t *testing.T) {
	e, proxy := New(t).Proxied()
	e.Deploy(documents(namespaceYAML("$NS-own"), configMapYAML("a", "1")), "-n", "$NS-own").Run().Exits(0)
	proxy.Add(testcluster.Rule{Match: testcluster.Matching("delete", "namespaces", ""), Times: testcluster.Always, Fault: testcluster.ServerError})
	e.Run("delete", "-a", "app", "-n", "$NS-own", "-y").Exits(1)
	e.Kapp("list", "-n", "$NS-own", "--column", "name,last_change_successful").Matches(`^app\s+false`)
}

func TestPlanNeedsItsNamespaces(t *testing.T) {
	e := New(t)
	manifest := within("$NS-absent", configMapYAML("a", "1"))
	e.Command("plan", "-a", "app", "-f", "-").Stdin(manifest).Run().Exits(1).Contains("namespace '$NS-absent', which does not exist")
	savePlan(e, "app.plan", documents(manifest, namespaceYAML("$NS-absent")))
}

// A CRD stands in for OpenShift's API.
func TestProjectCountsAsItsNamespace(t *testing.T) {
	e := New(t)
	e.Apply(strings.Replace(definitionYAML("project.openshift.io", "Project"), "Namespaced", "Cluster", 1))
	defer e.Kubectl("delete", "crd", "projects.project.openshift.io")
	e.Kubectl("wait", "--for=condition=Established", "crd/projects.project.openshift.io")
	inside := within(e.CreateNamespace("$NS-own"), configMapYAML("a", "1"))
	e.Deploy(documents(header("project.openshift.io/v1", "Project", "$NS-own", nil), inside)).Run().Exits(0)
	e.Deploy(inside).Run().Exits(1).Contains("project/$NS-own", "configmap/a")
	wantKept(e, "projects.project.openshift.io/$NS-own")
}
