package testcluster

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// Program names an executable that [Install] can provide.
type Program string

// The programs of a cluster, and the clients that tests and benchmarks run.
const (
	Etcd              Program = "etcd"
	APIServer         Program = "kube-apiserver"
	ControllerManager Program = "kube-controller-manager"
	Scheduler         Program = "kube-scheduler"
	Kubectl           Program = "kubectl"
	Helm              Program = "helm"
	Helmfile          Program = "helmfile"
	Sops              Program = "sops"
)

// origin says where a program comes from.
type origin struct {
	conda           string // conda-forge's package, if it has a usable one
	module, version string
	command         string // the main package, below the module
}

const kubernetesModule = "k8s.io/kubernetes"

func (p Program) origin() origin {
	kubernetes := origin{conda: "kubernetes-server=1.34.3", module: kubernetesModule, version: "v1.37.2", command: "/cmd/" + string(p)}
	switch p {
	case Etcd: // conda-forge's is too old for the API server's watch cache.
		return origin{module: "go.etcd.io/etcd/server/v3", version: "v3.6.17"}
	case Helm:
		return origin{conda: "kubernetes-helm=4.2.0", module: "helm.sh/helm/v4", version: "v4.2.0", command: "/cmd/helm"}
	case Helmfile:
		return origin{conda: "helmfile=1.5.2", module: "github.com/helmfile/helmfile", version: "v1.5.2"}
	case Sops:
		return origin{conda: "go-sops=3.13.1", module: "github.com/getsops/sops/v3", version: "v3.13.1", command: "/cmd/sops"}
	case Kubectl:
		kubernetes.conda = "kubernetes-client=1.34.3"
	}
	return kubernetes
}

// Install returns the path of a program. It takes the one in
// $KUBEBUILDER_ASSETS, else conda-forge's if micromamba is on PATH, else builds
// it with Go. The result is kept in the user's cache directory, which any number
// of processes may fill at once.
func Install(ctx context.Context, p Program) (string, error) {
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		if path := filepath.Join(assets, string(p)); exists(path) {
			return filepath.Abs(path)
		}
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "kubectl-kapp-testcluster")
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	unlock, err := lockedfile.MutexAt(filepath.Join(cache, "lock")).Lock()
	if err != nil {
		return "", err
	}
	defer unlock()

	from := p.origin()
	built := filepath.Join(cache, string(p)+"-"+from.version, string(p))
	if exists(built) {
		return built, nil
	}
	if _, err := exec.LookPath("micromamba"); err == nil && from.conda != "" {
		prefix := filepath.Join(cache, strings.Replace(from.conda, "=", "-", 1))
		err := fetch(ctx, from.conda, prefix)
		if err == nil {
			return filepath.Join(prefix, "bin", string(p)), nil
		}
		log.Printf("conda-forge did not provide %s: %v", p, err)
	}
	log.Printf("Building %s %s. This is done once, and can take minutes.", p, from.version)
	if err := build(ctx, from, built); err != nil {
		return "", fmt.Errorf("building %s: %w", p, err)
	}
	return built, nil
}

// fetch installs a conda-forge package under prefix, unless it is there already.
func fetch(ctx context.Context, pkg, prefix string) error {
	complete := filepath.Join(prefix, "complete")
	if exists(complete) {
		return nil
	}
	log.Printf("Installing %s from conda-forge.", pkg)
	if err := os.RemoveAll(prefix); err != nil {
		return err
	}
	if _, err := output(ctx, "", "micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", pkg); err != nil {
		return err
	}
	return os.WriteFile(complete, nil, 0o644)
}

// build compiles a program in a module of its own, which keeps its requirements out of ours.
func build(ctx context.Context, from origin, target string) error {
	dir := filepath.Dir(target)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	goMod := fmt.Sprintf("module tool\n\ngo 1.26.0\n\nrequire %s %s\n", from.module, from.version)
	ldflags := "-s -w"
	if from.module == kubernetesModule {
		replacements, err := stagingReplacements(ctx, dir, from.version)
		if err != nil {
			return err
		}
		goMod += replacements
		minor := strings.Split(from.version, ".")[1]
		for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
			ldflags += fmt.Sprintf(" -X %[1]s.gitVersion=%s -X %[1]s.gitMajor=1 -X %[1]s.gitMinor=%[3]s", pkg, from.version, minor)
		}
	}
	if err := os.WriteFile(filepath.Join(dir, "go.mod"), []byte(goMod), 0o644); err != nil {
		return err
	}
	partial := target + ".partial"
	if _, err := output(ctx, dir, "go", "build", "-mod=mod", "-buildvcs=false", "-ldflags", ldflags, "-o", partial, from.module+from.command); err != nil {
		return err
	}
	return os.Rename(partial, target)
}

// stagingReplacements points the modules that Kubernetes keeps in its own tree at their published copies.
func stagingReplacements(ctx context.Context, dir, version string) (string, error) {
	path, err := output(ctx, dir, "go", "list", "-mod=mod", "-m", "-f", "{{.GoMod}}", kubernetesModule+"@"+version)
	if err != nil {
		return "", err
	}
	goMod, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	var replacements strings.Builder
	for line := range strings.Lines(string(goMod)) {
		if _, module, found := strings.Cut(strings.TrimSpace(line), "=> ./staging/src/"); found {
			fmt.Fprintf(&replacements, "replace %[1]s => %[1]s v0%s\n", module, strings.TrimPrefix(version, "v1"))
		}
	}
	return replacements.String(), nil
}

func output(ctx context.Context, dir, name string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Stderr, cmd.Env = dir, &stderr, append(os.Environ(), "GOWORK=off")
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, stderr.String())
	}
	return strings.TrimSpace(string(stdout)), nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
