// Package lint finds what is wrong with manifests without asking a cluster.
// A deploy makes the same checks as it reads its input, but leaves unknown fields to the server.
package lint

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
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
	Config    *config.Config
}

// Read loads the input without a cluster. Objects that name no namespace get the one given.
// If a finding is an error, the input is only what could be understood.
func Read(ctx context.Context, opts source.Options, namespace string) (Input, check.Findings) {
	documents, unread := source.Read(ctx, opts)
	cfg, manifests, unconfigured := config.Extract(documents)
	manifests, unplaced := prepare.Place(manifests, prepare.Placement{Default: namespace, Scope: prepare.OfflineScope})
	findings := slices.Concat(unread, unconfigured, unplaced)
	if len(documents) == 0 && findings.Err() == nil {
		inputs := slices.Concat(opts.Files, opts.Kustomizations)
		if i := slices.Index(inputs, "-"); i >= 0 {
			inputs[i] = "stdin"
		}
		findings = append(findings, check.Finding{
			Code: CodeEmptyInput, Severity: check.Error, Position: object.Position{File: inputs[0]},
			Message: "there are no objects in the input (" + strings.Join(inputs, ", ") + ")",
			Remedy:  "check the path, or the command that writes the manifests",
		})
	}
	return Input{Manifests: manifests, Config: cfg}, findings
}

// Files returns every finding about the input, by file and line. Whatever
// stops a deploy, now or at a later update, or the webhook denies, is an error.
func Files(ctx context.Context, opts source.Options, namespace string) check.Findings {
	in, findings := Read(ctx, opts, namespace)
	complete := findings.Err() == nil
	findings = slices.Concat(findings, in.Objects(), unknownFields(in.Manifests), in.preflightRules(), in.references())
	for _, manifest := range in.Manifests {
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
	for _, manifest := range in.Manifests {
		findings = append(findings, slices.Concat(check.Manifest(manifest), ready.Validate(manifest), check.Spelling(manifest))...)
	}
	return findings
}

// Order returns the order in which all of the manifests would be created, or deleted.
func (in Input) Order(action graph.Action) (*graph.Graph, check.Findings) {
	nodes := make([]graph.Node, len(in.Manifests))
	for i, manifest := range in.Manifests {
		nodes[i] = graph.Node{Object: manifest, Action: action}
	}
	return check.Order(nodes, graph.Options{Bindings: in.Config.Bindings()})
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
