//go:build unix

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// This file generates the steps of a sequence, and the manifests that they deploy.

// release gives each item of an app's input a variant, from 1 to 3.
type release map[string]int

// items are what a release can have. Both apps may want "shared". With "chart", it is deployed as one.
var items = []string{
	"settings", "plain", "login", "web", "service", "reader", "migrate", "kept",
	"given", "ignored", "widget", "gadget", "shared", "guest", "hook", "chart", "bare",
}

// step is drawn without regard to what came before. One that makes no sense by then is left out.
type step struct {
	Action string
	App    int
	// Release is that of App. Other is the other app's, for a command that covers both.
	Release, Other release
	// Choice varies the action.
	Choice int
	// CutAt is the write at which the command is interrupted or killed, or 0.
	CutAt int
	Kill  bool
}

func (s step) String() string {
	text := fmt.Sprintf("%s(%d) app %d %v", s.Action, s.Choice, s.App, s.Release)
	if s.CutAt > 0 {
		text += fmt.Sprintf(", cut at write %d (kill: %v)", s.CutAt, s.Kill)
	}
	return text
}

// actionWeights say how often each action is drawn.
var actionWeights = map[string]int{
	"deploy": 8, "deploy again": 4, "take over": 1, "patch": 2, "filter": 2, "fail": 2, "fail and roll back": 2, "rollback": 4,
	"plan and apply": 2, "under a quota": 2, "rename": 1, "move": 1, "group deploy": 2, "group delete": 1, "delete": 1, "drift": 1,
	"test": 1, "import": 2, "interrupt": 2, "project deploy": 2, "project delete": 1,
	"edit": 5, "undo": 2, "delete by hand": 1, "create by hand": 2, "extend CRD": 1,
}

// uniform draws a number below n. rapid's own integers lean to small values, which would starve most actions.
func uniform(t *rapid.T, n int) int {
	value := 0
	for range 12 {
		if value *= 2; rapid.Bool().Draw(t, "bit") {
			value++
		}
	}
	return value % n
}

func drawRelease(t *rapid.T) release {
	r := release{"plain": 1}
	for _, item := range items {
		if uniform(t, 2) == 0 {
			r[item] = 1 + uniform(t, 3)
		}
	}
	return r
}

func sequences(length int) *rapid.Generator[[]step] {
	var actions []string
	for _, action := range slices.Sorted(maps.Keys(actionWeights)) {
		actions = append(actions, slices.Repeat([]string{action}, actionWeights[action])...)
	}
	return rapid.Custom(func(t *rapid.T) []step {
		steps := make([]step, length)
		for i := range steps {
			// Most steps go to one app, so that its history gets deep.
			s := step{Action: actions[uniform(t, len(actions))], App: uniform(t, 3) / 2, Choice: uniform(t, 60)}
			s.Release, s.Other = drawRelease(t), drawRelease(t)
			if uniform(t, 4) == 0 {
				s.CutAt, s.Kill = 1+uniform(t, 8), uniform(t, 4) == 0
			}
			steps[i] = s
		}
		steps[0].Action, steps[0].App = "deploy", 0
		return steps
	})
}

