package image

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

const (
	content = "the webhook"
	version = "1.2.3+dirty"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func build(t *testing.T) v1.Image {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "built")
	must(t, os.WriteFile(binary, []byte(content), 0o600))
	img, err := New(binary, "arm64", version)
	must(t, err)
	must(t, validate.Image(img))
	return img
}

func TestArchiveHoldsANonRootImage(t *testing.T) {
	var archive bytes.Buffer
	must(t, Write(&archive, build(t), version))
	tag, err := name.NewTag(Repository + ":v1.2.3_dirty")
	must(t, err)
	img, err := tarball.Image(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }, &tag)
	must(t, err)

	config, err := img.ConfigFile()
	must(t, err)
	if config.Config.User != "65532:65532" || config.Platform().String() != "linux/arm64" {
		t.Errorf("runs as %q on %s", config.Config.User, config.Platform())
	}
	path, err := Extract(img, t.TempDir())
	must(t, err)
	got, err := os.ReadFile(path)
	must(t, err)
	info, err := os.Stat(path)
	must(t, err)
	if string(got) != content || info.Mode()&0o100 == 0 {
		t.Errorf("the entrypoint holds %q with mode %s", got, info.Mode())
	}
}

func TestDigestDependsOnlyOnTheBinary(t *testing.T) {
	first, err := build(t).Digest()
	must(t, err)
	second, err := build(t).Digest()
	must(t, err)
	if first != second {
		t.Errorf("got %s, then %s", first, second)
	}
}
