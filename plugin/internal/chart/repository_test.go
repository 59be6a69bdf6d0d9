package chart

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/charttest"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
)

func fetchReleases(name string) []charttest.Files {
	var charts []charttest.Files
	for _, version := range []string{"0.9.0", "1.0.0", "1.2.0", "1.10.0", "v1.11.0", "2.0.0+build", "3.0.0-rc.1"} {
		charts = append(charts, charttest.Chart(name, version, nil))
	}
	return charts
}

// fetchPicksVersions holds a source of fetchReleases("web") to the rules that repositories and registries share.
func fetchPicksVersions(t *testing.T, chart string) {
	t.Helper()
	for wanted, got := range map[string]string{
		"": "2.0.0+build", "1.2.0": "1.2.0", "1.2": "1.2.0", "<1.11": "1.10.0", "1.11.0": "v1.11.0", "2.0.0+build": "2.0.0+build", ">=3.0.0-0": "3.0.0-rc.1",
	} {
		fetchGives(t, Ref{Chart: chart, Version: wanted}, "web-"+got)
	}
	for _, wanted := range []string{"1.3.0", "~1.3"} {
		fetchFails(t, Ref{Chart: chart, Version: wanted}, CodeNotFound, "no version "+wanted+"; the nearest are 1.0.0, 1.2.0, 1.10.0, v1.11.0")
	}
}

func fetchWithLogin(address, password string) string {
	return strings.Replace(address, "://", "://"+charttest.User+":"+password+"@", 1)
}

func serveText(t *testing.T, text string) string {
	return charttest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) })).URL
}

// serveTLS returns a server's address, and the files of its certificate and key.
func serveTLS(t *testing.T, handler http.Handler, clients tls.ClientAuthType) (address, certFile, keyFile string) {
	server := httptest.NewUnstartedServer(handler)
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: clients}, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	write := func(kind string, data []byte) string {
		return fetchWrite(t, filepath.Join(t.TempDir(), "pem"), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data})))
	}
	return server.URL, write("CERTIFICATE", server.Certificate().Raw), write("PRIVATE KEY", key)
}

func TestRepositoryFromSettings(t *testing.T) {
	address := charttest.Serve(t, charttest.RequireLogin(http.StripPrefix("/a", charttest.Repository(t, fetchReleases("web")...)))).URL + "/a"
	charttest.SetEnv(t, charttest.Settings{Repositories: map[string]string{"ours": address + "/"}})
	fetchPicksVersions(t, "ours/web")
	fetchGives(t, Ref{Chart: "web", Repo: address, Version: "^0.9"}, "web-0.9.0")
	fetchGives(t, Ref{Chart: address + "/web-1.0.0.tgz"}, "web-1.0.0")
	fetchFails(t, Ref{Chart: address + "/web-1.0.0.tgz", Version: "1.2.0"}, CodeBadReference, "has version 1.0.0")
	fetchFails(t, Ref{Chart: address + "/absent.tgz?token=" + charttest.Password}, CodeNotFound, "absent.tgz: the server answered 404")
	fetchFails(t, Ref{Chart: "ours/wbe"}, CodeNotFound, `no chart "wbe"; did you mean "web"?`)
	fetchFails(t, Ref{Chart: "web", Repo: address + "b"}, CodeLogin, "a login is needed")
	if _, err := os.Stat(os.Getenv("HELM_CACHE_HOME")); err == nil {
		t.Error("Helm's cache was written")
	}
	fetchWrite(t, os.Getenv("HELM_REPOSITORY_CONFIG"), "repositories: *"+charttest.Password)
	fetchFails(t, Ref{Chart: "ours/web"}, CodeUnreadable, "repositories is malformed")
}

func TestRepositoryLoginInURL(t *testing.T) {
	server := charttest.Serve(t, charttest.RequireLogin(charttest.Repository(t, fetchWeb(nil))))
	charttest.SetEnv(t, charttest.Settings{})
	ref := Ref{Chart: "web", Repo: fetchWithLogin(server.URL, charttest.Password)}
	fetchGives(t, ref, "web-1.0.0")
	fetchFails(t, Ref{Chart: "web", Repo: fetchWithLogin(server.URL, charttest.Password+"2")}, CodeLogin, "the login was refused")
	server.Close()
	fetchFails(t, ref, CodeUnreadable, server.URL+"/index.yaml: cannot be fetched")
}

