//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

// appSet is a project whose file is written anew for each step. It is named after the test's namespace, since records are sought everywhere.
type appSet struct{ *Env }

// memberApp is an app of an appSet. keys are further ones in flow style, such as "needs: [a]".
type memberApp struct{ name, keys, manifest string }

func (s appSet) write(apps ...memberApp) appSet {
	text := "apiVersion: kapp.k14s.io/v1alpha1\nkind: Project\nname: $NS\napps:\n"
	for _, a := range apps {
		keys := []string{"name: " + a.name}
		if a.manifest != "" {
			s.File(a.name+".yaml", a.manifest)
			keys = append(keys, "files: ["+a.name+".yaml]")
		}
		if a.keys != "" {
			keys = append(keys, a.keys)
		}
		text += "- {" + strings.Join(keys, ", ") + "}\n"
	}
	s.File("project.yaml", text)
	return s
}

func (s appSet) command(name string, flags ...string) *Command {
	return s.Command(append([]string{name, "--project", filepath.Join(s.Dir, "project.yaml")}, flags...)...)
}

func (s appSet) deploy(flags ...string) Result {
	return s.command("deploy", append([]string{"-y", "--wait-timeout=40s"}, flags...)...).Run()
}

// save returns the path of a saved plan.
func (s appSet) save(flags ...string) string {
	path := filepath.Join(s.Dir, "saved.plan")
	s.command("plan", append([]string{"--out", path}, flags...)...).Run().Exits(0)
	return path
}

func (s appSet) wantSettled() { s.command("deploy", "--diff-run", "--diff-exit-status").Run().Exits(2) }

// eachWay runs a test with a deploy, and with a saved plan.
func eachWay(t *testing.T, test func(t *testing.T, s appSet, change func(flags ...string) Result)) {
	t.Parallel()
	t.Run("deploy", func(t *testing.T) {
		s := appSet{New(t)}
		test(t, s, s.deploy)
	})
	t.Run("apply", func(t *testing.T) {
		s := appSet{New(t)}
		test(t, s, func(flags ...string) Result { return s.Run("apply", s.save(flags...), "--wait-timeout=40s") })
	})
}

// movingWorkload is a Deployment with its Service, claim and versioned ConfigMap.
func movingWorkload(setting string) string {
	web := deploymentYAML("web", "web:1") +
		"      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}, {name: settings, configMap: {name: settings}}]\n"
	return documents(web, serviceYAML("web", "web"), claimYAML("data", "ReadWriteOnce"), configMapYAML("settings", setting, "versioned: "))
}

// identities is what a handover must not change.
func (s appSet) identities() string {
	return s.Kubectl("get", "deployments,pods,services,pvc", "-o", `jsonpath={range .items[*]}{.kind} {.metadata.uid} {.spec.selector}{"\n"}{end}`)
}

func TestProjectCornerHandover(t *testing.T) {
	t.Parallel()
	own, other := configMapYAML("of-a", "1"), configMapYAML("of-b", "1")
	moved := func(setting string) string { return documents(other, movingWorkload(setting)) }
	for name, c := range map[string]struct {
		after func(setting string) []memberApp
		flags []string
	}{
		"taker first": {after: func(v string) []memberApp { return []memberApp{{"a", "needs: [b]", own}, {"b", "", moved(v)}} }},
		"giver first": {after: func(v string) []memberApp { return []memberApp{{"a", "", own}, {"b", "needs: [a]", moved(v)}} }},
		"swap": {after: func(v string) []memberApp {
			return []memberApp{{"a", "", other}, {"b", "", documents(own, movingWorkload(v))}}
		}},
		"dropped": {after: func(v string) []memberApp { return []memberApp{{"b", "", moved(v)}} }, flags: []string{"--prune-apps"}},
		"still referred to": {after: func(v string) []memberApp {
			return []memberApp{{"a", "", documents(own, header("v1", "Service", "web", []string{"exists: "}))}, {"b", "", moved(v)}}
		}},
	} {
		for _, setting := range []string{"1", "2"} {
			t.Run(name+" "+setting, func(t *testing.T) {
				eachWay(t, func(t *testing.T, s appSet, change func(...string) Result) {
					s.write(memberApp{"a", "", documents(own, movingWorkload("1"))}, memberApp{"b", "", other}).deploy().Exits(0)
					before := s.identities()
					s.write(c.after(setting)...)
					change(c.flags...).Exits(0).Lacks("has changed since")
					if after := s.identities(); setting == "1" && after != before {
						t.Fatalf("the handover changed\n%s\nto\n%s", before, after)
					}
					s.wantSettled()
					before = s.identities()
					s.Kapp("delete", "-a", "a", "-y")
					if after := s.identities(); setting == "1" && after != before || !s.Exists("configmap/settings-ver-"+setting) {
						t.Fatalf("deleting the giver changed\n%s\nto\n%s\nor deleted the settings", before, after)
					}
				})
			})
		}
	}
}

