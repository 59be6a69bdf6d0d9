package cli

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/commit"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/gather"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/propose"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/review"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view"
)

const (
	defaultConcurrency   = 32
	defaultTimeout       = 15 * time.Minute
	defaultKeptChanges   = 200
	defaultKeptRevisions = 10
)

// changeFlags hold what the flags say to a command that plans or changes apps. A command
// adds the groups of flags that it has a use for, and the rest keep their defaults.
type changeFlags struct {
	app       appFlags
	opts      deploy.Options
	discovery kube.Options
	format    view.PlanFormat
	metadata  metadataFile
	project   projectFlags

	diffExitStatus, applyExitStatus, web bool
	// withoutInput is set for an app of a project whose files or chart the command does not read.
	withoutInput bool
	// parsers turn the texts of some flags into options, once all flags are set.
	parsers []func(s *session) error
}

// flagGroup defines some flags that go together.
type flagGroup func(fs *pflag.FlagSet, f *changeFlags)

func newChangeFlags() *changeFlags {
	return &changeFlags{
		format: view.PlanFormat{
			Summary: true, Context: 2, LineNumbers: true, Mask: true,
			Reasons: os.Getenv("KAPP_DEBUG_RESOURCE_WITH_HISTORY") == "true",
		},
		opts: deploy.Options{
			Gather: gather.Options{CheckExisting: true, LookupConcurrency: defaultConcurrency},
			Plan:   propose.Options{Policy: plan.Policy{Wait: true}},
			Review: review.Options{Validate: review.ValidateWarn},
			Commit: commit.Options{Limits: engine.Limits{
				Concurrency: defaultConcurrency, ApplyTimeout: defaultTimeout, ApplyInterval: time.Second, ExitOnApplyError: true,
				WaitConcurrency: defaultConcurrency, WaitTimeout: defaultTimeout, WaitInterval: time.Second, ExitOnWaitError: true,
			}},
		},
	}
}

// add defines groups of flags under a heading.
func (f *changeFlags) add(flags *pflag.FlagSet, title string, groups ...flagGroup) {
	section(flags, title, func(fs *pflag.FlagSet) {
		for _, group := range groups {
			group(fs, f)
		}
	})
}

// parseLater is for a flag whose error must come after the output has been set up, or that depends on another.
func (f *changeFlags) parseLater(parse func(s *session) error) { f.parsers = append(f.parsers, parse) }

// require fails the command with a message if a flag is left empty.
func (f *changeFlags) require(value *string, message string) {
	f.parseLater(func(*session) error {
		if *value == "" {
			return errors.New(message)
		}
		return nil
	})
}

func (f *changeFlags) parse(s *session) error {
	for _, parse := range f.parsers {
		if err := parse(s); err != nil {
			return err
		}
	}
	return nil
}

// action checks the flags, connects, and runs a command with the options that they stand for.
func (f *changeFlags) action(run func(context.Context, *session, *kube.Client, deploy.Options) error) action {
	return func(ctx context.Context, s *session) error {
		if err := f.parse(s); err != nil {
			return err
		}
		c, err := s.connect(ctx, f.discovery)
		if err != nil {
			return err
		}
		return run(ctx, s, c.Client, f.options(s, c))
	}
}

// options adds what follows from several flags, or from the kubeconfig.
func (f *changeFlags) options(s *session, c cluster) deploy.Options {
	opts, limits := f.opts, f.opts.Commit.Limits
	opts.App, opts.Input.Namespace = f.app.ref(c), c.namespace
	opts.Unmasked = !f.format.Mask
	opts.Search = f.discovery
	opts.Search.PollInterval = limits.WaitInterval
	opts.Plan.Concurrency, opts.Review.Concurrency = limits.Concurrency, limits.Concurrency
	opts.Plan.Override.All = opts.Plan.Override.All && len(opts.Plan.Override.Apps) == 0
	opts.Review.KeepGoing = !limits.ExitOnApplyError
	opts.Review.Yes = s.output.yes
	opts.Review.Preview = opts.Review.Preview || f.web
	if allowed := opts.Review.Allowed; allowed != nil && (!allowed.AllNamespaces || len(allowed.Namespaces) > 0) {
		// The namespaces that other flags name are allowed too.
		allowed.Namespaces = append(allowed.Namespaces, c.namespace, opts.Input.IntoNamespace)
		allowed.Namespaces = slices.AppendSeq(allowed.Namespaces, maps.Values(opts.Input.MapNamespaces))
	}
	return opts
}

func (f *changeFlags) ui(s *session) report.UI { return view.NewDeploy(s.console, f.planFormat(s)) }

func (f *changeFlags) planFormat(s *session) view.PlanFormat {
	format := f.format
	format.ByRisk = format.ByRisk || printers.IsTerminal(s.streams.Out)
	return format
}

