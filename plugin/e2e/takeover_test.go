//go:build unix

package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// loadWhatKappLeft creates the app "shop" as kapp v0.60 left it, and lets its controllers settle.
// Its names are part of the hashes that kapp stored, so only one test can use it.
func loadWhatKappLeft(e *Env) {
	const fixture = "testdata/takeover/left-by-kapp.yaml"
	content, err := os.ReadFile(fixture)
	e.Must(err)
	path := e.File("left-by-kapp.yaml", string(content))

	unloadWhatKappLeft(e)
	e.Eventually("the Coupon follows its CRD", func() bool {
		e.Admin("create", "--field-manager=kapp", "-f", path).Run()
		return e.Admin("get", "-f", path).Run().Code == 0
	})
	e.Kubectl("wait", "-n", "takeover", "--timeout=3m", "--for=condition=Complete", "job/migrate")
	e.Kubectl("rollout", "status", "-n", "takeover", "deployment/web", "statefulset/db")
}

func unloadWhatKappLeft(e *Env) {
	e.Kubectl("delete", "--ignore-not-found", "namespace/takeover", "persistentvolume/takeover-data", "crd/coupons.takeover.example.com")
}

func TestTakeoverFromKapp(t *testing.T) {
	e := New(t)
	defer unloadWhatKappLeft(e)
	loadWhatKappLeft(e)
	content, err := os.ReadFile("testdata/takeover/app.yaml")
	e.Must(err)
	manifest := string(content)
	shop := []string{"-a", "shop", "-n", "takeover"}
	kapp := func(args ...string) Result { return e.Kapp(slices.Concat(args, shop)...) }
	identities := func(selector string) string {
		return e.Kubectl("get", "pods,jobs", "-n", "takeover", "-l", selector, "-o", "jsonpath={.items[*].metadata.uid}")
	}
	all, apartFromWeb := identities("kapp.k14s.io/app"), identities("tier!=web")

	// After a partial deploy kapp's record names only the kinds that it saw. No manifest names the CronJob's here.
	spec := e.Field("configmap/shop", ".data.spec", "-n", "takeover")
	forgetful := strings.Replace(spec, `{"Group":"batch","Kind":"CronJob"},`, "", 1)
	e.Kubectl("patch", "configmap/shop", "-n", "takeover", "-p", "data: {spec: '"+forgetful+"'}")
	withoutCronJob := documents(slices.DeleteFunc(strings.Split(manifest, "---\n"), func(document string) bool {
		return strings.Contains(document, "kind: CronJob")
	})...)
	e.Deploy(withoutCronJob, append(shop, "--diff-run")...).Run().Exits(0).Matches(`report +CronJob +\w+ +delete `)

	// A partial deploy of ours must not take that list for complete.
	e.Mark()
	e.Deploy("", append(shop, "--patch", "--apply-exit-status")...).Run().Exits(2)
	e.Deploy(withoutCronJob, append(shop, "--diff-run")...).Run().Exits(0).Matches(`report +CronJob +\w+ +delete `)

	e.Deploy(manifest, append(shop, "--apply-exit-status")...).Run().Exits(2)
	if writes := e.Writes(); len(writes.With("configmaps/shop"))+len(writes.With("secrets/kapp-revision-")) != len(writes) {
		t.Errorf("taking over wrote more than the record and its revision: %q", writes.Strings())
	}
	if now := identities("kapp.k14s.io/app"); now != all {
		t.Errorf("pods and Jobs went from %s to %s", all, now)
	}

	changed := strings.Replace(manifest, "banner: second", "banner: third", 1)
	e.Deploy(changed, shop...).Run().Exits(0).
		Contains("1 create, 0 delete, 2 update", "create configmap/settings-ver-3", "update deployment/web", "update cronjob/report")
	settled(e, changed, shop...)
	e.WantField("deployment/web", ".spec.template.spec.containers[0].envFrom[0].configMapRef.name", "settings-ver-3", "-n", "takeover")
	e.WantField("deployment/web", `.metadata.annotations.kapp\.k14s\.io/original-diff-md5`, "", "-n", "takeover")
	if now := identities("tier!=web"); now != apartFromWeb {
		t.Errorf("the other pods and Jobs went from %s to %s", apartFromWeb, now)
	}
	kapp("label").Matches(`^kapp.k14s.io/app=1798195272620747340$`)
	kapp("app-change", "list").Matches(`\Ashop-change-\w+\t.*\nshop-change-68jsb\t.*\nshop-change-48ljh\t.*\n\z`)

	kapp("delete", "-y")
	if left := e.Names("configmaps,secrets,deployments,jobs,pods", "-n", "takeover"); !slices.Equal(left, []string{"kube-root-ca.crt"}) {
		t.Errorf("left after the delete: %q", left)
	}
}
