package input

import (
	"context"
	"slices"
	"sync"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/source"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Parsed is an input whose kinds have yet to be looked up, since another app's may define them.
type Parsed struct {
	// Documents must not be modified.
	Documents []*object.Object

	reader   Reader
	desired  Desired
	findings check.Findings

	once      sync.Once
	completed *Desired
	err       error
}

// Parser gives the input of an app. A chart's templates see apis beside the cluster's own.
type Parser func(ctx context.Context, a *app.App, apis []string) (*Parsed, error)

// Complete checks and places the documents. definitions are as in Reader, and only those of the first call count.
func (p *Parsed) Complete(ctx context.Context, definitions []*object.Object) (*Desired, error) {
	p.once.Do(func() {
		p.reader.Definitions = definitions
		p.completed, p.err = p.reader.documents(ctx, p.desired, p.Documents, p.findings)
	})
	return p.completed, p.err
}

// Source returns the source of an app for which others will bring some APIs and CRDs.
func (parse Parser) Source(apis []string, definitions []*object.Object) Source {
	return func(ctx context.Context, a *app.App) (*Desired, error) {
		parsed, err := parse(ctx, a, apis)
		if err != nil {
			return nil, err
		}
		return parsed.Complete(ctx, definitions)
	}
}

// Files reads manifests and their Config from files, URLs, stdin and kustomizations.
func (r Reader) Files(ctx context.Context, files source.Options) Parser {
	documents, findings := source.Read(ctx, files)
	parsed := &Parsed{Documents: documents, reader: r, desired: Desired{paths: slices.Concat(files.Files, files.Kustomizations)}, findings: findings}
	return func(context.Context, *app.App, []string) (*Parsed, error) { return parsed, nil }
}
