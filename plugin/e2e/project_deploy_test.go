//go:build unix

package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

func TestProjectInstallsFromOneSavedPlan(t *testing.T) {
	e := New(t)
	const definition = "customresourcedefinitions/widgets.$NS.example.com"
	writeChart(e, "operator", deploymentYAML("operator", "operator"))
	e.File("operator/crds/widget.yaml", definitionYAML("$NS.example.com", "Widget"))
	e.File("tenants.yaml", namespaceYAML("$NS-store"))
	writeChart(e, "widgets", `{{ if .Capabilities.APIVersions.Has "$NS.example.com/v1" }}`+"\n"+header("$NS.example.com/v1", "Widget", "first", nil)+"{{ end }}")
	e.File("shop.yaml", deploymentYAML("web", "web"))
	// Only one need is declared, and the file has the apps in the wrong order.
	writeProject(e, `
- {name: shop, namespace: $NS-store, files: shop.yaml, needs: widgets}
- {name: widgets, namespace: $NS-store, chart: ./widgets}
- {name: tenants, files: tenants.yaml}
- {name: operator, namespace: $NS-operator, chart: ./operator}
`)
	onProject(e, "plan", "--out", "saved.plan", "--diff-exit-status").Run().Exits(3).
		Matches(`^testcluster\s+widgets\s.*1 create.*tenants, operator`).Contains("Namespaces to create on 'testcluster': " + e.NS + "-operator")
	e.Command("show", "saved.plan", "-o", "markdown").Env("KUBECONFIG=none").Run().Exits(0).Contains("4 of 4 apps to change", "Widget")
	e.WantWrites()

	e.Kapp("apply", "saved.plan").InOrder("ok: reconcile deployment/operator", "create widget/first", "create deployment/web")
	wantWrittenInOrder(e, "create "+definition, "widgets/first", "create deployments/web")
	e.WantField("configmap/tenants", `.metadata.labels.kapp\.k14s\.io/project`, "$NS")

	e.Mark()
	onProject(e, "plan", "--diff-exit-status").Run().Exits(2)
	deployProject(e, "--apply-exit-status").Exits(2)
	e.Run("apply", "saved.plan").Exits(1).Contains("already applied")
	e.WantWrites()

	onProject(e, "delete", "-y").Run().Exits(0)
	wantWrittenInOrder(e, "delete deployments/web", "delete widgets/first", "delete deployments/operator")
	wantWrittenInOrder(e, "delete configmaps/widgets", "delete namespaces/$NS-store")
	wantNothingLeft(t, e)
	e.WantField("namespace/$NS-operator", ".status.phase", "Active")
	e.Kubectl("delete", "--wait=false", "--ignore-not-found", definition, "namespace/$NS-operator")
}

const twoApps = `
- {name: db, files: db.yaml}
- {name: shop, files: shop.yaml, needs: db}
`

func TestProjectSavedPlanIsCheckedWholeBeforeTheFirstWrite(t *testing.T) {
	e := New(t)
	e.File("db.yaml", configMapYAML("schema", "1"))
	e.File("shop.yaml", configMapYAML("settings", "1"))
	writeProject(e, twoApps)
	onProject(e, "plan", "--out", "saved.plan").Run().Exits(0)
	e.Apply(configMapYAML("settings", "theirs"))
	e.Run("apply", "saved.plan").Exits(1).Contains("app 'shop'", "configmap/settings")
	e.WantWrites()
}

func TestProjectNeedThatIsUnchangedAndUnreadyHoldsItsDependents(t *testing.T) {
	e := New(t)
	e.File("db.yaml", jobYAML("migrate", "hold"))
	e.File("shop.yaml", configMapYAML("settings", "1"))
	writeProject(e, twoApps)
	deployProject(e, "-a", "db", "--wait=false").Exits(0)

	e.Mark()
	deployProject(e, "--wait-timeout=1s").Exits(1).Matches(`shop\s.*held back\s.*by db`)
	if writes := slices.Concat(e.Writes().With("jobs/"), e.Writes().With("settings")); len(writes) > 0 {
		t.Fatalf("it wrote %q", writes.Strings())
	}
	run := onProject(e, "deploy", "-y").Start().Await("ongoing: reconcile job/migrate")
	e.FinishJob("migrate", true)
	run.Wait().Exits(0).InOrder("ok: reconcile job/migrate", "create configmap/settings")
}