func TestProjectCornerFailedTaker(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{nil, {"--rollback-on-failure"}} {
		t.Run(fmt.Sprint(flags), func(t *testing.T) {
			s := appSet{New(t)}
			own, other := configMapYAML("of-a", "1"), configMapYAML("of-b", "1")
			s.write(memberApp{"a", "", documents(own, movingWorkload("1"))}, memberApp{"b", "", other}).deploy().Exits(0)
			before := s.identities()
			failing := header("v1", "ConfigMap", "absent", []string{"exists: "})
			s.write(memberApp{"a", "", own}, memberApp{"b", "needs: [a]", documents(other, movingWorkload("1"), failing)})
			s.deploy(append(flags, "--wait-timeout=3s", "--apply-timeout=3s")...).Exits(1)
			s.write(memberApp{"a", "", own}, memberApp{"b", "needs: [a]", documents(other, movingWorkload("1"))})
			s.deploy("-a", "a").Exits(0)
			s.deploy("-a", "b").Exits(0)
			if after := s.identities(); after != before {
				t.Fatalf("the handover changed\n%s\nto\n%s", before, after)
			}
			s.wantSettled()
		})
	}
}

func TestProjectCornerRenamedApp(t *testing.T) {
	eachWay(t, func(t *testing.T, s appSet, change func(...string) Result) {
		s.write(memberApp{"a", "", movingWorkload("1")}).deploy().Exits(0)
		before := s.identities()
		s.write(memberApp{"b", "prevApp: a", movingWorkload("1")})
		change("--prune-apps").Exits(0).Lacks("delete the app")
		s.wantSettled()
		s.write(memberApp{"c", "", movingWorkload("1")})
		change("--prune-apps").Exits(0).Contains("delete the app")
		s.wantSettled()
		if after := s.identities(); after != before {
			t.Fatalf("the renames changed\n%s\nto\n%s", before, after)
		}
	})
}

func widgetDefinition(fields ...string) string {
	schema := "properties: {spec: {type: object, properties: {" + strings.Join(fields, ": {type: string}, ") + ": {type: string}}}}"
	return strings.Replace(definitionYAML("$NS.example.com", "Widget"), "x-kubernetes-preserve-unknown-fields: true", schema, 1)
}

func widgetWith(spec string) string {
	return header("$NS.example.com/v1", "Widget", "w", nil) + "spec: {" + spec + "}\n"
}

func TestProjectCornerNewFieldOfAnotherAppsCRD(t *testing.T) {
	eachWay(t, func(_ *testing.T, s appSet, change func(...string) Result) {
		s.write(memberApp{"user", "", widgetWith("size: s")}, memberApp{"kinds", "", widgetDefinition("size")})
		change().Exits(0)
		s.write(memberApp{"user", "validate: strict", widgetWith("size: s, colour: red")}, memberApp{"kinds", "", widgetDefinition("size", "colour")})
		change().Exits(0).Lacks("has changed since", "unknown field")
		s.WantField(s.Expand("widgets.$NS.example.com/w"), ".spec.colour", "red")
		s.wantSettled()
	})
}

