package app

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectlkapp/kubectl-kapp/shared/record"
	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

func isWrite(call testcluster.Call) bool { return call.IsWrite() }

func TestLostResponsesChangeNothing(t *testing.T) {
	t.Parallel()
	// Two deploys make four writes each, and the delete one, one for each change, and one.
	for nth := 1; nth <= 12; nth++ {
		t.Run(fmt.Sprint("write ", nth), func(t *testing.T) {
			f := setUp(t)
			f.proxy.Add(testcluster.Rule{Match: isWrite, Nth: nth, Fault: testcluster.LostResponse})
			f.run(f.open("shop"), deploying())
			f.run(f.open("shop"), deploying())
			f.wantRecords("shop")
			f.wantHistory("shop", "ok ok")
			f.must(f.begin(f.open("shop"), Opening{Change: &record.Change{}}).Remove(t.Context()))
			f.wantRecords()
		})
	}
}

func TestOnlyOneFirstDeployWins(t *testing.T) {
	f := setUp(t)
	for round := range 10 {
		name := fmt.Sprint("shop-", round)
		rivals := []*App{f.open(name), f.open(name)}
		rivals[1].ref.Suffixed = round%2 == 0
		errs := make([]error, len(rivals))
		var running sync.WaitGroup
		for i, a := range rivals {
			running.Go(func() {
				var s *Session
				if s, errs[i] = Begin(t.Context(), a, deploying()); errs[i] == nil {
					_, errs[i] = s.Finish(t.Context(), succeeded)
				}
			})
		}
		running.Wait()
		if (errs[0] == nil) == (errs[1] == nil) || !errors.Is(errors.Join(errs...), ErrStale) {
			t.Fatalf("round %d ended with %v", round, errs)
		}
		f.wantHistory(name, "ok")
		f.must(f.begin(f.open(name), Opening{}).Remove(t.Context()))
		f.wantRecords()
	}
}

func TestOnlyAnotherRunMakesAPlanStale(t *testing.T) {
	f := setUp(t)
	f.run(f.open("shop"), deploying())
	first, second := f.open("shop"), f.open("shop")
	f.tamper("shop", func(cm *corev1.ConfigMap) { cm.Labels["audited"] = "yes" })
	f.run(first, deploying())
	if _, err := Begin(t.Context(), second, deploying()); !errors.Is(err, ErrStale) || f.stored("shop").Labels["audited"] != "yes" {
		t.Errorf("Begin: %v; the labels are %q", err, f.stored("shop").Labels)
	}
	f.wantRecords("shop")
}

func TestRenewedLockIsRespected(t *testing.T) {
	f := setUp(t)
	s := f.begin(f.open("shop"), deploying())
	opened := f.stored("shop")
	f.proxy.Add(testcluster.Rule{Match: testcluster.Matching("update", "", "shop"), Fault: testcluster.LostResponse})

	waiter := f.another().open("shop")
	briefly, cancel := context.WithTimeout(t.Context(), abandonedAfter+renewEvery)
	defer cancel()
	var holders []string
	_, err := AwaitUnlocked(briefly, waiter, Waiter{OnWait: func(holder string) { holders = append(holders, holder) }})
	if !errors.Is(err, context.DeadlineExceeded) || len(holders) != 1 || !strings.HasPrefix(holders[0], "deploy by ") {
		t.Errorf("waited for %q: %v", holders, err)
	}
	if renewed := f.stored("shop"); renewed.Data[record.KeySpec] != opened.Data[record.KeySpec] || renewed.ResourceVersion == opened.ResourceVersion {
		t.Errorf("renewals turned %v into %v", opened, renewed)
	}

	_, err = s.Gate(t.Context())
	f.must(err)
	_, err = s.Finish(t.Context(), succeeded)
	f.must(err)
	waiter, err = AwaitUnlocked(t.Context(), waiter, Waiter{})
	f.must(err)
	f.run(waiter, deploying())
	f.wantHistory("shop", "ok ok")
}

func TestHolderThatIsCutOffPausesAndThenStops(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	s := f.begin(f.open("shop"), deploying())
	s.history.wait()
	f.proxy.Close()

	other := f.another()
	waiter, err := AwaitUnlocked(ctx, other.open("shop"), Waiter{})
	f.must(err)
	other.wantHistory("shop", "failed")
	next := other.begin(waiter, deploying())

	briefly, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	if _, err := s.Gate(briefly); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("with its renewal overdue, Gate = %v", err)
	}
	f.must(f.proxy.Listen())
	held, stop := s.WhileHeld(ctx)
	defer stop()
	<-held.Done()
	f.wantError(context.Cause(held), "now held by deploy")
	if _, err := s.Finish(ctx, succeeded); !errors.Is(err, ErrLockLost) {
		t.Errorf("Finish = %v", err)
	}

	_, err = next.Finish(ctx, succeeded)
	f.must(err)
	f.wantRecords("shop")
	f.wantHistory("shop", "ok failed")
}

func TestInterruptDuringTheOpeningWriteStillUnlocks(t *testing.T) {
	f := setUp(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	f.proxy.Add(testcluster.Rule{Match: isWrite, After: func(testcluster.Call) { interrupt() }})
	s, err := Begin(ctx, f.open("shop"), deploying())
	f.must(err)
	_, err = s.Finish(t.Context(), failed)
	f.must(err)
	f.wantRecords("shop")
	f.wantHistory("shop", "failed")
}
