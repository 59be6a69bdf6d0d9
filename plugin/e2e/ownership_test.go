//go:build unix

package e2e

import "testing"

const appLabelPath = `.metadata.labels.kapp\.k14s\.io/app`

func TestReferringIsNotOwning(t *testing.T) {
	t.Parallel()
	for _, annotation := range []string{"exists", "noop"} {
		t.Run(annotation, func(t *testing.T) {
			e := New(t)
			e.Deploy(configMapYAML("shared", "theirs"), "-a", "other").Run().Exits(0)
			version := e.Field("configmap/shared", ".metadata.resourceVersion")

			referring := documents(configMapYAML("shared", "mine", annotation), configMapYAML("own", "1"))
			e.Deploy(referring).Run().Exits(0)
			settled(e, referring)
			e.Deploy(configMapYAML("own", "1")).Run().Exits(0)
			e.Deploy(referring).Run().Exits(0)
			e.Kapp("delete", "-a", "app", "-y")
			e.WantField("configmap/shared", ".metadata.resourceVersion", version)

			e.Kubectl("annotate", "configmap/shared", "kapp.k14s.io/"+annotation+"=")
			e.Mark()
			e.Deploy(configMapYAML("shared", "mine")).Run().Exits(1).
				Contains("Ownership errors:", "is already associated with a different app 'other' namespace: $NS")
			e.WantWrites()
		})
	}
}

func TestExistsWaitsForTheObject(t *testing.T) {
	e := New(t)
	manifest := documents(configMapYAML("theirs", "", "exists", inGroup("theirs")), configMapYAML("mine", "1", afterGroup("theirs")))
	e.Deploy(manifest, "--apply-timeout=1s").Run().Exits(1).Contains("External resource doesn't exists")

	deploy := e.Deploy(manifest).Start().Await("External resource doesn't exists")
	e.Kubectl("create", "configmap", "theirs")
	deploy.Wait().Exits(0).InOrder("ok: reconcile configmap/theirs", "create configmap/mine")
	e.WantField("configmap/theirs", appLabelPath, "")
}

func TestOwnershipIsCheckedAcrossNamespacesAndForLabelApps(t *testing.T) {
	e := New(t)
	elsewhere := e.CreateNamespace("$NS-records")
	e.Deploy(configMapYAML("shared", "theirs"), "-a", "distant", "--app-namespace", elsewhere).Run().Exits(0)
	e.Deploy(configMapYAML("shared", "mine")).Run().Exits(1).Contains("a different label 'kapp.k14s.io/app=", "app 'distant'")
	e.Deploy(configMapYAML("shared", "mine"), "-a", "label:team=$NS").Run().Exits(1).Contains("Ownership errors:")
}

func TestObjectThatMovedToAnotherAppIsNotPruned(t *testing.T) {
	e := New(t)
	e.Deploy(documents(configMapYAML("stays", "1"), configMapYAML("moves", "1"))).Run().Exits(0)
	pruning := e.Deploy(configMapYAML("stays", "1"), "--yes=false").Start().Await("Continue?")
	e.Deploy(configMapYAML("moves", "1"), "-a", "other", "--dangerous-override-ownership-of-existing-resources").Run().Exits(0).
		Contains("Adopting configmap/moves", "app 'app'")
	pruning.Answer("Continue?", "y").Wait().Exits(1).Contains("resource conflict")
	if !e.Exists("configmap/moves") {
		t.Fatal("the other app's object was deleted")
	}
	settled(e, configMapYAML("stays", "1"))
}
