package cli

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
)

const (
	defaultConcurrency = 32
	defaultTimeout     = 15 * time.Minute
	shortestInterval   = 50 * time.Millisecond
)

// applyFlags say how a plan is carried out.
type applyFlags struct {
	limits                                      engine.Limits
	updateStrategy                              plan.Strategy
	applyIgnored, wait, waitIgnored, exitStatus bool
}

func (f *applyFlags) addForDeploy(flags *pflag.FlagSet) {
	section(flags, "Apply", func(fs *pflag.FlagSet) { f.define(fs, "", false) })
}

func (f *applyFlags) addForDelete(flags *pflag.FlagSet, title, prefix string) {
	section(flags, title, func(fs *pflag.FlagSet) { f.define(fs, prefix, true) })
}

func (f *applyFlags) define(fs *pflag.FlagSet, prefix string, deleting bool) {
	limits := &f.limits
	countVar(fs, &limits.Concurrency, prefix+"apply-concurrency", defaultConcurrency, 1, "Most writes in flight at once")
	durationVar(fs, &limits.ApplyTimeout, prefix+"apply-timeout", defaultTimeout,
		"How long to retry a write that is blocked, by an unreachable webhook or a missing kapp.k14s.io/exists object")
	intervalVar(fs, &limits.ApplyInterval, prefix+"apply-check-interval", "Time between attempts at a blocked write")
	strategyUsage := "Update strategy for objects without kapp.k14s.io/update-strategy"
	if deleting {
		strategyUsage = "Accepted for kapp's scripts, though a delete updates nothing"
	}
	choiceVar(fs, &f.updateStrategy, prefix+"apply-default-update-strategy", strategyUsage,
		"", plan.FallbackOnReplace, plan.AlwaysReplace, plan.Skip)
	fs.BoolVar(&f.applyIgnored, prefix+"apply-ignored", false, "Also delete the objects that the cluster made for the app, such as Pods")
	fs.BoolVar(&f.exitStatus, prefix+"apply-exit-status", false, "Exit 2 if there were no changes and 3 if there were")
	fs.BoolVar(&limits.ExitOnApplyError, prefix+"exit-early-on-apply-error", true,
		"Stop at the first failed write; false finishes all that does not depend on it")

	fs.BoolVar(&f.wait, prefix+"wait", true, "Wait until objects are ready or gone; false still writes them in order")
	fs.BoolVar(&f.waitIgnored, prefix+"wait-ignored", deleting, "Wait for the objects that the cluster made for the app to go")
	durationVar(fs, &limits.WaitTimeout, prefix+"wait-timeout", defaultTimeout, "Give up after this long without any change finishing")
	durationVar(fs, &limits.ResourceTimeout, prefix+"wait-resource-timeout", 0, "Give up on an object this long after its write; 0s never does")
	intervalVar(fs, &limits.WaitInterval, prefix+"wait-check-interval",
		"Time between checks where you may not watch, and of wait rules that read the clock; other waits end at once")
	countVar(fs, &limits.WaitConcurrency, prefix+"wait-concurrency", defaultConcurrency, 1,
		"Most readiness checks, such as wait rules' scripts, running at once; all objects are watched regardless")
	fs.BoolVar(&limits.ExitOnWaitError, prefix+"exit-early-on-wait-error", true,
		"Stop at the first object that fails; false finishes all that does not depend on it")
}

// intervalVar defines a flag for the time between checks. kapp's scripts pass 0s to mean as often as is sensible.
func intervalVar(fs *pflag.FlagSet, target *time.Duration, name, usage string) {
	durationVar(fs, target, name, time.Second, usage)
	flag := fs.Lookup(name)
	flag.Value = interval{flag.Value, target}
}

// interval is a duration flag that is never less than shortestInterval.
type interval struct {
	pflag.Value
	target *time.Duration
}

func (i interval) Set(text string) error {
	err := i.Value.Set(text)
	*i.target = max(*i.target, shortestInterval)
	return err
}
