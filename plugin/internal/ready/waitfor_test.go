package ready

import (
	"strconv"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func waitingFor(goal string) string {
	return "metadata: {generation: 2, annotations: {" + object.AnnotationWaitFor + ": " + strconv.Quote(goal) + "}}, "
}

func TestWaitFor(t *testing.T) {
	const filter = `{.status.conditions[?(@.type=="Ready")].status}`
	verify(t, Checker{}, Wait{}, []example{
		{"absent", widget, waitingFor("condition=Ready"), waiting("Condition Ready is not set")},
		{"false", widget, waitingFor("condition=Ready") + conditions("Ready=False"), waiting("Condition Ready is not True (False)")},
		{"any case", widget, waitingFor("condition=ready=false") + conditions("Ready=False"), done("")},
		{"stale status", widget, waitingFor("condition=Ready") + "status: {observedGeneration: 1, conditions: [{type: Ready, status: 'True'}]}", awaitsSecond},
		{"stale condition", widget, waitingFor("condition=Ready") + "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}", awaitsSecond},
		{"a real failure still fails", job, waitingFor("condition=Complete") + conditions("Failed=True"), failed("Failed with reason Why: text")},
		{"unless it is the goal", job, waitingFor("condition=Failed") + conditions("Failed=True"), done("")},
		{"replaces the built-in check", job, waitingFor("jsonpath={.status.active}=1") + "status: {active: 1}", done("")},
		{"other value", widget, waitingFor("jsonpath={.status.phase}=Bound") + "status: {phase: Lost}", waiting("Waiting for {.status.phase} to be Bound")},
		{"quoted", widget, waitingFor("jsonpath='{.status.phase}'=Bound") + "status: {phase: Bound}", done("")},
		{"relaxed", widget, waitingFor("jsonpath=status.up=true") + "status: {up: true}", done("")},
		{"filter", widget, waitingFor("jsonpath="+filter+"=True") + conditions("Other=False", "Ready=True"), done("")},
		{"any value", widget, waitingFor("jsonpath={.status.ips}") + "status: {ips: [a]}", done("")},
		{"null", widget, waitingFor("jsonpath={.status.ips}") + "status: {ips: null}", waiting("Waiting for {.status.ips} to be set")},
		{"short list", widget, waitingFor("jsonpath={.status.ips[0]}") + "status: {ips: []}", waiting("Waiting for {.status.ips[0]} to be set")},
	})
	verify(t, Checker{}, Wait{Manifest: parse(t, widget, waitingFor("condition=Ready"))}, []example{
		{"the manifest's wins", widget, waitingFor("condition=Other") + conditions("Ready=True"), done("")},
	})
}

func TestValidate(t *testing.T) {
	for goal, valid := range map[string]bool{
		"condition=Ready": true, "condition=Ready=False": true, "jsonpath={.a}": true, "jsonpath={.a}=b=c": true,
		"": false, "Ready": false, "delete": false, "condition=": false, "condition=Ready=": false,
		"jsonpath=": false, "jsonpath={.a}=": false, "jsonpath={.a[}": false, "jsonpath={.a}{.b}": false,
	} {
		if findings := Validate(parse(t, widget, waitingFor(goal))); (len(findings) == 0) != valid {
			t.Errorf("%q gave %v", goal, findings)
		}
	}
}
