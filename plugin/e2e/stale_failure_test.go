//go:build unix

package e2e

import (
	"strings"
	"testing"
)

const awaitsRecovery = "Waiting to recover from a failure that predates this deploy"

func TestStalledDeploymentIsCuredElsewhere(t *testing.T) {
	e := New(t)
	web := withSpec("progressDeadlineSeconds: 4", strings.Replace(deploymentYAML("web", "web"), "containers:", "serviceAccountName: runner\n      containers:", 1))
	e.Deploy(web).Run().Exits(1).Contains("Deployment is not progressing")
	e.Deploy(documents(web, jobYAML("unrelated", "task"))).Run().Exits(1).Contains("Deployment is not progressing").Lacks(awaitsRecovery)
	e.Deploy(documents(web, header("v1", "ServiceAccount", "runner", nil))).Run().Exits(0)
}

func TestStaleFailureThatIsNotCuredEnds(t *testing.T) {
	e := New(t)
	web := withSpec("progressDeadlineSeconds: 1", deploymentYAML("web", "missing"))
	e.Deploy(web).Run().Exits(1)
	// A pod that is created after the first deadline counts as progress.
	e.Kubectl("wait", "--for=jsonpath={.status.updatedReplicas}=1", "deployment/web")
	e.Kubectl("wait", "--for=condition=Progressing=False", "deployment/web")
	e.Deploy(documents(web, configMapYAML("settings", "1"))).Run().Exits(1).
		Contains(awaitsRecovery, "Finished unsuccessfully (Deployment is not progressing")
}

func TestFailedJobIsNeverStale(t *testing.T) {
	e := New(t)
	deploy := e.Deploy(jobYAML("migrate", "hold")).Start().Await("ongoing: reconcile job/migrate")
	e.FinishJob("migrate", false)
	deploy.Wait().Exits(1)
	e.Deploy(documents(jobYAML("migrate", "hold"), configMapYAML("settings", "1"))).Run().Exits(1).
		Contains("Finished unsuccessfully").Lacks(awaitsRecovery)
}

func TestStaleFailureOfACustomResource(t *testing.T) {
	e := New(t)
	manifest := func(setting, size string) string {
		return documents(definitionYAML("$NS.example.com", "Widget"), configMapYAML("settings", setting),
			header("$NS.example.com/v1", "Widget", "a", nil)+"spec: {size: "+size+"}\n", `apiVersion: kapp.k14s.io/v1alpha1
kind: Config
waitRules:
- resourceMatchers: [{apiGroupKindMatcher: {apiGroup: $NS.example.com, kind: Widget}}]
  conditionMatchers: [{type: Ready, status: "False", failure: true}, {type: Ready, status: "True", success: true}]
`)
	}
	finish := func(deploy *Command, awaited, status, message string) Result {
		running := deploy.Start().Await(awaited)
		e.Kubectl("patch", "widgets.$NS.example.com", "a", "--type=merge", "-p",
			`{"status": {"conditions": [{"type": "Ready", "status": "`+status+`", "message": "`+message+`"}]}}`)
		return running.Wait()
	}
	finish(e.Deploy(manifest("1", "1")), "ongoing: reconcile widget/a", "False", "too small").Exits(1)
	e.Deploy(manifest("1", "1")).Run().Exits(1).Lacks(awaitsRecovery)
	finish(e.Deploy(manifest("1", "2")), awaitsRecovery, "False", "bad settings").Exits(1).Contains("bad settings")
	finish(e.Deploy(manifest("2", "2")), awaitsRecovery, "True", "").Exits(0)
}
