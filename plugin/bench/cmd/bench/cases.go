package main

import (
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/bench/workload"
)

// step is one timed process in an app's life.
type step string

const (
	create    step = "create"
	install   step = "install" // create a project's apps
	unchanged step = "unchanged"
	diff      step = "diff"         // show the second revision's changes, and apply none
	changed   step = "changed"      // deploy the second revision
	planNew   step = "plan"         // save the plan of an install
	planNext  step = "plan-upgrade" // save that of the second revision
	remove    step = "delete"
	reaction  step = "reaction" // create a chain, and time each link
	version   step = "version"
)

// needsApp reports whether the app must be there before the step.
func (st step) needsApp() bool {
	return st == unchanged || st == diff || st == changed || st == planNext || st == remove
}

// revision returns that of the files which the step is given.
func (st step) revision() int {
	if st == changed || st == diff || st == planNext {
		return 2
	}
	return 1
}

// deployable is what a scenario deploys: [manifests], a [helmChart] or a [project].
type deployable interface {
	// files returns a revision's files.
	files(revision int) workload.Files
	// arguments returns the command line for a step on the files in dir, or nil if the trial's contender has none.
	arguments(t trial, st step, dir string) []string
	// finish follows a trial's last step, untimed. It removes whatever lies outside the trial's namespace.
	finish(ctx context.Context, t trial) error
}

// remote is the round trip from a laptop or a CI runner to its cluster.
const remote = 30 * time.Millisecond

// scenario is an app and the steps that it goes through, in a fresh namespace each time.
// A case is one step of a scenario.
type scenario struct {
	name       string
	app        deployable
	steps      []step
	contenders []string // nil for all
	remote     bool
	large      bool // some contenders take minutes
	crowded    bool // leaves the cluster crowded for good, so it comes last
}

func (s scenario) caseName(st step) string {
	name := s.name + "/" + string(st)
	if s.remote {
		name += "@" + remote.String()
	}
	return name
}

func (s scenario) selected(cases *regexp.Regexp) []step {
	return slices.DeleteFunc(slices.Clone(s.steps), func(st step) bool { return !cases.MatchString(s.caseName(st)) })
}

// admits reports whether a contender takes part in a step.
func (s scenario) admits(c contender, st step) bool {
	return (s.contenders == nil || slices.Contains(s.contenders, c.name)) && s.app.arguments(trial{contender: c}, st, "") != nil
}

// scenarios returns the given chart's or, without one, all of our own.
func scenarios(given helmChart) []scenario {
	if given.path != "" {
		return []scenario{given.scenario(given.name(), create, unchanged)}
	}
	chain := manifests(func(int) workload.Workload { return workload.Chain(10) })
	wide := func(size int) manifests {
		return func(revision int) workload.Workload { return workload.Wide(size, revision) }
	}
	groups := func(size int) manifests {
		return func(int) workload.Workload { return workload.Groups(size) }
	}
	large := func(bytes int) manifests {
		return func(revision int) workload.Workload { return workload.Large(bytes, revision) }
	}
	var all []scenario
	for _, s := range []scenario{
		{name: "release", app: manifests(workload.Release), steps: []step{create, unchanged}},
		{name: "chain-10", app: chain, steps: []step{create}},
		{name: "wide-1000", app: wide(1000), steps: []step{create, unchanged, changed, remove}, large: true},
	} {
		far := s
		far.remote = true
		all = append(all, s, far)
	}
	alone := []string{ours}
	return append(all,
		scenario{name: "start-up", app: manifests(func(int) workload.Workload { return nil }), steps: []step{version}},
		scenario{name: "chain-10", app: chain, steps: []step{reaction}, contenders: []string{ours, floor, kapp}},
		scenario{name: "large-100k", app: large(100_000), steps: []step{diff}, contenders: alone},
		scenario{name: "large-1m", app: large(1_000_000), steps: []step{diff}, contenders: alone},
		scenario{name: "groups-500", app: groups(500), steps: []step{create, unchanged}, contenders: alone},
		scenario{name: "groups-5000", app: groups(5000), steps: []step{create, unchanged}, contenders: alone},
		scenario{name: "wide-10000", app: wide(10000), steps: []step{create, unchanged, changed, remove}, contenders: alone},
		helmChart{generate: workload.Chart}.scenario("130", planNew, create, unchanged, planNext),
		scenario{name: "project-30", app: &project{width: 10}, steps: []step{install, unchanged}, contenders: []string{ours, helmfile}},
		// Through the proxy, which counts what is downloaded.
		scenario{name: "crowded", app: manifests(workload.Release), steps: []step{unchanged}, contenders: alone, remote: true, crowded: true},
	)
}

// target bounds one of our figures: outright, or as a multiple of another.
type target struct {
	Case    string  `json:"case"`
	Metric  metric  `json:"metric"`
	Against *entry  `json:"against,omitempty"`
	AtMost  float64 `json:"atMost"`
}

func targets() []target {
	against := func(contender, name string, atMost float64) target {
		return target{name, wall, &entry{name, contender}, atMost}
	}
	all := []target{
		against(floor, "release/create", 1.1),
		against(floor, "chain-10/create", 1.15),
		against(floor, "wide-1000/create", 1.3),
		against(floor, "wide-1000/delete", 1.15),
		against(floor, "wide-1000/unchanged", 3),
		against(kubectl, "wide-1000/unchanged", 1.0/15),
		against(kubectl, "wide-1000/changed", 1.0/25),
		against(kubectl, "release/unchanged", 1.0/5),
		against(kubectl, "release/unchanged@30ms", 1.0/5),
		against(kubectl, "start-up/version", 1),
		against(helm, "chart-130/create", 1.0/2),
		against(helm, "chart-130/unchanged", 1.0/8),
		against(helmfile, "project-30/install", 1.0/3),
		against(helmfile, "project-30/unchanged", 1.0/20),
		{"project-30/install", memory, nil, 200},
		{"project-30/unchanged", memory, nil, 200},
		{"wide-1000/unchanged", writes, nil, 0},
		{"wide-1000/unchanged", requests, nil, 20},
		{"chain-10/reaction", reactionTime, nil, 5},
		{"crowded/unchanged@30ms", requests, &entry{"release/unchanged@30ms", ours}, 1},
		// Names and resource versions vary a little in length. One object of the crowd would add more.
		{"crowded/unchanged@30ms", downloaded, &entry{"release/unchanged@30ms", ours}, 1.02},
	}
	grows := func(small, large string, steps ...step) {
		for _, st := range steps {
			for _, m := range []metric{wall, memory} {
				all = append(all, target{large + "/" + string(st), m, &entry{small + "/" + string(st), ours}, 12})
			}
		}
	}
	life := []step{create, unchanged, changed, remove}
	for _, st := range life {
		all = append(all, target{"wide-1000/" + string(st), memory, nil, 100}, target{"wide-10000/" + string(st), memory, nil, 250})
	}
	for _, st := range []step{planNew, planNext} {
		all = append(all, target{"chart-130/" + string(st), memory, nil, 150}, target{"chart-130/" + string(st), planShare, nil, 1})
	}
	grows("wide-1000", "wide-10000", life...)
	grows("groups-500", "groups-5000", create, unchanged)
	grows("large-100k", "large-1m", diff)
	return all
}
