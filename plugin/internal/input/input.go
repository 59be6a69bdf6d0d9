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
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/lint"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/preflight"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/source"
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
	Hooks         Hooks
	Settings      revision.Settings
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
	// Resources has the resource of each of their kinds.
	Resources map[schema.GroupVersionKind]kube.Resource
	Config    *config.Config
	Checks    preflight.Checks
	// Nonce is the same in every plan for this input.
	Nonce  string
	Replay plan.Replay
	Origin Origin

	// hooks are those of other tools in the input, whether or not they are among the manifests.
	hooks []*object.Object
	// paths names the files, for errors.
	paths []string
}

// Origin is what the history says of an input.
type Origin struct {
	// Action is "deploy", "apply" or "rollback to N".
	Action string
	// PlanID is that of a saved plan, and RollbackTo the revision that a rollback deploys.
	PlanID     string
	RollbackTo int
	// GoesBack marks a rollback to another revision than the present one, which is recorded even if no object changes.
	GoesBack bool
}

// Reader reads sources.
type Reader struct {
	Client  *kube.Client
	Out     *report.Reporter
	Options Options
}

// Files reads manifests and their Config from files, URLs, stdin and kustomizations.
func (r Reader) Files(ctx context.Context, files source.Options) (*Desired, error) {
	documents, findings := source.Read(ctx, files)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	cfg, manifests, problems := config.Extract(documents)
	if r.Options.Hooks != HooksNone {
		manifests = prepare.WithoutRepeatedHooks(manifests)
	}
	d, err := r.complete(ctx, Desired{
		Options: r.Options, Manifests: manifests, Config: cfg,
		Origin: Origin{Action: "deploy"}, paths: slices.Concat(files.Files, files.Kustomizations),
	}, append(findings, problems...))
	if err != nil {
		return nil, err
	}
	return d.withoutHooksForLater(), nil
}

// Nothing is the source of a delete: no manifest, and the Config of the app's last deploy.
func (r Reader) Nothing(a *app.App) (*Desired, error) {
	cfg, err := config.Restore(a.Record().Configs)
	if err != nil {
		return nil, fmt.Errorf("Reading the Config stored with %s: %w", a, err)
	}
	r.Out.Masker.AddRules(cfg)
	return &Desired{Options: r.Options, Config: cfg}, nil
}

// complete places what a source has read, and reports every problem that shows without the live objects.
func (r Reader) complete(ctx context.Context, d Desired, findings check.Findings) (_ *Desired, err error) {
	d.Nonce = strconv.FormatInt(time.Now().UnixNano(), 10)
	r.Out.Masker.AddRules(d.Config)
	r.Out.Masker.Learn(d.Manifests...)

	if d.Resources, err = resolveKinds(ctx, r.Client, d.Manifests); err != nil {
		// What is wrong with the input is wrong whatever the cluster would have said.
		return nil, cmp.Or(r.Out.Findings(findings), err)
	}
	var problems check.Findings
	d.Manifests, problems = prepare.Place(d.Manifests, prepare.Placement{
		Default: d.Namespace, Into: d.IntoNamespace, Map: d.MapNamespaces,
		Scope: func(kind schema.GroupVersionKind) (namespaced, known bool) {
			resource, known := d.Resources[kind]
			return resource.Namespaced, known
		},
	})
	linted := lint.Input{Manifests: d.Manifests, Config: d.Config}
	findings = slices.Concat(findings, problems, linted.Objects())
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

func (d *Desired) checkNotEmpty() check.Findings {
	if d.AllowEmpty || d.Patch || slices.ContainsFunc(d.Manifests, d.Filter.Matches) {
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
