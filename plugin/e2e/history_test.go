//go:build unix

package e2e

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

// revisionSecrets returns the names of the Secrets that hold revisions.
func revisionSecrets(e *Env, flags ...string) []string {
	return e.Names("secrets", append([]string{"-l", "kapp.k14s.io/revision-of"}, flags...)...)
}

// rowsIn returns the rows of the first table of --json output.
func rowsIn(e *Env, result Result) []map[string]string {
	e.T.Helper()
	var document struct {
		Tables []struct{ Rows []map[string]string }
	}
	e.Must(json.Unmarshal([]byte(result.Stdout), &document))
	return document.Tables[0].Rows
}

// wantHistory takes each revision as "NUMBER OUTCOME ACTION", newest first.
func wantHistory(e *Env, app string, want ...string) {
	e.T.Helper()
	var got []string
	for _, row := range rowsIn(e, e.Kapp("history", "-a", app, "--json")) {
		got = append(got, row["revision"]+" "+row["outcome"]+" "+row["action"])
	}
	if !slices.Equal(got, want) {
		e.T.Fatalf("history is %q, want %q", got, want)
	}
}

func passwordYAML(password string) string {
	return header("v1", "Secret", "login", nil) + fmt.Sprintf("stringData: {password: %q}\n", password)
}

func TestHistoryShowsWhoAndWithWhatOutcome(t *testing.T) {
	e := New(t)
	e.Deploy(configMapYAML("a", "1")).Run().Exits(0)
	e.Deploy(documents(configMapYAML("a", "2"), jobYAML("check", "fail"))).Run().Exits(1)
	wantHistory(e, "app", "2 failed deploy", "1 succeeded deploy")

	user := e.Command("auth", "whoami", "-o", "jsonpath={.status.userInfo.username}").Named("kubectl").Run().Exits(0).Stdout
	for _, row := range rowsIn(e, e.Kapp("history", "-a", "app", "--json", "--column", "user,started_at,finished_at")) {
		if row["user"] != user || row["started_at"] == "" || row["finished_at"] == "" {
			t.Errorf("got %v, want user %q and both times", row, user)
		}
	}
	e.Kapp("inspect", "-a", "app").Lacks("kapp-revision")
	e.Run("history", "-a", "absent").Exits(1).Contains("does not exist")

	e.Kapp("delete", "-a", "app", "-y")
	if left := revisionSecrets(e); len(left) > 0 {
		t.Errorf("delete left %v", left)
	}
}

func TestHistoryCostsAnUnchangedDeployNothing(t *testing.T) {
	e := New(t)
	e.Deploy(configMapYAML("a", "1")).Run().Exits(0)
	e.Mark()
	e.Deploy(configMapYAML("a", "1")).Run().Exits(0)
	e.WantWrites()
	if requests := append(e.Requests().With("secrets"), e.Requests().With("selfsubject")...); len(requests) > 0 {
		t.Errorf("an unchanged deploy sent %v", requests.Strings())
	}
}

func TestHistoryKeepsTheLastTen(t *testing.T) {
	e := New(t)
	var want []string
	for number := 1; number <= 12; number++ {
		e.Deploy(configMapYAML("a", fmt.Sprint(number))).Run().Exits(0)
		want = slices.Insert(want, 0, fmt.Sprint(number, " succeeded deploy"))
	}
	wantHistory(e, "app", want[:10]...)
	e.Run("rollback", "-a", "app", "-y", "--to", "2").Exits(1).Contains("no such revision; choose from 12, 11")
	e.Kapp("rollback", "-a", "app", "-y", "--to", "3")
	e.WantField("configmap/a", ".data.value", "3")
}

func TestHistoryOfALargeIncompressibleApp(t *testing.T) {
	e := New(t)
	random := rand.NewChaCha8([32]byte{})
	large := func() (manifest, first string) {
		var manifests []string
		for i := range 8 {
			data := make([]byte, 5<<20/8)
			_, _ = random.Read(data)
			text := base64.StdEncoding.EncodeToString(data)
			manifests = append(manifests, header("v1", "ConfigMap", fmt.Sprint("blob-", i), nil)+"binaryData: {value: "+text+"}\n")
			if i == 0 {
				first = text
			}
		}
		return documents(manifests...), first
	}
	one, value := large()
	two, _ := large()
	e.Deploy(one).Run().Exits(0).Lacks("history")
	if parts := revisionSecrets(e); len(parts) < 6 {
		t.Fatalf("5 MiB are in %v", parts)
	}
	e.Deploy(two).Run().Exits(0)
	e.Kapp("rollback", "-a", "app", "-y")
	if e.Field("configmap/blob-0", ".binaryData.value") != value {
		t.Error("the first content did not come back")
	}
	e.Kapp("drift", "-a", "app")

	e.Kubectl("delete", "secret", revisionSecrets(e)[2])
	e.Run("rollback", "-a", "app", "-y", "--to", "1").Exits(1).Contains("some of its Secrets are missing")
	e.Kapp("delete", "-a", "app", "-y")
	if left := revisionSecrets(e); len(left) > 0 {
		t.Errorf("delete left %v", left)
	}
}

