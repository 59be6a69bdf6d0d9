//go:build unix

package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/charttest"
	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

// helm prepares a run of the real Helm, as the administrator. Its settings are in the Env's home.
func helm(e *Env, args ...string) *Command {
	return e.Admin(args...).Named(Installed(e.T, testcluster.Helm))
}

func TestImport(t *testing.T) {
	e := New(t)
	group := e.NS + ".example.com"
	chart := func(version string, fields int) string {
		return chartFolder(e, version, shopTemplates, charttest.Files{
			"crds/widgets.yaml": sequenceDefinition(group, "Widget", fields), "templates/namesake.yaml": configMapYAML("app", "1"),
		})
	}
	first := chart("1.0.0", 1)
	e.Run("import", "-a", "app", "-y").Exits(1).Contains("Helm release 'app' (namespace: $NS) does not exist")
	helm(e, "install", "app", first, "--wait").Run().Exits(0)
	helm(e, "upgrade", "app", first, "--wait", "--set", "apiKey=canary-api-key").Run().Exits(0)
	e.Kubectl("scale", "deployment/app-web", "--replicas=2")
	pods := func() string { return e.Field("pods", ".items[*].metadata.uid", "-l", "app=web") }
	e.Eventually("only the new pods are left", func() bool {
		return len(e.Names("pods", "-l", "app=web")) == 2 && e.Field("deployment/app-web", ".status.updatedReplicas") == "2"
	})
	before, password := pods(), e.Field("secret/login", ".data.password")

	deployChart(e, first).Run().Exits(1).Contains("import -a app -n $NS")
	e.Deploy(secretYAML("login", "other"), "--diff-run").Run().Exits(0).Contains("Helm still manages secret/login", "helm uninstall deletes them")
	e.Kubectl("label", "secret/sh.helm.release.v1.app.v2", "status=pending-upgrade", "--overwrite")
	e.Run("import", "-a", "app", "-y").Exits(1).Contains("pending-upgrade")
	e.Kubectl("label", "secret/sh.helm.release.v1.app.v2", "status=deployed", "--overwrite")
	e.Run("import", "-a", "app").Exits(1)
	e.WantWrites()

	e.Kapp("import", "-a", "app", "-y", "-c").Contains("differs from its manifest at spec.replicas").Lacks("canary-api-key", "still manages")
	writes := slices.Sorted(slices.Values(objectWrites(e)))
	want := []string{"patch secrets/sh.helm.release.v1.app.v1", "patch secrets/sh.helm.release.v1.app.v2", "update deployments/app-web", "update secrets/login"}
	if !slices.Equal(writes, want) || pods() != before {
		t.Fatalf("the import wrote %q, want %q, and the pods went from %s to %s", writes, want, before, pods())
	}
	e.Kapp("history", "-a", "app").Matches(`^2\s.*succeeded\s+import`)
	e.Kapp("import", "-a", "app", "-y").Contains("imported already")
	e.Run("drift", "-a", "app").Contains("spec.replicas")
	helm(e, "uninstall", "app").Run().Exits(1).Contains("not found")

	deployChart(e, chart("0.9.0", 0), "--diff-run").Run().Exits(0).Contains("Helm had deployed the newer version 1.0.0")

	// What Helm wrote is an earlier manifest, and what it created from crds/ is ours to upgrade.
	second := chart("2.0.0", 2)
	deployChart(e, second, "--set", "image=web:2").Run().Exits(0).Contains("pre-upgrade hook", "update customresourcedefinition")
	e.WantField("deployment/app-web", ".spec.template.spec.containers[0].args", "")
	e.WantField("secret/login", ".data.key", "")
	e.WantField("secret/login", ".data.password", password)
	wantUnchanged(e, second, "--set", "image=web:2")
	e.Kapp("rollback", "-a", "app", "-y")
	e.WantField("deployment/app-web", ".spec.template.spec.containers[0].args", `["only-in-1"]`)

	// The way back, as docs/helm.md gives it.
	e.Kubectl("label", "secrets", "-l", "owner=kubectl-kapp,name=app", "owner=helm", "--overwrite")
	for _, name := range []string{"app", "app.apps.k14s.io"} {
		e.Kubectl("delete", "configmaps", "-l", "kapp.k14s.io/is-app", "--field-selector", "metadata.name="+name)
	}
	e.WantField("configmap/app", ".data.value", "1")
	e.Kapp("import", "-a", "app", "--diff-run")
	helm(e, "upgrade", "app", second, "--wait", "--force-conflicts", "--set", "image=web:3").Run().Exits(0)
	e.WantField("deployment/app-web", ".spec.template.spec.containers[0].image", "example.com/web:3")
	helm(e, "uninstall", "app").Run().Exits(0)
	if e.Exists("secret/login") {
		t.Error("helm uninstall left the Secret")
	}
	e.Kubectl("delete", "crd/widgets."+group)
}

