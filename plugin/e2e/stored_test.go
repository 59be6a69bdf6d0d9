//go:build unix

package e2e

import (
	"os"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/planfile"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// testdata/stored has a folder for each release. It holds the objects that the release left
// after two deploys, the input of the second, and its saved plan for a third.
func TestWhatEarlierReleasesStoredStillOpens(t *testing.T) {
	t.Parallel()
	releases, err := os.ReadDir("testdata/stored")
	if err != nil || len(releases) == 0 {
		t.Fatal(releases, err)
	}
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) {
			e := New(t)
			read := func(name string) string {
				data, err := os.ReadFile("testdata/stored/" + release.Name() + "/" + name)
				e.Must(err)
				return string(data)
			}
			namespace := "stored-" + release.Name()
			e.Kubectl("delete", "namespace", namespace, "--ignore-not-found")
			in := []string{"-n", e.CreateNamespace(namespace)}
			e.Admin(append(in, "create", "-f", "-")...).Stdin(read("objects.json")).Run().Exits(0)
			e.Kubectl(append(in, "rollout", "status", "deployment/web")...)
			kapp := func(args ...string) Result { return e.Kapp(append(args, in...)...) }

			e.Mark()
			e.Deploy(read("app.yaml"), append(in, "--apply-exit-status")...).Run().Exits(2)
			kapp("drift", "-a", "app")
			kapp("history", "-a", "app").Matches(`^2\s.*succeeded\s+deploy.*\n1\s.*succeeded\s+deploy`)
			e.WantWrites()

			// A plan is tied to its cluster by UIDs, which restored objects do not keep.
			saved, err := planfile.Decode([]byte(read("next.plan")))
			e.Must(err)
			savePlan(e, "here.plan", read("app.yaml"), in...)
			data, err := os.ReadFile(e.Dir + "/here.plan")
			e.Must(err)
			here, err := planfile.Decode(data)
			e.Must(err)
			saved.Cluster = here.Cluster
			for _, change := range saved.Changes {
				if change.Live != nil {
					object.Set(change.Live.Content, uid(e, change.Live.Kind()+"/"+change.Live.Name(), in...), "metadata", "uid")
				}
			}
			data, err = saved.Encode()
			e.Must(err)
			kapp("apply", e.File("next.plan", string(data)))
			e.WantField("deployment/web", ".spec.template.spec.containers[0].image", "example.com/web:3", in...)

			kapp("rollback", "-a", "app", "-y", "--to", "1")
			e.WantField("deployment/web", ".spec.template.spec.containers[0].image", "example.com/web:1", in...)
			e.WantField("secret/login", ".data.password", "ZXhhbXBsZS0x", in...)
			kapp("delete", "-a", "app", "-y")
			if left := e.Names("secrets,deployments,services", in...); len(left) > 0 {
				t.Errorf("the delete left %q", left)
			}
		})
	}
}
