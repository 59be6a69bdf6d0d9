//go:build unix

package e2e

import (
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/charttest"
)

// shopTemplates have what makes charts hard: a password that lookup keeps, a token that nothing
// keeps, a checksum of both, the time, the revision, hooks with a ServiceAccount, and notes.
var shopTemplates = charttest.Files{
	"values.yaml":        "image: web:1\nreplicas: 1\n",
	"values.schema.json": `{"properties": {"replicas": {"type": "integer"}}}`,
	"templates/secret.yaml": `{{- $old := lookup "v1" "Secret" .Release.Namespace "login" }}
apiVersion: v1
kind: Secret
metadata: {name: login}
data:
  password: {{ if $old }}{{ $old.data.password }}{{ else }}{{ randAlphaNum 20 | b64enc }}{{ end }}
  token: {{ randAlphaNum 20 | b64enc }}
  {{- with .Values.apiKey }}
  key: {{ b64enc . }}
  {{- end }}
`,
	"templates/web.yaml": `apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-web
  annotations: {at: {{ now | unixEpoch | quote }}, revision: "{{ .Release.Revision }} {{ .Release.IsInstall }}"}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations: {checksum: {{ include (print .Template.BasePath "/secret.yaml") . | sha256sum | quote }}}
    spec:
      containers: [{name: main, image: example.com/{{ .Values.image }}{{ if eq .Values.image "web:1" }}, args: [only-in-1]{{ end }}}]
`,
	"templates/hooks.yaml": inHelm(documents(
		accountYAML("migrate", beforeDeploy, temporary),
		jobYAML("migrate", "migrate", beforeDeploy, temporary),
		jobYAML("announce", "announce", afterDeploy),
		jobYAML("backup", "backup", "hook: pre-delete", temporary),
		jobYAML("farewell", "farewell", "hook: post-delete"),
	)),
	"templates/NOTES.txt": "Visit {{ .Release.Name }}.example.com with {{ .Values.apiKey }}\n",
}

// chartFolder writes a chart, and returns its path.
func chartFolder(e *Env, version string, files ...charttest.Files) string {
	all := charttest.Files{}
	for _, some := range files {
		maps.Copy(all, some)
	}
	return charttest.Folder(e.T, charttest.Chart("shop", version, all))
}

func deployChart(e *Env, chart string, flags ...string) *Command {
	return e.Command(append([]string{"deploy", "-a", "app", "-y", "--chart", chart}, flags...)...)
}

// wantUnchanged fails the test unless deploying a chart again writes nothing at all.
func wantUnchanged(e *Env, chart string, flags ...string) Result {
	e.T.Helper()
	e.Mark()
	result := deployChart(e, chart, append(flags, "--apply-exit-status", "-c")...).Run().Exits(2)
	e.Kapp("drift", "-a", "app")
	e.WantWrites()
	return result
}

func TestChartLifecycle(t *testing.T) {
	e := New(t)
	const key = "canary-api-key"
	first, second := chartFolder(e, "1.0.0", shopTemplates), chartFolder(e, "2.0.0", shopTemplates)
	values := []string{"--values", e.File("values.yaml", "apiKey: "+key+"\nreplics: 2\n")}

	deployChart(e, first, append(values, "-c")...).Run().Exits(0).Lacks(key).
		Contains("Visit app.example.com with <redacted>", "values.yaml:2", `"replicas"`)
	e.WantField("deployment/app-web", ".spec.selector.matchLabels", `{"app":"web"}`)
	e.WantField("deployment/app-web", ".metadata.annotations.revision", "1 true")
	password, token := e.Field("secret/login", ".data.password"), e.Field("secret/login", ".data.token")
	wantUnchanged(e, first, values...)
	wantUnchanged(e, first, values...)
	if stored := e.Kubectl("get", "configmaps,deployments,jobs", "-o", "yaml"); strings.Contains(stored, key) {
		t.Error("a value is stored outside a Secret")
	}

	e.Kubectl("delete", "secret/login")
	deployChart(e, first, values...).Run().Exits(0)
	e.WantField("secret/login", ".data.password", password)

	deployChart(e, first, append(values, "--render=fresh", "--diff-run")...).Run().Exits(0).Contains(`replaces key "token"`).Lacks(`key "password"`)
	upgraded := []string{"--set", "image=web:2", "--set-json", "replicas=2"}
	e.Kapp(append([]string{"plan", "-a", "app", "--chart", second, "--out", "app.plan"}, upgraded...)...).Contains(`replaces key "token" of secret/login`)
	e.Must(os.Rename(second, second+"-moved"))
	e.Kapp("apply", "app.plan")
	e.WantField("secret/login", ".data.password", password)
	e.WantField("deployment/app-web", ".metadata.annotations.revision", "3 false")
	wantUnchanged(e, second+"-moved", upgraded...)

	deployChart(e, second+"-moved", "--diff-run").Run().Exits(0).Contains("The last deploy had values, and this one has none")
	e.Kapp("rollback", "-a", "app", "-y")
	e.WantField("secret/login", ".data.token", token)
	wantUnchanged(e, first, values...)

	rotated := base64.StdEncoding.EncodeToString([]byte("rotated-by-hand"))
	e.Kubectl("patch", "secret/login", "-p", `{"data":{"password":"`+rotated+`"}}`)
	deployChart(e, first, values...).Run().Exits(0)
	e.WantField("secret/login", ".data.password", rotated)
	wantUnchanged(e, first, values...)

	e.Kapp("delete", "-a", "app", "-y").InOrder("create job/backup", "delete deployment/app-web", "create job/farewell")
}