func TestProjectCornerChartsAtTheirTurn(t *testing.T) {
	eachWay(t, func(_ *testing.T, s appSet, change func(...string) Result) {
		for _, name := range []string{"one", "two", "user"} {
			s.File(name+"/Chart.yaml", "{apiVersion: v2, name: "+name+", version: 1.0.0}")
			s.File(name+"/templates/own.yaml", header("v1", "Secret", name, nil)+"stringData: {password: {{ randAlphaNum 20 | quote }}}\n")
		}
		s.File("one/crds/widget.yaml", widgetDefinition("size"))
		s.File("two/crds/widget.yaml", widgetDefinition("size"))
		s.File("user/templates/widget.yaml", "{{ if .Capabilities.APIVersions.Has \"$NS.example.com/v1\" }}\n"+widgetWith("size: s")+"{{ end }}")
		s.File("user/templates/hook.yaml", jobYAML("hook-{{ randAlpha 5 | lower }}", "job:1", "hook: pre-install,pre-upgrade"))
		s.write(memberApp{"user", "chart: ./user, render: fresh", ""}, memberApp{"one", "chart: ./one", ""}, memberApp{"two", "chart: ./two", ""},
			memberApp{"jobs", "needs: [one]", documents(jobYAML("job-", "job:1"), configMapYAML("stamped", "1", "nonce: "))})
		change().Exits(0).Lacks("has changed since")
		s.WantField(s.Expand("widgets.$NS.example.com/w"), ".spec.size", "s")
		s.write(memberApp{"user", "chart: ./user", ""}, memberApp{"one", "chart: ./one", ""}, memberApp{"two", "chart: ./two", ""})
		s.wantSettled()
	})
}

func TestProjectCornerGiverThatBringsWhatTheTakerAwaits(t *testing.T) {
	s := appSet{New(t)}
	s.write(memberApp{"a", "", configMapYAML("moves", "1")}).deploy().Exits(0)
	awaits := func(name string) string { return header("v1", "ConfigMap", name, []string{"exists: "}) }
	s.write(memberApp{"a", "", configMapYAML("new", "1")}, memberApp{"b", "", documents(configMapYAML("moves", "1"), awaits("new"))})
	s.deploy("--wait-timeout=10s", "--apply-timeout=10s").Exits(0)
	// Apps that await each other's objects have to run together.
	s.write(memberApp{"a", "", documents(configMapYAML("x", "1"), awaits("z"))}, memberApp{"b", "", documents(configMapYAML("z", "1"), awaits("x"))})
	s.deploy("--wait-timeout=10s", "--apply-timeout=10s").Exits(0)
}

func TestProjectCornerDeletesNothingThatAnotherAppIsToUse(t *testing.T) {
	s := appSet{New(t)}
	own := configMapYAML("own", "1")
	s.write(memberApp{"a", "", documents(own, namespaceYAML("$NS-x"), widgetDefinition("size"))}).deploy().Exits(0)
	s.Mark()
	s.write(memberApp{"a", "", documents(own, widgetDefinition("size"))}, memberApp{"b", "", within("$NS-x", configMapYAML("new", "1"))})
	s.deploy().Exits(1).Contains("app 'b'", s.Expand("namespace/$NS-x"))
	s.write(memberApp{"b", "", widgetWith("size: s")})
	s.deploy("--prune-apps").Exits(1).Contains("app 'b'", "customresourcedefinition/widgets")
	s.write(memberApp{"b", "namespace: $NS-x", within("$NS", configMapYAML("new", "1"))})
	s.deploy("--prune-apps").Exits(1).Contains("app 'b'", s.Expand("namespace/$NS-x"))
	s.WantWrites()
}

func TestProjectCornerPruningSparesAnAppOfTheSameName(t *testing.T) {
	s := appSet{New(t)}
	s.CreateNamespace("$NS-new")
	s.write(memberApp{"a", "", namespaceYAML("$NS-x")}).deploy().Exits(0)
	s.write(memberApp{"a", "namespace: $NS-new", within("$NS-x", configMapYAML("kept", "1"))}).deploy().Exits(0)
	s.write(memberApp{"a", "namespace: $NS-new, patch: true", configMapYAML("other", "1")})
	s.deploy("--prune-apps").Exits(1).Contains("objects of another app")
}

func TestProjectCornerStaleLateAppWritesNothing(t *testing.T) {
	s := appSet{New(t)}
	s.write(memberApp{"a", "", configMapYAML("a", "1")}, memberApp{"b", "", configMapYAML("b", "1")}, memberApp{"c", "", configMapYAML("c", "1")}).deploy().Exits(0)
	s.write(memberApp{"a", "", configMapYAML("a", "2")}, memberApp{"b", "needs: [a]", configMapYAML("b", "2")}, memberApp{"d", "namespace: $NS-d", configMapYAML("d", "1")})
	saved := s.save("--prune-apps")
	s.Kubectl("patch", "configmap/b", "-p", `{"data":{"value":"9"}}`)
	s.Mark()
	s.Run("apply", saved).Exits(1).Contains("stale")
	s.WantWrites()
	s.Kubectl("patch", "configmap/b", "-p", `{"data":{"value":"1"}}`)
	s.Run("apply", saved).Exits(0)
	s.Run("apply", saved).Exits(1).Contains("already applied")
	if names := s.Names("configmaps"); slices.Contains(names, "c") {
		t.Fatalf("the dropped app is among %q", names)
	}
}

