package chart

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/charttest"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
)

// fetchTree names a chart and, in brackets, its dependencies.
func fetchTree(c *chartv2.Chart) string {
	var below []string
	for _, dependency := range c.Dependencies() {
		below = append(below, fetchTree(dependency))
	}
	return strings.TrimSuffix(c.Name()+"-"+c.Metadata.Version+"("+strings.Join(below, " ")+")", "()")
}

func fetchGives(t *testing.T, ref Ref, want string) *Chart {
	t.Helper()
	loaded, err := Load(t.Context(), ref)
	if err != nil {
		t.Fatalf("%+v: %v", ref, err)
	}
	if got := fetchTree(loaded.helm); got != want {
		t.Errorf("%+v gives %s, want %s", ref, got, want)
	}
	return loaded
}

func fetchFails(t *testing.T, ref Ref, code check.Code, want string) {
	t.Helper()
	_, err := Load(t.Context(), ref)
	failure, found := errors.AsType[*check.Failure](err)
	if !found || failure.Findings[0].Code != code || !strings.Contains(filepath.ToSlash(err.Error()), want) {
		t.Errorf("%+v fails with %#v, want %s and %q", ref, failure, code, want)
	} else if strings.Contains(err.Error(), charttest.Password) {
		t.Errorf("the error holds the password: %v", err)
	}
}

