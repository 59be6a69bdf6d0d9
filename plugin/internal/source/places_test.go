package source

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
)

func clean(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile(input("clean.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// inFolder moves the test to a new folder with files. Content that starts with "->" makes a link.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		var err error
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			err = os.Symlink(target, name)
		} else {
			err = os.WriteFile(name, []byte(content), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestFolders(t *testing.T) {
	for name, test := range map[string]struct {
		files map[string]string
		want  string
	}{
		"sorted by path": {
			map[string]string{"in/b.yml": "", "in/a/z.json": "", "in/a.yaml": "", "in/c.txt": "", "in/d.yaml/e.yaml": "", "in/._b.yml": ""},
			"in/a.yaml in/a/z.json in/b.yml in/d.yaml/e.yaml",
		},
		"a mounted ConfigMap": {
			map[string]string{
				"in/..2026_01/a.yaml": "", "in/..2026_01/sub/b.yaml": "", "in/..data": "->..2026_01",
				"in/a.yaml": "->..data/a.yaml", "in/sub": "->..data/sub",
			},
			"in/a.yaml in/sub/b.yaml",
		},
		"a link, a loop and a stray link": {
			map[string]string{"in": "->real", "real/a.yaml": "", "real/loop": "->.", "real/stray": "->nowhere"},
			"in/a.yaml",
		},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, test.files)
			files, findings := Load(t.Context(), Options{Files: []string{"in"}})
			var got []string
			for _, file := range files {
				got = append(got, filepath.ToSlash(file.Name))
			}
			if diff := cmp.Diff(strings.Fields(test.want), got); diff != "" || len(findings) > 0 {
				t.Error(diff, findings)
			}
		})
	}
	t.Run("a broken link to a manifest", func(t *testing.T) {
		inFolder(t, map[string]string{"in/a.yaml": "->gone.yaml"})
		wantFinding(t, Options{Files: []string{"in"}}, "in/a.yaml: cannot be read")
	})
}

func TestFilesAddUp(t *testing.T) {
	inFolder(t, map[string]string{"a.yaml": "#", "b.yaml": "", "c.yaml": "#"})
	if err := os.Truncate("b.yaml", manifest.MaxInput); err != nil {
		t.Fatal(err)
	}
	wantFinding(t, Options{Files: []string{"."}}, "b.yaml: ", "limit of 128 MiB")
}

type endless struct{}

func (endless) Read(buffer []byte) (int, error) { return len(buffer), nil }

func TestStdin(t *testing.T) {
	from := func(stream io.Reader) Options { return Options{Files: []string{"-"}, Stdin: stream} }
	if position := wantShop(t, from(strings.NewReader(clean(t))))[1].Source.String(); position != "stdin:16" {
		t.Errorf("the Service is at %s", position)
	}
	wantFinding(t, from(endless{}), "stdin: ", "limit of 128 MiB")
	wantFinding(t, from(io.MultiReader(strings.NewReader(clean(t)), iotest.ErrReader(io.ErrClosedPipe))), "stdin: cannot be read")

	silent, writer := io.Pipe()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = writer.Write([]byte("#"))
		cancel()
	}()
	if _, findings := Read(ctx, from(silent)); findings.Err() == nil {
		t.Error("an interrupted read succeeded")
	}
	_ = writer.Close()
}

func TestURLs(t *testing.T) {
	text := clean(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case password != "hunter2" || r.URL.Query().Get("token") != "hunter2":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/app":
			_, _ = io.WriteString(w, text)
		case r.URL.Path == "/cut":
			w.Header().Set("Content-Length", "10000")
			_, _ = io.WriteString(w, text)
		case r.URL.Path == "/endless":
			_, _ = io.Copy(w, endless{})
		case r.URL.Path == "/stall":
			<-r.Context().Done()
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	address := func(path string) string {
		return strings.Replace(server.URL, "://", "://user:hunter2@", 1) + path + "?token=hunter2"
	}
	if name := wantShop(t, Options{Files: []string{address("/app")}})[0].Source.File; name != server.URL+"/app" {
		t.Errorf("the source is %s", name)
	}
	for path, phrase := range map[string]string{"/gone": "404 Not Found", "/cut": "unexpected EOF", "/endless": "128 MiB", "/%zz": "not a valid URL"} {
		if f := wantFinding(t, Options{Files: []string{address(path)}}, server.URL+path, phrase); strings.Contains(f.String(), "hunter2") {
			t.Errorf("credentials in %s", f)
		}
	}
	l := loader{remaining: manifest.MaxInput, timeout: time.Millisecond}
	l.url(t.Context(), address("/stall"))
	if len(l.findings) != 1 || !strings.Contains(l.findings[0].Message, "timed out after 1ms") {
		t.Errorf("got %v", l.findings)
	}
}

func TestKustomizeOverlay(t *testing.T) {
	inFolder(t, map[string]string{
		"base/app.yaml":           clean(t),
		"base/kustomization.yaml": "resources: [app.yaml]",
		"prod/kustomization.yaml": "resources: [../base]\nnamespace: prod\nconfigMapGenerator:\n- {name: page, files: [page.txt]}",
		"prod/page.txt":           "\t{{ not YAML",
	})
	objects, findings := Read(t.Context(), Options{Kustomizations: []string{"prod"}})
	if len(objects) != 3 || len(findings) > 0 {
		t.Fatalf("got %d objects and %v", len(objects), findings)
	}
	for _, o := range objects {
		if o.Namespace() != "prod" {
			t.Errorf("%s is not in the overlay's namespace", o)
		}
	}
}

func TestKustomizeErrors(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n"
	for name, test := range map[string]struct{ kustomization, file, want string }{
		"a missing file":   {"resources:\n- absent.yaml\nsecretGenerator: []", "", "absent.yaml"},
		"bad syntax":       {"resources: [f.yaml]", secret + "stringData:\n  a: *hunter2\n", "f.yaml:6"},
		"a wrong tag":      {"resources: [f.yaml]", secret + "stringData:\n  a: !!int hunter2hunter2\n", "kustomize cannot build"},
		"no name":          {"resources: [f.yaml]", "kind: Secret\nstringData: {name: hunter2}\n", "kustomize cannot build"},
		"a bad literal":    {"secretGenerator:\n- name: db\n  literals:\n  - hunter2\n", "", "kustomize cannot build"},
		"a literal twice":  {"secretGenerator:\n- name: db\n  literals: [a=hunter2, a=hunter2]\n", "", "kustomize cannot build"},
		"a bad env file":   {"secretGenerator:\n- name: db\n  envs: [f.yaml]\n", "A=hunter2\xff\n", "kustomize cannot build"},
		"a bad patch":      {"patches:\n- patch: |\n    kind: Secret\n    stringData:\n      name: hunter2\n     x: y\n", "", "kustomize cannot build"},
		"too many aliases": {"resources: [f.yaml]", secret + "a: &x " + strings.Repeat("x", 200_000) + "\nb: [" + strings.Repeat("*x,", 8100) + "]", "limit of 3 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, map[string]string{"kustomization.yaml": test.kustomization, "f.yaml": test.file})
			_, findings := Read(t.Context(), Options{Kustomizations: []string{"."}})
			err := findings.Err()
			t.Log(err)
			if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hunter") {
				t.Errorf("got %v", err)
			}
		})
	}
}