func TestRepositoryKeepsLoginFromOtherServers(t *testing.T) {
	other := charttest.Serve(t, charttest.RequireLogin(charttest.Repository(t, fetchWeb(nil)))).URL
	linking := serveText(t, fmt.Sprintf("entries: {web: [{version: 1.0.0, urls: [%q]}]}", other+"/web-1.0.0.tgz"))
	redirecting := charttest.Serve(t, http.RedirectHandler(other+"/index.yaml", http.StatusFound)).URL
	charttest.SetEnv(t, charttest.Settings{Repositories: map[string]string{"linking": linking, "redirecting": redirecting}})
	fetchFails(t, Ref{Chart: "linking/web"}, CodeLogin, "--pass-credentials")
	fetchFails(t, Ref{Chart: "redirecting/web"}, CodeLogin, "index.yaml")
	fetchWrite(t, os.Getenv("HELM_REPOSITORY_CONFIG"), fmt.Sprintf("repositories: [{name: linking, url: %q, username: %s, password: %s, pass_credentials_all: true}]",
		linking, charttest.User, charttest.Password))
	fetchGives(t, Ref{Chart: "linking/web"}, "web-1.0.0")
}

func TestRepositoryCertificates(t *testing.T) {
	address, cert, key := serveTLS(t, charttest.Repository(t, fetchWeb(nil)), tls.RequireAnyClientCert)
	charttest.SetEnv(t, charttest.Settings{})
	fetchFails(t, Ref{Chart: "web", Repo: address}, CodeUnreadable, "--chart-ca-file")
	fetchFails(t, Ref{Chart: "web", Repo: address, CAFile: key}, CodeUnreadable, "holds no certificate")
	for _, trust := range []string{fmt.Sprintf("caFile: %q", cert), "insecure_skip_tls_verify: true"} {
		fetchWrite(t, os.Getenv("HELM_REPOSITORY_CONFIG"), fmt.Sprintf("repositories: [{name: ours, url: %q, certFile: %q, keyFile: %q, %s}]", address, cert, key, trust))
		fetchGives(t, Ref{Chart: "ours/web"}, "web-1.0.0")
	}
}

func TestRepositoryIndexLayouts(t *testing.T) {
	registry := charttest.ServeRegistry(t, fetchWeb(nil))
	charttest.SetEnv(t, charttest.Settings{Registry: registry.Host})
	for _, index := range []string{
		`{"entries": {"web": [{"version": "1.0.0", "urls": ["LINK"]}]}}`,
		"link: &link LINK\nentries:\n  web:\n  - {name: web, version: 1.0.0, urls: [*link]}\n",
		"entries:\n  web:\n  - {name: web, version: 0.1.0}\n\n# newer\n  - {name: web, version: 1.0.0, urls: [LINK]}\n  zoo:\n  - {not parsed\n",
	} {
		fetchGives(t, Ref{Chart: "web", Repo: serveText(t, strings.Replace(index, "LINK", registry.Charts()+"/web:1.0.0", 1))}, "web-1.0.0")
	}
	fetchFails(t, Ref{Chart: "web", Repo: serveText(t, "<html>")}, CodeUnreadable, "not the index of a chart repository")
}

func TestDownloadsAreBounded(t *testing.T) {
	charttest.SetEnv(t, charttest.Settings{})
	large := charttest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(manifest.MaxInput+1))
	}))
	fetchFails(t, Ref{Chart: large.URL + "/web.tgz"}, manifest.CodeInputTooLarge, "larger than the limit")
	fetchFails(t, Ref{Chart: charttest.Serve(t, http.RedirectHandler("/", http.StatusFound)).URL}, CodeUnreadable, "10 redirects")

	stalled := charttest.Serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })).Listener.Addr().String()
	for _, name := range []string{"http://" + stalled + "/web.tgz", "oci://" + stalled + "/web"} {
		f := newFetcher(Ref{Chart: name})
		f.timeout = 20 * time.Millisecond
		if _, err := f.load(t.Context()); err == nil || !strings.Contains(err.Error(), "timed out after 20ms") {
			t.Errorf("%s: %v", name, err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(20*time.Millisecond, cancel)
		if _, err := Load(ctx, f.ref); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
