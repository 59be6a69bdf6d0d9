// Package lint finds what is wrong with manifests without asking a cluster.
// A deploy makes the same checks as it reads its input, but leaves unknown fields to the server.
package lint

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/chart"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/preflight"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/source"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// CodeEmptyInput is the finding for input without objects.
const CodeEmptyInput check.Code = "empty-input"

// Input is a set of manifests, placed in their namespaces, and the Config that came with them.
type Input struct {
	Manifests []*object.Object
	Hooks     []hook.Hook
	HookMode  hook.Mode
	Config    *config.Config
}

// Options name an input, and stand in for what a cluster would say of it.
type Options struct {
	Files source.Options
	// Chart is rendered as Release if it names one.
	Chart    chart.Options
	Release  chart.Release
	HookMode hook.Mode
	// Namespace is for the objects that name none.
	Namespace  string
	AllowEmpty bool
}

// All returns the manifests and the hooks.
func (in Input) All() []*object.Object { return slices.Concat(in.Manifests, hook.Manifests(in.Hooks)) }

// load returns the documents of the chart and of the files.
func (opts Options) load(ctx context.Context) ([]*object.Object, check.Findings) {
	documents, findings := source.Read(ctx, opts.Files)
	if !opts.Chart.Given() {
		return documents, findings
	}
	loaded, values, problems := chart.Open(ctx, opts.Chart)
	if findings = append(findings, problems...); problems.Err() != nil {
		return documents, findings
	}
	rendering, problems := loaded.Render(ctx, values, opts.Release)
	if rendering != nil {
		documents = append(rendering.Objects, documents...)
	}
	return documents, append(findings, problems...)
}

// Read loads the input without a cluster.
// If a finding is an error, the input is only what could be understood.
func Read(ctx context.Context, opts Options) (Input, check.Findings) {
	documents, unread := opts.load(ctx)
	cfg, manifests, unconfigured := config.Extract(documents)
	manifests, hooks, dropped := hook.Split(manifests, opts.HookMode)
	placement := prepare.Placement{Default: opts.Namespace, LastWins: opts.Chart.Given(), Scope: prepare.OfflineScope}
	manifests, unplaced := prepare.Place(manifests, placement)
	hooks, unplacedHooks := hook.Place(hooks, placement, nil)
	findings := slices.Concat(unread, unconfigured, dropped, unplaced, unplacedHooks)
	if len(documents) == 0 && !opts.AllowEmpty && findings.Err() == nil {
		inputs := slices.Concat(opts.Files.Files, opts.Files.Kustomizations)
		if opts.Chart.Given() {
			inputs = append(inputs, "the chart")
		}
		if i := slices.Index(inputs, "-"); i >= 0 {
			inputs[i] = "stdin"
		}
		findings = append(findings, check.Finding{
			Code: CodeEmptyInput, Severity: check.Error, Position: object.Position{File: inputs[0]},
			Message: "there are no objects in the input (" + strings.Join(inputs, ", ") + ")",
			Remedy:  "check the path, or the command that writes the manifests",
		})
	}
	return Input{Manifests: manifests, Hooks: hooks, HookMode: opts.HookMode, Config: cfg}, findings
}

// Files returns every finding about the input, by file and line. Whatever
// stops a deploy, now or at a later update, or the webhook denies, is an error.
func Files(ctx context.Context, opts Options) check.Findings {
	in, findings := Read(ctx, opts)
	return in.Check(findings)
}

// Check is the second half of Files. It takes the findings of Read.
func (in Input) Check(findings check.Findings) check.Findings {
	complete := findings.Err() == nil
	findings = slices.Concat(findings, in.Objects(), unknownFields(in.All()), in.preflightRules(), in.references())
	for _, manifest := range in.All() {
		findings = append(findings, check.Strategies(manifest)...)
	}
	g, ordering := in.Order(graph.Upsert)
	if complete && ordering.Err() == nil {
		findings = append(findings, check.DanglingDeletions(g)...)
	}
	for _, finding := range ordering {
		if finding.Code == check.CodeDanglingGroup {
			if !complete {
				continue // The group may be declared in what could not be read.
			}
			finding.Severity = check.Error
		}
		findings = append(findings, finding)
	}
	return distinct(append(findings, in.deleteCycles()...)).Sorted()
}

