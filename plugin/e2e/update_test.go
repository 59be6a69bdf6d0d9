//go:build unix

package e2e

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// basket is a Deployment with further fields of its spec, each followed by a comma.
func basket(tag, fields string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: basket}, spec: {` + fields + `
  selector: {matchLabels: {app: basket}},
  template: {metadata: {labels: {app: basket}}, spec: {containers: [{name: main, image: "example.com/basket:` + tag + `"}]}}}}
`
}

func door(code string) string {
	return "{apiVersion: v1, kind: Secret, metadata: {name: door}, stringData: {code: " + code + "}}\n"
}

func plainAndEncoded(values ...string) []string {
	forms := slices.Clone(values)
	for _, value := range values {
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(value)))
	}
	return forms
}

// wantSettled checks that a plan is empty, and returns how many dry runs it took.
func wantSettled(e *Env, manifest string, flags ...string) (dryRuns int) {
	e.T.Helper()
	e.Mark()
	e.Deploy(manifest, append(flags, "-c", "--diff-run", "--diff-exit-status")...).Run().Exits(2)
	for _, request := range e.Requests() {
		if request.DryRun {
			dryRuns++
		}
	}
	return dryRuns
}

func wantSettledLocally(e *Env, manifest string, flags ...string) {
	e.T.Helper()
	if dryRuns := wantSettled(e, manifest, flags...); dryRuns > 0 {
		e.T.Errorf("an unchanged app took %d dry runs: %q", dryRuns, e.Requests().Strings())
	}
}

// wantDiffLines deploys and checks the changed lines of the diff, without their indentation.
func wantDiffLines(e *Env, manifest string, want ...string) Result {
	e.T.Helper()
	result := e.Deploy(manifest, "-c", "--diff-line-numbers=false").Run().Exits(0)
	var got []string
	for _, match := range regexp.MustCompile(`(?m)^([-+]) +(.*)$`).FindAllStringSubmatch(result.Stdout, -1) {
		got = append(got, match[1]+" "+match[2])
	}
	if !slices.Equal(got, want) {
		e.T.Errorf("the diff is %q, want %q:\n%s", got, want, result.Output)
	}
	return result
}

func TestUpdateKeepsControllersFields(t *testing.T) {
	e := New(t)
	e.Deploy(basket("1", "")).Run().Exits(0)
	e.Kubectl("scale", "deployment/basket", "--replicas", "3")
	e.Kubectl("annotate", "deployment/basket", "example.com/audited=yes", "--field-manager", "auditor")
	e.Kubectl("rollout", "restart", "deployment/basket")
	restarted := e.Field("deployment/basket", ".spec.template.metadata.annotations")

	wantDiffLines(e, basket("2", ""), "- - image: example.com/basket:1", "+ - image: example.com/basket:2")
	e.WantField("deployment/basket", ".spec.replicas", "3")
	e.WantField("deployment/basket", `.metadata.annotations.example\.com/audited`, "yes")
	e.WantField("deployment/basket", ".spec.template.metadata.annotations", restarted)
	wantSettledLocally(e, basket("2", ""))

	e.Deploy(basket("2", ""), "--foreign-fields=revert").Run().Exits(0).Contains("auditor")
	e.WantField("deployment/basket", ".spec.replicas", "1")
	e.WantField("deployment/basket", `.metadata.annotations.example\.com/audited`, "")
	wantSettled(e, basket("2", ""), "--foreign-fields=revert")
}

func TestUpdateRevertsHandEdits(t *testing.T) {
	e := New(t)
	manifest := `{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {changed: a, removed: b}}`
	e.Deploy(manifest).Run().Exits(0)
	e.Kubectl("patch", "configmap/c", "-p", `{"data":{"changed":"x","removed":null,"added":"z"}}`)

	e.Deploy(manifest, "--foreign-fields=keep").Run().Exits(0)
	e.WantField("configmap/c", ".data", `{"added":"z","changed":"a","removed":"b"}`)
	wantSettledLocally(e, manifest, "--foreign-fields=keep")

	wantDiffLines(e, manifest, "- added: z").Contains("data.added", "kubectl-patch")
	e.WantField("configmap/c", ".data", `{"changed":"a","removed":"b"}`)
	wantSettledLocally(e, manifest)
}

func TestUpdateOfAJobsLabelDoesNotRunItAgain(t *testing.T) {
	e := New(t)
	job := `{apiVersion: batch/v1, kind: Job, metadata: {name: restock, labels: {release: %s}},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "example.com/restock:1"}]}}}}`
	e.Deploy(fmt.Sprintf(job, "one")).Run().Exits(0)
	uid := e.Field("job/restock", ".metadata.uid")
	wantDiffLines(e, fmt.Sprintf(job, "two"), "- release: one", "+ release: two")
	e.WantField("job/restock", ".metadata.uid", uid)
	e.WantField("job/restock", ".metadata.labels.release", "two")
}

func TestUpdateSettles(t *testing.T) {
	const noOriginal = `annotations: {kapp.k14s.io/disable-original: ""}`
	large := func(kind, field string, size int) string {
		return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: large}, %s: {note: one, blob: %s}}", kind, field, strings.Repeat("x", size))
	}
	for name, manifest := range map[string]string{
		"normalised": `{apiVersion: v1, kind: ResourceQuota, metadata: {name: budget, labels: {note: one}, ` + noOriginal + `}, spec: {hard: {cpu: 0.5, memory: 1024Mi}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: pin, ` + noOriginal + `}, stringData: {pin: "0000"}}`,
		"empty":        `{apiVersion: v1, kind: ConfigMap, metadata: {name: c, labels: {note: one}, annotations: {}, finalizers: []}, data: {}, binaryData: null}`,
		"large":        large("ConfigMap", "data", 300<<10),
		"at the limit": large("ConfigMap", "data", 1<<20-100),
		"large secret": large("Secret", "stringData", 1<<20-100),
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			for _, version := range []string{manifest, strings.Replace(manifest, "note: one", "note: two", 1)} {
				e.Deploy(version, "--apply-exit-status").Run().Exits(3)
				wantSettledLocally(e, version)
			}
		})
	}
}

func TestUpdateSettlesWhenTheServerDropsAField(t *testing.T) {
	e := New(t)
	manifest := `{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, date: {a: b}}`
	e.Deploy(manifest).Run().Exits(0)
	wantSettled(e, manifest)
}

func TestUpdateAfterAdoption(t *testing.T) {
	for name, adopt := range map[string][]string{
		"client side": {"apply"}, "server side": {"apply", "--server-side"}, "helm": {"create", "--field-manager=helm"},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			first := basket("1", "replicas: 0, minReadySeconds: 3,")
			e.Kubectl(append(adopt, "-f", e.File("first.yml", first))...)
			e.Deploy(first, "-c", "--diff-context=0").Run().Exits(0).Lacks("terminationMessagePath", "revisionHistoryLimit")
			wantSettledLocally(e, first)

			second := basket("1", "strategy: {type: Recreate},")
			e.Deploy(second).Run().Exits(0)
			e.WantField("deployment/basket", ".spec.strategy", `{"type":"Recreate"}`)
			e.WantField("deployment/basket", ".spec.minReadySeconds", "")
			wantSettledLocally(e, second)
		})
	}
}

func TestUpdateShowsAndStoresNoSecretValue(t *testing.T) {
	e := New(t)
	canaries := plainAndEncoded("canary-one", "canary-two")
	e.Apply(door("canary-one"))
	for _, flags := range [][]string{{"-c", "--json"}, {"--diff-changes-yaml"}, {"-c", "--debug"}} {
		e.Deploy(door("canary-two"), append(flags, "--diff-run")...).Run().Exits(0).Lacks(canaries...)
	}
	e.Deploy(door("canary-two"), "-c").Run().Exits(0).Lacks(canaries...).Matches(`\+ +code: <-- value not shown \(#2\)`)
	e.WantField("secret/door", ".data.code", canaries[3])
	wantSettledLocally(e, door("canary-two"))

	for _, mistyped := range []string{
		door("[canary-one]"),
		strings.Replace(door("canary-one"), "stringData", "data", 1),
		strings.Replace(door("canary-one"), "stringData", "stringdata", 1),
	} {
		e.Deploy(mistyped, "-c", "--validate=strict").Run().Exits(1).Lacks(canaries...)
	}
	stored := e.Field("secret/door", ".metadata") + e.Kubectl("get", "configmaps", "-o", "json")
	for _, canary := range canaries {
		if strings.Contains(stored, canary) {
			t.Errorf("%s is in %s", canary, stored)
		}
	}
}
