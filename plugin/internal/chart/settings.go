package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"strings"

	"helm.sh/helm/v4/pkg/helmpath"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"sigs.k8s.io/yaml"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
)

// repository is an entry of Helm's repositories.yaml. Helm's own type would link in its plugins and their Wasm runtime.
type repository struct {
	Name     string `json:"name"`
	URL      string `json:"url"`
	Username string `json:"username"`
	Password string `json:"password"`
	CAFile   string `json:"caFile"`
	CertFile string `json:"certFile"`
	KeyFile  string `json:"keyFile"`
	Insecure bool   `json:"insecure_skip_tls_verify"`
	// PassCredentials sends the login also to other hosts that the index names.
	PassCredentials bool `json:"pass_credentials_all"`

	// address is URL, parsed.
	address *url.URL
}

func readRepositories() ([]repository, error) {
	name := cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml"))
	data, err := os.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, unreadablePath(name, err)
	}
	var file struct {
		Repositories []repository `json:"repositories"`
	}
	if yaml.Unmarshal(data, &file) != nil {
		// The parser's error may quote a password.
		return nil, loadFailure(CodeUnreadable, name, "Helm's list of repositories is malformed", "correct it until 'helm repo list' works")
	}
	return file.Repositories, nil
}

// repositoryNamed returns what 'helm repo add' stored under a name. The path is REPO/NAME, if the user gave that.
func repositoryNamed(name, path string) (repository, error) {
	known, err := readRepositories()
	if err != nil {
		return repository{}, err
	}
	var names []string
	for _, repo := range known {
		if repo.Name == name {
			repo.address, err = parseAddress(repo.URL, fmt.Sprintf("the address of repository %q", name))
			return repo, err
		}
		names = append(names, repo.Name)
	}
	message := fmt.Sprintf("Helm's settings have no repository %q", name)
	if path != "" {
		message = "there is no such folder or archive, and " + message
	}
	return repository{}, loadFailure(CodeNotFound, path, message, nearestOr(name, names, fmt.Sprintf("add it with 'helm repo add %s URL'", name)))
}

// repositoryAt returns a repository at an address, with the login and certificates of the closest entry that it is in.
func repositoryAt(address *url.URL) (repository, error) {
	known, err := readRepositories()
	closest := repository{address: &url.URL{}}
	for _, repo := range known {
		base, err := url.Parse(repo.URL)
		if err == nil && strings.HasPrefix(shownAddress(address)+"/", shownAddress(base)+"/") &&
			(closest.URL == "" || len(base.Path) > len(closest.address.Path)) {
			repo.address = base
			closest = repo
		}
	}
	withLogin := *address
	withLogin.User = cmp.Or(address.User, closest.login())
	closest.address = &withLogin
	return closest, err
}

// login returns the user and password, or nil. Those in the address come first.
func (r repository) login() *url.Userinfo {
	if r.address.User != nil || r.Username == "" {
		return r.address.User
	}
	return url.UserPassword(r.Username, r.Password)
}

// storedLoginError says why Helm's or Docker's settings gave no login.
type storedLoginError string

func (e storedLoginError) Error() string { return "the stored login cannot be read: " + string(e) }

// storedLogin returns what 'helm registry login' stored for a host, or else 'docker login'.
func storedLogin(ctx context.Context, host string) (auth.Credential, error) {
	options := credentials.StoreOptions{DetectDefaultNativeStore: true}
	name := cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json"))
	helm, err := credentials.NewStore(name, options)
	if err != nil {
		return auth.EmptyCredential, storedLoginError(name + " is unreadable or malformed")
	}
	var fallbacks []credentials.Store
	if docker, err := credentials.NewStoreFromDocker(options); err == nil {
		fallbacks = append(fallbacks, docker)
	}
	login, err := credentials.Credential(credentials.NewStoreWithFallbacks(helm, fallbacks...))(ctx, host)
	if missing, found := errors.AsType[*exec.Error](err); found {
		return login, storedLoginError(missing.Error())
	}
	if err != nil {
		// The error may quote the entry, or what a helper printed.
		return login, storedLoginError("its entry is malformed, or its credential helper failed")
	}
	return login, nil
}

// nearestOr suggests the known name that was probably meant, or else gives the remedy.
func nearestOr(name string, known []string, remedy string) string {
	if nearest := check.Nearest(name, known); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return remedy
}
