package chart

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// The codes of the findings of Load.
const (
	CodeBadReference check.Code = "bad-chart-reference"
	CodeNotFound     check.Code = "chart-not-found"
	CodeLogin        check.Code = "chart-login"
	CodeUnreadable   check.Code = "unreadable-chart"
	CodeInvalidChart check.Code = "invalid-chart"
)

// Ref says where a chart is. Chart and Repo may hold a password, so neither is fit to print.
type Ref struct {
	// Chart is a folder, an archive, an http(s) or oci:// URL, REPO/NAME, or a name in Repo.
	Chart string
	// Version is exact, a range, or empty for the newest that is no prerelease.
	Version string
	// Repo is the http(s) URL of a repository.
	Repo string

	// PlainHTTP reaches OCI registries without TLS. One on loopback does not need it.
	PlainHTTP bool
	// CAFile names certificates to trust beside the system's.
	CAFile string
	// InsecureSkipTLSVerify accepts any certificate of a repository or registry.
	InsecureSkipTLSVerify bool
}

// Load returns the chart with all its dependencies. Unless ctx has ended, an error is a *check.Failure.
func Load(ctx context.Context, ref Ref) (*Chart, error) {
	setUpHelmLoader()
	var loaded *Chart
	// Nothing can interrupt a read from a pipe or the parsing of a large index, so the goroutine is abandoned instead.
	done := make(chan error, 1)
	go func() {
		var err error
		loaded, err = newFetcher(ref).load(ctx)
		done <- err
	}()
	select {
	case err := <-done:
		if ctx.Err() == nil {
			return loaded, err
		}
	case <-ctx.Done():
	}
	return nil, fmt.Errorf("stopped while loading the chart: %w", context.Cause(ctx))
}

// setUpHelmLoader sets what Helm takes only from globals. The default of slog also receives the output of log.
var setUpHelmLoader = sync.OnceFunc(func() {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	archive.MaxDecompressedChartSize = manifest.MaxInput
})

// fetcher holds what a chart and its dependencies share during one Load.
type fetcher struct {
	ref Ref
	// timeout bounds one download, from connecting to the last byte.
	timeout time.Duration
	// remaining is how many more bytes of files may be read or unpacked.
	remaining int64
	// depth counts the charts above the one that is being read.
	depth int
	// indexes holds the index of each repository, by its URL.
	indexes map[string][]byte
}

func newFetcher(ref Ref) *fetcher {
	return &fetcher{ref: ref, timeout: 2 * time.Minute, remaining: manifest.MaxInput, indexes: map[string][]byte{}}
}

func (f *fetcher) load(ctx context.Context) (*Chart, error) {
	found, folder, err := f.locate(ctx)
	if err != nil {
		return nil, err
	}
	if err := checkDeployable(found); err != nil {
		return nil, err
	}
	return &Chart{helm: found, digest: contentDigest(found), folder: folder}, nil
}

func checkDeployable(c *chartv2.Chart) error {
	switch api, missing := c.Metadata.APIVersion, missingDependencies(c); {
	case api != chartv2.APIVersionV1 && api != chartv2.APIVersionV2:
		return loadFailure(CodeInvalidChart, "", fmt.Sprintf("chart %q has apiVersion %q", c.Name(), api), "use v2 or v1 in its Chart.yaml")
	case c.Metadata.Type == "library":
		return loadFailure(CodeInvalidChart, "", fmt.Sprintf("%q is a library chart, which has nothing to deploy", c.Name()),
			"deploy a chart that depends on it")
	case len(missing) > 0:
		return loadFailure(CodeInvalidChart, "", fmt.Sprintf("chart %q was packed without its dependency %q", c.Name(), missing[0].Name),
			"pack it with 'helm package --dependency-update', or deploy its folder")
	}
	return nil
}

// contentDigest relies on assemble, which sorts the files and leaves those of subcharts out of Raw.
func contentDigest(c *chartv2.Chart) string {
	hash := sha256.New()
	// These count as parsed, since 'helm package' writes them anew, and comments in them change nothing.
	parsed, encoder := []string{"Chart.yaml", "Chart.lock", "values.yaml", "requirements.yaml", "requirements.lock"}, json.NewEncoder(hash)
	_, _ = encoder.Encode(c.Metadata), encoder.Encode(c.Values) // They came from YAML by way of JSON.
	for _, file := range c.Raw {
		if !slices.Contains(parsed, file.Name) {
			_, _ = fmt.Fprintf(hash, "%q %x\n", file.Name, sha256.Sum256(file.Data))
		}
	}
	for _, dependency := range c.Dependencies() {
		_, _ = fmt.Fprintln(hash, contentDigest(dependency))
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil))
}

// loadFailure is the error for one finding about a file or an address, which must hold no credentials.
func loadFailure(code check.Code, place, message, remedy string) error {
	return loadFailureAt(code, object.Position{File: place}, message, remedy)
}

func loadFailureAt(code check.Code, at object.Position, message, remedy string) error {
	return check.Findings{{Code: code, Severity: check.Error, Position: at, Message: message, Remedy: remedy}}.Err()
}
