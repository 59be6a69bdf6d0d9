//go:build unix

package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

func TestQueuedWritesDoNotStartAfterASignal(t *testing.T) {
	e, proxy := New(t).Proxied()
	var accounts []string
	for i := range 20 {
		accounts = append(accounts, header("v1", "ServiceAccount", fmt.Sprint("robot-", i), nil))
	}
	running := make(chan *Process, 1)
	proxy.Add(testcluster.Rule{
		Match:  testcluster.Matching("create", "serviceaccounts", ""),
		Before: func(testcluster.Call) { (<-running).Signal(syscall.SIGTERM) },
	})
	deploy := e.Deploy(documents(accounts...), "--kube-api-qps=5", "--kube-api-burst=1", "--existing-non-labeled-resources-check=false").Start()
	running <- deploy
	deploy.Wait().Exits(1).Contains("Interrupted")
	// The write that was under way ends, and a busy machine may deliver the signal late.
	if made := e.Names("serviceaccounts", "-l", "kapp.k14s.io/app"); len(made) == 0 || len(made) > len(accounts)/2 {
		t.Errorf("it created %q", made)
	}
	e.WantField("configmap/app", lockPath, "")
}

func TestWriteOfAFrozenHolderEndsBeforeItsLockIsTaken(t *testing.T) {
	e := New(t)
	var arrived, ended atomic.Bool
	admitWith(e, "", "serviceaccounts", func(ctx context.Context, request *admissionv1.AdmissionRequest) string {
		if request.Name == "late" {
			arrived.Store(true)
			<-ctx.Done()
			ended.Store(true)
		}
		return ""
	})
	frozen := e.Deploy(header("v1", "ServiceAccount", "late", nil)).Start()
	e.Eventually("the write is in admission", arrived.Load)
	frozen.Signal(syscall.SIGSTOP)

	e.Deploy(lockContender("b")).Run().Exits(0).Contains("is locked by")
	if !ended.Load() {
		t.Error("the write was still in flight when another deploy had the lock")
	}
	frozen.Signal(syscall.SIGCONT).Wait().Exits(1).Contains("lost the app's lock")
	if e.Exists("serviceaccount/late") {
		t.Error("the write landed")
	}
}

func TestSlowWriteLengthensTheLock(t *testing.T) {
	e, proxy := New(t).Proxied()
	stalled := make(chan struct{})
	defer close(stalled)
	create := testcluster.Matching("create", "serviceaccounts", "slow")
	proxy.Add(testcluster.Rule{Match: create, Before: func(testcluster.Call) { <-stalled }, Fault: testcluster.Refused})
	e.Deploy(header("v1", "ServiceAccount", "slow", nil)).Run().Exits(0).Contains("Retryable error")

	lengthened, attempts := false, 0
	for _, call := range proxy.Calls() {
		lengthened = lengthened || call.Name == "app" && strings.Contains(string(call.Body), `\"seconds\":`)
		if create(call) {
			attempts++
		}
		if attempts > 1 && !lengthened {
			t.Fatal("the write was sent again under the short lock")
		}
	}
}

func TestSlowRecordDoesNotHoldWritesBackForEver(t *testing.T) {
	e, proxy := New(t).Proxied()
	proxy.Add(testcluster.Rule{
		Match: func(call testcluster.Call) bool { return strings.Contains(string(call.Body), "kapp.k14s.io/lock\":\"") },
		// Each write of the lock is overdue when it returns.
		Times: testcluster.Always, Before: func(testcluster.Call) { time.Sleep(11 * time.Second) },
	})
	e.Deploy(header("v1", "ServiceAccount", "robot", nil)).Run().Exits(0)
	e.WantField("configmap/app", lockPath, "")
}

func TestObjectTakenDuringThePromptStaysWithItsApp(t *testing.T) {
	t.Parallel()
	const takeOver = "--dangerous-override-ownership-of-existing-resources"
	fallback := configMapYAML("shared", "ours", "create-strategy: fallback-on-update")
	for name, test := range map[string]struct {
		before, manifest string
		flags            []string
		code             int
		value            string
	}{
		"create":               {manifest: fallback, code: 1, value: "theirs"},
		"create with override": {manifest: fallback, flags: []string{takeOver}, value: "ours"},
		"update":               {before: configMapYAML("shared", "theirs"), manifest: configMapYAML("shared", "ours"), code: 1, value: "theirs"},
		"orphan":               {before: configMapYAML("shared", "ours", "delete-strategy: orphan"), manifest: configMapYAML("other", "1"), value: "theirs"},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			if test.before != "" {
				e.Deploy(test.before).Run().Exits(0)
			}
			asking := e.Deploy(test.manifest, append(test.flags, "--yes=false")...).Start().Await("Continue?")
			theirs := configMapYAML("shared", "theirs")
			e.Deploy(theirs, "-a", "rival", takeOver).Run().Exits(0)
			asking.Answer("Continue?", "y").Wait().Exits(test.code)
			e.WantField("configmap/shared", ".data.value", test.value)
			if test.value == "theirs" {
				settled(e, theirs, "-a", "rival")
			}
		})
	}
}

func TestExtremeLimitsWork(t *testing.T) {
	e := New(t)
	const most, longest = "9223372036854775807", "2562047h"
	for i, flags := range []string{
		"--apply-concurrency=N --wait-concurrency=N --existing-non-labeled-resources-check-concurrency=N --diff-context=N " +
			"--app-changes-max-to-keep=N --revisions-max-to-keep=N --max-deletes=N --kube-api-burst=N --kube-api-qps=1e38",
		"--apply-timeout=D --apply-check-interval=D --wait-timeout=D --wait-resource-timeout=D --wait-check-interval=D --request-timeout=D",
		"--apply-timeout=0s --apply-check-interval=0s --wait-check-interval=0s --kube-api-burst=0 --kube-api-qps=Inf --diff-context=-N",
	} {
		flags = strings.NewReplacer("N", most, "D", longest).Replace(flags)
		e.Deploy(deploymentYAML("web", fmt.Sprint("web:", i)), append(strings.Fields(flags), "-c")...).Run().Exits(0)
	}
	for _, flag := range []string{"--apply-concurrency=0", "--wait-concurrency=-1", "--apply-concurrency=" + most + "0", "--apply-check-interval=-1s", "--wait-timeout=-1s"} {
		name, _, _ := strings.Cut(flag, "=")
		e.Deploy(configMapYAML("settings", "1"), flag).Run().Exits(1).Contains(name, "expected")
	}
}

func TestZeroWaitIntervalStillPolls(t *testing.T) {
	e := New(t)
	limited := e.Restricted(Allow("read,write", "configmaps"), Allow("get", "secrets"))
	deploy := limited.Deploy(header("v1", "Secret", "external", []string{"exists: "}), "--wait-check-interval=0s").Start().Await("External resource")
	e.Eventually("it has looked several times", func() bool { return len(limited.Requests().With("get secrets/external")) > 5 })
	e.Kubectl("create", "secret", "generic", "external")
	deploy.Wait().Exits(0)
}
