// Package input is the first stage of a command. It turns a source into the objects that the
// app should have. Each source is a method of Reader that returns a Desired.
package input

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/chart"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/helm"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/lint"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/preflight"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Options say what the manifests mean.
type Options struct {
	// Namespace is -n: the default for objects.
	Namespace     string
	IntoNamespace string
	MapNamespaces map[string]string
	Settings      revision.Settings

	// HookMode is --hooks. SkipHooks runs none, and RerunHooks runs them even if nothing changes.
	HookMode              hook.Mode
	SkipHooks, RerunHooks bool
	// FreshRender makes a chart's random values anew.
	FreshRender bool
	// SkipCRDs leaves out a chart's crds/.
	SkipCRDs bool
	// Filter and Patch make the input cover only a part of the app.
	Filter     *prepare.Filter
	Patch      bool
	AllowEmpty bool
	// Labels go on the record.
	Labels map[string]string
	// Preflight is nil unless --preflight was given, and then not nil even if empty.
	Preflight []string
}

// Desired is what an app should be.
type Desired struct {
	Options
	// Manifests are valid, and placed in their namespaces.
	Manifests []*object.Object
	Hooks     []hook.Hook
	// Action chooses the hooks that run. A deploy has Upgrade, which an app that is not installed yet takes for Install.
	Action hook.Action
	// Chart is nil unless the manifests come from one. RandomKeys is nil unless it was rendered just now.
	Chart      *revision.Chart
	RandomKeys func(context.Context) []chart.SecretKey
	// ChartIsStored is set if the newest revision is known to have the same chart, values and rendering.
	ChartIsStored bool
	// Resources has the resource of each of their kinds.
	Resources map[schema.GroupVersionKind]kube.Resource
	Config    *config.Config
	Checks    preflight.Checks
	// Nonce is the same in every plan for this input.
	Nonce  string
	Replay plan.Replay
	Origin Origin

	// foreignHooks are those of other tools that do not run, whether or not they are among the manifests.
	foreignHooks []*object.Object
	// paths names the files, for errors.
	paths []string
}

// Origin is what the history says of an input.
type Origin struct {
	// Action is "deploy", "apply", "import" or "rollback to N".
	Action string
	// PlanID is that of a saved plan, and RollbackTo the revision that a rollback deploys.
	PlanID     string
	RollbackTo int
	// GoesBack marks a rollback to another revision than the present one, which is recorded even if no object changes.
	GoesBack bool
	// Release is the Helm release that an import takes over.
	Release *helm.Release
}

// Reader reads sources.
type Reader struct {
	Client  *kube.Client
	Out     *report.Reporter
	Options Options
	// Definitions are the CRDs that other apps will bring, whose kinds count as known.
	Definitions []*object.Object
}

// Source returns what an app should be. That of a chart depends on the app as it is.
type Source func(ctx context.Context, a *app.App) (*Desired, error)

// Constant returns the source that gives d for any app.
func (d *Desired) Constant() Source {
	return func(context.Context, *app.App) (*Desired, error) { return d, nil }
}

// documents sorts what has been parsed into Config, hooks and manifests, for a deploy.
func (r Reader) documents(ctx context.Context, d Desired, documents []*object.Object, findings check.Findings) (*Desired, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	d.Options, d.Action, d.Origin.Action = r.Options, hook.Upgrade, cmp.Or(d.Origin.Action, "deploy")
	if d.HookMode.Runs() {
		d.Settings.Hooks = d.HookMode
	}
	var unconfigured, dropped check.Findings
	d.Config, d.Manifests, unconfigured = config.Extract(documents)
	if d.Manifests, d.Hooks, dropped = hook.Split(d.Manifests, d.HookMode); d.HookMode == "" {
		d.Manifests = hook.WithoutRepeats(d.Manifests)
	}
	completed, err := r.complete(ctx, d, slices.Concat(findings, unconfigured, dropped))
	if err != nil {
		return nil, err
	}
	return completed.withoutHooksForLater(), nil
}

