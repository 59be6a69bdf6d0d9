//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

// The soak test breaks one request of a create, an upgrade or a delete. Running
// again must then give what an undisturbed run gives.

func soakRelease(revision string) string {
	return documents(
		configMapYAML("settings", revision, "versioned", "num-versions: 1"),
		header("v1", "ServiceAccount", "only-in-"+revision, nil),
		jobYAML("migrate-", "migrate:"+revision, inGroup("migrations")),
		deploymentYAML("web", "web:"+revision, afterGroup("migrations")),
	)
}

type soakStep struct {
	name    string
	command func(*Env) *Command
}

func soakChart(image string) func(*Env) *Command {
	return func(e *Env) *Command {
		return deployChart(e, chartFolder(e, "1.0.0", shopTemplates), "--set", "image="+image)
	}
}

func soakDelete(e *Env) *Command { return e.Command("delete", "-a", "app", "-y") }

var (
	soakFiles = []soakStep{
		{"create", func(e *Env) *Command { return e.Deploy(soakRelease("1")) }},
		{"upgrade", func(e *Env) *Command { return e.Deploy(soakRelease("2")) }},
		{"delete", soakDelete},
	}
	soakWithHooks = []soakStep{{"create", soakChart("web:1")}, {"upgrade", soakChart("web:2")}, {"delete", soakDelete}}
)

var soakFaults = []struct {
	name  string
	fault testcluster.Fault
	kills bool
}{
	{"refused", testcluster.Refused, false},
	{"500", testcluster.ServerError, false},
	{"response lost", testcluster.LostResponse, false},
	{"killed before", testcluster.Refused, true},
	{"killed after", testcluster.LostResponse, true},
}

// soakState describes the app's objects, without generated names.
func soakState(e *Env) []string {
	listing := e.Kubectl("get", "configmaps,serviceaccounts,jobs,deployments", "-l", "kapp.k14s.io/app", "-o",
		`jsonpath={range .items[*]}{.kind}/{.metadata.name} {.data.value}{.spec.template.spec.containers[*].image}{"\n"}{end}`)
	state := strings.Split(regexp.MustCompile(`migrate-\w{5}`).ReplaceAllString(listing, "migrate-*"), "\n")
	slices.Sort(state)
	return state
}

// soakFinished reports whether a step's change is on record as done, though its process may have been killed since.
func soakFinished(e *Env, before string) bool {
	record := e.Get("configmap/app")
	if record == nil {
		return false
	}
	spec := e.Field("configmap/app", ".data.spec")
	return spec != before && strings.Contains(spec, `"successful":true`)
}

func TestSoak(t *testing.T) { soak(t, soakFiles) }

func TestSoakChart(t *testing.T) { soak(t, soakWithHooks) }

func soak(t *testing.T, soakSteps []soakStep) {
	e, proxy := New(t).Proxied()
	sample := rand.New(rand.NewPCG(5, 5))
	for step := range soakSteps {
		proxy.Reset()
		soakSteps[step].command(e).Run().Exits(0)
		want, calls := soakState(e), proxy.Calls()

		// The sample leans on writes, and the request after each.
		var writes []int
		for i, call := range calls {
			if call.IsWrite() {
				writes = append(writes, i+1, min(i+2, len(calls)))
			}
		}
		for fault := range soakFaults {
			positions := []int{writes[sample.IntN(len(writes))], 1 + sample.IntN(len(calls))}
			if os.Getenv("KAPP_SOAK") == "all" {
				positions = nil
				for nth := range calls {
					positions = append(positions, nth+1)
				}
			}
			for _, nth := range positions {
				t.Run(fmt.Sprintf("%s/%s/%d", soakSteps[step].name, soakFaults[fault].name, nth), func(t *testing.T) {
					disturb(t, soakSteps, step, fault, nth, want)
				})
			}
		}
	}
}

func disturb(t *testing.T, soakSteps []soakStep, step, fault, nth int, want []string) {
	direct := New(t)
	e, proxy := direct.Proxied()
	before := ""
	for _, earlier := range soakSteps[:step] {
		earlier.command(e).Run().Exits(0)
		before = e.Field("configmap/app", ".data.spec")
	}

	started := make(chan *Process, 1)
	process := sync.OnceValue(func() *Process { return <-started })
	rule := testcluster.Rule{Nth: nth, Fault: soakFaults[fault].fault}
	if kill := func(testcluster.Call) { process().Signal(os.Kill) }; soakFaults[fault].kills && rule.Fault == testcluster.Refused {
		rule.Before = kill
	} else if soakFaults[fault].kills {
		rule.After = kill
	}
	e.Mark()
	proxy.Reset()
	proxy.Add(rule)
	started <- soakSteps[step].command(e).Start()
	first := process().Wait()
	if !soakFaults[fault].kills {
		first.Exits(0) // One failed request is retried.
	}

	proxy.Reset()
	if first.Code != 0 && !soakFinished(e, before) {
		soakSteps[step].command(e).Run().Exits(0)
	}
	if difference := cmp.Diff(want, soakState(e)); difference != "" {
		t.Errorf("the app differs from an undisturbed one:\n%s\n%s", difference, first.Output)
	}
	wantNoJobTwice(e)
	if soakSteps[step].name == "delete" {
		e.Eventually("the pods are gone", func() bool { return len(e.Names("pods")) == 0 })
		wantNothingLeft(t, e)
	}
}

// wantNoJobTwice fails the test if a Job of one name was created twice since the mark.
func wantNoJobTwice(e *Env) {
	created := slices.DeleteFunc(objectWrites(e), func(write string) bool { return !strings.HasPrefix(write, "create jobs/") })
	if slices.Sort(created); len(slices.Compact(slices.Clone(created))) < len(created) {
		e.T.Errorf("a Job ran twice: %q", created)
	}
}
