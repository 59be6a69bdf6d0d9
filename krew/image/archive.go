package image

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"io"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// Write archives an image as an OCI layout. The archive also has the
// manifest.json that "docker load" and "crane push" look for.
func Write(w io.Writer, img v1.Image, version string) (err error) {
	dir, err := os.MkdirTemp("", "kapp-image-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	store, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	reference := Repository + ":" + Tag(version)
	names := map[string]string{"org.opencontainers.image.ref.name": Tag(version), "io.containerd.image.name": reference}
	if err := store.AppendImage(img, layout.WithAnnotations(names)); err != nil {
		return err
	}
	manifest, err := dockerManifest(img, reference)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	return errors.Join(addFile(archive, "manifest.json", 0o644, manifest), archive.AddFS(os.DirFS(dir)), archive.Close())
}

func dockerManifest(img v1.Image, reference string) ([]byte, error) {
	manifest, err := img.Manifest()
	if err != nil {
		return nil, err
	}
	blob := func(d v1.Descriptor) string { return "blobs/" + d.Digest.Algorithm + "/" + d.Digest.Hex }
	entry := tarball.Descriptor{Config: blob(manifest.Config), RepoTags: []string{reference}}
	for _, layer := range manifest.Layers {
		entry.Layers = append(entry.Layers, blob(layer))
	}
	return json.Marshal(tarball.Manifest{entry})
}
