//go:build unix

package e2e

import (
	"slices"
	"strings"
	"testing"
)

func serviceYAML(name, app string) string {
	return header("v1", "Service", name, nil) + "spec: {selector: {app: " + app + "}, ports: [{port: 80}]}\n"
}

// runByHand makes a Deployment with kubectl, and returns the name of its pod.
func runByHand(e *Env, name string) string {
	e.Apply(deploymentYAML(name, "web:1"))
	e.Kubectl("rollout", "status", "deployment/"+name)
	return e.Names("pods", "-l", "app="+name)[0]
}

func TestAdoptionRestartsNothing(t *testing.T) {
	e := New(t)
	pod := runByHand(e, "web")
	config := "{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, additionalLabels: {team: a}}\n"
	app := func(image string) string {
		return documents(config, deploymentYAML("web", image, "apps-v1-deployment-wait-minimum-replicas-available: 1"), serviceYAML("web", "web"))
	}
	e.Deploy(app("web:1")).Run().Exits(0)
	if pods := e.Names("pods"); !slices.Equal(pods, []string{pod}) {
		t.Fatalf("the pods are %q, want only %s", pods, pod)
	}
	e.WantField("service/web", ".spec.selector", `{"app":"web"}`)
	wantSettledLocally(e, app("web:1"))
	e.Kapp("drift", "-a", "app")
	e.Kapp("inspect", "-a", "app", "--tree").Matches(`L\.\. ` + pod)
	e.Kapp("logs", "-a", "app").Contains(pod)

	e.Deploy(app("web:2")).Run().Exits(0)
	e.WantField("deployment/web", ".spec.template.metadata.labels.team", "a")
	wantSettledLocally(e, app("web:2"))
	if len(e.Names("pods", "-l", "kapp.k14s.io/app")) != 1 {
		t.Error("the new pod lacks the app's label")
	}
}

func TestPodsFollowTheirWorkloadToAnotherApp(t *testing.T) {
	e := New(t)
	e.Deploy(documents(configMapYAML("a", "1"), deploymentYAML("web", "web:1"))).Run().Exits(0)
	pod := e.Names("pods")[0]
	e.Deploy(deploymentYAML("web", "web:1"), "-a", "other", overrideOwnership).Run().Exits(0)
	for _, command := range []string{"inspect", "logs"} {
		e.Kapp(command, "-a", "other").Contains(pod)
		e.Kapp(command, "-a", "app").Lacks(pod)
	}
	e.Deploy(deploymentYAML("web", "missing"), "-a", "other", "--wait-timeout=3s").Run().Exits(1).Contains("ImagePullBackOff")
	e.Kapp("delete", "-a", "other", "-y").Contains(pod)
	if pods := e.Names("pods"); len(pods) > 0 {
		t.Errorf("the delete did not wait for %q", pods)
	}
}

func TestNewServiceHidesNoPods(t *testing.T) {
	e := New(t)
	runByHand(e, "theirs")
	runByHand(e, "adopted")
	manifests := []string{
		deploymentYAML("own", "web:1"), deploymentYAML("adopted", "web:2"),
		serviceYAML("own", "own"), serviceYAML("adopted", "adopted"), serviceYAML("theirs", "theirs"), serviceYAML("nothing", "nothing"),
	}
	e.Deploy(documents(manifests...)).Run().Exits(0)
	manifests = append(manifests, definitionYAML("$NS.example.com", "Pool"), poolYAML(""), serviceYAML("operated", "operated"))
	e.Deploy(documents(manifests...)).Run().Exits(0)
	for name, scoped := range map[string]bool{"own": true, "nothing": true, "adopted": false, "theirs": false, "operated": false} {
		if selector := e.Field("service/"+name, ".spec.selector"); strings.Contains(selector, "kapp.k14s.io/app") != scoped {
			t.Errorf("%s selects %s", name, selector)
		}
	}
	wantSettledLocally(e, documents(manifests...))
}

func TestDeploymentStaysTheAppsAfterAnUndoToBeforeItsAdoption(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]func(*Env) *Command{
		"delete": func(e *Env) *Command { return e.Command("delete", "-a", "app", "-y") },
		"prune":  func(e *Env) *Command { return e.Deploy(configMapYAML("other", "1")) },
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			runByHand(e, "web")
			e.Deploy(deploymentYAML("web", "web:2")).Run().Exits(0)
			e.Kubectl("rollout", "undo", "deployment/web")
			remove(e).Run().Exits(0)
			if e.Exists("deployment/web") {
				t.Error("the Deployment still runs")
			}
		})
	}
}
