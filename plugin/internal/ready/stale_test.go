package ready

import (
	"strings"
	"testing"
	"time"
)

func TestStaleFailures(t *testing.T) {
	stalled := func(clock, more string) string {
		at := "'2025-03-01T" + clock + "Z'"
		return "spec: {progressDeadlineSeconds: 10}, status: {conditions: [{type: Progressing, status: 'False', lastTransitionTime: " + at + "}, " + more + "]}"
	}
	custom := func(fields string) string {
		return "status: {conditions: [{type: Stalled, status: 'True', " + fields + "}]}"
	}
	const refused = "{type: ReplicaFailure, status: 'True'}"
	const old = "lastTransitionTime: '2025-03-01T11:00:00Z'"

	for name, c := range map[string]struct {
		kind, before string
		// now is empty if the object is as before.
		now  string
		want time.Duration
	}{
		"a deadline that has just passed": {deployment, stalled("11:59:55", ""), "", 30 * time.Second},
		"an old deadline":                 {deployment, stalled("01:00:00", ""), "", longestRecovery},
		"refused pods":                    {deployment, stalled("01:00:00", refused), "", replicaSetBackoff},
		"pods that were refused already":  {deployment, "spec: {progressDeadlineSeconds: 10}, status: {conditions: [" + refused + "]}", stalled("12:00:00", refused), 20 * time.Second},
		"a server whose clock is ahead":   {deployment, stalled("13:00:00", ""), "", 10 * time.Second},
		"kstatus":                         {widget, custom(old), "", longestRecovery},
		"no time given":                   {widget, custom(""), "", shortestRecovery},
		"a heartbeat":                     {widget, custom(old), custom(old + ", lastHeartbeatTime: x"), longestRecovery},
		"kapp-controller":                 {carvelApp, conditions("ReconcileFailed=True"), "", shortestRecovery},

		"a new deadline":    {deployment, stalled("11:00:00", ""), stalled("12:00:00", ""), 0},
		"no failure before": {widget, "", custom(""), 0},
		"a new message":     {widget, custom("message: a"), custom("message: b"), 0},
		"a new transition":  {widget, custom(old), custom("lastTransitionTime: '2025-03-01T12:00:00Z'"), 0},
		"a new generation":  {widget, custom("observedGeneration: 1"), custom("observedGeneration: 2"), 0},
		"a new object":      {widget, custom(""), "metadata: {uid: new}, " + custom(""), 0},
		"a failed Job":      {job, conditions("Failed=True"), "", 0},
		"a failed pod":      {pod, "status: {phase: Failed}", "", 0},
	} {
		t.Run(name, func(t *testing.T) {
			checker, before := Checker{CustomResources: true}, parse(t, c.kind, c.before)
			now := before
			if c.now != "" {
				now = parse(t, c.kind, c.now)
			}
			failure := checker.Check(now, Wait{Started: noon, Now: noon})
			if failure.Phase != Failed {
				t.Fatalf("with nothing changed, got %+v", failure)
			}
			if got := checker.Check(now, Wait{Started: noon, Now: noon, BeforeChanges: before}); got.Recheck != c.want || !strings.HasSuffix(got.Message, failure.Message) {
				t.Errorf("got %+v, want a wait of %s", got, c.want)
			}
			if got := checker.Check(now, Wait{Started: noon, Now: noon.Add(c.want), BeforeChanges: before}); got != failure {
				t.Errorf("after %s, got %+v", c.want, got)
			}
		})
	}
}