// finish ends a command: it writes the metadata file, and after a success serves the plans if asked, and decides the exit status.
func (f *changeFlags) finish(ctx context.Context, s *session, err error, outcomes ...deploy.Outcome) error {
	if err := errors.Join(err, f.metadata.write(outcomes...)); err != nil {
		return err
	}
	if f.web {
		var plans []*plan.Plan
		for _, outcome := range outcomes {
			if outcome.Proposal != nil {
				plans = append(plans, outcome.Proposal.Plan)
			}
		}
		return view.ServePlans(ctx, s.console, plans)
	}
	f.setVerdict(s, slices.ContainsFunc(outcomes, deploy.Outcome.HasChanges))
	return nil
}

func (f *changeFlags) setVerdict(s *session, changed bool) {
	switch {
	case f.opts.Review.Preview && f.diffExitStatus:
		s.verdict = newVerdict(changed, "diffing", "pending changes")
	case f.applyExitStatus:
		s.verdict = newVerdict(changed, "applying", "changes")
	}
}

// addApp adds the flags that name an app.
func (f *changeFlags) addApp(fs *pflag.FlagSet) {
	f.app.add(fs)
	f.parseLater(func(*session) error {
		if f.project.given() {
			return nil
		}
		return f.app.validate()
	})
}

// addAppAndFiles adds the flags that name an app, and its manifests or its chart.
func (f *changeFlags) addAppAndFiles(fs *pflag.FlagSet) {
	var files inputFlags
	f.app.add(fs)
	files.add(fs)
	fs.StringVar(&f.opts.PreviousApp, "prev-app", "", "Former name of the app, which is renamed if the new one does not exist")
	var chart chartFlags
	var render string
	chart.add(fs, func(fs *pflag.FlagSet) {
		choiceVar(fs, &render, "render", "Whether the same chart and values keep their random values and time, or get new ones", "stable", "fresh")
	})
	f.parseLater(func(s *session) error {
		if f.project.given() || f.withoutInput {
			return nil
		}
		in := &f.opts.Input
		f.opts.Files, f.opts.Chart = files.options(s), chart.options(s)
		in.HookMode = chart.hookMode(in.HookMode)
		in.FreshRender = render == "fresh"
		in.SkipCRDs = chart.crds == plan.SkipCRDs
		if chart.crds == plan.CreateCRDs {
			in.Settings.CRDs = chart.crds
		}
		if chart.opts.Given() && !fs.Changed("default-label-scoping-rules") {
			in.Settings.DefaultScoping = false
		}
		return errors.Join(f.app.validate(), chart.validate(files))
	})
}

// addDeployFlags adds every flag of a deploy, less those that name the app and its files.
func (f *changeFlags) addDeployFlags(fs *pflag.FlagSet) {
	f.add(fs, "Deploy", manifestFlags, sequenceFlags, logFlags, historyFlags, undoFlag, interruptFlag)
	f.add(fs, "Hooks", deployHookFlags...)
	f.add(fs, "Diff", diffFlags...)
	f.add(fs, "Apply", writeFlags, strategyFlag, ignoredFlags, waitFlag, waitLimitFlags)
	f.add(fs, "Safety", checkFlags, allowFlags, searchFlags, overrideFlags, formerOverrideFlag)
	f.add(fs, "Filter", selectFlags)
	f.add(fs, "Discovery", discoveryFlags)
}

// addPlanFlags adds those of a deploy that decide its plan, for a command that only previews.
func (f *changeFlags) addPlanFlags(fs *pflag.FlagSet, display flagGroup) {
	f.opts.Review.Preview = true
	f.add(fs, "Deploy", manifestFlags, sequenceFlags)
	f.add(fs, "Hooks", deployHookFlags...)
	f.add(fs, "Diff", diffStatusFlag, display, maskFlag, compareFlags)
	f.add(fs, "Apply", strategyFlag, ignoredFlags, waitFlag)
	f.add(fs, "Safety", checkFlags, allowFlags, searchFlags, overrideFlags, formerOverrideFlag)
	f.add(fs, "Filter", selectFlags)
	f.add(fs, "Discovery", discoveryFlags)
	fs.Lookup("diff-exit-status").Usage = "Exit 2 if nothing is pending and 3 if something is"
}

// addDeleteFlags adds the flags that say how a delete is shown and carried out.
func (f *changeFlags) addDeleteFlags(fs *pflag.FlagSet) {
	f.add(fs, "Diff", diffFlags...)
	f.add(fs, "Apply", deletionFlags)
	// As in kapp, the preview of a delete takes no notice of --apply-exit-status.
	f.parseLater(func(*session) error {
		f.applyExitStatus = f.applyExitStatus && !f.opts.Review.Preview
		return nil
	})
}

// renamed returns a group whose flags have another prefix.
func renamed(from, to string, groups ...flagGroup) flagGroup {
	return func(fs *pflag.FlagSet, f *changeFlags) {
		original := &pflag.FlagSet{}
		for _, group := range groups {
			group(original, f)
		}
		original.VisitAll(func(flag *pflag.Flag) {
			flag.Name = to + strings.TrimPrefix(flag.Name, from)
			fs.AddFlag(flag)
		})
	}
}
