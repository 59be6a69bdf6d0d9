//go:build unix

package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

const lockPath = `.metadata.annotations.kapp\.k14s\.io/lock`

func TestSignalStopsRecordsAndUnlocks(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			e := New(t)
			e.Deploy(migration("hold")).Start().Await("ongoing: reconcile job/migrate").Signal(signal).
				Wait().Exits(1).Contains("Interrupted", "reconcile job/migrate", "create deployment/web")
			e.WantField("configmap/app", lockPath, "")
			if spec := e.Field("configmap/app", ".data.spec"); !strings.Contains(spec, `"successful":false`) || !strings.Contains(spec, "Job") {
				t.Errorf("the record holds %s", spec)
			}
		})
	}
}

func TestSecondSignalExitsAtOnce(t *testing.T) {
	e, proxy := New(t).Proxied()
	deploy := e.Deploy(jobYAML("migrate", "hold")).Start().Await("ongoing: reconcile job/migrate")
	closing, exited := make(chan struct{}), make(chan struct{})
	defer close(exited)
	proxy.Add(testcluster.Rule{
		Match: func(call testcluster.Call) bool {
			return call.Name == "app" && strings.Contains(string(call.Body), "successful")
		},
		Before: func(testcluster.Call) { close(closing); <-exited }, Fault: testcluster.Refused,
	})
	deploy.Signal(os.Interrupt)
	<-closing
	if result := deploy.Signal(os.Interrupt).Wait(); result.Code == 0 || strings.Contains(result.Output, "could not be closed") {
		t.Errorf("it went on waiting for the record:\n%s", result.Output)
	}
}

func TestInterruptedReplacementIsFinished(t *testing.T) {
	e, proxy := New(t).Proxied()
	manifest := func(value string) string { return configMapYAML("settings", value, "update-strategy: always-replace") }
	e.Deploy(manifest("1")).Run().Exits(0)
	running := make(chan *Process, 1)
	proxy.Add(testcluster.Rule{
		Match: testcluster.Matching("delete", "configmaps", "settings"),
		After: func(testcluster.Call) { (<-running).Signal(os.Interrupt) },
	})
	deploy := e.Deploy(manifest("2")).Start()
	running <- deploy
	deploy.Wait()
	e.WantField("configmap/settings", ".data.value", "2")
}

func TestPruneGuards(t *testing.T) {
	e := New(t)
	claim := header("v1", "PersistentVolumeClaim", "data", nil) + "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}\n"
	all := []string{configMapYAML("a", "1"), configMapYAML("b", "1"), configMapYAML("c", "1"), claim}
	e.Deploy(documents(all...)).Run().Exits(0)

	e.Mark()
	e.Deploy(all[0], "--max-deletes=2").Run().Exits(1).Contains("delete 3 of the app's 4 objects", "--max-deletes=2")
	e.Deploy(all[0], "--max-deletes=74%").Run().Exits(1).Contains("--max-deletes=74%")
	e.Deploy(all[0]).Env("KAPP_MAX_DELETES=0").Run().Exits(1).Contains("--max-deletes=0")
	e.Deploy(all[0], "--max-deletes=some").Run().Exits(1).Contains("max-deletes", "some")
	e.Deploy(all[0], "--max-deletes=75%", "--diff-run").Run().Exits(0)
	e.Deploy(documents(all[2:]...), "--diff-run").Run().Exits(0).Lacks("over half", "any data")
	e.WantWrites()

	warnings := e.Deploy(all[0]).Run().Exits(0).Stderr
	if !strings.Contains(warnings, "over half") || !strings.Contains(warnings, "persistentvolumeclaim/data") {
		t.Errorf("stderr has only %q", warnings)
	}
}