func TestChartSeesTheCluster(t *testing.T) {
	e := New(t)
	chart := chartFolder(e, "1.0.0", charttest.Files{"templates/seen.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: seen}
data:
  outside: {{ dig "data" "value" "absent" (lookup "v1" "ConfigMap" .Release.Namespace "outside") }}
  api: "{{ .Capabilities.APIVersions.Has (print .Release.Namespace ".example.com/v1/Gadget") }}"
  version: {{ .Capabilities.KubeVersion.Version }}
`})
	deployChart(e, chart).Run().Exits(0)
	server, err := e.Cluster.Client.Discovery().ServerVersion()
	e.Must(err)
	e.WantField("configmap/seen", ".data", `{"api":"false","outside":"absent","version":"`+server.GitVersion+`"}`)

	// Values that change no object are another input all the same.
	deployChart(e, chart, "--set", "unused=1").Run().Exits(0)
	e.Kapp("history", "-a", "app").Matches(`^2\s`)

	e.Deploy(documents(configMapYAML("outside", "there"), definitionYAML("$NS.example.com", "Gadget")), "-a", "other").Run().Exits(0)
	e.Eventually("the chart sees the new kind", func() bool {
		deployChart(e, chart, "--set", "unused=1", "-f", e.File("more.yaml", configMapYAML("beside", "1"))).Run().Exits(0)
		return e.Field("configmap/seen", ".data.api") == "true"
	})
	e.WantField("configmap/seen", ".data.outside", "there")
	e.WantField("configmap/beside", ".data.value", "1")
	e.Kapp("delete", "-a", "other", "-y")
}

func TestChartDoesNotWaitForALoadBalancer(t *testing.T) {
	e := New(t)
	chart := chartFolder(e, "1.0.0", charttest.Files{"templates/service.yaml": header("v1", "Service", "web", nil) + "spec: {type: LoadBalancer, ports: [{port: 80}]}\n"})
	deployChart(e, chart).Run().Exits(0).Contains("its load balancer has no address yet")
	wantUnchanged(e, chart)
	e.Kapp("delete", "-a", "app", "-y")
}

// The custom resources of new CRDs are created by apply, which must not take over an object that has come in between.
func TestChartCreatesNoCustomResourceOverAnother(t *testing.T) {
	e := New(t)
	group := e.NS + ".example.com"
	deploying := deployChart(e, chartFolder(e, "1.0.0", charttest.Files{
		"crds/widgets.yaml":  sequenceDefinition(group, "Widget", 2),
		"templates/all.yaml": documents(jobYAML("wait", "hold", beforeDeploy), sequenceResource(group, "Widget", "taken", 2)),
	})).Start().Await("ongoing: reconcile job/wait")
	e.Apply(sequenceResource(group, "Widget", "taken", 1))
	e.FinishJob("wait", true)
	deploying.Wait().Exits(1).Contains("already exists")
	e.WantField("widget."+group+"/taken", ".spec", `{"f1":"x"}`)
	e.Kubectl("delete", "crd/widgets."+group)
}

func TestChartIsReadAsLenientlyAsByHelm(t *testing.T) {
	e := New(t)
	chart := chartFolder(e, "1.0.0", charttest.Files{"templates/all.yaml": "{{ if not .Values.off }}" + documents(
		configMapYAML("twice", "first"), configMapYAML("twice", "last{{ len (lookup `v1` `ConfigMap` `` `x`) }}"), inHelm(configMapYAML("old", "1", "hook: crd-install")),
	) + "{{ end }}"})
	deployChart(e, chart).Run().Exits(0).Contains("only this one is deployed", `Leaving out configmap/old: its helm.sh/hook, "crd-install"`)
	e.WantField("configmap/twice", ".data.value", "last0")
	deployChart(e, chart, "--set", "off=true").Run().Exits(1).Contains("empty set of resources")
}

func TestChartCRDs(t *testing.T) {
	e := New(t)
	group := e.NS + ".example.com"
	crd := "crd/widgets." + group
	chart := func(version, definition string) string {
		return chartFolder(e, version, charttest.Files{
			"crds/widgets.yaml": definition,
			"templates/widget.yaml": `{{ if .Capabilities.APIVersions.Has "` + group + `/v1/Widget" }}` +
				strings.Replace(sequenceResource(group, "Widget", "NAME", 1), "NAME", "{{ .Release.Name }}", 1) + "{{ end }}",
		})
	}
	wantFields := func(count int) {
		t.Helper()
		if schema := e.Field(crd, ".spec.versions[0].schema"); strings.Count(schema, `"string"`) != count {
			t.Fatalf("the CRD should have %d fields: %s", count, schema)
		}
	}
	first, second := chart("1.0.0", sequenceDefinition(group, "Widget", 1)), chart("2.0.0", sequenceDefinition(group, "Widget", 2))

	deployChart(e, first, "--crds=skip", "-a", "empty").Run().Exits(0)
	deployChart(e, first, "--crds=skip", "-a", "empty", "--apply-exit-status").Run().Exits(2)
	deployChart(e, first).Run().Exits(0).InOrder("ok: reconcile customresourcedefinition", "create widget/app")
	wantUnchanged(e, first)
	e.Mark()
	deployChart(e, chart("1.1.0", sequenceDefinition(group, "Widget", 1))).Run().Exits(0)
	wantInOrder(e)
	deployChart(e, second, "--crds=create").Run().Exits(0)
	wantFields(1)
	deployChart(e, second).Run().Exits(0)
	wantFields(2)

	// Nothing reverts or removes it.
	e.Kapp("rollback", "-a", "app", "-y", "--to", "1")
	e.Kapp("drift", "-a", "app")
	deployChart(e, first).Run().Exits(0).Contains("the newer version 2.0.0 of chart shop wrote it")
	wantUnchanged(e, first)
	third := chart("3.0.0", sequenceDefinition(group, "Widget", 3))
	deployChart(e, third, "-a", "other").Run().Exits(0).Contains("it belongs to another app")
	e.Kapp("drift", "-a", "other")
	e.Kapp("delete", "-a", "app", "-y")
	wantFields(2)
	e.WantField("widget."+group+"/other", ".spec.f1", "x")
	deployChart(e, third, "-a", "other").Run().Exits(0)
	wantFields(3)

	e.Mark()
	deployChart(e, chart("4.0.0", strings.Replace(sequenceDefinition(group, "Widget", 3), "name: v1", "name: v2", 1)), "-a", "other").Run().
		Exits(1).Contains(`stored version "v1" removed`, "--crds=create")
	deployChart(e, chart("4.0.0", sequenceDefinition(group, "Widget", 1)), "-a", "other", "--diff-run").Run().Exits(0).Contains("may not fit the new schemas")
	e.WantWrites()
	e.Kapp("delete", "-a", "other", "-y")

	e.Kubectl("delete", crd)
	e.Apply(sequenceDefinition(group, "Widget", 1))
	deployChart(e, second).Run().Exits(0).Contains("it is managed by kubectl")
	e.Kapp("delete", "-a", "app", "-y")
	e.Kubectl("delete", crd)
}

func TestChartsComeFromRegistriesAndRepositories(t *testing.T) {
	e := New(t)
	version := func(number string) charttest.Files {
		return charttest.Chart("shop", number, charttest.Files{"templates/version.yaml": configMapYAML("version", "{{ .Chart.Version }}")})
	}
	registry := charttest.ServeRegistry(t, version("1.0.0"), version("1.1.0"))
	repository := charttest.Serve(t, charttest.RequireLogin(charttest.Repository(t, version("2.0.0"), version("2.1.0"))))
	anonymous := charttest.Env(t, charttest.Settings{})
	loggedIn := charttest.Env(t, charttest.Settings{Registry: registry.Host, Repositories: map[string]string{"ours": repository.URL}})
	withLogin := strings.Replace(repository.URL, "://", "://"+charttest.User+":"+charttest.Password+"@", 1)

	deployChart(e, registry.Charts()+"/shop").Env(anonymous...).Run().Exits(1).Contains("login")
	deployChart(e, "ours/shop", "--chart-version", "2.0.1").Env(loggedIn...).Run().Exits(1).Contains("2.0.0").Lacks(charttest.Password)
	e.WantWrites()
	for _, source := range []struct {
		want string
		args []string
	}{
		{"1.1.0", []string{registry.Charts() + "/shop"}},
		{"2.1.0", []string{"ours/shop"}},
		{"1.0.0", []string{registry.Charts() + "/shop", "--chart-version", "1.0.0"}},
		{"2.0.0", []string{"shop", "--repo", withLogin, "--chart-version", "2.0.0"}},
	} {
		deployChart(e, source.args[0], source.args[1:]...).Env(loggedIn...).Run().Exits(0).Lacks(charttest.Password)
		e.WantField("configmap/version", ".data.value", source.want)
	}
	repository.Close()
	deployChart(e, "shop", "--repo", withLogin, "--chart-version", "2.0.0", "--apply-exit-status").Env(loggedIn...).Run().Exits(2)
}

func TestBadChartsAreRefusedBeforeAnyWrite(t *testing.T) {
	e := New(t)
	good := chartFolder(e, "1.0.0", shopTemplates)
	broken := chartFolder(e, "1.0.0", shopTemplates, charttest.Files{"templates/broken.yaml": "a: 1\nb: {{ .Values.missing.key }}\n"})
	archive := charttest.Pack(t, charttest.Chart("shop", "1.0.0", shopTemplates))
	for _, bad := range []struct {
		args []string
		says string
	}{
		{[]string{"--chart", broken}, "templates/broken.yaml:2"},
		{[]string{"--chart", good, "--set", "replicas=canary-value"}, "replicas"},
		{[]string{"--chart", good, "--values", e.File("bad.yaml", "a: 1\n b: canary-value\n")}, "bad.yaml:2"},
		{[]string{"--chart", e.File("cut.tgz", string(archive[:len(archive)/2]))}, "damaged"},
		{[]string{"-f", e.File("app.yaml", configMapYAML("a", "a")), "--set", "a=canary-value"}, "--set needs --chart"},
	} {
		e.Run(append([]string{"deploy", "-a", "app", "-y"}, bad.args...)...).Exits(1).Contains(bad.says).Lacks("canary-value")
		e.Run(append([]string{"lint"}, bad.args...)...).Exits(1).Contains(bad.says).Lacks("canary-value")
	}
	e.WantWrites()
}

func TestChartsOffline(t *testing.T) {
	e := New(t)
	chart := chartFolder(e, "1.0.0", shopTemplates, charttest.Files{
		"templates/new.yaml": `{{ if and (semverCompare ">=1.99" .Capabilities.KubeVersion.Version) (.Capabilities.APIVersions.Has "example.com/v1") }}` +
			configMapYAML("new", "1") + "{{ end }}",
	})
	e.Kapp("lint", "--chart", chart, "--strict")
	e.Kapp("graph", "--chart", chart).Contains("release-name-web", "migrate").Lacks("backup", "new")
	e.Kapp("graph", "--chart", chart, "--deleting", "--kube-version", "1.99.0", "--api-versions", "example.com/v1").Contains("backup", "new")
	e.Kapp("why", "shop-web", "job/migrate", "--chart", chart, "-a", "shop").Contains("pre- hooks run first")
	if requests := e.Requests(); len(requests) > 0 {
		t.Errorf("the cluster was asked: %q", requests.Strings())
	}
}

func TestCreateNamespace(t *testing.T) {
	e := New(t)
	for i, input := range [][]string{{"-f", e.File("app.yaml", configMapYAML("a", "a"))}, {"--chart", chartFolder(e, "1.0.0", shopTemplates)}} {
		namespace := fmt.Sprint(e.NS, "-", i)
		kapp := func(args ...string) Result { return e.Run(append(args, "-a", "app", "-n", namespace)...) }
		kapp(append([]string{"plan"}, input...)...).Exits(1).Contains("does not exist")
		kapp(append([]string{"plan", "--create-namespace", "--out", "app.plan"}, input...)...).Exits(0).Matches(namespace + `\s+Namespace\s+-\s+create`)
		e.Kapp("apply", "app.plan")
		kapp(append([]string{"deploy", "--create-namespace", "-y", "--apply-exit-status"}, input...)...).Exits(2)
		kapp("delete", "-y").Exits(0)
		e.WantField("namespace/"+namespace, ".status.phase", "Active")
		e.Kubectl("delete", "namespace", namespace, "--wait=false")
	}
}

func TestEveryPlanThatReplacesARandomValueWarns(t *testing.T) {
	e := New(t)
	chart := chartFolder(e, "1.0.0", shopTemplates)
	const warning = `replaces key "token"`
	deployChart(e, chart, "--set", "image=crash").Start().Await("ongoing: reconcile deployment").Signal(os.Interrupt).Wait().Exits(1).Lacks(warning)
	deployChart(e, chart, "--filter-kind", "Deployment").Run().Exits(0).Lacks(warning)
	deployChart(e, chart).Run().Exits(0).Contains(warning)
}

func TestNotesHideAPasswordInsideASecretsValue(t *testing.T) {
	e := New(t)
	chart := chartFolder(e, "1.0.0", charttest.Files{
		"templates/secret.yaml": secretYAML("db", `"postgres://shop:{{ .Values.login }}@db"`),
		"templates/NOTES.txt":   "Log in to {{ .Values.host }} with {{ .Values.login }}",
	})
	deployChart(e, chart, "--set", "login=canary-login,host=db.example.com").Run().Exits(0).Contains("Log in to db.example.com with <redacted>")
}

func TestACRDThatMovesIntoCRDsIsNotRevertedOrRemoved(t *testing.T) {
	e := New(t)
	group := e.NS + ".example.com"
	older := chartFolder(e, "1.0.0", charttest.Files{"templates/widgets.yaml": sequenceDefinition(group, "Widget", 1)})
	deployChart(e, older).Run().Exits(0)
	deployChart(e, chartFolder(e, "2.0.0", charttest.Files{"crds/widgets.yaml": sequenceDefinition(group, "Widget", 2)})).Run().Exits(0)
	e.Mark()
	e.Kapp("rollback", "-a", "app", "-y")
	deployChart(e, older).Run().Exits(0).Contains("the newer version 2.0.0")
	wantInOrder(e)
	e.Kapp("delete", "-a", "app", "-y")
	e.Kubectl("delete", "crd/widgets."+group)
}

func TestTheSameChartIsTheSameHoweverItComes(t *testing.T) {
	e := New(t)
	folder := chartFolder(e, "1.0.0", shopTemplates)
	deployChart(e, folder).Run().Exits(0)
	helm(e, "package", chartFolder(e, "1.0.0", shopTemplates, charttest.Files{"values.yaml": "# A comment\n" + shopTemplates["values.yaml"]})).Run().Exits(0)
	wantUnchanged(e, "shop-1.0.0.tgz")

	// Also after another has failed.
	token := e.Field("secret/login", ".data.token")
	deployChart(e, chartFolder(e, "2.0.0", shopTemplates, charttest.Files{"templates/check.yaml": inHelm(jobYAML("check", "fail", beforeDeploy))})).Run().Exits(1)
	deployChart(e, folder).Run().Exits(0).Lacks("random value")
	e.WantField("secret/login", ".data.token", token)
}

func TestLookupKeepsAnAutoscalersCount(t *testing.T) {
	e := New(t)
	chart := chartFolder(e, "1.0.0", charttest.Files{
		"templates/web.yaml": deploymentYAML("web", "web") + `  replicas: {{ dig "spec" "replicas" 1 (lookup "apps/v1" "Deployment" .Release.Namespace "web") }}`,
	})
	deployChart(e, chart).Run().Exits(0)
	wantUnchanged(e, chart)
	e.Kubectl("scale", "deployment/web", "--replicas=3")
	deployChart(e, chart).Run().Exits(0)
	e.WantField("deployment/web", ".spec.replicas", "3")
}
