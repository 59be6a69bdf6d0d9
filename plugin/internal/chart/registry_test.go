package chart

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/charttest"
)

func TestRegistryReferences(t *testing.T) {
	registry := charttest.ServeRegistry(t, fetchReleases("web")...)
	digest := registry.Push(t, fetchWeb(nil), "latest")
	charttest.SetEnv(t, charttest.Settings{Registry: registry.Host})
	web := registry.Charts() + "/web"
	fetchPicksVersions(t, web)
	for _, suffix := range []string{":1.0.0", ":latest", "@" + digest, ":1.0.0@" + digest} {
		fetchGives(t, Ref{Chart: web + suffix, PlainHTTP: true}, "web-1.0.0")
		fetchFails(t, Ref{Chart: web + suffix, Version: "1.2.0"}, CodeBadReference, "has version 1.0.0, but 1.2.0")
	}
	fetchFails(t, Ref{Chart: web + ":1.3.0"}, CodeNotFound, "the nearest are")
	for _, suffix := range []string{"s", "s:1.0.0", ":absent", "@sha256:" + strings.Repeat("0", 64)} {
		fetchFails(t, Ref{Chart: web + suffix}, CodeNotFound, "no such chart")
	}
	registry.Push(t, charttest.Chart("web", "4.0.0", nil), "latest")
	fetchGives(t, Ref{Chart: web + ":latest"}, "web-4.0.0")
}

func TestRegistryLogins(t *testing.T) {
	registry := charttest.ServeRegistry(t, fetchWeb(nil))
	charttest.SetEnv(t, charttest.Settings{})
	ref := Ref{Chart: registry.Charts() + "/web"}
	fetchFails(t, ref, CodeLogin, "a login is needed; log in with 'helm registry login "+registry.Host)
	fetchGives(t, Ref{Chart: fetchWithLogin(ref.Chart, charttest.Password)}, "web-1.0.0")
	fetchFails(t, Ref{Chart: fetchWithLogin(ref.Chart, charttest.Password+"2")}, CodeLogin, "access was refused")

	docker := func(format string, args ...any) {
		fetchWrite(t, filepath.Join(os.Getenv("DOCKER_CONFIG"), "config.json"), fmt.Sprintf(format, args...))
	}
	docker(`{"auths":{%q:{"username":%q,"password":%q}}}`, registry.Host, charttest.User, charttest.Password)
	fetchGives(t, ref, "web-1.0.0")
	docker(`{"auths":{%q:{"auth":%q}}}`, registry.Host, base64.StdEncoding.EncodeToString([]byte(charttest.Password)))
	fetchFails(t, ref, CodeLogin, "its entry is malformed")
	docker(`{"credHelpers":{%q:"charttest"}}`, registry.Host)
	fetchFails(t, ref, CodeLogin, "docker-credential-charttest")

	if runtime.GOOS == "windows" {
		return
	}
	helper := filepath.Join(t.TempDir(), "docker-credential-charttest")
	script := fmt.Appendf(nil, "#!/bin/sh\necho '{\"Username\":%q,\"Secret\":%q}'\n", charttest.User, charttest.Password)
	if err := os.WriteFile(helper, script, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Dir(helper))
	fetchGives(t, ref, "web-1.0.0")
}

func TestRegistryWithTokensAndPrivateCA(t *testing.T) {
	registry := charttest.ServeRegistry(t, fetchWeb(nil))
	mux := http.NewServeMux()
	mux.Handle("/token", charttest.RequireLogin(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"token":"pass"}`) })))
	mux.HandleFunc("/v2/", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer pass" {
			registry.Handler.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Bearer realm="https://`+r.Host+`/token"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	address, cert, _ := serveTLS(t, mux, tls.NoClientCert)
	host := strings.TrimPrefix(address, "https://")
	web := "oci://" + host + "/charts/web"
	charttest.SetEnv(t, charttest.Settings{})
	fetchFails(t, Ref{Chart: web, CAFile: cert}, CodeLogin, "access was refused")
	charttest.SetEnv(t, charttest.Settings{Registry: host})
	fetchFails(t, Ref{Chart: web}, CodeUnreadable, "--chart-ca-file")
	fetchFails(t, Ref{Chart: web, PlainHTTP: true}, CodeUnreadable, "400 Bad Request")
	fetchGives(t, Ref{Chart: web, CAFile: cert}, "web-1.0.0")
	fetchGives(t, Ref{Chart: web, InsecureSkipTLSVerify: true}, "web-1.0.0")
}

func TestOnlyLoopbackFallsBackToPlainHTTP(t *testing.T) {
	for host, want := range map[string]bool{"localhost": true, "127.0.0.2": true, "::1": true, "localhost.example.com": false, "192.0.2.1": false} {
		if isLoopback(host) != want {
			t.Errorf("isLoopback(%q) is not %t", host, want)
		}
	}
}
