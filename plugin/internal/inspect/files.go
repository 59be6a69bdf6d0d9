package inspect

import (
	"context"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/source"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// File is one file of the input, and its objects in their order there.
type File struct {
	// Description is such as "file 'app.yaml'" or "stdin".
	Description string
	Objects     []*object.Object
}

// Files reads the input, and returns each file with those of its objects that pass the filter.
func Files(ctx context.Context, input source.Options, filter *prepare.Filter) ([]File, check.Findings) {
	loaded, findings := source.Load(ctx, input)
	files := make([]File, len(loaded))
	for i, file := range loaded {
		objects, problems := manifest.Parse([]manifest.File{file})
		files[i] = File{Description: manifest.Describe(file.Name), Objects: Select(objects, filter)}
		findings = append(findings, problems...)
	}
	return files, findings
}
