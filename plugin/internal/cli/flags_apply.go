package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
)

// The groups of flags that say how a plan is carried out.

func writeFlags(fs *pflag.FlagSet, f *changeFlags) {
	limits := &f.opts.Commit.Limits
	countVar(fs, &limits.Concurrency, "apply-concurrency", limits.Concurrency, 1, "Most writes in flight at once")
	durationVar(fs, &limits.ApplyTimeout, "apply-timeout",
		"How long to retry a write that is blocked, by an unreachable webhook or a missing kapp.k14s.io/exists object")
	intervalVar(fs, &limits.ApplyInterval, "apply-check-interval", "Time between attempts at a blocked write")
	fs.BoolVar(&f.applyExitStatus, "apply-exit-status", false, "Exit 2 if there were no changes and 3 if there were")
	fs.BoolVar(&limits.ExitOnApplyError, "exit-early-on-apply-error", limits.ExitOnApplyError,
		"Stop at the first failed write; false finishes all that does not depend on it")
}

func strategyFlag(fs *pflag.FlagSet, f *changeFlags) {
	choiceVar(fs, &f.opts.Plan.UpdateStrategy, "apply-default-update-strategy", "Update strategy for objects without kapp.k14s.io/update-strategy",
		"", plan.FallbackOnReplace, plan.AlwaysReplace, plan.Skip)
}

func ignoredFlags(fs *pflag.FlagSet, f *changeFlags) {
	policy := &f.opts.Plan
	fs.BoolVar(&policy.ApplyIgnored, "apply-ignored", false, "Also delete the objects that the cluster made for the app, such as Pods")
	fs.BoolVar(&policy.WaitIgnored, "wait-ignored", policy.WaitIgnored, "Wait for the objects that the cluster made for the app to go")
}

func waitFlag(fs *pflag.FlagSet, f *changeFlags) {
	fs.BoolVar(&f.opts.Plan.Wait, "wait", f.opts.Plan.Wait, "Wait until objects are ready or gone; false still writes them in order")
}

func waitTimeFlags(fs *pflag.FlagSet, f *changeFlags) {
	limits := &f.opts.Commit.Limits
	durationVar(fs, &limits.WaitTimeout, "wait-timeout", "Give up after this long without any change finishing")
	durationVar(fs, &limits.ResourceTimeout, "wait-resource-timeout", "Give up on an object this long after its write; 0s never does")
	intervalVar(fs, &limits.WaitInterval, "wait-check-interval",
		"Time between checks where you may not watch, and of wait rules that read the clock; other waits end at once")
}

func waitLimitFlags(fs *pflag.FlagSet, f *changeFlags) {
	waitTimeFlags(fs, f)
	limits := &f.opts.Commit.Limits
	countVar(fs, &limits.WaitConcurrency, "wait-concurrency", limits.WaitConcurrency, 1,
		"Most readiness checks, such as wait rules' scripts, running at once; all objects are watched regardless")
	fs.BoolVar(&limits.ExitOnWaitError, "exit-early-on-wait-error", limits.ExitOnWaitError,
		"Stop at the first object that fails; false finishes all that does not depend on it")
}

// deletionFlags are all of the above, as a delete has them.
func deletionFlags(fs *pflag.FlagSet, f *changeFlags) {
	f.opts.Plan.WaitIgnored = true
	f.opts.Commit.Logs = true
	for _, group := range []flagGroup{writeFlags, strategyFlag, ignoredFlags, waitFlag, waitLimitFlags} {
		group(fs, f)
	}
	strategy := fs.Lookup("apply-default-update-strategy")
	_, choices, _ := strings.Cut(strategy.Usage, ": ")
	strategy.Usage = "Accepted for kapp's scripts, though a delete updates nothing: " + choices
}

func logFlags(fs *pflag.FlagSet, f *changeFlags) {
	fs.BoolVar(&f.opts.Commit.Logs, "logs", true, "Follow the logs of pods annotated kapp.k14s.io/deploy-logs")
	fs.BoolVar(&f.opts.Commit.AllLogs, "logs-all", false, "Follow the logs of all the app's pods")
}

func historyFlags(fs *pflag.FlagSet, f *changeFlags) {
	countVar(fs, &f.opts.Commit.KeepChanges, "app-changes-max-to-keep", defaultKeptChanges, 0, "App changes to keep; 0 keeps none")
	countVar(fs, &f.opts.Commit.KeepRevisions, "revisions-max-to-keep", defaultKeptRevisions, 0, "Revisions to keep for rollback and drift; 0 stores none")
	fs.StringVar(&f.metadata.path, "app-metadata-file-output", "", "Write the app's record to this `file`, as JSON")
	fs.StringVar(&f.opts.Commit.Message, "message", "", "Keep this text with the revision, for history to show")
	f.parseLater(func(*session) error {
		switch message := f.opts.Commit.Message; {
		case message != "" && f.opts.Commit.KeepRevisions == 0:
			return errors.New("--message is kept with a revision, and --revisions-max-to-keep=0 stores none")
		case len(message) > longestMessage:
			return fmt.Errorf("invalid --message: it has %d bytes, and at most %d are kept", len(message), longestMessage)
		}
		return f.metadata.check()
	})
}

// longestMessage leaves room for any commit message in the annotation that holds it.
const longestMessage = 16 << 10

func interruptFlag(fs *pflag.FlagSet, f *changeFlags) {
	interrupt := fs.Bool("interrupt", false, "Ask a run that holds the app's lock to stop, instead of waiting for its end")
	f.parseLater(func(s *session) error {
		if *interrupt && f.opts.Review.Preview {
			s.console.Note("--interrupt stops nothing under --diff-run")
		} else if *interrupt {
			f.opts.Commit.InterruptFor = s.cmd.Name()
		}
		return nil
	})
}

func undoFlag(fs *pflag.FlagSet, f *changeFlags) {
	fs.BoolVar(&f.opts.RollbackOnFailure, "rollback-on-failure", false, "If the deploy fails, go back to the last successful revision, and still exit 1")
}
