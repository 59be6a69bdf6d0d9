package charttest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"sigs.k8s.io/yaml"
)

// The login that the servers ask for.
const (
	User     = "reader"
	Password = "open-sesame"
)

// RequireLogin answers 401 to a request without User and Password.
func RequireLogin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != User || password != Password {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// Serve runs a server until the test ends.
func Serve(t testing.TB, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

type metadata struct {
	Name    string   `json:"name"`
	Version string   `json:"version"`
	URLs    []string `json:"urls,omitempty"`
}

func metadataOf(t testing.TB, chart Files) metadata {
	t.Helper()
	var m metadata
	must(t, yaml.Unmarshal([]byte(chart["Chart.yaml"]), &m))
	return m
}

// Repository answers /index.yaml, and /NAME-VERSION.tgz for each chart. It asks for no login.
func Repository(t testing.TB, charts ...Files) http.Handler {
	t.Helper()
	mux := http.NewServeMux()
	add := func(name string, data []byte) {
		mux.HandleFunc("/"+name, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) })
	}
	entries := map[string][]metadata{}
	for _, chart := range charts {
		m := metadataOf(t, chart)
		m.URLs = []string{m.Name + "-" + m.Version + ".tgz"}
		entries[m.Name] = append(entries[m.Name], m)
		add(m.URLs[0], Pack(t, chart))
	}
	index, err := yaml.Marshal(map[string]any{"apiVersion": "v1", "entries": entries})
	must(t, err)
	add("index.yaml", index)
	return mux
}

// Registry is an OCI registry over plain HTTP that asks for the login.
type Registry struct {
	*httptest.Server
	// Host is its address and port.
	Host string
	// Handler is the registry without the login, to serve in another way.
	Handler http.Handler
}

// ServeRegistry runs a registry with the charts until the test ends.
func ServeRegistry(t testing.TB, charts ...Files) *Registry {
	t.Helper()
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := Serve(t, RequireLogin(handler))
	r := &Registry{Server: server, Host: server.Listener.Addr().String(), Handler: handler}
	for _, chart := range charts {
		r.Push(t, chart, strings.ReplaceAll(metadataOf(t, chart).Version, "+", "_"))
	}
	return r
}

// Charts returns the oci:// address below which the charts are, by name.
func (r *Registry) Charts() string { return "oci://" + r.Host + "/charts" }

// Push stores a chart under a tag, as 'helm push' does, and returns its digest.
func (r *Registry) Push(t testing.TB, chart Files, tag string) string {
	t.Helper()
	const manifestType = "application/vnd.oci.image.manifest.v1+json"
	m := metadataOf(t, chart)
	send := func(method, path, mediaType string, data []byte) {
		request := httptest.NewRequest(method, "/v2/charts/"+m.Name+path, bytes.NewReader(data))
		request.Header.Set("Content-Type", mediaType)
		answer := httptest.NewRecorder()
		if r.Handler.ServeHTTP(answer, request); answer.Code != http.StatusCreated {
			t.Fatalf("pushing %s: %d %s", m.Name, answer.Code, answer.Body)
		}
	}
	upload := func(mediaType string, data []byte) string {
		send(http.MethodPost, "/blobs/uploads/?digest="+digestOf(data), "application/octet-stream", data)
		return fmt.Sprintf(`{"mediaType":%q,"digest":%q,"size":%d}`, mediaType, digestOf(data), len(data))
	}
	config := upload("application/vnd.cncf.helm.config.v1+json", fmt.Appendf(nil, `{"name":%q,"version":%q}`, m.Name, m.Version))
	layer := upload("application/vnd.cncf.helm.chart.content.v1.tar+gzip", Pack(t, chart))
	manifest := fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":%q,"config":%s,"layers":[%s]}`, manifestType, config, layer)
	send(http.MethodPut, "/manifests/"+tag, manifestType, manifest)
	return digestOf(manifest)
}

func digestOf(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }
