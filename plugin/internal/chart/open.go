package chart

import (
	"context"
	"errors"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
)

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