func TestProjectFailureHoldsOnlyWhatNeedsIt(t *testing.T) {
	e := New(t)
	e.File("db.yaml", jobYAML("migrate-1", "fail"))
	e.File("shop.yaml", configMapYAML("settings", "1"))
	e.File("blog.yaml", configMapYAML("posts", "1"))
	writeProject(e, twoApps+"- {name: blog, files: blog.yaml}\n")
	deployProject(e).Exits(1).
		Matches(`^testcluster\s+db\s+\S+\s+failed`).
		Matches(`^testcluster\s+shop\s+\S+\s+held back\s.*by db`).
		Matches(`^testcluster\s+blog\s+\S+\s+succeeded`).
		Matches(`testcluster/blog.*create configmap/posts`).
		Matches(`testcluster/db.*create job/migrate-1`).
		Contains("project.yaml:5: app 'db' on 'testcluster'")
	wantNames(e, "configmaps", "posts")

	e.File("db.yaml", jobYAML("migrate-2", "migrate"))
	e.Mark()
	deployProject(e).Exits(0).Matches(`^testcluster\s+blog\s+\S+\s+unchanged`)
	wantWrittenInOrder(e, "create jobs/migrate-2", "create configmaps/settings")
	if writes := slices.Concat(e.Writes().With("blog"), e.Writes().With("posts")); len(writes) > 0 {
		t.Errorf("the rerun wrote %q", writes.Strings())
	}
}

func TestProjectRollsBackOnlyTheAppThatFailed(t *testing.T) {
	e := New(t)
	e.File("db.yaml", configMapYAML("schema", "1"))
	e.File("shop.yaml", configMapYAML("settings", "1"))
	writeProject(e, twoApps)
	deployProject(e).Exits(0)
	for _, saved := range []bool{false, true} {
		value := fmt.Sprint(saved)
		e.File("db.yaml", configMapYAML("schema", value))
		e.File("shop.yaml", documents(configMapYAML("settings", value), jobYAML("check-"+value, "fail")))
		command := onProject(e, "deploy", "-y", "--rollback-on-failure")
		if saved {
			onProject(e, "plan", "--out", "saved.plan").Run().Exits(0)
			command = e.Command("apply", "saved.plan", "--rollback-on-failure")
		}
		command.Run().Exits(1).Contains("Rolling back")
		e.WantField("configmap/schema", ".data.value", value)
		e.WantField("configmap/settings", ".data.value", "1")
	}
}

func TestProjectHandsADeploymentOver(t *testing.T) {
	e := New(t)
	writeProject(e, twoApps)
	give := func(owner string) {
		for _, name := range []string{"db", "shop"} {
			manifest := configMapYAML(name+"-settings", "1")
			if name == owner {
				manifest = documents(manifest, deploymentYAML("web", "web"))
			}
			e.File(name+".yaml", manifest)
		}
	}
	give("db")
	deployProject(e).Exits(0)
	deployment, pods := uid(e, "deployment/web"), e.Names("pods")
	wantIn := func(owner string) {
		t.Helper()
		e.Kapp("inspect", "-a", owner).Matches(`\sweb\s+Deployment`)
		e.WantField("deployment/web", ".metadata.uid", deployment)
		wantNames(e, "pods", pods...)
		onProject(e, "plan", "--diff-exit-status").Run().Exits(2)
	}

	// The giver goes first, and then the taker does.
	give("shop")
	deployProject(e).Exits(0)
	wantIn("shop")
	give("db")
	onProject(e, "plan", "--out", "saved.plan").Run().Exits(0)
	e.Kapp("apply", "saved.plan")
	wantIn("db")

	// The giver alone leaves it for the taker.
	give("shop")
	deployProject(e, "-a", "db").Exits(0)
	deployProject(e, "-a", "shop").Exits(0)
	wantIn("shop")
	onProject(e, "delete", "-a", "db", "-y").Run().Exits(0)
	wantNames(e, "pods", pods...)
}

func TestProjectKeepsADroppedAppUntilAsked(t *testing.T) {
	e := New(t)
	e.File("db.yaml", configMapYAML("schema", "1"))
	e.File("shop.yaml", configMapYAML("settings", "1"))
	writeProject(e, twoApps)
	deployProject(e).Exits(0)
	e.Deploy(configMapYAML("stranger", "1")).Run().Exits(0)

	writeProject(e, "- {name: db, files: db.yaml}\n")
	e.Mark()
	for _, command := range []*Command{onProject(e, "plan"), onProject(e, "status"), onProject(e, "deploy", "-y")} {
		command.Run().Exits(0).Matches(`'shop'.* is no longer in the project`)
	}
	e.WantWrites()
	deployProject(e, "--prune-apps").Exits(0).Matches(`^testcluster\s+shop\s+\S+\s+delete the app`)
	wantNames(e, "configmaps", "schema", "stranger")
	onProject(e, "plan", "--diff-exit-status").Run().Exits(2).Lacks("shop")
}