func TestDeleteIsHonest(t *testing.T) {
	e := New(t)
	e.Deploy(documents(configMapYAML("settings", "1"), header("v1", "ServiceAccount", "robot", nil))).Run().Exits(0)
	e.Restricted(Allow("read,write", "configmaps")).Run("delete", "-a", "app", "-y").Exits(1).Contains("ServiceAccount", "record is kept")
	e.Restricted(Allow("read,write", "configmaps"), Allow("read", "serviceaccounts")).Run("delete", "-a", "app", "-y").Exits(1).
		Contains("serviceaccount/robot", "forbidden", "record is kept")

	e.Kubectl("patch", "serviceaccount/robot", "-p", `{"metadata":{"finalizers":["example.com/stuck"]}}`)
	e.Run("delete", "-a", "app", "-y", "--wait-timeout=1s").Exits(1).Matches(`Not finished:\n.*serviceaccount/robot.*example.com/stuck`)
	if !e.Exists("configmap/app") {
		t.Fatal("the record went before its objects")
	}
	e.Kubectl("patch", "serviceaccount/robot", "-p", `{"metadata":{"finalizers":null}}`)
	result := e.Restricted(Allow("read,write", "configmaps,serviceaccounts")).Kapp("delete", "-a", "app", "-y")
	if notes := strings.Count(result.Output, "could not be listed"); notes != 1 || e.Exists("configmap/app") {
		t.Errorf("want one note and no record:\n%s", result.Output)
	}
}

func TestDeleteReportsAnObjectThatCameBack(t *testing.T) {
	e, proxy := New(t).Proxied()
	e.Deploy(configMapYAML("settings", "1")).Run().Exits(0)
	backup := e.File("backup.json", e.Kubectl("get", "configmap/settings", "-o", "json"))
	proxy.Add(testcluster.Rule{
		Match: testcluster.Matching("delete", "configmaps", "settings"),
		After: func(testcluster.Call) { e.Admin("create", "-f", backup).Run() },
	})
	e.Run("delete", "-a", "app", "-y").Exits(1).Contains("Expected all resources to be gone, but found: configmap/settings")
	e.Kapp("delete", "-a", "app", "-y")
}

func TestSecretValueStaysInItsSecret(t *testing.T) {
	e, proxy := New(t).Proxied()
	const marker = "tell-nobody-4711"
	secret := func(body string) string { return header("v1", "Secret", "door", nil) + body + "\n" }
	var output strings.Builder
	for _, format := range []string{"--json=false", "--json"} {
		deploy := func(code int, manifest string, flags ...string) {
			flags = append(flags, format, "-c", "--diff-changes-yaml", "--debug")
			output.WriteString(e.Deploy(manifest, flags...).Run().Exits(code).Output)
		}
		deploy(0, secret("stringData: {code: "+marker+"-1}"))
		deploy(0, secret("stringData: {code: "+marker+"-2}"))
		proxy.Add(testcluster.Rule{Match: testcluster.Matching("update", "secrets", "door"), Before: func(testcluster.Call) {
			e.Admin("patch", "secret/door", "-p", `{"stringData":{"code":"`+marker+`-3"}}`).Run()
		}})
		deploy(1, secret("stringData: {code: "+marker+"-4}"))
		for _, mistyped := range []string{
			"data: {code: " + marker + "}", "stringData: " + marker, "stringData: {code: [" + marker + "]}",
			"stringData: {code: {" + marker + ": x}}", "stringData: {code: \"" + marker + "}", "stringData: {code: *" + marker + "}",
			"type: kubernetes.io/dockerconfigjson\nstringData: {.dockerconfigjson: " + marker + "}",
		} {
			deploy(1, secret(mistyped))
		}
		for _, flag := range []string{"--tree", "--status"} {
			output.WriteString(e.Kapp("inspect", "-a", "app", flag, format).Output)
		}
		output.WriteString(e.Kubectl("get", "configmaps,events", "-o", "yaml"))
		output.WriteString(e.Kubectl("get", "secrets", "-o", "jsonpath={.items[*].metadata}"))
		output.WriteString(e.Kapp("delete", "-a", "app", "-y", "-c", format).Output)
	}
	for _, form := range []string{marker, base64.StdEncoding.EncodeToString([]byte(marker[:15]))} {
		if i := strings.Index(output.String(), form); i >= 0 {
			t.Errorf("the marker escaped: %s", output.String()[max(0, i-400):i+len(form)])
		}
	}
}

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	e := New(t)
	const escape = `\e]0;title\a\e[2J`
	role := fmt.Sprintf("apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: \"r%s\", annotations: {note: \"%[1]s\"}}\n", escape)
	output := e.Deploy(role, "-c", "--diff-changes-yaml").Run().Exits(0).Output + e.Kapp("inspect", "-a", "app").Output +
		e.Deploy(strings.Replace(role, "Role", `"Role`+escape+`"`, 1)).Run().Exits(1).Output
	if strings.ContainsAny(output, "\x1b\a") {
		t.Errorf("raw control characters in %q", output)
	}
}