func TestProjectCornerInterruptedPlanIsAppliedAgain(t *testing.T) {
	s := appSet{New(t)}
	own := configMapYAML("own", "1")
	s.write(memberApp{"a", "", documents(own, configMapYAML("moves", "1"))}, memberApp{"old", "", configMapYAML("old", "1")}).deploy().Exits(0)
	s.write(memberApp{"a", "", own}, memberApp{"b", "", documents(configMapYAML("moves", "1"), configMapYAML("old", "1"))},
		memberApp{"c", "needs: [a]", documents(configMapYAML("c", "1"), header("v1", "ConfigMap", "late", []string{"exists: "}))})
	saved := s.save("--prune-apps")
	cut := s.Command("apply", saved).Start().Await("exists configmap/late").Signal(os.Interrupt).Wait()
	cut.Contains("Results").Lacks("Succeeded")
	s.Apply(configMapYAML("late", "1"))
	s.Run("apply", saved).Exits(0)
	s.wantSettled()
}

func TestProjectCornerUserOfOneNamespace(t *testing.T) {
	s := appSet{New(t).Restricted(Allow("get,list,watch,create,update,patch,delete", "configmaps,secrets"))}
	s.write(memberApp{"a", "", configMapYAML("a", "1")}, memberApp{"b", "needs: [a]", configMapYAML("b", "1")})
	s.Kapp("apply", s.save())
	s.write(memberApp{"b", "", documents(configMapYAML("a", "1"), configMapYAML("b", "2"))}).deploy("--prune-apps").Exits(0).Contains("delete the app")
	s.wantSettled()
	s.command("status").Run().Exits(0)
	s.command("delete", "-y").Run().Exits(0)
}

func TestProjectCornerVersionInUseSurvivesItsHandover(t *testing.T) {
	s := appSet{New(t)}
	s.write(memberApp{"a", "", movingWorkload("1")}).deploy().Exits(0)
	s.write(memberApp{"a", "", configMapYAML("own", "1")}, memberApp{"b", "", configMapYAML("settings", "2", "versioned: ")})
	s.deploy("-a", "b").Exits(0).Contains("still uses it")
	s.WantField("configmap/settings-ver-1", ".data.value", "1")

	// The giver goes first, and a rollout that has failed leaves the old pods running.
	broken := strings.Replace(movingWorkload("2"), "web:1", "missing", 1)
	s.write(memberApp{"a", "", configMapYAML("own", "1")}, memberApp{"b", "needs: [a]", broken})
	for range 2 {
		s.deploy("--wait-timeout=2s").Exits(1).Contains("deployment/web")
	}
	s.WantField("configmap/settings-ver-1", ".data.value", "1")
}

func TestProjectCornerRenamedAppWithAHookThatDoesNotRun(t *testing.T) {
	eachWay(t, func(_ *testing.T, s appSet, change func(...string) Result) {
		manifest := func(value string) string {
			return documents(configMapYAML("own", value), jobYAML("migrate", "job:1", "hook: pre-upgrade"))
		}
		s.write(memberApp{"a", "", manifest("1")}).deploy().Exits(0)
		s.write(memberApp{"a", "", manifest("2")}).deploy().Exits(0)
		s.write(memberApp{"b", "", manifest("2")})
		change("--prune-apps").Exits(0)
		s.wantSettled()
	})
}

func TestProjectCornerPartialDeleteSaysSo(t *testing.T) {
	s := appSet{New(t)}
	s.write(memberApp{"a", "", documents(configMapYAML("one", "1"), configMapYAML("two", "1"))}, memberApp{"b", "", configMapYAML("b", "1")}).deploy().Exits(0)
	s.deploy("--prune-apps", "--patch").Exits(1).Contains("excludes --patch and filters")
	s.deploy("--prune-apps", "--filter-name=one").Exits(1).Contains("excludes --patch and filters")
	s.command("delete", "-y", "--filter-name=one").Run().Exits(0).Contains("1 delete").Lacks("delete the app", "deleted after")
}

