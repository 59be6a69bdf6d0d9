//go:build unix

package e2e

import (
	"strings"
	"testing"
)

func withSpec(field, manifest string) string {
	return strings.Replace(manifest, "\nspec:\n", "\nspec:\n  "+field+"\n", 1)
}

func TestStatesThatWillNotComeAreNotAwaited(t *testing.T) {
	e := New(t)
	workloads := func(image, pause string) string {
		as := func(kind, name, field string) string {
			return withSpec(field, strings.Replace(deploymentYAML(name, image), "Deployment", kind, 1))
		}
		return documents(
			as("Deployment", "paused", "paused: "+pause),
			as("Deployment", "idle", "replicas: 0"),
			as("DaemonSet", "agent", "updateStrategy: {type: OnDelete}"),
			as("StatefulSet", "canary", "updateStrategy: {rollingUpdate: {partition: 1}}"),
		)
	}
	e.Deploy(workloads("web:1", "false")).Run().Exits(0)
	e.Deploy(documents(workloads("web:2", "true"), withSpec("suspend: true", jobYAML("later", "task")))).Run().Exits(0).
		Contains("it is paused", "ok: reconcile deployment/idle", "OnDelete", "partition is 1", "it is suspended")
}

func TestStalledRolloutFailsOnlyItsOwnDeploy(t *testing.T) {
	e := New(t)
	good := deploymentYAML("web", "web")
	e.Deploy(good).Run().Exits(0)
	e.Deploy(withSpec("progressDeadlineSeconds: 2", deploymentYAML("web", "missing"))).Run().Exits(1).Contains("Deployment is not progressing")
	e.Deploy(good).Run().Exits(0)
}

func TestMinimumReplicasEndTheWait(t *testing.T) {
	e := New(t)
	// The one node has room for one pod with this port.
	manifest := strings.Replace(deploymentYAML("web", "web", "apps-v1-deployment-wait-minimum-replicas-available: 25%"),
		"name: main", "name: main, ports: [{containerPort: 80, hostPort: 18025}]", 1)
	e.Deploy(withSpec("replicas: 4", manifest)).Run().Exits(0)
	e.Kubectl("delete", "deployment", "web", "--cascade=foreground")
}

func TestWaysToAwaitACustomResource(t *testing.T) {
	e := New(t)
	widget := func(name string, annotations ...string) string {
		return documents(definitionYAML("$NS.example.com", "Widget"), header("$NS.example.com/v1", "Widget", name, annotations))
	}
	report := func(name, status string) {
		e.Kubectl("patch", "widgets.$NS.example.com", name, "--type=merge", "-p",
			`{"status": {"conditions": [{"type": "Ready", "status": "`+status+`", "message": "warming up"}]}}`)
	}

	deploy := e.Deploy(widget("a", "wait-for: condition=Ready")).Start().Await("Condition Ready is not set")
	report("a", "True")
	deploy.Wait().Exits(0)

	report("a", "False")
	e.Deploy(widget("a")).Run().Exits(0).Contains("reports itself unready")

	deploy = e.Deploy(widget("a"), "--wait-custom-resources").Start().Await("ongoing: reconcile widget/a")
	report("a", "True")
	deploy.Wait().Exits(0)

	report("a", "False")
	e.Deploy(documents(widget("a"), `apiVersion: kapp.k14s.io/v1alpha1
kind: Config
waitRules:
- resourceMatchers: [{customResourceMatcher: {}}]
  conditionMatchers: [{type: Ready, status: "False", failure: true, timeout: 1s}]
`)).Run().Exits(1).Contains("continuously for 1s duration")
}
