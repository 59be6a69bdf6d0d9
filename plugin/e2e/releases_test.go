//go:build unix

package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

// These tests are about the history saying what was deployed, whatever came before.

func deployValues(e *Env, values ...string) {
	e.T.Helper()
	for _, value := range values {
		e.Deploy(configMapYAML("a", value)).Run().Exits(0)
	}
}

func limitSecrets(e *Env, limit int) {
	e.Kubectl("create", "quota", "secrets", fmt.Sprint("--hard=secrets=", limit))
	e.Kubectl("wait", "quota/secrets", "--for=jsonpath={.status.used.secrets}", "--timeout", waitTimeout.String())
}

// cutShort signals a command once the server has answered a matching request.
func cutShort(command *Command, proxy *testcluster.Proxy, signal os.Signal, match func(testcluster.Call) bool) Result {
	running := make(chan *Process, 1)
	proxy.Add(testcluster.Rule{Match: match, After: func(testcluster.Call) { (<-running).Signal(signal) }})
	process := command.Start()
	running <- process
	return process.Wait()
}

func TestHandFixThatIsThenDeployedBecomesARevision(t *testing.T) {
	e := New(t)
	deployValues(e, "broken")
	e.Kubectl("patch", "configmap/a", "-p", `{"data": {"value": "fixed"}}`)
	deployValues(e, "fixed")
	e.Kapp("drift", "-a", "app")

	e.Mark()
	e.Deploy("# Only a comment is new.\n" + configMapYAML("a", "fixed")).Run().Exits(0)
	e.WantWrites()
	deployValues(e, "next")
	e.Kapp("rollback", "-a", "app", "-y")
	e.WantField("configmap/a", ".data.value", "fixed")
}

func TestLateSuccessIsWhatAFailureGoesBackTo(t *testing.T) {
	e := New(t)
	deployValues(e, "1")
	second := documents(configMapYAML("a", "2"), jobYAML("slow", "hold"))
	e.Deploy(second, "--wait-timeout=1s").Run().Exits(1)
	e.FinishJob("slow", true)
	e.Kubectl("wait", "job/slow", "--for=condition=Complete")
	e.Deploy(second).Run().Exits(0)
	e.Deploy(documents(configMapYAML("a", "3"), jobYAML("check", "fail")), "--rollback-on-failure", "--revisions-max-to-keep=1").Run().Exits(1)
	e.WantField("configmap/a", ".data.value", "2")
}

func TestCommandThatIsCutShortIsFinishedByARerun(t *testing.T) {
	t.Parallel()
	release := func(value string) string {
		return documents(configMapYAML("a", value, inGroup("a")), jobYAML("gate-"+value, "job", afterGroup("a"), inGroup("gate")), configMapYAML("b", value, afterGroup("gate")))
	}
	for name, command := range map[string][]string{"rollback": {"rollback", "-a", "app", "-y", "--rerun-jobs"}, "apply": {"apply", "good.plan"}} {
		for _, signal := range []os.Signal{syscall.SIGTERM, os.Kill} {
			t.Run(name+" "+signal.String(), func(t *testing.T) {
				e, proxy := New(t).Proxied()
				e.Deploy(release("good")).Run().Exits(0)
				e.Deploy(release("bad")).Run().Exits(0)
				savePlan(e, "good.plan", release("good"))
				cutShort(e.Command(command...), proxy, signal, testcluster.Matching("update", "configmaps", "a"))
				e.WantField("configmap/b", ".data.value", "bad")
				e.Kapp(command...)
				settled(e, release("good"))
			})
		}
	}
}

func TestPatchOfAVersionedObjectIsNoDrift(t *testing.T) {
	e := New(t)
	user := deploymentYAML("web", "web") + "      volumes: [{name: v, configMap: {name: settings}}]\n"
	e.Deploy(documents(configMapYAML("settings", "1", "versioned"), user)).Run().Exits(0)
	e.Deploy(configMapYAML("settings", "2", "versioned"), "--patch").Run().Exits(0)
	e.Kapp("drift", "-a", "app")
	e.Kubectl("set", "image", "deployment/web", "main=example.com/other")
	e.Run("drift", "-a", "app").Exits(3).Lacks("settings")
}

