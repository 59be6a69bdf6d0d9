package ready

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func withRule(t *testing.T, rule string) Checker {
	t.Helper()
	document := parse(t, "kapp.k14s.io/v1alpha1 Config", "waitRules: [{resourceMatchers: [{allMatcher: {}}], "+rule+"}]")
	cfg, _, findings := config.Extract([]*object.Object{document})
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	return Checker{Config: cfg}
}

func TestConditionMatchers(t *testing.T) {
	checker := withRule(t, `supportsObservedGeneration: true, conditionMatchers: [
		{type: Ready, status: 'True', success: true}, {type: Broken, status: 'True', failure: true},
		{type: Usable, status: 'True', unblockChanges: true}, {type: Synced, status: 'True', success: true, supportsObservedGeneration: true}]`)
	synced := func(generation string) string {
		return "metadata: {generation: 2}, status: {observedGeneration: 2, conditions: [{type: Usable, status: 'True'}, " +
			"{type: Synced, status: 'True', observedGeneration: " + generation + "}]}"
	}
	verify(t, checker, Wait{}, []example{
		{"unobserved", widget, unobserved, awaitsSecond},
		{"no match", widget, conditions("Ready=False"), waiting("No failing or successful conditions found")},
		{"success", widget, conditions("Ready=True"), done("Encountered successful condition Ready == True: Why (message: text)")},
		{"failure wins", widget, conditions("Ready=True", "Broken=True"), failed("Encountered failure condition Broken == True: Why (message: text)")},
		{"unblocks", widget, conditions("Usable=True"),
			State{Phase: Ongoing, Unblocks: true, Message: "Allowing blocked changes to proceed: Encountered condition Usable == True: Why"}},
		{"a stale condition does not unblock", widget, synced("1"), awaitsSecond},
		{"current condition", widget, synced("2"), done("Encountered successful condition Synced == True:  (message: )")},
		{"replaces the built-in check", job, conditions("Complete=True"), waiting("No failing or successful conditions found")},
		{"terminating", widget, terminating + conditions("Ready=True"), waiting("Deleting")},
	})
}

func TestConditionTimeoutNeedsAnUnbrokenMatch(t *testing.T) {
	checker := withRule(t, "conditionMatchers: [{type: Ready, status: 'False', failure: true, timeout: 1m}]")
	memory := &Memory{}
	matching := func(remaining int) State {
		return State{Phase: Ongoing, Message: "Ready: Why (message: text)", Recheck: time.Duration(remaining) * time.Second}
	}
	for _, step := range []struct {
		second    int
		condition string
		want      State
	}{
		{0, "Ready=False", matching(60)},
		{50, "Ready=False", matching(10)},
		{55, "Ready=Unknown", waiting("No failing or successful conditions found")},
		{70, "Ready=False", matching(60)},
		{130, "Ready=False", failed("Encountered failure condition Ready == False: Why (message: text) continuously for 1m duration")},
	} {
		got := checker.Check(parse(t, widget, conditions(step.condition)), Wait{Now: noon.Add(time.Duration(step.second) * time.Second), Memory: memory})
		if got != step.want {
			t.Errorf("after %d s: got %+v, want %+v", step.second, got, step.want)
		}
	}
}

func TestScript(t *testing.T) {
	checker := withRule(t, "ytt: {funcContractV1: {resource.star: "+strconv.Quote(`
def is_done(resource):
  s = resource.status.step
  return {"done": s in ["good", "bad"], "successful": s == "good", "unblockChanges": s == "usable", "message": s}
end`)+"}}")
	verify(t, checker, Wait{}, []example{
		{"success", widget, "status: {step: good}", done("good")},
		{"failure", widget, "status: {step: bad}", failed("bad")},
		{"ongoing", widget, "status: {step: busy}", waiting("busy")},
		{"unblocks", widget, "status: {step: usable}", State{Phase: Ongoing, Unblocks: true, Message: "Allowing blocked changes to proceed: usable"}},
	})
	bare := parse(t, widget, "")
	if state := checker.Check(bare, Wait{}); state.Phase != Failed || !strings.Contains(state.Message, "status") {
		t.Errorf("a missing attribute gave %+v", state)
	}
	if !checker.Running(bare) {
		t.Error("an instance that the script cannot judge would be pruned")
	}
}
