//go:build unix

package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

// lockContender is an app of Secrets that all tell which side wrote them. Only one name is common to both sides.
func lockContender(side string) string {
	var manifest strings.Builder
	for _, name := range []string{side + "-1", side + "-2", "shared"} {
		fmt.Fprintf(&manifest, "---\n{apiVersion: v1, kind: Secret, metadata: {name: %s, labels: {side: %s}}}\n", name, side)
	}
	return manifest.String()
}

// lockWinner returns the side whose Secrets, all of them and no others, are live.
func lockWinner(e *Env) string {
	e.T.Helper()
	live := e.Kubectl("get", "secrets", "-l", "kapp.k14s.io/app", "-o", "jsonpath={range .items[*]}{.metadata.name}={.metadata.labels.side} {end}")
	side, _, _ := strings.Cut(live, "-")
	if want := fmt.Sprintf("%[1]s-1=%[1]s %[1]s-2=%[1]s shared=%[1]s", side); strings.TrimSpace(live) != want {
		e.T.Fatalf("the Secrets are a mixture: %s", live)
	}
	return side
}

// startLockHolder starts a deploy that keeps the lock until the test finishes its Job.
func startLockHolder(e *Env, manifest string) *Process {
	holder := e.Deploy(documents(manifest, jobYAML("slow", "hold", inGroup("slow")))).Start()
	e.Eventually("the holder has made its Job", func() bool { return e.Exists("job/slow") })
	return holder
}

func TestLockMakesASecondDeployWait(t *testing.T) {
	e := New(t)
	holder := startLockHolder(e, lockContender("a"))
	other := e.Restricted(Allow("get,list,create,update,delete", "configmaps,secrets,jobs.batch"))
	waiter := other.Deploy(lockContender("b")).Start().Await("is locked by deploy by ")
	other.Deploy(lockContender("b"), "--diff-run").Run().Exits(0).Contains("is locked by")
	other.WantWrites()

	e.FinishJob("slow", true)
	pid := holder.Wait().Exits(0).State.Pid()
	waiter.Wait().Exits(0).Contains(fmt.Sprintf("(pid %d)", pid))
	if side := lockWinner(e); side != "b" || e.Exists("job/slow") {
		t.Errorf("side %s is live, and the first deploy's Job: %t", side, e.Exists("job/slow"))
	}
	e.WantField("configmap/app", lockPath, "")
}

func TestLockOfAKilledDeployIsTakenOver(t *testing.T) {
	e := New(t)
	holder := startLockHolder(e, lockContender("a"))
	e.Eventually("the change is in the history", func() bool { return len(e.Names("configmaps", "-l", "kapp.k14s.io/is-app-change")) == 1 })
	holder.Signal(syscall.SIGKILL).Wait()

	e.Deploy(lockContender("b")).Run().Exits(0).Contains("is locked by")
	if side := lockWinner(e); side != "b" {
		t.Errorf("side %s is live", side)
	}
	e.WantField("configmap/app", lockPath, "")
	if outcomes := strings.Fields(e.Kapp("app-change", "list", "-a", "app", "--column", "successful").Stdout); !slices.Equal(outcomes, []string{"true", "false"}) {
		t.Errorf("the history reads %q", outcomes)
	}
}

func TestLockStopsAHolderThatWasFrozen(t *testing.T) {
	e := New(t)
	frozen := startLockHolder(e, header("v1", "Secret", "late", []string{afterGroup("slow")}))
	frozen.Signal(syscall.SIGSTOP)
	e.FinishJob("slow", true)

	e.Deploy(lockContender("b")).Run().Exits(0)
	frozen.Signal(syscall.SIGCONT).Wait().Exits(1).Contains("lost the app's lock")
	lockWinner(e)
	e.WantField("configmap/app", lockPath, "")
}

func TestLockIsNotHeldAtThePrompt(t *testing.T) {
	e := New(t)
	e.Deploy(lockContender("a")).Run().Exits(0)
	asking := e.Deploy(lockContender("b"), "--yes=false").Start().Await("Continue?")
	e.Deploy(lockContender("c")).Run().Exits(0).Lacks("is locked by")

	// What was approved is no longer what would be done.
	asking.Answer("Continue?", "y").Wait().Exits(1)
	if side := lockWinner(e); side != "c" {
		t.Errorf("side %s is live", side)
	}
	e.WantField("configmap/app", lockPath, "")
}