func fetchWrite(t *testing.T, name, text string) string {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func fetchArchive(t *testing.T, files charttest.Files) string {
	t.Helper()
	return fetchWrite(t, filepath.Join(t.TempDir(), "web.tgz"), string(charttest.Pack(t, files)))
}

func fetchWeb(others charttest.Files) charttest.Files { return charttest.Chart("web", "1.0.0", others) }

func TestLoadDigestFollowsContent(t *testing.T) {
	db := charttest.Chart("db", "2.0.0", charttest.Files{"values.yaml": "a: 1"})
	plain := fetchWeb(charttest.Files{"charts/db/Chart.yaml": db["Chart.yaml"], "charts/db/values.yaml": "a: 1"})
	folder := charttest.Folder(t, plain)
	first := fetchGives(t, Ref{Chart: folder}, "web-1.0.0(db-2.0.0)")
	if first.folder != folder || !strings.HasPrefix(first.digest, "sha256:") {
		t.Errorf("folder %q, digest %q", first.folder, first.digest)
	}
	for name, test := range map[string]struct {
		files charttest.Files
		same  bool
	}{
		"packed":            {plain, true},
		"a packed subchart": {fetchWeb(charttest.Files{"charts/db-2.0.0.tgz": string(charttest.Pack(t, db)), "charts/_old/x": ""}), true},
		"other bytes":       {fetchWeb(charttest.Files{"charts/db/Chart.yaml": db["Chart.yaml"], "charts/db/values.yaml": "a: 2"}), false},
		"another name":      {fetchWeb(charttest.Files{"charts/db/Chart.yaml": db["Chart.yaml"], "charts/db/other.yaml": "a: 1"}), false},
		"another owner":     {fetchWeb(charttest.Files{"charts/db/Chart.yaml": db["Chart.yaml"], "values.yaml": "a: 1"}), false},
	} {
		got := fetchGives(t, Ref{Chart: fetchArchive(t, test.files), Version: "^1"}, "web-1.0.0(db-2.0.0)")
		if (got.digest == first.digest) != test.same || got.folder != "" {
			t.Errorf("%s: digest %s against %s, folder %q", name, got.digest, first.digest, got.folder)
		}
	}
}

func TestLoadFolderIgnoresAndFollowsLinks(t *testing.T) {
	folder := charttest.Folder(t, fetchWeb(charttest.Files{
		".helmignore": "*.bak\nnotes/\n", "a.bak": "", "notes/b": "", "templates/.swap": "", "crds/large.yaml": strings.Repeat("#", 6<<20),
	}))
	for name, target := range map[string]string{"linked": charttest.Folder(t, charttest.Files{"c": ""}), "dangling.bak": "nowhere"} {
		if err := os.Symlink(target, filepath.Join(folder, name)); err != nil {
			t.Skip(err)
		}
	}
	var names []string
	for _, file := range fetchGives(t, Ref{Chart: folder}, "web-1.0.0").helm.Raw {
		names = append(names, file.Name)
	}
	if got := strings.Join(names, " "); got != ".helmignore Chart.yaml crds/large.yaml linked/c" {
		t.Errorf("files: %s", got)
	}
}

func TestLoadRefusesBadCharts(t *testing.T) {
	header := fetchWeb(nil)["Chart.yaml"]
	for want, files := range map[string]charttest.Files{
		"Chart.yaml:4: invalid YAML":             {"Chart.yaml": header + "a: b: c\n"},
		"Chart.yaml:4: cannot unmarshal":         {"Chart.yaml": header + "keywords: one\n"},
		`Chart.yaml:3: version "new" is invalid`: charttest.Chart("web", "new", nil),
		"values.yaml:4: invalid YAML":            fetchWeb(charttest.Files{"values.yaml": "a: 1\n---\nb: 1\nc: d: e\n"}),
		"charts/db/values.yaml:1: cannot":        fetchWeb(charttest.Files{"charts/db/Chart.yaml": header, "charts/db/values.yaml": "- a"}),
		"values.yaml:5: invalid YAML":            fetchWeb(charttest.Files{"values.yaml": "# note\na: 1\nb:\n  c: 1\n d: 2\n"}),
		"no Chart.yaml":                          {"values.yaml": ""},
		"is a library chart":                     {"Chart.yaml": header + "type: library"},
		`has apiVersion "v9"`:                    {"Chart.yaml": strings.Replace(header, "v2", "v9", 1)},
	} {
		fetchFails(t, Ref{Chart: charttest.Folder(t, files)}, CodeInvalidChart, want)
		fetchFails(t, Ref{Chart: fetchArchive(t, files)}, CodeInvalidChart, want)
	}
}

func TestLoadRefusesDamagedArchives(t *testing.T) {
	packed := charttest.Pack(t, fetchWeb(nil))
	name := filepath.Join(t.TempDir(), "web.tgz")
	fetchFails(t, Ref{Chart: fetchWrite(t, name, "a: 1")}, CodeInvalidChart, "not a gzipped archive")
	fetchFails(t, Ref{Chart: fetchWrite(t, name, string(packed[:len(packed)/2]))}, CodeInvalidChart, "damaged: unexpected EOF")
	packed[len(packed)-8] ^= 1
	fetchFails(t, Ref{Chart: fetchWrite(t, name, string(packed))}, CodeInvalidChart, "damaged: gzip: invalid checksum")
}

func TestLoadCountsSubchartsAgainstOneLimit(t *testing.T) {
	subchart := string(charttest.Pack(t, charttest.Chart("db", "1.0.0", charttest.Files{"large": strings.Repeat("0", 600<<10)})))
	files := fetchWeb(charttest.Files{"charts/a.tgz": subchart, "charts/b.tgz": subchart})
	for _, name := range []string{charttest.Folder(t, files), fetchArchive(t, files)} {
		f := newFetcher(Ref{Chart: name})
		f.remaining = 1 << 20
		_, err := f.load(t.Context())
		if failure, found := errors.AsType[*check.Failure](err); !found ||
			failure.Findings[0].Code != manifest.CodeInputTooLarge || !strings.Contains(err.Error(), "charts/b.tgz") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestLoadRefusesBadReferences(t *testing.T) {
	server := charttest.Serve(t, charttest.Repository(t))
	host := server.Listener.Addr().String()
	charttest.SetEnv(t, charttest.Settings{Repositories: map[string]string{"stable": server.URL}})
	folder, login := charttest.Folder(t, fetchWeb(nil)), "user:"+charttest.Password
	for want, ref := range map[string]Ref{
		"version 1.0.0, but 2.0.0":             {Chart: folder, Version: "2.0.0"},
		"version 1.0.0, but ^2":                {Chart: fetchArchive(t, fetchWeb(nil)), Version: "^2"},
		"neither a version nor a range":        {Chart: "stable/web", Version: "latest"},
		"--repo does not apply":                {Chart: folder, Repo: server.URL},
		"drop --repo":                          {Chart: "oci://" + host + "/web", Repo: server.URL},
		"write --chart oci://" + host + "/web": {Chart: "web", Repo: "oci://" + login + "@" + host},
		"--repo is not a valid URL":            {Chart: "web", Repo: login + "@" + host},
		"--chart is not a valid URL":           {Chart: "http://" + login + "/x@" + host},
		"begins with s3://":                    {Chart: "s3://" + login + "@bucket/web.tgz"},
		"write oci://HOST/PATH/NAME":           {Chart: "oci://" + host + "/Web"},
	} {
		fetchFails(t, ref, CodeBadReference, want)
	}
	fetchFails(t, Ref{Chart: "./absent"}, CodeUnreadable, "./absent: cannot be read")
	fetchFails(t, Ref{Chart: "absent"}, CodeNotFound, "add --repo")
	fetchFails(t, Ref{Chart: "stabel/web"}, CodeNotFound, `no repository "stabel"; did you mean "stable"?`)
	fetchFails(t, Ref{Chart: "other/web"}, CodeNotFound, "helm repo add other")
}
