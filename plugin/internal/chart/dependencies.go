package chart

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
)

// missingDependencies goes by name alone. Like Helm, it takes a vendored chart of any version.
func missingDependencies(c *chartv2.Chart) []*chartv2.Dependency {
	return slices.DeleteFunc(slices.Clone(c.Metadata.Dependencies), func(wanted *chartv2.Dependency) bool {
		return slices.ContainsFunc(c.Dependencies(), func(vendored *chartv2.Chart) bool { return vendored.Name() == wanted.Name })
	})
}

// fetchDependencies adds to the chart of a folder what its charts/ lacks.
func (f *fetcher) fetchDependencies(ctx context.Context, c *chartv2.Chart, folder string) error {
	f.depth++
	defer func() { f.depth-- }()
	for _, wanted := range missingDependencies(c) {
		found, err := f.fetchDependency(ctx, c, wanted, folder)
		if err == nil && found.Name() != wanted.Name {
			err = loadFailure(CodeInvalidChart, "", fmt.Sprintf("the chart there is named %q", found.Name()), "use that name, and an alias")
		}
		if err != nil {
			return aboutDependency(err, wanted.Name, folder)
		}
		// Several aliases may share one chart.
		if !slices.ContainsFunc(c.Dependencies(), func(other *chartv2.Chart) bool {
			return other.Name() == found.Name() && other.Metadata.Version == found.Metadata.Version
		}) {
			addSubchart(c, found)
		}
	}
	return nil
}

// aboutDependency gives a finding that has no place of its own the Chart.yaml that asks for the dependency.
func aboutDependency(err error, name, folder string) error {
	if failure, found := errors.AsType[*check.Failure](err); found && failure.Findings[0].Position.File == "" {
		finding := failure.Findings[0]
		return loadFailure(finding.Code, filepath.Join(folder, "Chart.yaml"), fmt.Sprintf("dependency %q: %s", name, finding.Message), finding.Remedy)
	}
	return err
}

func (f *fetcher) fetchDependency(ctx context.Context, c *chartv2.Chart, wanted *chartv2.Dependency, folder string) (*chartv2.Chart, error) {
	if wanted.Repository == "" {
		return nil, loadFailure(CodeNotFound, "", "it is not in charts/, and has no repository", "put it there, or name its repository")
	}
	if path, isLocal := strings.CutPrefix(wanted.Repository, "file://"); isLocal {
		if !filepath.IsAbs(path) {
			path = filepath.Join(folder, path)
		}
		return f.fromFolder(ctx, path, wanted.Version)
	}
	version, err := lockedVersion(c, wanted)
	if err != nil {
		return nil, err
	}
	for _, prefix := range []string{"@", "alias:"} {
		if repoName, found := strings.CutPrefix(wanted.Repository, prefix); found {
			repo, err := repositoryNamed(repoName, "")
			if err != nil {
				return nil, err
			}
			return f.fromRepository(ctx, repo, wanted.Name, version)
		}
	}
	address, err := parseAddress(wanted.Repository, "its repository")
	if err != nil {
		return nil, err
	}
	return f.fromRepositoryAt(ctx, address, wanted.Name, version)
}

// lockedVersion returns the version in the chart's lock or, if there is no lock, the range in its Chart.yaml.
func lockedVersion(c *chartv2.Chart, wanted *chartv2.Dependency) (string, error) {
	if c.Lock == nil {
		return wanted.Version, nil
	}
	// A lock has no aliases, but Helm writes it in the order of Chart.yaml. So the entry at the same place is tried first.
	entries := c.Lock.Dependencies
	same := min(slices.Index(c.Metadata.Dependencies, wanted), len(entries))
	for _, locked := range slices.Concat(entries[same:], entries[:same]) {
		if locked != nil && locked.Name == wanted.Name && versionFits(locked.Version, wanted.Version) {
			return locked.Version, nil
		}
	}
	return "", loadFailure(CodeInvalidChart, "", "the lock file has no version of it that fits", "run 'helm dependency update'")
}
