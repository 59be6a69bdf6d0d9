package chart

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
)

// chartLayerTypes are the media types of a chart's archive, as Helm pushes it and as it once did.
var chartLayerTypes = []string{"application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"}

const (
	maxRegistryManifest = 4 << 20
	maxRegistryTags     = 1_000_000
)

func (f *fetcher) fromRegistry(ctx context.Context, address *url.URL, version string) (*chartv2.Chart, error) {
	pinned := isPinned(version)
	// A tag that is no version, such as "latest", is meant to move.
	if _, tag, found := strings.Cut(address.Path, ":"); found {
		pinned = strings.Contains(address.Path, "@") || isPinned(versionOfTag(tag))
	}
	return f.cached(address, version, pinned, func() ([]byte, error) { return f.pull(ctx, address, version) })
}

// A tag cannot hold the "+" of a version, so Helm writes "_".
func tagOfVersion(version string) string { return strings.ReplaceAll(version, "+", "_") }
func versionOfTag(tag string) string     { return strings.ReplaceAll(tag, "_", "+") }

// pull returns the archive with the tag or digest in the address, or else that of a version.
func (f *fetcher) pull(ctx context.Context, address *url.URL, version string) ([]byte, error) {
	ctx, cancel := f.withTimeout(ctx)
	defer cancel()
	place := shownAddress(address)
	repo, err := remote.NewRepository(tagOfVersion(strings.TrimPrefix(place, "oci://")))
	if err != nil {
		return nil, loadFailure(CodeBadReference, place, err.Error(), "write oci://HOST/PATH/NAME, and optionally :TAG or @DIGEST")
	}
	client, err := f.httpClient(repository{})
	if err != nil {
		return nil, err
	}
	// Logins are looked up only when a registry asks for one, so a broken helper does not stop one that never asks.
	authorizer := &auth.Client{Client: client, Cache: auth.NewCache(), Credential: storedLogin}
	authorizer.SetUserAgent(downloadAgent)
	if address.User != nil {
		password, _ := address.User.Password()
		authorizer.Credential = auth.StaticCredential(address.Host, auth.Credential{Username: address.User.Username(), Password: password})
	}
	repo.Client, repo.PlainHTTP = authorizer, f.ref.PlainHTTP
	data, err := pullVersion(ctx, repo, version, place)
	if errors.Is(err, http.ErrSchemeMismatch) && isLoopback(address.Hostname()) {
		repo.PlainHTTP = true
		data, err = pullVersion(ctx, repo, version, place)
	}
	if err != nil {
		return nil, registryFailure(ctx, address, err)
	}
	return data, nil
}

func isLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

func pullVersion(ctx context.Context, repo *remote.Repository, version, place string) ([]byte, error) {
	reference := repo.Reference.Reference
	if reference == "" && isPinned(version) {
		reference = tagOfVersion(version)
	}
	if reference != "" {
		data, err := pullReference(ctx, repo, reference, place)
		if !errors.Is(err, errdef.ErrNotFound) || !isPinned(versionOfTag(reference)) {
			return data, err
		}
		// The tags tell of another spelling, such as v1.2.3, or of the nearest versions.
		version = versionOfTag(reference)
	}
	versions, err := taggedVersions(ctx, repo)
	if err != nil && reference != "" {
		// Not everyone who may pull may list.
		return nil, errdef.ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	picked, err := pickVersion(versions, version, place)
	if err != nil {
		return nil, err
	}
	return pullReference(ctx, repo, tagOfVersion(picked), place)
}

func taggedVersions(ctx context.Context, repo *remote.Repository) ([]string, error) {
	var versions []string
	err := repo.Tags(ctx, "", func(tags []string) error {
		for _, tag := range tags {
			if version := versionOfTag(tag); isPinned(version) {
				versions = append(versions, version)
			}
		}
		if len(versions) > maxRegistryTags {
			return errors.New("the list of tags does not end")
		}
		return nil
	})
	return versions, err
}

// pullReference returns the archive that a tag or digest names. The library checks each part against its digest.
func pullReference(ctx context.Context, repo *remote.Repository, reference, place string) ([]byte, error) {
	descriptor, body, err := repo.FetchReference(ctx, reference)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	if descriptor.Size > maxRegistryManifest {
		return nil, errors.New("its manifest is too large")
	}
	data, err := content.ReadAll(body, descriptor)
	if err != nil {
		return nil, err
	}
	var artifact ocispec.Manifest
	if err := json.Unmarshal(data, &artifact); err != nil {
		return nil, err
	}
	for _, layer := range artifact.Layers {
		if !slices.Contains(chartLayerTypes, layer.MediaType) {
			continue
		}
		if layer.Size > manifest.MaxInput {
			return nil, errDownloadTooLarge
		}
		return content.FetchAll(ctx, repo.Blobs(), layer)
	}
	return nil, loadFailure(CodeInvalidChart, place, "this is not a Helm chart", "check that the address is not that of an image")
}

// registryFailure never quotes the registry's answer, which may repeat a login or a signed URL.
func registryFailure(ctx context.Context, address *url.URL, err error) error {
	if _, explained := errors.AsType[*check.Failure](err); explained {
		return err
	}
	place, logIn := shownAddress(address), "log in with 'helm registry login "+address.Host+"'"
	status := 0
	if response, found := errors.AsType[*errcode.ErrorResponse](err); found {
		status = response.StatusCode
	}
	if stored, found := errors.AsType[storedLoginError](err); found {
		return loadFailure(CodeLogin, place, stored.Error(), "correct Helm's or Docker's settings, or "+logIn)
	}
	switch {
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return loadFailure(CodeLogin, place, "a login is needed", logIn)
	case isRefusal(status):
		return loadFailure(CodeLogin, place, "access was refused: "+answered(status), logIn+", and check the name: some registries answer so for a chart that they lack")
	case status == http.StatusNotFound || errors.Is(err, errdef.ErrNotFound):
		return loadFailure(CodeNotFound, place, "the registry has no such chart", "check its path and name, and its version, tag or digest")
	case status != 0:
		return loadFailure(CodeUnreadable, place, answered(status), "check the address, or try again later")
	}
	return downloadFailure(ctx, place, err)
}