func TestProjectAsksAgainAboutAPlanThatHasChanged(t *testing.T) {
	t.Parallel()
	start := func(e *Env, flags ...string) *Process {
		e.File("db.yaml", configMapYAML("address", "db:5432"))
		writeChart(e, "shop", `{{ $found := lookup "v1" "ConfigMap" .Release.Namespace "address" }}`+"\n"+
			header("v1", "ConfigMap", "settings", nil)+`data: {value: {{ dig "data" "value" "unknown" $found | quote }}}`)
		writeProject(e, "- {name: db, files: db.yaml}\n- {name: shop, chart: ./shop, needs: db}\n")
		return onProject(e, "deploy", flags...).Terminal(120, 40).Start()
	}
	askedAgain := func(e *Env) *Process {
		return start(e).Answer("Continue? [yN]: ", "y").Await("Its new plan needs your consent")
	}
	t.Run("yes", func(t *testing.T) {
		e := New(t)
		askedAgain(e).Answer("Continue? [yN]: ", "y").Wait().Exits(0)
		e.WantField("configmap/settings", ".data.value", "db:5432")
	})
	t.Run("no", func(t *testing.T) {
		e := New(t)
		askedAgain(e).Answer("Continue? [yN]: ", "n").Wait().Exits(1)
		wantNames(e, "configmaps", "address")
	})
	t.Run("approved", func(t *testing.T) {
		e := New(t)
		start(e, "-y").Wait().Exits(0).Lacks("Continue?")
		e.WantField("configmap/settings", ".data.value", "db:5432")
	})
}

func TestProjectLiveView(t *testing.T) {
	e := New(t)
	e.File("db.yaml", jobYAML("migrate", "hold"))
	e.File("shop.yaml", configMapYAML("settings", "1"))
	e.File("search.yaml", jobYAML("index", "hold"))
	writeProject(e, twoApps+"- {name: search, files: search.yaml}\n")
	run := startLive(onProject(e, "deploy"), 120, 40)
	run.Answer("Continue? [yN]: ", "y")
	run.awaitFooter(`. +\S+s  testcluster/db  0/1  job/migrate  Waiting to complete.*
. +\S+s  testcluster/search  0/1  job/index  Waiting to complete.*
 waiting  testcluster/shop  for db`)
	e.FinishJob("migrate", true)
	run.awaitFooter(`. +\S+s  testcluster/search .*`)
	e.FinishJob("index", false)
	text := run.end(1)
	wantMatch(t, text, `(?s)✓ +\S+  testcluster/db  succeeded\n.*✓ +\S+  testcluster/shop  succeeded\n.*✗ +\S+  testcluster/search  failed\n.*Results`)
	if count := strings.Count(text, "Continue?"); count != 1 {
		t.Errorf("it asked %d times:\n%s", count, text)
	}
}

// Both runs plan first. Then each gets the lock of one app, and wants that of the other.
func TestProjectRunsTwiceAtOnce(t *testing.T) {
	e := New(t)
	e.File("db.yaml", jobYAML("migrate", "hold"))
	e.File("shop.yaml", jobYAML("index", "hold"))
	writeProject(e, "- {name: db, files: db.yaml}\n- {name: shop, files: shop.yaml}\n")
	bothLocked, release := context.WithCancel(t.Context())
	var runs []*Process
	for _, late := range []string{"db", "shop"} {
		proxied, proxy := e.Proxied()
		proxy.Add(testcluster.Rule{Match: testcluster.Matching("create", "configmaps", late), Before: func(testcluster.Call) { <-bothLocked.Done() }})
		runs = append(runs, onProject(proxied, "deploy").Terminal(120, 40).Start().Await("Continue? [yN]: "))
	}
	for _, run := range runs {
		run.Type("y\n")
	}
	e.Eventually("both Jobs run", func() bool { return len(e.Names("jobs")) == 2 })
	release()
	for _, run := range runs {
		run.Await("is locked by")
	}
	e.FinishJob("migrate", true)
	e.FinishJob("index", true)
	for _, run := range runs {
		run.Wait().Exits(0)
	}
	wantNoJobTwice(e)
	onProject(e, "plan", "--diff-exit-status").Run().Exits(2)
}
