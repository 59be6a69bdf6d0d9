package chart

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/charttest"
)

func fetchNeeding(name string, dependencies ...string) string {
	return charttest.Chart(name, "1.0.0", nil)["Chart.yaml"] + "dependencies:\n- {" + strings.Join(dependencies, "}\n- {") + "}\n"
}

func TestDependenciesOfEachKind(t *testing.T) {
	registry := charttest.ServeRegistry(t, fetchReleases("queue")...)
	server := charttest.Serve(t, charttest.RequireLogin(charttest.Repository(t, slices.Concat(fetchReleases("db"), fetchReleases("cache"))...)))
	charttest.SetEnv(t, charttest.Settings{Registry: registry.Host, Repositories: map[string]string{"ours": server.URL}})
	folder := filepath.Join(charttest.Folder(t, charttest.Files{
		"web/Chart.yaml": fetchNeeding("web",
			"name: db, alias: old, version: 1.0.0, repository: '@ours'",
			"name: db, alias: new, version: 1.2.0, repository: 'alias:ours'",
			"name: db, alias: twin, version: 1.2.0, repository: '@ours'",
			"name: cache, version: 0.9.0, repository: '"+server.URL+"'",
			"name: common, version: ^1, repository: 'file://../common'",
			"name: vendored, version: 9.0.0, repository: '@ours'"),
		"web/charts/vendored/Chart.yaml": charttest.Chart("vendored", "1.0.0", nil)["Chart.yaml"],
		"common/Chart.yaml":              fetchNeeding("common", "name: queue, version: 1.10.0, repository: '"+registry.Charts()+"'") + "type: library",
	}), "web")
	const want = "web-1.0.0(cache-0.9.0 common-1.0.0(queue-1.10.0) db-1.2.0 db-1.0.0 vendored-1.0.0)"
	fetched := fetchGives(t, Ref{Chart: folder}, want)
	registry.Close()
	server.Close()
	if cached := fetchGives(t, Ref{Chart: folder}, want); cached.digest != fetched.digest {
		t.Error("the digest differs when the dependencies come from the cache")
	}
	if entries, _ := os.ReadDir(filepath.Join(folder, "charts")); len(entries) != 1 {
		t.Errorf("charts/ now holds %v", entries)
	}
}

func TestDependenciesFollowTheLock(t *testing.T) {
	charttest.SetEnv(t, charttest.Settings{Repositories: map[string]string{"ours": charttest.Serve(t, charttest.Repository(t, fetchReleases("db")...)).URL}})
	ref := Ref{Chart: charttest.Folder(t, charttest.Files{
		"Chart.yaml": fetchNeeding("web", "name: db, version: ~1.0, repository: '@ours'", "name: db, alias: other, version: ^1, repository: '@ours'"),
	})}
	fetchGives(t, ref, "web-1.0.0(db-v1.11.0 db-1.0.0)")
	lock := filepath.Join(ref.Chart, "Chart.lock")
	fetchWrite(t, lock, "dependencies: [{name: db, version: 1.0.0}, {name: db, version: 1.2.0}]")
	fetchGives(t, ref, "web-1.0.0(db-1.2.0 db-1.0.0)")
	fetchWrite(t, lock, "dependencies: [{name: db, version: 0.9.0}]")
	fetchFails(t, ref, CodeInvalidChart, `Chart.yaml: dependency "db": the lock file has no version of it that fits`)
}

func TestDependenciesThatCannotBeHad(t *testing.T) {
	charttest.SetEnv(t, charttest.Settings{})
	needing := func(dependency string) Ref {
		return Ref{Chart: charttest.Folder(t, charttest.Files{"Chart.yaml": fetchNeeding("web", dependency), "sub/Chart.yaml": charttest.Chart("db", "1.0.0", nil)["Chart.yaml"]})}
	}
	fetchFails(t, needing("name: db"), CodeNotFound, "has no repository")
	fetchFails(t, needing("name: db, repository: '@ours'"), CodeNotFound, `dependency "db": Helm's settings have no repository "ours"`)
	fetchFails(t, needing("name: db, repository: 'file://absent'"), CodeUnreadable, "absent: cannot be read")
	fetchFails(t, needing("name: db, version: ^2, repository: 'file://sub'"), CodeBadReference, "has version 1.0.0, but ^2")
	fetchFails(t, needing("name: queue, repository: 'file://sub'"), CodeInvalidChart, `is named "db"`)
	fetchFails(t, needing("name: web, repository: 'file://.'"), CodeInvalidChart, "depends on itself")
	fetchFails(t, Ref{Chart: fetchArchive(t, charttest.Files{"Chart.yaml": fetchNeeding("web", "name: db, repository: 'file://.'")})},
		CodeInvalidChart, `packed without its dependency "db"`)
}
