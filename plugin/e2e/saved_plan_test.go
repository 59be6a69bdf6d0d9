//go:build unix

package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/planfile"
)

// savePlan plans a manifest for "app" into a file.
func savePlan(e *Env, file, manifest string, flags ...string) Result {
	e.T.Helper()
	return e.Command(append([]string{"plan", "-a", "app", "-f", "-", "--out", file}, flags...)...).Stdin(manifest).Run().Exits(0)
}

// refusesPlan fails the test unless apply says these things and writes nothing.
func refusesPlan(e *Env, file string, texts ...string) Result {
	e.T.Helper()
	e.Mark()
	result := e.Run("apply", file).Exits(1).Contains(texts...)
	e.WantWrites()
	return result
}

func TestSavedPlanIsAppliedOnce(t *testing.T) {
	e := New(t)
	one := documents(configMapYAML("a", "1", afterGroup("job")), configMapYAML("dropped", "1"), jobYAML("first", "job", inGroup("job")), passwordYAML("first-password"))
	path := e.File("app.plan", "readable by all")
	e.Must(os.Chmod(path, 0o644))
	e.Mark()
	savePlan(e, "app.plan", one).Contains("4 create")
	e.WantWrites()
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the file is %v, %v; want mode 0600", info, err)
	}

	e.Kapp("apply", "app.plan", "-n", e.NS, "-c").Lacks("Continue?", "first-password").InOrder("ok: reconcile job/first", "create configmap/a")
	settled(e, one)
	refusesPlan(e, "app.plan", "already applied")

	two := documents(configMapYAML("a", "2"), configMapYAML("settings", "2", "versioned: "), passwordYAML("second-password"))
	savePlan(e, "app.plan", two)
	e.Kapp("apply", "app.plan").Contains("1 create, 2 delete, 2 update")
	settled(e, two)
	refusesPlan(e, "app.plan", "already applied")
	wantHistory(e, "app", "2 succeeded apply", "1 succeeded apply")
	e.Kapp("drift", "-a", "app")
}

func TestSavedPlanWithNothingNamedToChangeIsAppliedOnce(t *testing.T) {
	for name, manifest := range map[string]string{"no changes": configMapYAML("a", "1"), "generateName": jobYAML("run-", "job")} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			e.Deploy(manifest).Run().Exits(0)
			savePlan(e, "app.plan", manifest)
			e.Kapp("apply", "app.plan")
			refusesPlan(e, "app.plan", "already applied")
		})
	}
}

func TestSavedPlanGoesStale(t *testing.T) {
	before := documents(configMapYAML("changed", "1"), configMapYAML("dropped", "1"), configMapYAML("same", "1"), passwordYAML("first-password"))
	after := documents(configMapYAML("added", "2"), configMapYAML("changed", "2"), configMapYAML("same", "1"), passwordYAML("second-password"))
	for name, c := range map[string]struct {
		move func(e *Env)
		want []string
	}{
		"a field": {
			func(e *Env) { e.Kubectl("patch", "configmap/changed", "-p", `{"data":{"value":"by hand"}}`) },
			[]string{"configmap/changed", "data.value", `current: "by hand"`, "kubectl-patch"},
		},
		"a secret": {
			func(e *Env) { e.Kubectl("patch", "secret/login", "-p", `{"stringData":{"password":"third-password"}}`) },
			[]string{"secret/login", "data.password"},
		},
		"a name taken":       {func(e *Env) { e.Kubectl("create", "configmap", "added", "--from-literal=a=b") }, []string{"configmap/added", "was created by kubectl"}},
		"an update's object": {func(e *Env) { e.Kubectl("delete", "configmap/changed") }, []string{"configmap/changed", "was deleted"}},
		"an unchanged one":   {func(e *Env) { e.Kubectl("delete", "configmap/same") }, []string{"configmap/same", "was deleted"}},
		"a deletion's UID": {
			func(e *Env) {
				e.Kubectl("delete", "configmap/dropped")
				e.Kubectl("create", "configmap", "dropped")
			},
			[]string{"configmap/dropped", "deleted and created again"},
		},
		"another deploy": {func(e *Env) { e.Deploy(configMapYAML("other", "1"), "--patch").Run().Exits(0) }, []string{"changed by another deploy"}},
		"the app":        {func(e *Env) { e.Kapp("delete", "-a", "app", "-y") }, []string{"was deleted"}},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			e.Deploy(before).Run().Exits(0)
			savePlan(e, "app.plan", after)
			c.move(e)
			refusesPlan(e, "app.plan", append(c.want, "The plan is stale")...).Lacks("-password", "dGhpcmQtcGFzc3dvcmQ")
		})
	}
}

func TestSavedPlanSurvivesChangesToOtherFields(t *testing.T) {
	e := New(t)
	e.Deploy(documents(deploymentYAML("web", "web:1"), configMapYAML("same", "1"), configMapYAML("dropped", "1"))).Run().Exits(0)
	savePlan(e, "app.plan", documents(deploymentYAML("web", "web:2"), configMapYAML("same", "1")))
	e.Kubectl("scale", "deployment/web", "--replicas=2")
	e.Kubectl("annotate", "deployment/web", "configmap/dropped", "note=kept")
	e.Kubectl("patch", "configmap/same", "-p", `{"data":{"value":"by hand"}}`)

	e.Kapp("apply", "app.plan")
	e.WantField("deployment/web", ".spec.template.spec.containers[0].image", "example.com/web:2")
	e.WantField("deployment/web", ".spec.replicas", "2")
	e.WantField("deployment/web", ".metadata.annotations.note", "kept")
	// Planning again would have reverted this.
	e.WantField("configmap/same", ".data.value", "by hand")
	wantNames(e, "configmaps", "same")
}

