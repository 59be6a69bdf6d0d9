package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
)

// locate tells the forms of a reference apart, and reads the chart. If that is from a folder, it returns the folder too.
func (f *fetcher) locate(ctx context.Context) (found *chartv2.Chart, folder string, err error) {
	name, version := f.ref.Chart, f.ref.Version
	if _, err := versionRange(version); err != nil {
		return nil, "", err
	}
	switch info, statErr := os.Stat(name); {
	case f.ref.Repo != "":
		found, err = f.fromRepoOption(ctx)
	case strings.Contains(name, "://"):
		found, err = f.fromURL(ctx)
	case statErr == nil && info.IsDir():
		folder = name
		found, err = f.fromFolder(ctx, name, version)
	case statErr == nil:
		found, err = f.fromFile(name, version)
	case errors.Is(statErr, fs.ErrPermission) || looksLikePath(name) || strings.Count(name, "/") > 1:
		err = unreadablePath(name, statErr)
	case strings.Contains(name, "/"):
		found, err = f.fromNamedRepository(ctx, name, version)
	default:
		err = loadFailure(CodeNotFound, name, "there is no such folder or archive", "for a chart in a repository, add --repo or write REPO/NAME")
	}
	return found, folder, err
}

func looksLikePath(name string) bool {
	return filepath.IsAbs(name) || strings.HasPrefix(name, ".") || strings.HasSuffix(name, ".tgz")
}

func (f *fetcher) fromRepoOption(ctx context.Context) (*chartv2.Chart, error) {
	if looksLikePath(f.ref.Chart) || strings.Contains(f.ref.Chart, "/") {
		return nil, loadFailure(CodeBadReference, "", "--repo does not apply to a path, a URL or REPO/NAME", "drop --repo, or give --chart only the chart's name")
	}
	address, err := parseAddress(f.ref.Repo, "--repo")
	if err != nil {
		return nil, err
	}
	if address.Scheme == "oci" {
		return nil, loadFailure(CodeBadReference, "", "--repo does not take a registry",
			"drop it, and write --chart "+shownAddress(address.JoinPath(f.ref.Chart)))
	}
	return f.fromRepositoryAt(ctx, address, f.ref.Chart, f.ref.Version)
}

func (f *fetcher) fromURL(ctx context.Context) (*chartv2.Chart, error) {
	address, err := parseAddress(f.ref.Chart, "--chart")
	if err != nil {
		return nil, err
	}
	if address.Scheme == "oci" {
		return f.fromRegistry(ctx, address, f.ref.Version)
	}
	repo, err := repositoryAt(address)
	if err != nil {
		return nil, err
	}
	return f.cached(address, f.ref.Version, isPinned(f.ref.Version), func() ([]byte, error) { return f.download(ctx, repo, address, false) })
}

func (f *fetcher) fromNamedRepository(ctx context.Context, path, version string) (*chartv2.Chart, error) {
	repoName, name, _ := strings.Cut(path, "/")
	repo, err := repositoryNamed(repoName, path)
	if err != nil {
		return nil, err
	}
	return f.fromRepository(ctx, repo, name, version)
}

// parseAddress never quotes the text, where a password may be anywhere if it is malformed.
func parseAddress(text, what string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || strings.Contains(address.Fragment, "@") {
		return nil, loadFailure(CodeBadReference, "", what+" is not a valid URL",
			"begin it with https://, http:// or oci://, and percent-encode special characters of a password")
	}
	if scheme := address.Scheme; scheme != "https" && scheme != "http" && scheme != "oci" {
		return nil, loadFailure(CodeBadReference, "", fmt.Sprintf("%s begins with %s://, and Helm's downloader plugins are not run", what, scheme),
			"download the chart with 'helm pull' first")
	}
	// JoinPath would leave an empty path relative.
	address.Path = cmp.Or(address.Path, "/")
	return address, nil
}

// shownAddress drops the user, the password and the query, where tokens and signatures go.
func shownAddress(address *url.URL) string {
	return address.Scheme + "://" + address.Host + strings.TrimSuffix("/"+strings.Trim(address.Path, "/"), "/")
}
