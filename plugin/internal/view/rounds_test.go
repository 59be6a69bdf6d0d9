package view

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func manifest(kind, name string) *object.Object {
	return object.New(map[string]any{"apiVersion": "v1", "kind": kind, "metadata": map[string]any{"name": name, "namespace": "x"}})
}

func creation(name string) *plan.Change {
	o := manifest("Pod", name)
	return &plan.Change{Op: plan.Create, Wait: plan.WaitReconcile, Desired: o, After: o}
}

func released(changes ...*plan.Change) engine.Event { return engine.Released{Changes: changes} }
func applied(change *plan.Change) engine.Event      { return engine.Applied{Change: change} }

func observed(change *plan.Change, phase ready.Phase, message string, children ...engine.Child) engine.Event {
	return engine.Observed{Change: change, State: ready.State{Phase: phase, Message: message}, Children: children}
}

// transcript is the lines of a run that starts at 9:15.
type transcript struct {
	*rounds
	printed []string
}

func startRun(total int) *transcript {
	run := &transcript{rounds: newRounds(total)}
	run.tick(time.Date(2024, 3, 1, 9, 15, 0, 0, time.UTC))
	return run
}

func (r *transcript) send(events ...engine.Event) {
	for _, event := range events {
		r.printed = append(r.printed, r.handle(event)...)
	}
}

func (r *transcript) pass(d time.Duration) { r.printed = append(r.printed, r.tick(r.now.Add(d))...) }

// want checks the lines since it was last called.
func (r *transcript) want(t *testing.T, lines string) {
	t.Helper()
	wantText(t, strings.ReplaceAll(strings.Join(r.printed, "\n"), " (v1) namespace: x", ""), strings.TrimPrefix(lines, "\n"))
	r.printed = nil
}

func TestRoundsOfAnOrderedRun(t *testing.T) {
	a, b, c := creation("a"), creation("b"), creation("c")
	child := engine.Child{Object: manifest("Pod", "b-1"), State: ready.State{Phase: ready.Ongoing, Message: "Pending"}}
	run := startRun(3)
	run.send(released(a, b), applied(a), observed(a, ready.OK, ""), applied(b), observed(b, ready.Ongoing, "Waiting", child))
	run.want(t, `
9:15:00AM: ---- applying 2 changes [0/3 done] ----
9:15:00AM: create pod/a
9:15:00AM: create pod/b
9:15:00AM: ---- waiting on 2 changes [0/3 done] ----
9:15:00AM: ok: reconcile pod/a
9:15:00AM: ongoing: reconcile pod/b
9:15:00AM:  ^ Waiting
9:15:00AM:  L ongoing: waiting on pod/b-1
9:15:00AM:     ^ Pending`)
	run.pass(3 * time.Second)
	run.send(observed(b, ready.OK, "Done"), released(c), applied(c), observed(c, ready.OK, ""), engine.Finished{})
	run.want(t, `
9:15:03AM: ---- waiting on 1 changes [1/3 done] ----
9:15:03AM: ok: reconcile pod/b
9:15:03AM:  ^ Done
9:15:03AM: ---- applying 1 changes [2/3 done] ----
9:15:03AM: create pod/c
9:15:03AM: ---- waiting on 1 changes [2/3 done] ----
9:15:03AM: ok: reconcile pod/c
9:15:03AM: ---- applying complete [3/3 done] ----
9:15:03AM: ---- waiting complete [3/3 done] ----`)
}

func TestASlowWriteHoldsStatesOnlyBriefly(t *testing.T) {
	a, b := creation("a"), creation("b")
	run := startRun(2)
	run.send(released(a, b), applied(a), observed(a, ready.OK, ""))
	run.printed = nil
	run.pass(time.Second)
	run.want(t, "")
	run.pass(time.Second)
	run.want(t, "9:15:02AM: ---- waiting on 1 changes [0/2 done] ----\n9:15:02AM: ok: reconcile pod/a")
}

func TestWhatIsOngoingRepeatsEachMinute(t *testing.T) {
	a := creation("a")
	run := startRun(1)
	run.send(released(a), applied(a), observed(a, ready.Ongoing, ""))
	run.printed = nil
	run.pass(59 * time.Second)
	run.want(t, "")
	run.pass(time.Second)
	run.want(t, "9:16:00AM: ---- waiting on 1 changes [0/1 done] ----\n9:16:00AM: ongoing: reconcile pod/a")

	run.send(observed(a, ready.Failed, "Broken"), engine.Finished{Err: errors.New("failed")})
	run.want(t, "9:16:00AM: fail: reconcile pod/a\n9:16:00AM:  ^ Broken")
}

func TestARetriedWriteShowsOnceWithItsError(t *testing.T) {
	a := creation("a")
	retry := engine.Retrying{Change: a, Err: errors.New("webhook is away")}
	run := startRun(1)
	run.send(released(a), retry, retry, retry, applied(a))
	run.want(t, `
9:15:00AM: ---- applying 1 changes [0/1 done] ----
9:15:00AM: create pod/a
9:15:00AM:  ^ Retryable error: webhook is away
9:15:00AM: create pod/a`)
}

func TestNoChangesNoProgress(t *testing.T) {
	run := startRun(0)
	run.send(engine.Finished{})
	run.want(t, "")
}
