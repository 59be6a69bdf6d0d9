// Package chart fetches a Helm chart and renders it, with Helm's own packages. It writes nothing to a cluster.
package chart

import (
	"context"
	"errors"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
)

// Chart is a loaded chart with all its dependencies.
type Chart struct {
	helm *chartv2.Chart
	// digest is of the files of the chart and its dependencies, however they were packed.
	digest string
	// folder is the path that the user gave, if the chart was read from a folder.
	folder string
}

// Options name a chart and its values.
type Options struct {
	Ref    Ref
	Values ValueSources
}

// Given reports whether there is a chart.
func (o Options) Given() bool { return o.Ref.Chart != "" }

// Open loads a chart and reads its values, and reports the problems of both.
func Open(ctx context.Context, opts Options) (*Chart, Values, check.Findings) {
	values, findings := ReadValues(ctx, opts.Values)
	loaded, err := Load(ctx, opts.Ref)
	if failure, failed := errors.AsType[*check.Failure](err); failed {
		findings = append(findings, failure.Findings...)
	} else if err != nil {
		findings = append(findings, check.Finding{Code: CodeUnreadable, Severity: check.Error, Message: err.Error()})
	}
	return loaded, values, findings
}
