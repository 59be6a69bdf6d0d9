//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"
)

// statusJSON returns the rows of the tables that "status --json" prints.
func statusJSON(e *Env, code int, args ...string) (apps, unready []map[string]string) {
	e.T.Helper()
	var document struct {
		Tables []struct{ Rows []map[string]string }
	}
	e.Must(json.Unmarshal([]byte(e.Run(append([]string{"status", "--json"}, args...)...).Exits(code).Stdout), &document))
	if len(document.Tables) > 1 {
		unready = document.Tables[1].Rows
	}
	return document.Tables[0].Rows, unready
}

func wantCells(t *testing.T, row, want map[string]string) {
	t.Helper()
	for key, value := range want {
		if !strings.Contains(row[key], value) || value == "" && row[key] != "" {
			t.Errorf("%s is %q, want %q", key, row[key], value)
		}
	}
}

func runningYAML(kind, name, image string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {selector: {matchLabels: {name: %[2]s}},
  template: {metadata: {labels: {name: %[2]s}, annotations: {testcluster/log: "login with swordfish-42 refused"}}, spec: {containers: [{name: main, image: %s}]}}}}
`, kind, name, image)
}

const (
	statusSecret   = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: swordfish-42}}\n"
	statusSettings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: fast}}\n"
)

func TestStatusOfAHealthyApp(t *testing.T) {
	e := New(t)
	e.Deploy(documents(runningYAML("Deployment", "web", "web"), statusSettings, statusSecret), "--message", "first").Run().Exits(0)
	e.Mark()
	e.Kapp("status", "-a", "app").Contains("is healthy", "3 of 3 ready", "1, succeeded (deploy by ", "Message:  first", "Drift:    none").Lacks("Lock:")
	e.WantWrites()

	e.Kubectl("patch", "configmap/settings", "-p", `{"data":{"mode":"slow"}}`)
	e.Kapp("status", "-a", "app").Contains("is healthy", "1 difference in 1 object")

	e.Kubectl("delete", "secret/login")
	e.Run("status", "-a", "app").Exits(3).Contains("is unhealthy", "Missing:\n  secret/login")
	e.Run("status", "-a", "other").Exits(1).Contains("does not exist")
	e.Run("status", "-a", "").Exits(1).Contains("Expected app name")
	e.Run("status", "-a", "app", "-A").Exits(1).Contains("excludes --app")
	e.Run("status", "--watch", "--json").Exits(1).Contains("cannot be used with --watch")
}

func TestStatusOfACrashLoop(t *testing.T) {
	for _, kind := range []string{"Deployment", "ReplicaSet"} {
		t.Run(kind, func(t *testing.T) {
			e := New(t)
			manifests := documents(runningYAML(kind, "web", "crash"), statusSecret)
			e.Deploy(manifests, "--wait=false").Run().Exits(0)
			e.Eventually("the log is shown", func() bool {
				return strings.Contains(e.Run("status", "-a", "app").Stdout, "| login with <redacted> refused")
			})
			e.Run("status", "-a", "app").Exits(3).Contains("is unhealthy", "1 of 2 ready", "Waiting for 1 unavailable replicas", "CrashLoopBackOff").Lacks("swordfish")
			e.Run("status", "-a", "app", "--logs=false").Exits(3).Lacks("login with")

			apps, unready := statusJSON(e, 3, "-a", "app")
			wantCells(t, apps[0], map[string]string{"health": "unhealthy", "ready": "1/2", "revision": "1", "outcome": "succeeded", "drift": "0", "lock_holder": ""})
			wantCells(t, unready[0], map[string]string{"name": "web", "kind": kind, "state": "ongoing", "root_cause": "CrashLoopBackOff"})
			e.Deploy(manifests, "--wait-timeout=1s").Run().Exits(1).Contains("Waiting for 1 unavailable replicas")
		})
	}
}

func TestStatusOfARunningAndAKilledDeploy(t *testing.T) {
	e := New(t)
	awaited := "{apiVersion: v1, kind: Service, metadata: {name: theirs, annotations: {kapp.k14s.io/exists: ''}}}\n"
	holder := startLockHolder(e, awaited)
	e.Eventually("the holder says what it awaits", func() bool {
		return strings.Contains(e.Run("status", "-a", "app").Exits(3).Stdout, "Awaiting: job/slow, service/theirs")
	})
	e.Run("status", "-a", "app").Contains("is deploying", "Lock:     deploy by ", "1, running", "Missing:\n  service/theirs")

	holder.Signal(syscall.SIGKILL).Wait()
	e.Eventually("the lock has run out", func() bool { return strings.Contains(e.Run("status", "-a", "app").Exits(3).Stdout, "is interrupted") })
	apps, _ := statusJSON(e, 3)
	wantCells(t, apps[0], map[string]string{"health": "interrupted", "outcome": "interrupted", "lock_state": "abandoned", "awaiting": "job/slow"})
	e.Kapp("history", "-a", "app").Contains("interrupted")
}

func TestStatusGoesAsFarAsTheUsersRights(t *testing.T) {
	e := New(t)
	role := "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}}"
	e.Deploy(documents(runningYAML("Deployment", "web", "web"), statusSecret, role)).Run().Exits(0)

	reader, viewer := e.Restricted(Allow("read", "*.*")), e.Restricted(Allow("read", "configmaps,pods,deployments.apps,replicasets.apps"))
	reader.Kapp("status", "-a", "app").Contains("is healthy", "2 of 2 ready", "Drift:    none", "left out: ClusterRole")
	reader.Kapp("status").Contains("healthy")
	viewer.Kapp("status", "-a", "app").Contains("is healthy", "Drift:    not known", "forbidden")
	e.Restricted(Allow("read", "configmaps")).Run("status", "-a", "app").Exits(1).Contains("could not be listed", "Deployment")

	e.Kubectl("set", "image", "deployment/web", "main=missing")
	e.Eventually("the cause is shown", func() bool { return strings.Contains(viewer.Run("status", "-a", "app").Stdout, "ImagePullBackOff") })
	viewer.Run("status", "-a", "app").Exits(3).Contains("Could not read events (forbidden)")
}

func TestStatusPassesOverWhatNoDeployAwaits(t *testing.T) {
	e := New(t)
	e.Deploy(statusSettings).Run().Exits(0)
	hook := jobYAML("migrate", "fail", "kapp.k14s.io/hook: pre-upgrade")
	e.Deploy(documents(statusSettings, hook)).Run().Exits(1)
	e.Run("status", "-a", "app").Exits(3).Contains("2, failed", "job/migrate")
	e.Kapp("rollback", "-a", "app", "-y")
	e.Kapp("status", "-a", "app").Contains("is healthy", "rollback to 1")
}

func TestStatusOfALabelJudgesWhatOthersWrote(t *testing.T) {
	e := New(t)
	e.Run("status", "-a", "label:of=$NS").Exits(3).Contains("is missing")
	e.Apply(runningYAML("Deployment", "web", "crash"))
	e.Kubectl("label", "deployments,replicasets,pods", "--all", e.Expand("of=$NS"))
	e.Run("status", "-a", "label:of=$NS").Exits(3).Contains("is unhealthy", "0 of 1 ready", "deployment/web")
}

func TestStatusJudgesAnObjectThatLostItsIdentity(t *testing.T) {
	e := New(t)
	e.Deploy(runningYAML("ReplicaSet", "web", "crash"), "--wait=false").Run().Exits(0)
	e.Kubectl("annotate", "replicaset/web", "kapp.k14s.io/identity-")
	e.Run("status", "-a", "app").Exits(3).Contains("0 of 1 ready", "replicaset/web")
}

func TestStatusOfAStuckDelete(t *testing.T) {
	e := New(t)
	e.Deploy("{apiVersion: v1, kind: ConfigMap, metadata: {name: stuck, finalizers: [example.com/hold]}}").Run().Exits(0)
	deleting := e.Command("delete", "-a", "app", "-y").Start().Await("Waiting on finalizers")
	e.Run("status", "-a", "app").Exits(3).Contains("is deleting", "example.com/hold").Lacks("has not finished")

	deleting.Signal(os.Interrupt).Wait()
	e.Run("status", "-a", "app").Exits(3).Contains("is unhealthy", "Problem:  its deletion has not finished", "example.com/hold")
	e.Run("status").Exits(3).Contains("its deletion has not finished")
}

func TestStatusWatch(t *testing.T) {
	e := New(t)
	e.Deploy(jobYAML("slow", "hold"), "--wait=false").Run().Exits(0)
	piped := e.Command("status", "-a", "app", "--watch").Start().Await("is unhealthy")
	drawn := e.Command("status", "--watch").Terminal(100, 20).Start().Await("0/1")
	e.FinishJob("slow", true)
	piped.Await("is healthy").Signal(os.Interrupt).Wait().Exits(0)
	drawn.Await("1/1").Signal(os.Interrupt).Wait().Exits(0)
}

func TestStatusAndDriftOfManyAppsListEachKindOnce(t *testing.T) {
	e := New(t)
	const count = 100
	namespaces := []string{e.NS, e.CreateNamespace("$NS-other")}
	var deploys errgroup.Group
	deploys.SetLimit(4)
	for i := range count {
		name := fmt.Sprintf("app-%d", i)
		command := e.Deploy(fmt.Sprintf("{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s, labels: {tier: web}}}", name), "-a", name, "-n", namespaces[i%2])
		deploys.Go(func() error {
			command.Run().Exits(0)
			return nil
		})
	}
	e.Must(deploys.Wait())
	e.Kubectl("label", "serviceaccount/app-2", "tier=db", "--overwrite")
	e.Kubectl("delete", "serviceaccount/app-4")
	// No selector can cover two label keys, so a record with a key of its own takes a list of its own. Other tests have such records too.
	other := e.CreateNamespace("$NS-key")
	e.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: old, labels: {kapp.k14s.io/is-app: ""}}, data: {spec: '{"labelKey":"$NS/app","labelValue":"1"}'}}`, "-n", other)

	labelKey := regexp.MustCompile(`^[^ =]*`)
	for _, command := range []string{"status", "drift"} {
		e.Mark()
		// Other tests' apps are listed too, in whatever state.
		output := e.Run(command, "-A", "--tty=false").Stdout
		if lines := len(regexp.MustCompile(`(?m)^`+e.NS+`(-other)? *\tapp-`).FindAllString(output, -1)); lines != count {
			t.Errorf("%s has %d lines for the apps:\n%s", command, lines, output)
		}
		lists := map[string]int{}
		for _, list := range e.Requests().With("list serviceaccounts") {
			address, err := url.Parse(list.URI)
			e.Must(err)
			// A list of another test's namespace looks up that app's missing objects.
			if list.Namespace == "" || slices.Contains(namespaces, list.Namespace) {
				lists[labelKey.FindString(address.Query().Get("labelSelector"))]++
			}
		}
		// drift passes over an app without a revision.
		if own := map[string]int{"status": 1}[command]; lists["kapp.k14s.io/app"] != 1 || lists[e.NS+"/app"] != own || lists[""] != 0 {
			t.Errorf("%s lists ServiceAccounts this often for each label key: %v", command, lists)
		}

		e.Mark()
		result := e.Run(command).Exits(3).Contains("50 apps")
		if lists := e.Requests().With("list "); len(lists) > 4 {
			t.Errorf("%s sends %q", command, lists.Strings())
		}
		if command == "status" {
			result.Matches(`app-2 +healthy +1/1 +1 +\S+ +1 `).Matches(`app-4 +unhealthy +0/1 .*serviceaccount/app-4: It does not exist`)
		} else {
			result.Matches(`app-2 +1 +found +1 +1 +kubectl-label`).Matches(`app-6 +1 +none +0`)
		}
	}
	e.Kapp("status", "-n", namespaces[1])
	e.Kapp("drift", "-n", namespaces[1])
}