// Objects checks each manifest by itself.
func (in Input) Objects() check.Findings {
	var findings check.Findings
	for _, manifest := range in.All() {
		findings = append(findings, slices.Concat(check.Manifest(manifest), ready.Validate(manifest), check.Spelling(manifest))...)
	}
	return findings
}

// Order returns the order in which all of the manifests would be installed, or deleted, with the hooks of that.
func (in Input) Order(action graph.Action) (*graph.Graph, check.Findings) {
	nodes := make([]graph.Node, len(in.Manifests))
	for i, manifest := range in.Manifests {
		nodes[i] = graph.Node{Object: manifest, Action: action, Stage: hook.StageOf(manifest, action, in.HookMode)}
	}
	events := hook.Install.Events()
	if action == graph.Delete {
		events = hook.Delete.Events()
	}
	for _, event := range events {
		for _, step := range hook.Steps(in.Hooks, event) {
			nodes = append(nodes, graph.Node{Object: step.Manifest, Stage: step.Stage})
		}
	}
	return check.Order(nodes, graph.Options{Bindings: in.Config.Bindings(), Bystanders: hook.Manifests(in.Hooks)})
}

// deleteCycles warns of rules under which the app can be deployed, but not deleted.
func (in Input) deleteCycles() check.Findings {
	stored := in
	stored.Manifests = slices.DeleteFunc(slices.Clone(in.Manifests), (*object.Object).IsReference)
	_, ordering := stored.Order(graph.Delete)
	var findings check.Findings
	for _, finding := range ordering {
		if finding.Code == check.CodeCycle {
			finding.Code, finding.Severity = check.CodeDeleteCycle, check.Warning
			finding.Message = "Deleting the app would fail. " + finding.Message
			findings = append(findings, finding)
		}
	}
	return findings
}

func (in Input) preflightRules() check.Findings {
	checks, err := preflight.Select(nil, false, in.Config.Preflight())
	if failure, failed := errors.AsType[*check.Failure](err); failed {
		return failure.Findings
	}
	return checks.Warnings
}

// references rewrites copies of the manifests, as a deploy would, to find the explicit refs that it cannot read.
func (in Input) references() check.Findings {
	references := prepare.NewReferences(in.Config)
	for _, manifest := range in.Manifests {
		if manifest.HasAnnotation(object.AnnotationVersioned) {
			references.Add(manifest, manifest.Name())
		}
	}
	var findings check.Findings
	for _, manifest := range in.Manifests {
		if err := references.Rewrite(manifest.DeepCopy()); err != nil {
			findings = append(findings, check.Finding{
				Code: check.CodeAnnotationValue, Severity: check.Error, Position: manifest.LocateAnnotation(object.AnnotationVersionedExplicitRef),
				Message: fmt.Sprintf("Rewriting references of resource '%s': %v", manifest, err),
				Remedy:  "give the apiVersion, kind and name of the versioned object, as YAML",
			})
		}
	}
	return findings
}

// distinct keeps one of the findings that two checks make of the same line.
func distinct(findings check.Findings) check.Findings {
	type site struct {
		code     check.Code
		position object.Position
		message  string
	}
	seen := map[site]bool{}
	return slices.DeleteFunc(findings, func(f check.Finding) bool {
		at := site{f.Code, f.Position, f.Message}
		if f.Code == check.CodeDeleteCycle {
			at.message = "" // A cycle of one object is found in both orders, and worded differently.
		}
		repeated := seen[at]
		seen[at] = true
		return repeated
	})
}