// complete places what a source has read, and reports every problem that shows without the live objects.
func (r Reader) complete(ctx context.Context, d Desired, findings check.Findings) (_ *Desired, err error) {
	d.Nonce = cmp.Or(d.Nonce, newNonce())
	r.Out.Masker.AddRules(d.Config)
	if d.SkipHooks {
		d.Action = ""
	}
	r.Out.Masker.Learn(d.All()...)
	if d.Resources, err = resolveKinds(ctx, r.Client, d.All(), r.Definitions); err != nil {
		// What is wrong with the input is wrong whatever the cluster would have said.
		return nil, cmp.Or(r.Out.Findings(findings), err)
	}
	placement := prepare.Placement{
		Default: d.Namespace, Into: d.IntoNamespace, Map: d.MapNamespaces, LastWins: d.Chart != nil,
		Scope: func(kind schema.GroupVersionKind) (namespaced, known bool) {
			resource, known := d.Resources[kind]
			return resource.Namespaced, known
		},
	}
	running := append(d.Action.Events(), d.Action.OnFailure()...)
	if d.Action == hook.Upgrade {
		running = append(running, hook.Install.Events()...)
	}
	var unplaced, unplacedHooks check.Findings
	d.Manifests, unplaced = prepare.Place(d.Manifests, placement)
	d.Hooks, unplacedHooks = hook.Place(d.Hooks, placement, running)
	linted := lint.Input{Manifests: d.Manifests, Hooks: d.Hooks, HookMode: d.Settings.Hooks, Config: d.Config}
	findings = slices.Concat(findings, unplaced, unplacedHooks, linted.Objects())
	if findings.Err() == nil {
		findings = append(findings, d.checkNotEmpty()...)
	} else {
		// Planning would report these, but will not be reached.
		_, ordering := linted.Order(graph.Upsert)
		findings = append(findings, ordering.Of(check.Error)...)
	}
	if err := r.Out.Findings(findings); err != nil {
		return nil, err
	}
	if d.Checks, err = preflight.Select(d.Preflight, d.Preflight != nil, d.Config.Preflight()); err != nil {
		return nil, err
	}
	return &d, r.Out.Findings(d.Checks.Warnings)
}

func newNonce() string { return strconv.FormatInt(time.Now().UnixNano(), 10) }

func (d *Desired) checkNotEmpty() check.Findings {
	if d.AllowEmpty || d.Patch || slices.ContainsFunc(d.All(), d.Filter.Matches) {
		return nil
	}
	cause := "there are no objects in the input"
	if len(d.Manifests) > 0 {
		cause = "the filters leave no objects of the input"
	}
	return check.Findings{{
		Code: lint.CodeEmptyInput, Severity: check.Error,
		Message: fmt.Sprintf("Trying to apply empty set of resources, which would delete every object of the app: %s (%s)", cause, strings.Join(d.paths, ", ")),
		Remedy:  "pass --dangerous-allow-empty-list-of-resources if that is what you want",
	}}
}

// ActionOn returns the action whose hooks run on an app.
func (d *Desired) ActionOn(a *app.App, members []*object.Object) hook.Action {
	if d.Action == hook.Upgrade && (a.History().Installing() || !a.Recorded() && len(members) == 0) {
		return hook.Install
	}
	return d.Action
}

// All returns the manifests and the hooks.
func (d *Desired) All() []*object.Object { return slices.Concat(d.Manifests, hook.Manifests(d.Hooks)) }

// NeedsRevision reports whether later commands rely on the input being stored, beyond rollback and drift.
func (d *Desired) NeedsRevision() bool {
	later := slices.Concat(hook.Delete.Events(), hook.Rollback.Events(), hook.Test.Events())
	return d.Chart != nil || slices.ContainsFunc(d.Hooks, func(h hook.Hook) bool { return h.At(later...) })
}