func TestSavedPlanIsForOnePlace(t *testing.T) {
	e := New(t)
	e.Eventually("the namespace has its CA", func() bool { return e.Exists("configmap/kube-root-ca.crt") })
	savePlan(e, "app.plan", configMapYAML("a", "1"))
	e.Run("apply", "app.plan", "-n", "default").Exits(1).Contains("made for another namespace")
	data, err := os.ReadFile(filepath.Join(e.Dir, "app.plan"))
	e.Must(err)
	for want, damaged := range map[string][]byte{
		"cut short":              data[:len(data)/2],
		"checksum":               bytes.Replace(data, []byte(`"plan":"H`), []byte(`"plan":"I`), 1),
		"unknown format version": bytes.Replace(data, []byte(`"version":3`), []byte(`"version":99`), 1),
		"is not a plan":          []byte(configMapYAML("a", "1")),
	} {
		refusesPlan(e, e.File("damaged.plan", string(damaged)), want)
	}

	// Another cluster at the same URL differs in its UIDs, of which a restricted user can read one.
	restricted := e.Restricted(Allow("read,write", "*.*"))
	file, err := planfile.Decode(data)
	e.Must(err)
	file.Cluster.SystemUID, file.Cluster.RootCAUID = "another", "another"
	data, err = file.Encode()
	e.Must(err)
	for _, user := range []*Env{e, restricted} {
		refusesPlan(user, e.File("elsewhere.plan", string(data)), "made for another cluster")
	}

	// Neither another URL nor fewer rights make it another cluster.
	proxied, _ := restricted.Proxied()
	proxied.Kapp("apply", "app.plan")
	e.WantField("configmap/a", ".data.value", "1")
}

func TestSavedPlanByAReaderCreatesItsOwnNamespace(t *testing.T) {
	e := New(t)
	reader := e.Restricted()
	reader.Grant("", Allow("read", "*.*"))
	manifest := documents(namespaceYAML("$NS-home"), definitionYAML("$NS.example.com", "Widget"), header("$NS.example.com/v1", "Widget", "w", nil))
	savePlan(reader, "app.plan", manifest, "-n", "$NS-home")
	e.Kapp("apply", "app.plan")
	settled(e, manifest, "-n", "$NS-home")
}

func TestPlanDocuments(t *testing.T) {
	e := New(t)
	e.Deploy(documents(configMapYAML("a", "1"), configMapYAML("dropped", "1"), passwordYAML("first-password"))).Run().Exits(0)
	const markup = "```\n</details><img src=x>\x1b[31m"
	manifest := documents(configMapYAML("a", markup), passwordYAML("second-password"), header("rbac.authorization.k8s.io/v1", "Role", `"<b>|*x*"`, nil))
	secrets := []string{"-password", "Zmlyc3QtcGFzc3dvcmQ", "c2Vjb25kLXBhc3N3b3Jk", "\x1b"}

	var document struct {
		Changes []struct {
			Op, Name string
			Fields   []struct {
				Path  string
				After any
			}
		}
	}
	e.Must(json.Unmarshal([]byte(savePlan(e, "app.plan", manifest, "-o", "json", "--diff-mask=false").Lacks(secrets...).Stdout), &document))
	var got []string
	for _, change := range document.Changes {
		line := change.Op + " " + change.Name
		if change.Op == "update" {
			line += " " + change.Fields[0].Path
		}
		got = append(got, line)
	}
	if want := []string{"update a data.value", "update login data.password", "create <b>|*x*", "delete dropped"}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	if after := document.Changes[0].Fields[0].After; after != markup {
		t.Errorf("the new value is %q", after)
	}

	comment := savePlan(e, "app.plan", manifest, "-o", "markdown").Lacks(secrets...).
		Contains("<code>Role/&#60;b&#62;&#124;&#42;x&#42;</code>", "````diff\n", "value not shown").Stdout
	if !strings.HasPrefix(comment, "### Plan") || !strings.HasSuffix(comment, "</details>\n") {
		t.Errorf("stdout holds more than the comment:\n%s", comment)
	}
}

func TestSavedPlanKeepsTheFlagsItWasMadeWith(t *testing.T) {
	e := New(t)
	e.Deploy(documents(configMapYAML("a", "1"), configMapYAML("b", "1")), "-a", "former").Run().Exits(0)
	savePlan(e, "app.plan", documents(configMapYAML("a", "2"), jobYAML("slow", "hold")), "--prev-app", "former", "--patch", "--wait=false", "--labels", "team=shop")
	e.Kapp("apply", "app.plan")
	wantNames(e, "configmaps", "a", "b")
	e.WantField("configmap/app", ".metadata.labels.team", "shop")
	wantHistory(e, "app", "2 succeeded apply", "1 succeeded deploy")
	e.Kapp("drift", "-a", "app")
	refusesPlan(e, "app.plan", "already applied")
}