func TestHistoryGivesWayUnderAQuota(t *testing.T) {
	e := New(t)
	limitSecrets(e, 3)
	deployValues(e, "1", "2", "3", "4", "5")
	wantHistory(e, "app", "5 succeeded deploy", "4 succeeded deploy", "3 succeeded deploy")
	e.Deploy(documents(configMapYAML("a", "6"), passwordYAML("first-password"))).Run().Exits(0)
	e.Kapp("rollback", "-a", "app", "-y")
	e.WantField("configmap/a", ".data.value", "5")
}

func TestRollbackPassesOverNoReleaseSilently(t *testing.T) {
	e := New(t)
	deployValues(e, "1")
	e.Deploy(configMapYAML("a", "2"), "--revisions-max-to-keep=0").Run().Exits(0)
	deployValues(e, "3")
	e.Run("rollback", "-a", "app", "-y").Exits(1).Contains("--to")
	e.WantField("configmap/a", ".data.value", "3")
}

func TestHistoryGoesOnPastADamagedRevision(t *testing.T) {
	e := New(t)
	deployValues(e, "1", "2")
	e.Kubectl("annotate", "secret", revisionSecrets(e)[1], "kapp.k14s.io/revision-")
	deployValues(e, "3", "4")
	e.Kapp("rollback", "-a", "app", "-y")
	e.WantField("configmap/a", ".data.value", "3")
}

func TestRollbackMasksByTheFailedDeploysConfig(t *testing.T) {
	e := New(t)
	deployValues(e, "1")
	config := "{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, diffMaskRules: [{path: [data], resourceMatchers: [{allMatcher: {}}]}]}\n"
	e.Deploy(documents(config, configMapYAML("a", "hidden-value"), jobYAML("check", "fail")), "-c", "--rollback-on-failure").Run().
		Exits(1).Contains("rolled back to revision 1").Lacks("hidden-value")
}

func TestMoveTakesAllHistoryAlong(t *testing.T) {
	e := New(t)
	away := e.CreateNamespace("$NS-away")
	deployValues(e, "1", "2")
	e.Kapp("rename", "-a", "app", "--new-namespace", away, "-y")
	wantLeft := func(namespace string, want string) {
		if names := strings.Join(e.Names("configmaps,secrets", "-n", namespace, "--field-selector=metadata.name!=kube-root-ca.crt"), " "); names != want {
			t.Errorf("%s has %q, want %q", namespace, names, want)
		}
	}
	wantLeft(e.NS, "a")
	if changes := rowsIn(e, e.Kapp("app-change", "list", "-a", "app", "-n", away, "--json")); len(changes) != 2 {
		t.Errorf("the app changes are %v", changes)
	}
	e.Kapp("rollback", "-a", "app", "-n", away, "-y")
	e.WantField("configmap/a", ".data.value", "1")
	e.Kapp("delete", "-a", "app", "-n", away, "-y")
	wantLeft(away, "")
}

func TestManyAppChangesAreDeletedAtALowRate(t *testing.T) {
	e := New(t)
	deployValues(e, "1")
	change := e.Get("configmap/" + e.Names("configmaps", "-l", "kapp.k14s.io/is-app-change")[0])
	change.SetResourceVersion("")
	var copies []string
	for i := range 120 {
		change.SetName(fmt.Sprint("app-change-", i))
		text, err := change.MarshalJSON()
		e.Must(err)
		copies = append(copies, string(text))
	}
	e.Admin("create", "-f", "-").Stdin(strings.Join(copies, "")).Run().Exits(0)
	e.Kapp("delete", "-a", "app", "-y", "--kube-api-qps=5", "--kube-api-burst=100")
	wantNothingLeft(t, e)
}
