//go:build unix

package e2e

import (
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

const interruptPath = `.metadata.annotations.kapp\.k14s\.io/interrupt`

func TestRollbackInterruptsADeployThatHangs(t *testing.T) {
	e := New(t)
	e.Deploy(lockContender("a")).Run().Exits(0)
	holder := e.Deploy(documents(lockContender("b"), jobYAML("slow", "hold")), "--rollback-on-failure").Start()
	e.Eventually("the holder has made its Job", func() bool { return e.Exists("job/slow") })

	e.Kapp("rollback", "-a", "app", "-y", "--interrupt").Contains("asking it to stop", "Rolling back to revision 1")
	holder.Wait().Exits(1).Contains("Interrupted at the request of rollback by ", "job/slow").Lacks("rolling back")
	if side := lockWinner(e); side != "a" {
		t.Errorf("side %s is live", side)
	}
	e.WantField("configmap/app", lockPath, "")
	e.WantField("configmap/app", interruptPath, "")
	e.Kapp("history", "-a", "app", "--column", "outcome").InOrder("succeeded", "failed", "succeeded")
	e.Kapp("status", "-a", "app")
}

func TestRollbackInterruptsADeployWhoseWriteIsNotAnswered(t *testing.T) {
	e := New(t)
	e.Deploy(lockContender("a")).Run().Exits(0)
	proxied, proxy := e.Proxied()
	proxy.Add(testcluster.Rule{Match: testcluster.Matching("create", "jobs", ""), After: func(testcluster.Call) { <-t.Context().Done() }})
	holder := proxied.Deploy(documents(lockContender("b"), jobYAML("slow", "hold"))).Start()
	e.Eventually("the Job is stored", func() bool { return e.Exists("job/slow") })

	e.Kapp("rollback", "-a", "app", "-y", "--interrupt")
	holder.Wait().Exits(1).Contains("Interrupted at the request of rollback by ")
	if side := lockWinner(e); side != "a" || e.Exists("job/slow") {
		t.Errorf("side %s is live, and the interrupted deploy's Job: %t", side, e.Exists("job/slow"))
	}
}

func TestInterruptDuringFailureHooksRulesOutTheRollback(t *testing.T) {
	e := New(t)
	e.Deploy(lockContender("a")).Run().Exits(0)
	failing := documents(lockContender("b"), jobYAML("check", "fail", "hook: post-upgrade"), jobYAML("page", "hold", "hook: failure"))
	holder := e.Deploy(failing, "--rollback-on-failure").Start().Await("ongoing: reconcile job/page")
	e.Deploy(lockContender("c"), "--interrupt").Run().Exits(0)
	holder.Wait().Exits(1).Contains("Interrupted at the request of deploy by ", "The post-upgrade hook job/check failed").Lacks("rolling back")
}

func TestInterruptHasOneWinner(t *testing.T) {
	e := New(t)
	holder := startLockHolder(e, lockContender("a"))
	first, second := e.Deploy(lockContender("b"), "--interrupt").Start(), e.Deploy(lockContender("c"), "--interrupt").Start()
	holder.Wait().Exits(1).Contains("Interrupted at the request of deploy by ")
	codes := map[string]int{"b": first.Wait().Code, "c": second.Wait().Code}
	if side := lockWinner(e); side == "a" || codes[side] != 0 {
		t.Errorf("side %s is live, and the exit codes are %v", side, codes)
	}
}

func TestRollbackAlsoInterruptsTheDeployThatWasQueued(t *testing.T) {
	e := New(t)
	e.Deploy(lockContender("a")).Run().Exits(0)
	holder := startLockHolder(e, lockContender("b"))
	queued := e.Deploy(documents(lockContender("c"), jobYAML("slower", "hold"))).Start().Await("; waiting")
	rollback := e.Command("rollback", "-a", "app", "--interrupt").Start()
	holder.Wait().Exits(1)
	e.Eventually("the queued deploy has made its Job", func() bool { return e.Exists("job/slower") })

	// Its first plan may be older than that deploy, and then it asks again.
	rollback.Type("y\ny\n").Wait().Exits(0)
	queued.Wait().Exits(1).Contains("Interrupted at the request of rollback")
	if side := lockWinner(e); side != "a" {
		t.Errorf("side %s is live", side)
	}
}

func TestInterruptStopsNothingForACommandThatCannotGoOn(t *testing.T) {
	e := New(t)
	holder := startLockHolder(e, lockContender("a"))
	e.File("chart/Chart.yaml", "{apiVersion: v2, name: broken, version: 1.0.0}")
	e.File("chart/templates/all.yaml", `{{ fail "no" }}`)

	other := e.Restricted(Allow("*", "*.*"))
	other.Run("rollback", "-a", "app", "-y", "--interrupt").Exits(1).Contains("no earlier successful revision")
	other.Deploy("kind: [", "--interrupt").Run().Exits(1)
	other.Run("deploy", "-a", "app", "--chart", "chart", "-y", "--interrupt").Exits(1).Contains("all.yaml")
	other.Deploy(lockContender("b"), "--interrupt", "--diff-run").Run().Exits(0).Contains("stops nothing")
	other.Deploy(lockContender("b"), "--interrupt", "-a", "label:a=b").Run().Exits(1).Contains("--interrupt needs a lock")
	other.WantWrites()
	e.FinishJob("slow", true)
	holder.Wait().Exits(0)
}