func TestLockSettlesRaces(t *testing.T) {
	e := New(t)
	for round := range 20 {
		// Every fourth race is between two first deploys, and every eighth they want different names for the record.
		if round%4 == 0 {
			e.Kapp("delete", "-a", "app", "-y")
		}
		sides := []string{fmt.Sprint("a", round), fmt.Sprint("b", round)}
		first := e.Deploy(lockContender(sides[0])).Start()
		second := e.Deploy(lockContender(sides[1])).Env(fmt.Sprint("KAPP_FQ_CONFIGMAP_NAMES=", round%8 == 0)).Start()
		first.Wait().Exits(0)
		second.Wait().Exits(0)
		records := e.Names("configmaps", "-l", "kapp.k14s.io/is-app")
		if side := lockWinner(e); !slices.Contains(sides, side) || len(records) != 1 {
			t.Fatalf("round %d left side %s and the records %q", round, side, records)
		}
	}
}

func TestLockKeepsDeleteAndDeployApart(t *testing.T) {
	e := New(t)
	holder := startLockHolder(e, lockContender("a"))
	deleter := e.Command("delete", "-a", "app", "-y").Start().Await("is locked by deploy by ")
	e.FinishJob("slow", true)
	holder.Wait().Exits(0)
	deleter.Wait().Exits(0)
	if left := e.Names("secrets,jobs,configmaps", "--field-selector", "metadata.name!=kube-root-ca.crt"); len(left) > 0 {
		t.Fatalf("the delete left %q", left)
	}

	for round := range 5 {
		e.Deploy(lockContender("a")).Run().Exits(0)
		deployer, deleter := e.Deploy(lockContender("b")).Start(), e.Command("delete", "-a", "app", "-y").Start()
		deployer.Wait().Exits(0)
		deleter.Wait().Exits(0)
		if e.Exists("configmap/app") {
			if side := lockWinner(e); side != "b" {
				t.Fatalf("round %d left side %s", round, side)
			}
		} else if left := e.Names("secrets"); len(left) > 0 {
			t.Fatalf("round %d left %q without a record", round, left)
		}
	}
}

// A whole rival deploy fits between any two requests that a deploy makes before it has the lock.
func TestLockReplansWhenOvertakenWhilePlanning(t *testing.T) {
	t.Parallel()
	onSecrets := func(verb string) func(testcluster.Call) bool {
		return func(call testcluster.Call) bool { return call.Resource == "secrets" && call.Verb == verb }
	}
	for name, test := range map[string]struct {
		first bool
		at    func(testcluster.Call) bool
	}{
		"first deploy at its lookups": {first: true, at: onSecrets("get")},
		"first deploy at its record":  {first: true, at: testcluster.Matching("create", "configmaps", "app")},
		"upgrade at its list":         {at: onSecrets("list")},
		"upgrade at its lookups":      {at: onSecrets("get")},
		"upgrade at its dry runs":     {at: func(call testcluster.Call) bool { return call.DryRun }},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			if !test.first {
				e.Deploy(lockContender("old")).Run().Exits(0)
			}
			proxied, proxy := e.Proxied()
			held, release := context.WithCancel(t.Context())
			defer release()
			var reached atomic.Bool
			proxy.Add(testcluster.Rule{Match: test.at, Times: testcluster.Always, Before: func(testcluster.Call) {
				reached.Store(true)
				<-held.Done()
			}})
			slow := proxied.Deploy(lockContender("b")).Start()
			e.Eventually("the deploy has got that far", reached.Load)
			e.Deploy(lockContender("a") + "---\n{apiVersion: v1, kind: Secret, metadata: {name: b-1}}").Run().Exits(0)
			release()
			slow.Wait().Exits(0)
			if side := lockWinner(e); side != "b" {
				t.Errorf("side %s is live", side)
			}
		})
	}
}
