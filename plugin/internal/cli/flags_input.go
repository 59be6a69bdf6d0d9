package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/pflag"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/source"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// inputFlags name manifests.
type inputFlags struct {
	files, kustomizations []string
	enableHelm            bool
}

func (f *inputFlags) add(fs *pflag.FlagSet) {
	fs.StringSliceVarP(&f.files, "file", "f", nil, "Manifests: a file, a directory, an http(s) URL, or - for stdin")
	fs.StringSliceVarP(&f.kustomizations, "kustomize", "k", nil, "Directory of a kustomization to build")
	fs.BoolVar(&f.enableHelm, "enable-helm", false, "Let --kustomize run the program helm for helmCharts")
}

// checkUnused refuses a flag that the rest of the input gives no meaning.
func (f *inputFlags) checkUnused() error {
	if f.enableHelm && len(f.kustomizations) == 0 {
		return errors.New("Expected --enable-helm to be used with --kustomize (-k)")
	}
	return nil
}

func (f *inputFlags) validate() error {
	if err := f.checkUnused(); err != nil {
		return err
	}
	if len(f.files)+len(f.kustomizations) == 0 {
		return errors.New("Expected at least one --file (-f) specified with a file or directory path, or a --kustomize (-k)")
	}
	return nil
}

func (f *inputFlags) options(s *session) source.Options {
	s.stdinTaken = s.stdinTaken || slices.Contains(f.files, "-")
	return source.Options{Files: f.files, Kustomizations: f.kustomizations, EnableHelm: f.enableHelm, Stdin: s.streams.In}
}

// read returns the manifests, for a command that has no cluster to deploy them to.
func (f *inputFlags) read(ctx context.Context, s *session) ([]*object.Object, error) {
	objects, findings := source.Read(ctx, f.options(s))
	return objects, s.report(findings)
}

// report prints the warnings among findings, and returns the errors.
func (s *session) report(findings check.Findings) error {
	for _, warning := range findings.Of(check.Warning) {
		s.console.Warn(warning.String())
	}
	return findings.Err()
}