// manifests returns the documents of one item. Whatever only some variants have
// says "only-in-VARIANT", so that a leftover can be told.
func (a *sequenceApp) manifests(item string, r release) []string {
	name, variant := a.objectName(item), r[item]
	only := fmt.Sprint("only-in-", variant)
	var text string
	switch item {
	case "settings":
		text = configMapYAML(name, only, "versioned", "num-versions: 2")
	case "plain", "guest":
		text = header("v1", "ConfigMap", name, nil) + fmt.Sprintf("data: {value: v%d, %s: x}\n", variant, only)
	case "login":
		text = header("v1", "Secret", name, nil) + fmt.Sprintf("stringData: {password: %s%d, %s: x}\n", sequencePassword, variant, only)
	case "web", "shared":
		text = sequenceWorkload("Deployment", name, variant, item == "web" && r["settings"] > 0, a.objectName("settings"))
	case "bare":
		text = sequenceWorkload("ReplicaSet", name, variant, false, "")
	case "service":
		text = header("v1", "Service", name, nil) + fmt.Sprintf("spec: {selector: {app: %s}, ports: [{name: %s, port: 8%d}]}\n", a.objectName("web"), only, variant)
	case "reader":
		text = header("rbac.authorization.k8s.io/v1", "Role", name, nil) + fmt.Sprintf("rules: [{apiGroups: [''], resources: [%s], verbs: [get]}]\n", only)
	case "migrate":
		text = jobYAML(name+"-", fmt.Sprint("migrate:", variant))
	case "check":
		text = jobYAML(fmt.Sprint(name, "-", variant), "fail")
	case "slow":
		text = jobYAML(fmt.Sprint(name, "-", variant), "hold")
	case "hook":
		image := fmt.Sprint("hook:", variant)
		return []string{
			within(a.namespace, jobYAML(name+"-before", image, "hook: pre-install,pre-upgrade,pre-rollback,pre-delete", temporary)),
			within(a.namespace, jobYAML(name+"-after", image, "hook: post-install,post-upgrade,test,failure")),
		}
	case "chart":
		return []string{
			within(a.namespace, secretYAML(name, sequencePassword+"{{ randAlpha 8 }}")),
			within(a.namespace, inHelm(jobYAML(name+"-hook", "hook:{{ .Release.Revision }}", afterDeploy, temporary))),
		}
	case "kept":
		text = configMapYAML(name, only, "delete-strategy: orphan")
	case "given":
		text = header("v1", "ConfigMap", name, []string{"exists"})
	case "ignored":
		text = configMapYAML(name, only, "noop")
	case "widget":
		// The second variant has a field that only the third one's CRD knows.
		return []string{sequenceDefinition(a.group(), "Widget", []int{1, 1, 3}[variant-1]), within(a.namespace, sequenceResource(a.group(), "Widget", name, min(variant, 2)))}
	case "gadget":
		text = sequenceResource(a.world.group(), "Gadget", name, variant)
	}
	return []string{within(a.namespaceOf(item), text)}
}

const sequencePassword = "canary-password-"

func sequenceWorkload(kind, name string, variant int, hasSettings bool, settings string) string {
	more, envFrom := "", ""
	if variant == 2 && kind == "Deployment" {
		more = "\n  strategy: {type: Recreate}"
	}
	if hasSettings {
		envFrom = "\n        envFrom: [{configMapRef: {name: " + settings + "}}]"
	}
	return header("apps/v1", kind, name, nil) + fmt.Sprintf(`  labels: {only-in-%[2]d: x}
spec:
  replicas: %[3]d%[4]s
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers:
      - name: main
        image: example.com/web:%[2]d
        args: [only-in-%[2]d]
        env: [{name: WHO, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]%[5]s
`, name, variant, 1+variant%2, more, envFrom)
}

// sequenceDefinition defines a kind whose spec has the fields f1 to fN.
func sequenceDefinition(group, kind string, fields int) string {
	schema := "{type: object, properties: {spec: {type: object, properties: {" + numbered(fields, "{type: string}") + "}}}}"
	return strings.Replace(definitionYAML(group, kind), "{type: object, x-kubernetes-preserve-unknown-fields: true}", schema, 1)
}

func sequenceResource(group, kind, name string, fields int) string {
	return header(group+"/v1", kind, name, nil) + "spec: {" + numbered(fields, "x") + "}\n"
}

func numbered(count int, value string) string {
	fields := make([]string, count)
	for i := range fields {
		fields[i] = fmt.Sprintf("f%d: %s", i+1, value)
	}
	return strings.Join(fields, ", ")
}

// input returns the file of a release.
func (a *sequenceApp) input(r release) string {
	var all []string
	if a.ownsNamespace {
		all = append(all, namespaceYAML(a.namespace))
	}
	for _, item := range slices.Sorted(maps.Keys(r)) {
		all = append(all, a.manifests(item, r)...)
	}
	return documents(all...)
}
