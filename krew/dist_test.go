package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// packed runs dist on a small file in place of the plugin, and returns what it wrote.
func packed(t *testing.T) map[string][]byte {
	t.Helper()
	platforms, err := parsePlatforms("darwin/arm64,windows/amd64 darwin/arm64")
	must(t, err)
	r := release{version: "1.2.3", platforms: platforms, source: "..", output: t.TempDir()}
	r.compile = func(_ string, target platform) (string, error) {
		binary := filepath.Join(t.TempDir(), "binary")
		return binary, os.WriteFile(binary, []byte(target.OS), 0o600)
	}
	must(t, r.dist())
	entries, err := os.ReadDir(r.output)
	must(t, err)
	files := map[string][]byte{}
	for _, entry := range entries {
		files[entry.Name()], err = os.ReadFile(filepath.Join(r.output, entry.Name()))
		must(t, err)
	}
	return files
}

func TestManifestAndChecksumsDescribeTheArchives(t *testing.T) {
	files := packed(t)
	var manifest struct {
		Spec struct {
			Version   string
			Platforms []struct {
				URI, SHA256, Bin string
				Selector         struct{ MatchLabels platform }
			}
		}
	}
	must(t, yaml.Unmarshal(files["kapp.yaml"], &manifest))
	var got []string
	var checksums strings.Builder
	for _, p := range manifest.Spec.Platforms {
		_, name, _ := strings.Cut(p.URI, "/releases/download/"+manifest.Spec.Version+"/")
		got = append(got, fmt.Sprint(p.Selector.MatchLabels, " ", name, " ", p.Bin))
		if sum := fmt.Sprintf("%x", sha256.Sum256(files[name])); sum != p.SHA256 {
			t.Errorf("%s has the checksum %s, not %s", name, sum, p.SHA256)
		}
		fmt.Fprintf(&checksums, "%s  %s\n", p.SHA256, name)
	}
	want := []string{
		"{darwin arm64} kubectl-kapp_1.2.3_darwin_arm64.tar.gz kubectl-kapp",
		"{windows amd64} kubectl-kapp_1.2.3_windows_amd64.zip kubectl-kapp.exe",
	}
	if diff := cmp.Diff(want, got) + cmp.Diff(checksums.String(), string(files["checksums.txt"])); diff != "" {
		t.Error(diff)
	}
	if !cmp.Equal(files, packed(t)) {
		t.Error("packing again gives other bytes")
	}
}

func TestArchiveMembers(t *testing.T) {
	files := packed(t)
	var got []string
	unzipped, err := gzip.NewReader(bytes.NewReader(files["kubectl-kapp_1.2.3_darwin_arm64.tar.gz"]))
	must(t, err)
	archive := tar.NewReader(unzipped)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		got = append(got, fmt.Sprintf("%s %o", header.Name, header.Mode))
	}
	content := files["kubectl-kapp_1.2.3_windows_amd64.zip"]
	zipped, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	must(t, err)
	for _, file := range zipped.File {
		got = append(got, file.Name)
	}
	want := []string{"kubectl-kapp 755", "LICENSE 644", "kubectl_complete-kapp 755", "kubectl-kapp.exe", "LICENSE", "kubectl_complete-kapp.cmd"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestBadPlatforms(t *testing.T) {
	for _, list := range []string{"", "linux", "linux/", "linux/amd64 /arm64"} {
		if platforms, err := parsePlatforms(list); err == nil {
			t.Errorf("%q gives %v", list, platforms)
		}
	}
}
