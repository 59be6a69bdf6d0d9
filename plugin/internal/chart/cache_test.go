package chart

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/charttest"
)

func fetchCacheFolder(t *testing.T) string {
	t.Helper()
	folder, err := os.UserCacheDir()
	if err == nil {
		err = os.MkdirAll(folder, 0o700)
	}
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(folder, "kubectl-kapp")
}

func TestCacheKeepsOnlyPinnedCharts(t *testing.T) {
	registry := charttest.ServeRegistry(t)
	digest := registry.Push(t, fetchWeb(nil), "1.0.0")
	server := charttest.Serve(t, charttest.RequireLogin(charttest.Repository(t, fetchWeb(nil))))
	charttest.SetEnv(t, charttest.Settings{Registry: registry.Host})
	web, repo := registry.Charts()+"/web", fetchWithLogin(server.URL, charttest.Password)
	pinned := []Ref{
		{Chart: web, Version: "1.0.0"}, {Chart: web + ":1.0.0"}, {Chart: web + "@" + digest},
		{Chart: "web", Repo: repo, Version: "1.0.0"}, {Chart: repo + "/web-1.0.0.tgz", Version: "1.0.0"},
	}
	moving := []Ref{{Chart: web}, {Chart: "web", Repo: repo, Version: "=1.0.0"}, {Chart: repo + "/web-1.0.0.tgz"}}
	for _, ref := range slices.Concat(pinned, moving) {
		fetchGives(t, ref, "web-1.0.0")
	}
	registry.Close()
	server.Close()
	for _, ref := range pinned {
		fetchGives(t, ref, "web-1.0.0")
	}
	// The login is no part of an entry's name.
	fetchGives(t, Ref{Chart: "web", Repo: server.URL, Version: "1.0.0"}, "web-1.0.0")
	for _, ref := range moving {
		fetchFails(t, ref, CodeUnreadable, "cannot be fetched")
	}
}

func TestCacheSurvivesRacesAndDamage(t *testing.T) {
	charttest.SetEnv(t, charttest.Settings{})
	ref := Ref{Chart: "web", Repo: charttest.Serve(t, charttest.Repository(t, fetchWeb(nil))).URL, Version: "1.0.0"}
	var group errgroup.Group
	for range 8 {
		group.Go(func() error {
			_, err := Load(t.Context(), ref)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	entries, _ := filepath.Glob(filepath.Join(fetchCacheFolder(t), "charts", "*"))
	if len(entries) != 1 {
		t.Fatalf("the cache holds %v", entries)
	}
	packed := string(charttest.Pack(t, fetchWeb(nil)))
	fetchWrite(t, entries[0], packed[:len(packed)-4])
	fetchGives(t, ref, "web-1.0.0")
	if data, _ := os.ReadFile(entries[0]); string(data) != packed {
		t.Error("the entry is not the archive again")
	}
}

func TestCacheNeedNotBeWritable(t *testing.T) {
	charttest.SetEnv(t, charttest.Settings{})
	fetchWrite(t, fetchCacheFolder(t), "a file in place of the folder")
	fetchGives(t, Ref{Chart: "web", Repo: charttest.Serve(t, charttest.Repository(t, fetchWeb(nil))).URL, Version: "1.0.0"}, "web-1.0.0")
}
