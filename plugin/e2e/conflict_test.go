//go:build unix

package e2e

import (
	"strings"
	"testing"
)

// deployRacing runs kubectl while a deploy waits at its prompt, and then approves the plan.
func deployRacing(e *Env, manifest string, kubectl ...string) Result {
	e.T.Helper()
	const prompt = "Continue? [yN]"
	deploy := e.Deploy(manifest, "--yes=false", "--wait=false").Terminal(500, 50).Start().Await(prompt)
	e.Kubectl(kubectl...)
	return deploy.Answer(prompt, "y").Wait()
}

// printedRule returns the Config in a conflict report, as one would copy it from the screen.
func printedRule(e *Env, report Result) string {
	e.T.Helper()
	_, rule, found := strings.Cut(strings.ReplaceAll(report.Output, "\r", ""), "\n---\n")
	if !found {
		e.T.Fatalf("no rule in:\n%s", report.Output)
	}
	rule, _, _ = strings.Cut(rule, "\n\n")
	return "---\n" + strings.ReplaceAll(rule, "\x1b[0m", "")
}

func autoscale(replicas string) []string {
	return []string{"patch", "deployment/basket", "--subresource=scale", "--field-manager=autoscaler", "--type=merge", "-p", `{"spec":{"replicas":` + replicas + `}}`}
}

func TestConflictExplainsItselfAndItsRuleWorks(t *testing.T) {
	e := New(t)
	e.Deploy(basket("1", "replicas: 2,")).Run().Exits(0)

	next := basket("2", "replicas: 2,")
	report := deployRacing(e, next, autoscale("3")...).Exits(1).InOrder(
		"Failed to update due to resource conflict (approved diff no longer matches)",
		"the object has been modified; please apply your changes to the latest version and try again (reason: Conflict)",
		"Recalculated diff:", " -   replicas: 3", " +   replicas: 2",
		"spec.replicas", "planned: 2", "current: 3", "wanted:  2", "written by autoscaler",
	)
	e.WantField("deployment/basket", ".spec.template.spec.containers[0].image", "example.com/basket:1")

	next += printedRule(e, report)
	deployRacing(e, next, autoscale("4")...).Exits(0)
	e.WantField("deployment/basket", ".spec.replicas", "4")
	e.WantField("deployment/basket", ".spec.template.spec.containers[0].image", "example.com/basket:2")
}

func TestConflictRuleReachesIntoLists(t *testing.T) {
	e := New(t)
	e.Deploy(basket("1", "replicas: 0,")).Run().Exits(0)
	next := basket("1", "replicas: 0, minReadySeconds: 1,")
	report := deployRacing(e, next, "set", "image", "deployment/basket", "main=example.com/fix:1").Exits(1).
		Contains("spec.template.spec.containers[name=main].image", "written by kubectl-set at 2")

	deployRacing(e, next+printedRule(e, report), "set", "image", "deployment/basket", "main=example.com/fix:2").Exits(0)
	e.WantField("deployment/basket", ".spec.template.spec.containers[0].image", "example.com/fix:2")
	e.WantField("deployment/basket", ".spec.minReadySeconds", "1")
}

func TestNoConflictOverFieldsThatTheManifestLeavesOut(t *testing.T) {
	e := New(t)
	e.Deploy(basket("1", "")).Run().Exits(0)
	deployRacing(e, basket("2", ""), autoscale("2")...).Exits(0)
	deployRacing(e, basket("3", ""), "annotate", "deployment/basket", "note=meanwhile").Exits(0)
	e.WantField("deployment/basket", ".spec.replicas", "2")
	e.WantField("deployment/basket", ".metadata.annotations.note", "meanwhile")
	e.WantField("deployment/basket", ".spec.template.spec.containers[0].image", "example.com/basket:3")
}

func TestConflictOnASecretShowsNoValue(t *testing.T) {
	e := New(t)
	e.Deploy(door("canary-one")).Run().Exits(0)
	deployRacing(e, door("canary-two"), "apply", "-f", e.File("theirs.yml", door("canary-three"))).Exits(1).
		Contains("data.code", "value not shown", "kubectl-client-side-apply").
		Lacks(plainAndEncoded("canary-one", "canary-two", "canary-three")...)
}