func TestProjectCornerEnvironmentKeepsItsNamespace(t *testing.T) {
	s := appSet{New(t)}
	context := strings.TrimSpace(s.Command("config", "current-context").Named("kubectl").Run().Exits(0).Stdout)
	s.File("a.yaml", configMapYAML("a", "1"))
	s.File("project.yaml", "{apiVersion: kapp.k14s.io/v1alpha1, kind: Project, name: $NS, apps: [{name: a, files: [a.yaml]}], "+
		"environments: [{name: prod, contexts: ["+context+"]}]}")
	s.deploy("-e", "prod", "-n", s.NS).Exits(0)
	s.Mark()
	s.deploy("-e", "prod", "-n", s.NS+"-other", "--prune-apps").Exits(1).Contains("--namespace cannot send")
	s.command("deploy", "-e", "prod", "-y", "--prune-apps").Env("KAPP_NAMESPACE=" + s.NS + "-other").Run().Exits(0)
	s.WantWrites()
}

func TestProjectCornerNewKindIsCreatedAtOnce(t *testing.T) {
	s := appSet{New(t)}
	s.write(memberApp{"user", "", widgetWith("size: s, colour: red")}, memberApp{"kinds", "", widgetDefinition("size", "colour")}).deploy().Exits(0)
	// The server holds up a plain create for 2 s.
	if writes := s.Writes().With(" widgets").Strings(); len(writes) != 1 || !strings.HasPrefix(writes[0], "patch ") {
		t.Fatalf("the writes are %q, want one patch", writes)
	}
	s.write(memberApp{"user", "", widgetWith("size: s")}, memberApp{"kinds", "", widgetDefinition("size", "colour")}).deploy().Exits(0)
	s.WantField(s.Expand("widgets.$NS.example.com/w"), ".spec", `{"size":"s"}`)
}

func TestProjectCornerRolledBackTakerKeepsWhatTheWorkloadMounts(t *testing.T) {
	s := appSet{New(t)}
	own, other := configMapYAML("of-a", "1"), configMapYAML("of-b", "1")
	s.write(memberApp{"a", "", documents(own, movingWorkload("1"))}, memberApp{"b", "", other}).deploy().Exits(0)
	failing := jobYAML("check", "fail", "hook: post-upgrade")
	s.write(memberApp{"a", "", own}, memberApp{"b", "", documents(other, movingWorkload("2"), failing)})
	s.deploy("--rollback-on-failure").Exits(1).Contains("rolled back")
	s.WantField("deployment/web", ".spec.template.spec.volumes[1].configMap.name", "settings-ver-2")
	s.WantField("configmap/settings-ver-2", ".data.value", "2")
	s.write(memberApp{"a", "", own}, memberApp{"b", "", documents(other, movingWorkload("2"))}).deploy().Exits(0)
	s.wantSettled()
}

func TestProjectCornerCopyInAnotherNamespaceIsNotPruned(t *testing.T) {
	s := appSet{New(t)}
	a, extra := memberApp{"a", "", configMapYAML("own", "1")}, memberApp{"extra", "", configMapYAML("more", "1")}
	s.write(a, extra).deploy().Exits(0)
	s.write(a).deploy("-n", s.NS+"-copy", "--prune-apps").Exits(0).Lacks("delete the app", "no longer in the project")
	wantNames(s.Env, "configmaps", "more", "own")
	s.deploy("--prune-apps").Exits(0)
	wantNames(s.Env, "configmaps", "own")
	s.WantField("configmap/own", ".data.value", "1", "-n", s.NS+"-copy")
}

func TestProjectCornerOneAppIsKeptFromAnotherEnvironment(t *testing.T) {
	s := appSet{New(t)}
	s.File("a.yaml", configMapYAML("of-a", "1"))
	s.File("b.yaml", configMapYAML("of-b", "1"))
	writeProject(s.Env, "- {name: a, files: a.yaml}\n- {name: b, files: b.yaml}\n"+
		"environments: [{name: prod, contexts: testcluster}, {name: staging, contexts: testcluster}]")
	s.deploy("-e", "prod", "-a", "a").Exits(0)
	s.Mark()
	s.deploy("-e", "staging", "-a", "b").Exits(1).Contains("belongs to environment 'prod'")
	s.WantWrites()
}