func TestHistoryIsOffWithoutSecrets(t *testing.T) {
	for name, secretVerbs := range map[string]string{"none": "watch", "read-only": "read"} {
		t.Run(name, func(t *testing.T) {
			e := New(t).Restricted(Allow("read,write", "configmaps,pods"), Allow(secretVerbs, "secrets"))
			result := e.Deploy(configMapYAML("a", "1")).Run().Exits(0)
			if strings.Count(result.Output, "history") != 1 || !strings.Contains(result.Stderr, "history is off") {
				t.Errorf("want one note that history is off:\n%s", result.Output)
			}
			e.Run("rollback", "-a", "app", "-y").Exits(1)
			e.Run("drift", "-a", "app").Exits(1)
			e.Kapp("delete", "-a", "app", "-y")
			if e.Exists("configmap/app") {
				t.Error("the record is still there")
			}
		})
	}
}

func TestHistoryFollowsTheApp(t *testing.T) {
	e := New(t)
	other := e.CreateNamespace("$NS-other")
	e.Deploy(configMapYAML("a", "1")).Run().Exits(0)
	e.Deploy(configMapYAML("a", "2"), "-a", "second", "--prev-app", "app").Run().Exits(0)
	e.Kapp("rename", "-a", "second", "--new-name", "third", "-y")
	wantHistory(e, "third", "2 succeeded deploy", "1 succeeded deploy")

	e.Kapp("rename", "-a", "third", "--new-namespace", other, "-y")
	if left := revisionSecrets(e); len(left) > 0 {
		t.Errorf("the move left %v", left)
	}
	e.Kapp("rollback", "-a", "third", "-n", other, "-y")
	e.WantField("configmap/a", ".data.value", "1")
}

func TestHistoryOfAKilledDeploy(t *testing.T) {
	e := New(t)
	e.Deploy(configMapYAML("a", "1")).Run().Exits(0)
	deploy := e.Deploy(documents(configMapYAML("a", "2"), jobYAML("slow", "hold"))).Start()
	e.Eventually("the revision is stored", func() bool { return len(revisionSecrets(e)) == 2 && e.Exists("job/slow") })
	wantHistory(e, "app", "2 running deploy", "1 succeeded deploy")
	deploy.Signal(syscall.SIGKILL).Wait()

	e.Kapp("rollback", "-a", "app", "-y")
	e.WantField("configmap/a", ".data.value", "1")
	wantHistory(e, "app", "3 succeeded rollback to 1", "2 interrupted deploy", "1 succeeded deploy")
}

func TestHistoryIsNotForeignToItsNamespace(t *testing.T) {
	e := New(t)
	home := []string{"-n", "$NS-home"}
	e.Deploy(documents(namespaceYAML("$NS-home"), configMapYAML("a", "1")), home...).Run().Exits(0)
	if len(revisionSecrets(e, home...)) != 1 {
		t.Fatal("no revision was stored")
	}
	e.Kapp("delete", "-a", "app", "-n", "$NS-home", "--diff-run").Lacks("kapp-revision")
}

func TestHistoryLeaksNothingWhenKilledBetweenParts(t *testing.T) {
	noise := make([]byte, 400<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	twoParts := header("v1", "ConfigMap", "a", nil) + "binaryData: {value: " + base64.StdEncoding.EncodeToString(noise) + "}\n"
	// killAtSecondPart lets one of a revision's two Secrets be written and not the other.
	killAtSecondPart := func(e *Env, verb string, command func(*Env) *Command) {
		proxied, proxy := e.Proxied()
		held, release := context.WithCancel(e.T.Context())
		defer release()
		proxy.Add(testcluster.Rule{
			Match: func(call testcluster.Call) bool { return call.Verb == verb && call.Resource == "secrets" },
			Nth:   2, Times: testcluster.Always, Before: func(testcluster.Call) { <-held.Done() }, Fault: testcluster.Refused,
		})
		process := command(proxied).Start()
		e.Eventually("one part is written", func() bool { return len(revisionSecrets(e)) == 1 })
		process.Signal(syscall.SIGKILL).Wait()
	}
	t.Run("deploy", func(t *testing.T) {
		e := New(t)
		killAtSecondPart(e, "create", func(e *Env) *Command { return e.Deploy(twoParts) })
		e.Deploy(configMapYAML("a", "2")).Run().Exits(0)
		wantHistory(e, "app", "2 succeeded deploy")
	})
	t.Run("delete", func(t *testing.T) {
		e := New(t)
		e.Deploy(twoParts).Run().Exits(0)
		killAtSecondPart(e, "delete", func(e *Env) *Command { return e.Command("delete", "-a", "app", "-y") })
		e.Kapp("delete", "-a", "app", "-y")
		if left := revisionSecrets(e); len(left) > 0 {
			t.Errorf("delete left %v", left)
		}
	})
}

func TestHistoryDownloadsNoOtherSecret(t *testing.T) {
	e := New(t)
	const size = 100 << 10
	e.Kubectl("create", "secret", "generic", "other", "--from-file", e.File("value", strings.Repeat("x", size)))
	proxied, proxy := e.Proxied()
	proxied.Deploy(configMapYAML("a", "1")).Run().Exits(0)
	proxied.Deploy(configMapYAML("a", "2")).Run().Exits(0)
	proxied.Kapp("rollback", "-a", "app", "-y")
	proxied.Kapp("drift", "-a", "app")
	proxied.Kapp("delete", "-a", "app", "-y")
	var downloaded int64
	for _, call := range proxy.Calls() {
		if call.Resource == "secrets" {
			downloaded += call.Downloaded
		}
	}
	if downloaded == 0 || downloaded >= size {
		t.Errorf("%d bytes of Secrets were downloaded", downloaded)
	}
}
