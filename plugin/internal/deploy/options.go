package deploy

import (
	"errors"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/chart"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/commit"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/gather"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/input"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/planfile"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/propose"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/review"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/source"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Options name an app and its files, and hold the policy of each stage. Each command
// derives its own from those that the flags give, and none changes them afterwards.
type Options struct {
	App app.Ref
	// PreviousApp is --prev-app. It is renamed, unless NoRename makes it only stand in for an app that does not exist.
	PreviousApp string
	NoRename    bool
	Files       source.Options
	// Chart is rendered if it names one, and Files are then added to it.
	Chart chart.Options

	Search kube.Options
	Input  input.Options
	Gather gather.Options
	Plan   propose.Options
	Review review.Options
	Commit commit.Options

	// Unmasked is --diff-mask=false.
	Unmasked          bool
	RollbackOnFailure bool

	// definitions are the CRDs that the other apps of a project bring.
	definitions []*object.Object
}

// anyApp lets a delete through whatever it takes from other apps, as kapp's scripts expect. That still gets a warning.
var anyApp = propose.Override{All: true}

// forDelete takes only what a delete has flags for, and two guards.
func (o Options) forDelete(override propose.Override, limit review.DeleteLimit) Options {
	// A delete that cannot see the app's own kinds would leave objects behind for good.
	partial := o.Input.Filter != nil || o.Plan.ChangeFilter != nil
	whole := !o.Review.Preview && !partial
	return Options{
		// The record is not moved to its preferred name only to be removed.
		App: app.Ref{Name: o.App.Name, Namespace: o.App.Namespace}, PreviousApp: o.PreviousApp, NoRename: true, Search: o.Search,
		Input:  input.Options{Namespace: o.Input.Namespace, Filter: o.Input.Filter, SkipHooks: o.Input.SkipHooks || partial, Preflight: []string{}},
		Gather: gather.Options{AllKinds: true, FailUnconvertible: true},
		Plan: propose.Options{
			Policy: plan.Policy{
				ChangeFilter: o.Plan.ChangeFilter, Wait: o.Plan.Wait, ApplyIgnored: o.Plan.ApplyIgnored, WaitIgnored: o.Plan.WaitIgnored,
				Pruning: plan.PruneAll,
			},
			Override: override, FailUnlisted: whole,
		},
		Review: review.Options{
			Validate: review.ValidateNone, MaxDeletes: limit, NoPruneWarning: true,
			Preview: o.Review.Preview, Yes: o.Review.Yes, Ask: review.AskAlways,
			IfPartial: "will not be fully deleted because some resources are excluded by filters",
		},
		Commit:   commit.Options{Limits: o.Commit.Limits, Logs: o.Commit.Logs},
		Unmasked: o.Unmasked,
	}
}

// forSavedPlan takes from the file all but how the plan is checked, shown and run.
func (o Options) forSavedPlan(file *planfile.File) Options {
	settings := file.Settings
	o.App, o.PreviousApp = app.Ref{Name: file.App.Name, Namespace: file.App.Namespace, Suffixed: file.App.Suffixed}, file.App.Previous
	o.Input.Namespace, o.Input.Labels = file.Namespace, settings.Labels
	o.Plan.PruneFirst, o.Plan.EarlyPostHooks, o.Plan.WaitCustomResources = settings.PruneFirst, settings.EarlyPostHooks, settings.WaitCustomResources
	o.Gather.AllKinds, o.Gather.CheckExisting = settings.AllKinds, !settings.SkipExistingCheck
	o.Search.IgnoreFailingAPIServices, o.Review.Ask = settings.IgnoreFailingAPIServices, review.AskNever
	return o
}

// forUndo is for the rollback after a failed deploy. It drops what narrowed or could refuse that deploy.
func (o Options) forUndo() Options {
	o.PreviousApp, o.Commit.Message, o.Commit.InterruptFor = "", "", ""
	o.Plan.ChangeFilter, o.Plan.ApplyIgnored, o.Plan.WaitIgnored, o.Gather.CheckExisting = nil, false, false, true
	o.Review.Allowed, o.Review.MaxDeletes, o.Review.Ask = nil, review.DeleteLimit{}, review.AskNever
	if o.Review.Validate == review.ValidateStrict {
		o.Review.Validate = review.ValidateWarn
	}
	return o
}

// forGroupMember deploys one directory as an app of a group.
func (o Options) forGroupMember(group, name, directory string) Options {
	o.App.Name, o.Files = name, source.Options{Files: []string{directory}}
	o.Input.Labels = labels.Merge(o.Input.Labels, labels.Set{app.LabelGroup: group})
	return o
}

// among is for one app of several.
func (o Options) among(others Among) Options {
	o.Plan.Siblings, o.Plan.DeletedFirst = others.Siblings, others.DeletedFirst
	o.Review.Tentative, o.Review.AskAgain = others.Tentative, true
	return o
}

// forImport runs no hook, and leaves selectors as Helm made them. It always asks, since it also retires Helm's records.
func (o Options) forImport() Options {
	o.Input.HookMode, o.Input.SkipHooks, o.Input.AllowEmpty = hook.Helm, true, true
	o.Plan.AdoptOnly, o.Plan.Wait, o.Review.Ask = true, false, review.AskAlways
	return o
}

// forTest does not ask, and sends no dry run.
func (o Options) forTest() Options {
	o.Input.Preflight, o.Review.Validate, o.Review.Ask = []string{}, review.ValidateNone, review.AskNever
	return o
}

// forPreview is for a command that writes nothing.
func (o Options) forPreview() Options {
	o.Review.Preview = true
	return o
}

// forDrift makes an object that another app has taken a difference like any other.
func (o Options) forDrift() Options {
	o.Gather.CheckExisting, o.Plan.Override.All = true, true
	return o.forPreview()
}

// forStatus goes as far as the user's rights do.
func (o Options) forStatus() Options {
	o.Gather.SkipUnlisted = true
	return o.forDrift()
}

// checkRecorded refuses the flags that a label: app has no use for.
func (o Options) checkRecorded(a *app.App) error {
	switch {
	case a.Recorded():
	case o.RollbackOnFailure:
		return errors.New("--rollback-on-failure needs a history, which an app without a record does not have")
	case o.Commit.Message != "":
		return errors.New("--message needs a history, which an app without a record does not have")
	case o.Commit.InterruptFor != "":
		return errors.New("--interrupt needs a lock, which an app without a record does not have")
	}
	return nil
}
