// Package image wraps the webhook's binary in an OCI image, without Docker or a base image.
package image

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const (
	// Repository is the image's name in manifests/webhook.
	Repository = "ghcr.io/kubectlkapp/kapp-webhook"
	// Entrypoint is the only file in the image.
	Entrypoint = "/kapp-webhook"
	// User is numeric, so that the kubelet can tell that it is not root.
	User = "65532:65532"
)

// Tag returns the tag of a version. A tag cannot hold the "+" of a modified checkout.
func Tag(version string) string { return "v" + strings.ReplaceAll(version, "+", "_") }

// New returns a Linux image that runs a binary. The same binary gives the same digest.
func New(binaryPath, arch, version string) (v1.Image, error) {
	layer, err := newLayer(binaryPath)
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{Entrypoint},
			User:       User,
			Labels: map[string]string{
				"org.opencontainers.image.source":   "https://github.com/kubectlkapp/kubectl-kapp",
				"org.opencontainers.image.licenses": "Apache-2.0",
				"org.opencontainers.image.version":  version,
			},
		},
	})
	if err != nil {
		return nil, err
	}
	title := map[string]string{"org.opencontainers.image.title": path.Base(Entrypoint)}
	return mutate.Append(base, mutate.Addendum{Layer: layer, Annotations: title})
}

func newLayer(binaryPath string) (v1.Layer, error) {
	binary, err := os.ReadFile(filepath.Clean(binaryPath))
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	if err := errors.Join(addFile(archive, path.Base(Entrypoint), 0o555, binary), archive.Close()); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}

func addFile(archive *tar.Writer, name string, mode int64, content []byte) error {
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(content))}); err != nil {
		return err
	}
	_, err := archive.Write(content)
	return err
}

// Extract copies an image's entrypoint into a folder, with its mode, and returns its path.
func Extract(img v1.Image, dir string) (string, error) {
	config, err := img.ConfigFile()
	if err != nil {
		return "", err
	}
	if len(config.Config.Entrypoint) == 0 {
		return "", errors.New("the image has no entrypoint")
	}
	entrypoint := config.Config.Entrypoint[0]
	files := mutate.Extract(img)
	defer func() { _ = files.Close() }()
	for archive := tar.NewReader(files); ; {
		header, err := archive.Next()
		if err != nil {
			return "", fmt.Errorf("looking for %s in the image: %w", entrypoint, err)
		}
		if path.Clean("/"+header.Name) != entrypoint {
			continue
		}
		binary, err := io.ReadAll(archive)
		if err != nil {
			return "", err
		}
		target := filepath.Join(dir, path.Base(entrypoint))
		return target, os.WriteFile(target, binary, header.FileInfo().Mode())
	}
}