func TestProjectCornerNamespaceThatNobodyCreates(t *testing.T) {
	s := appSet{New(t)}
	const keys = "namespace: $NS-new, createNamespace: false"
	a, b := memberApp{"a", keys, configMapYAML("of-a", "1")}, memberApp{"b", "", configMapYAML("of-b", "1")}
	s.write(a, b)
	s.command("plan").Run().Exits(1).Contains("project.yaml:5", "which does not exist")
	s.deploy().Exits(1).Contains("project.yaml:5", "which does not exist")
	s.WantWrites()
	b.keys = "namespace: $NS-new"
	s.write(a, b).deploy().Exits(0)
}

func TestProjectCornerAppsShareTheirFiles(t *testing.T) {
	s := appSet{New(t)}
	s.File("operator.yaml", documents(widgetDefinition("size"), widgetWith("size: s")))
	s.File("upstream.yaml", within("upstream", configMapYAML("settings", "1")))
	s.write(memberApp{"widgets", "files: operator.yaml, filterKind: Widget", ""}, memberApp{"kinds", "files: operator.yaml, filterKind: CustomResourceDefinition", ""},
		memberApp{"one", "files: upstream.yaml, intoNs: $NS-one", ""}, memberApp{"two", "files: upstream.yaml, mapNs: {upstream: $NS-two}", ""})
	s.command("lint").Run().Exits(0)
	s.command("graph").Run().Exits(0).Contains("it uses the kind Widget, which kinds defines")
	s.deploy().Exits(0)
	s.WantField(s.Expand("widgets.$NS.example.com/w"), ".spec.size", "s")
	s.wantSettled()
}

func TestProjectCornerLogsOfADroppedAppsHook(t *testing.T) {
	s := appSet{New(t)}
	kept := memberApp{"a", "", configMapYAML("of-a", "1")}
	hook := jobYAML("backup", "fail", "hook: pre-delete") + "    metadata: {annotations: {testcluster/log: private}}\n"
	s.write(kept, memberApp{"b", "", documents(configMapYAML("of-b", "1"), hook)}).deploy().Exits(0)
	s.write(kept).deploy("--prune-apps").Exits(1).Contains("| private")
	s.deploy("--prune-apps", "--logs=false").Exits(1).Contains("job/backup").Lacks("| private")
}

func TestProjectCornerAnAppMayBeEmpty(t *testing.T) {
	s := appSet{New(t)}
	s.File("empty.yaml", "# Nothing yet.")
	s.write(memberApp{"a", "files: empty.yaml", ""}).command("lint").Run().Exits(1).Contains("empty-input")
	s.write(memberApp{"a", "files: empty.yaml, dangerousAllowEmptyListOfResources: true", ""})
	s.command("lint").Run().Exits(0)
	s.command("graph").Run().Exits(0)
	s.deploy().Exits(0)
}

func TestProjectCornerADocumentIsAlwaysMasked(t *testing.T) {
	s := appSet{New(t)}
	s.write(memberApp{"a", "", "{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {password: Y2FuYXJ5}}"})
	s.command("diff", "--diff-mask=false").Run().Contains("Y2FuYXJ5")
	s.command("plan", "-o", "markdown", "--diff-mask=false").Run().Exits(0).Contains("password").Lacks("Y2FuYXJ5")
}

func TestProjectCornerMoveToAnAppThatFiltersItOut(t *testing.T) {
	s := appSet{New(t)}
	own, other, moves := configMapYAML("of-a", "1"), configMapYAML("of-b", "1"), configMapYAML("moves", "1")
	s.write(memberApp{"a", "", documents(own, moves)}).deploy().Exits(0)
	s.write(memberApp{"a", "", own}, memberApp{"b", "filterName: of-b", documents(other, moves)}).deploy().Exits(0)
	wantNames(s.Env, "configmaps", "moves", "of-a", "of-b")
}

func TestProjectCornerInterruptsOnlyWithSoundInput(t *testing.T) {
	s := appSet{New(t)}
	b := memberApp{"b", "needs: [a]", configMapYAML("of-b", "1")}
	s.write(memberApp{"a", "", jobYAML("migrate", "hold")}, b)
	first := s.command("deploy", "-y").Start().Await("create job/migrate")
	s.write(memberApp{"a", "", b.manifest}, b).deploy("--interrupt").Exits(1).Contains("both have").Lacks("asking it to stop")
	s.write(memberApp{"a", "", configMapYAML("of-a", "1")}, b).deploy("--interrupt").Exits(0).Contains("asking it to stop")
	first.Wait().Exits(1).Contains("Interrupted at the request of", "held back")
	s.wantSettled()
}

