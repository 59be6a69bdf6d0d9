//go:build unix

package e2e

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

func TestProjectOnASecondCluster(t *testing.T) {
	t.Parallel()
	cluster, err := testcluster.Start(context.WithoutCancel(t.Context()), "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.Stop(); err != nil {
			t.Error(err)
		}
	})
	t.Run("in turn", func(t *testing.T) { testClustersInTurn(New(t), On(t, cluster)) })
	t.Run("environments", func(t *testing.T) { testEnvironments(New(t), On(t, cluster)) })
	// The example's names are fixed, so it needs a cluster that no other run shares.
	t.Run("example", func(t *testing.T) {
		t.Parallel()
		testExamplePlatform(On(t, cluster))
	})
}

func testClustersInTurn(e, second *Env) {
	addContext(e, "eu", e)
	addContext(e, "us", second)
	writeProject(e, "- {name: shop, files: shop.yaml}\nenvironments: [{name: prod, contexts: [eu, us]}]")
	e.File("shop.yaml", jobYAML("broken", "fail"))
	deployProject(e, "-e", "prod").Exits(1).Matches(`^eu\s+shop\s+\S+\s+failed`).Matches(`^us\s+shop\s+\S+\s+not started\s.*'eu' failed`)
	second.WantWrites()

	e.File("shop.yaml", configMapYAML("settings", "1"))
	deployProject(e, "-e", "prod").Exits(0).InOrder("eu/shop", "create configmap/settings", "us/shop", "create configmap/settings")

	e.File("shop.yaml", configMapYAML("settings", "2"))
	deployProject(e, "-e", "prod", "--context", "us").Exits(0)
	e.WantField("configmap/settings", ".data.value", "1")
	second.WantField("configmap/settings", ".data.value", "2")

	// The second cluster finishes while the first still waits.
	e.File("shop.yaml", jobYAML("migrate", "hold"))
	run := onProject(e, "deploy", "-e", "prod", "--clusters-at-once=2", "-y").Start()
	second.FinishJob("migrate", true)
	e.FinishJob("migrate", true)
	run.Wait().Exits(0)
	onProject(e, "status", "-e", "prod").Run().Exits(0).Matches(`^eu\s.*healthy`).Matches(`^us\s.*healthy`)
}

func testEnvironments(e, prod *Env) {
	addContext(e, "staging", e)
	addContext(e, "prod", prod)
	writeChart(e, "shop", configMapYAML("settings", "{{ .Values.size }} {{ .Values.tone }}"))
	e.File("prod.yaml", "size: large")
	e.File("base.yaml", "{size: small, tone: calm}")
	e.File("debug.yaml", configMapYAML("tools", "1"))
	writeProject(e, `
- {name: shop, chart: ./shop, values: base.yaml}
- {name: debug, files: debug.yaml}
environments:
- {name: staging, contexts: staging, apps: {shop: {set: {tone: loud}}}}
- {name: prod, contexts: prod, apps: {shop: {values: prod.yaml}, debug: {enabled: false}}}
`)
	onProject(e, "plan", "-e", "prod", "--out", "prod.plan").Run().Exits(0)
	e.Run("apply", "prod.plan", "--context", "staging").Exits(1).Contains("not one of the environment's")
	e.Run("apply", "prod.plan", "--server", e.Access.Server).Exits(1).Contains("cannot send an environment to another cluster")
	addContext(e, "prod", e)
	e.Run("apply", "prod.plan").Exits(1).Contains("another cluster")
	e.WantWrites()

	// The current context leads to staging.
	addContext(e, "prod", prod)
	e.Kapp("apply", "prod.plan")
	e.WantWrites()
	deployProject(e, "-e", "staging").Exits(0)
	e.WantField("configmap/settings", ".data.value", "small loud")
	prod.WantField("configmap/settings", ".data.value", "large calm")
	prod.WantField("configmap/shop", `.metadata.labels.kapp\.k14s\.io/environment`, "prod")
	wantNames(prod, "configmaps", "settings")

	addContext(e, "prod", e)
	e.Mark()
	deployProject(e, "-e", "prod").Exits(1).Contains("belongs to environment 'staging'")
	onProject(e, "delete", "-e", "prod", "-y").Run().Exits(1).Contains("belongs to environment 'staging'")
	e.WantWrites()
}

func testExamplePlatform(e *Env) {
	addContext(e, "prod-eu", e)
	path, err := filepath.Abs("../../manifests/examples/platform/platform.yaml")
	e.Must(err)
	e.Kapp("lint", "--project", path, "-e", "staging", "--strict")
	prod := []string{"--project", path, "-e", "prod", "--context", "prod-eu"}
	e.Kapp(append([]string{"deploy", "-y"}, prod...)...)
	e.WantField("deployment/storefront", ".status.readyReplicas", "3", "-n", "store")
	e.WantField("database/orders", ".spec.size", "10Gi", "-n", "store")
	e.Run(append([]string{"plan", "--diff-exit-status"}, prod...)...).Exits(2)
	e.Kapp(append([]string{"status"}, prod...)...)
}