func TestImportUnderAnotherNameKeepsTheReleases(t *testing.T) {
	e := New(t)
	chart := chartFolder(e, "1.0.0", shopTemplates)
	helm(e, "install", "old", chart, "--server-side=false").Run().Exits(0)
	web := uid(e, "deployment/old-web")
	e.Kapp("import", "-a", "app", "--release", "old", "-y")
	e.Kapp("drift", "-a", "app")
	deployChart(e, chart).Run().Exits(0).Contains("keeps its name, 'old'")
	e.WantField("deployment/old-web", ".metadata.uid", web)
	wantUnchanged(e, chart)

	helm(e, "install", "second", chartFolder(e, "1.0.0", charttest.Files{"templates/a.yaml": configMapYAML("a", "a")})).Run().Exits(0)
	e.Run("import", "-a", "app", "--release", "second", "-y").Exits(1).Contains("has the release 'old' already")
	e.Kubectl("label", "secrets", "-l", "name=old", "owner=helm", "--overwrite")
	deployChart(e, chart).Run().Exits(1).Contains("--release old")
}

func TestUndoingAFailedUpgradeAfterAnImportKeepsThePods(t *testing.T) {
	e := New(t)
	chart := chartFolder(e, "1.0.0", charttest.Files{"templates/web.yaml": deploymentYAML("web", `{{ .Values.image | default "web" }}`)})
	helm(e, "install", "app", chart, "--wait").Run().Exits(0)
	pod := e.Names("pods")
	e.Kapp("import", "-a", "app", "-y")
	deployChart(e, chart, "--set", "image=unready").Start().Await("ongoing: reconcile deployment").Signal(os.Interrupt).Wait().Exits(1)
	e.Kapp("rollback", "-a", "app", "-y")
	e.Eventually("only the first pod is left", func() bool { return slices.Equal(e.Names("pods"), pod) })
	e.Kapp("drift", "-a", "app")
	deployChart(e, chart, "--apply-exit-status").Run().Exits(2)
}

func TestAdoptingFromArgoCDOrFluxWarnsOnce(t *testing.T) {
	e := New(t)
	release := documents(configMapYAML("a", "1"), configMapYAML("b", "1"), configMapYAML("c", "1"), configMapYAML("d", "1"))
	e.Apply(release)
	e.Kubectl("annotate", "configmap/a", "configmap/b", "argocd.argoproj.io/tracking-id=shop")
	e.Kubectl("label", "configmap/c", "kustomize.toolkit.fluxcd.io/name=shop")
	e.Kubectl("annotate", "configmap/d", "meta.helm.sh/release-name=gone", "meta.helm.sh/release-namespace=$NS")
	e.Deploy(release).Run().Exits(0).Contains("Argo CD still manages configmap/a, configmap/b:", "Flux still manages configmap/c:").Lacks("Helm still manages")
}

func TestImportAfterAFailedUpgrade(t *testing.T) {
	e := New(t)
	chart := func(manifests ...string) string {
		return chartFolder(e, "1.0.0", charttest.Files{"templates/all.yaml": documents(manifests...)})
	}
	web := deploymentYAML("web", "web")
	good := chart(configMapYAML("settings", "1"), web)
	helm(e, "install", "app", good).Run().Exits(0)
	helm(e, "upgrade", "app", chart(
		header("v1", "ConfigMap", "settings", nil)+"data: {value: '2', added: x}\n", strings.Replace(web, "name: main,", "name: main, env: [{name: ADDED}],", 1),
		inHelm(jobYAML("check", "fail", afterDeploy)),
	)).Run().Exits(1)

	e.Kapp("import", "-a", "app", "-y").Contains("Revision 2 of the release failed, so revision 1 is imported")
	e.WantField("configmap/settings", ".data", `{"added":"x","value":"2"}`)
	e.Run("drift", "-a", "app").Contains("data.added")
	deployChart(e, good).Run().Exits(0)
	e.WantField("configmap/settings", ".data", `{"value":"1"}`)
	e.WantField("deployment/web", ".spec.template.spec.containers[0].env", "")
	wantUnchanged(e, good)
}
