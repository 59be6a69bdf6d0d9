package charttest

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// Settings is what a user has told Helm. Each entry has the login.
type Settings struct {
	// Registry is a host, as given to 'helm registry login'.
	Registry string
	// Repositories holds URLs by name, as given to 'helm repo add'.
	Repositories map[string]string
}

// Env writes the settings into a temporary home. It returns the NAME=VALUE
// variables that make Helm's settings, Docker's and the cache of charts be there.
func Env(t testing.TB, settings Settings) []string {
	t.Helper()
	repositories := "repositories:\n"
	for name, address := range settings.Repositories {
		repositories += fmt.Sprintf("- {name: %q, url: %q, username: %q, password: %q}\n", name, address, User, Password)
	}
	// A file with no login at all would send the lookup to the machine's keychain.
	const noLogin = `{"auths":{"unused.example.com":{}}}`
	logins := noLogin
	if settings.Registry != "" {
		logins = fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, settings.Registry, base64.StdEncoding.EncodeToString([]byte(User+":"+Password)))
	}
	home := Folder(t, Files{"helm/repositories.yaml": repositories, "helm/registry/config.json": logins, "docker/config.json": noLogin})
	var env []string
	for name, folder := range map[string]string{
		"HELM_CONFIG_HOME": "helm", "HELM_CACHE_HOME": "helm-cache", "HELM_DATA_HOME": "helm-data", "DOCKER_CONFIG": "docker",
		"HELM_REGISTRY_CONFIG": "helm/registry/config.json", "HELM_REPOSITORY_CONFIG": "helm/repositories.yaml",
		// Each system finds the user's cache by one of these.
		"XDG_CACHE_HOME": "cache", "LocalAppData": "cache", "HOME": "",
	} {
		env = append(env, name+"="+filepath.Join(home, folder))
	}
	return env
}

// SetEnv gives the test's own process the variables of Env.
func SetEnv(t testing.TB, settings Settings) {
	t.Helper()
	for _, variable := range Env(t, settings) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}