func TestProjectCornerRollbackTakesAllClustersToOneRelease(t *testing.T) {
	for _, source := range []string{"files: settings.yaml", "chart: shop", "chart: login, files: settings.yaml"} {
		t.Run(source, func(t *testing.T) {
			e, us := New(t), Another(t)
			addContext(e, "eu", e)
			addContext(e, "us", us)
			writeProject(e, "- {name: shop, "+source+"}\nenvironments: [{name: prod, contexts: [eu, us]}]")
			e.File("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
			e.File("login/Chart.yaml", "{apiVersion: v2, name: login, version: 1.0.0}")
			e.File("login/templates/login.yaml", secretYAML("login", "{{ randAlpha 8 }}"))
			deploy := func(value string, flags ...string) {
				e.File("settings.yaml", configMapYAML("settings", value))
				e.File("shop/templates/settings.yaml", configMapYAML("settings", value))
				deployProject(e, append(flags, "-e", "prod")...).Exits(0).Lacks("both lead to")
			}
			rollback := func(flags ...string) *Command {
				return onProject(e, "rollback", append(flags, "-e", "prod", "-a", "shop", "-y")...)
			}
			want := func(inEU, inUS string) {
				t.Helper()
				e.WantField("configmap/settings", ".data.value", inEU)
				us.WantField("configmap/settings", ".data.value", inUS)
			}
			deploy("1")
			deploy("2", "--context", "eu")
			rollback().Run().Exits(1).Contains("context 'us'", "no earlier successful revision", "--context")
			want("2", "1")

			deploy("2")
			deploy("3", "--context", "eu")
			rollback().Run().Exits(1).Contains("different releases on 'eu' and 'us'")
			want("3", "2")

			deploy("3")
			rollback().Run().Exits(0)
			want("2", "2")

			deploy("4")
			onProject(e, "rollback", "-e", "prod", "-a", "shop").Stdin("y\nn\n").Run().Exits(1).Contains("The clusters before 'us' are done")
			rollback().Run().Exits(1).Contains("different releases")
			rollback("--context", "us").Run().Exits(0)
			want("2", "2")
		})
	}
}

func TestProjectCornerTwoContextsForOneCluster(t *testing.T) {
	e := New(t)
	addContext(e, "eu", e)
	addContext(e, "us", e)
	writeProject(e, "- {name: shop, files: shop.yaml}\nenvironments: [{name: prod, contexts: [eu, us]}]")
	e.File("shop.yaml", configMapYAML("settings", "1"))
	onProject(e, "plan", "-e", "prod").Run().Exits(0).Contains("The contexts 'eu' and 'us' both lead to")
}

func TestProjectCornerKilledWhilePruning(t *testing.T) {
	t.Parallel()
	for _, write := range [][3]string{
		{"update", "deployments", "web"}, {"update", "configmaps", "old"}, {"delete", "serviceaccounts", "dropped"}, {"delete", "configmaps", "old"},
	} {
		t.Run(strings.Join(write[:], " "), func(t *testing.T) {
			e, proxy := New(t).Proxied()
			s, web := appSet{e}, deploymentYAML("web", "web:1")
			s.write(memberApp{"old", "", documents(web, accountYAML("dropped"))}).deploy().Exits(0)
			before := s.identities()
			started := make(chan *Process, 1)
			process := sync.OnceValue(func() *Process { return <-started })
			proxy.Add(testcluster.Rule{
				Match: testcluster.Matching(write[0], write[1], write[2]), Fault: testcluster.LostResponse,
				After: func(testcluster.Call) { process().Signal(os.Kill) },
			})
			started <- s.write(memberApp{"new", "", web}).command("deploy", "--prune-apps", "-y").Start()
			process().Wait().Lacks("Succeeded")
			proxy.Reset()
			s.deploy("--prune-apps").Exits(0)
			if after := s.identities(); after != before || s.Exists("serviceaccount/dropped") || s.Exists("configmap/old") {
				t.Fatalf("the dropped app is not gone, or its workload changed from\n%s\nto\n%s", before, after)
			}
			s.wantSettled()
		})
	}
}
