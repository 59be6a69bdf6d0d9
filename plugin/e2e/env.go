//go:build unix

package e2e

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

// waitTimeout bounds every wait. It is long because tests run on loaded machines.
const waitTimeout = 3 * time.Minute

// Env is one test's view of the cluster. Its methods fail the test on any error.
type Env struct {
	T       testing.TB
	Cluster *testcluster.Cluster
	NS      string // the test's namespace, and the default of its kubeconfig
	Dir     string // where commands run and files are written
	Home    string

	// Access is how the binary reaches the cluster, and Kubeconfig holds it. By default
	// that is an all-powerful user whom only this test uses. Helpers act as the administrator.
	Access     testcluster.Access
	Kubeconfig string

	// variables are the whole environment that a command inherits.
	variables       []string
	adminKubeconfig string
	mark            testcluster.Mark
}

// New marks the test as parallel and gives it a fresh Env.
func New(t *testing.T) *Env {
	t.Helper()
	t.Parallel()
	return Another(t)
}

// Another returns a fresh Env without marking the test as parallel: for a second one, or a test that must run alone.
func Another(t testing.TB) *Env {
	t.Helper()
	return On(t, suite.cluster)
}

// On is Another for a cluster that the test has started.
func On(t testing.TB, cluster *testcluster.Cluster) *Env {
	t.Helper()
	e := &Env{T: t, Cluster: cluster, NS: "t-" + rand.String(8), Dir: t.TempDir(), Home: t.TempDir()}
	e.CreateNamespace(e.NS)
	admin := e.Cluster.Admin
	admin.Namespace = e.NS
	e.adminKubeconfig = writeKubeconfig(t, e.Home, admin)
	access, err := e.Cluster.User(e.NS, "system:masters")
	e.Must(err)
	return withAccess(*e, access)
}

// Must fails the test if there is an error.
func (e *Env) Must(err error) {
	e.T.Helper()
	if err != nil {
		e.T.Fatal(err)
	}
}

// Expand replaces "$NS" with the test's namespace.
func (e *Env) Expand(text string) string { return strings.ReplaceAll(text, "$NS", e.NS) }

// CreateNamespace makes a further namespace, such as "$NS-other", and returns its name.
func (e *Env) CreateNamespace(name string) string {
	e.T.Helper()
	name = e.Expand(name)
	e.Must(e.Cluster.CreateNamespace(e.T.Context(), name))
	e.T.Cleanup(func() {
		// Deleting a namespace is slow work, and only worth it on a cluster that lives on.
		if e.Cluster.Attached() && !e.T.Failed() {
			// The test may have deleted it.
			_ = e.Cluster.Client.CoreV1().Namespaces().Delete(context.WithoutCancel(e.T.Context()), name, metav1.DeleteOptions{})
		}
	})
	return name
}

// File writes a file below Dir, with "$NS" expanded, and returns its path.
func (e *Env) File(name, content string) string {
	e.T.Helper()
	path := filepath.Join(e.Dir, name)
	e.Must(os.MkdirAll(filepath.Dir(path), 0o700))
	e.Must(os.WriteFile(path, []byte(e.Expand(content)), 0o600))
	return path
}

// Eventually waits until a condition holds.
func (e *Env) Eventually(what string, holds func() bool) {
	e.T.Helper()
	if !eventually(holds) {
		e.T.Fatalf("gave up waiting until %s", what)
	}
}

func eventually(holds func() bool) bool {
	deadline := time.Now().Add(waitTimeout)
	for pause := 5 * time.Millisecond; !holds(); pause = min(2*pause, 250*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// withAccess returns a copy of an Env in which the binary uses other access.
func withAccess(e Env, access testcluster.Access) *Env {
	e.T.Helper()
	access.Namespace = e.NS
	e.Access, e.Kubeconfig = access, writeKubeconfig(e.T, e.Home, access)
	e.variables = []string{
		"HOME=" + e.Home, "KUBECONFIG=" + e.Kubeconfig, "NS=" + e.NS,
		"PATH=" + suite.bin + ":" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0",
	}
	e.Mark()
	return &e
}

// Restricted returns an Env in which the binary runs as a new user, with only these rights in the test's namespace.
func (e *Env) Restricted(rules ...[]rbacv1.PolicyRule) *Env {
	e.T.Helper()
	access, err := e.Cluster.User(e.NS + "-" + rand.String(5))
	e.Must(err)
	restricted := withAccess(*e, access)
	restricted.Grant(e.NS, rules...)
	return restricted
}

// Grant gives this Env's user more rights in a namespace, or everywhere if that is "".
func (e *Env) Grant(namespace string, rules ...[]rbacv1.PolicyRule) {
	e.T.Helper()
	e.Must(e.Cluster.Grant(e.T.Context(), e.Access.User, e.Expand(namespace), slices.Concat(rules...)...))
}

// Allow spells rights, as in Allow("get,list", "configmaps,pods/log,deployments.apps").
// "*.*" is every resource. The verb "read" stands for get, list and watch, and "write"
// for create, update, patch and delete; unlike "*", they leave out bind and escalate.
func Allow(verbs, resources string) []rbacv1.PolicyRule {
	verbs = strings.NewReplacer("read", "get,list,watch", "write", "create,update,patch,delete").Replace(verbs)
	var rules []rbacv1.PolicyRule
	for qualified := range strings.SplitSeq(resources, ",") {
		resource, group, _ := strings.Cut(qualified, ".")
		rules = append(rules, rbacv1.PolicyRule{Verbs: strings.Split(verbs, ","), APIGroups: []string{group}, Resources: []string{resource}})
	}
	return rules
}

// Proxied returns an Env in which the binary goes through a proxy, and that proxy.
func (e *Env) Proxied() (*Env, *testcluster.Proxy) {
	e.T.Helper()
	proxy, err := e.Cluster.Proxy(e.Access, 0)
	e.Must(err)
	e.T.Cleanup(proxy.Close)
	return withAccess(*e, proxy.Access), proxy
}

// FinishJob ends a Job whose image holds it, once it has a pod.
func (e *Env) FinishJob(name string, succeed bool) {
	e.T.Helper()
	e.Must(e.Cluster.Finish(e.T.Context(), e.NS, "job-name="+name, succeed))
}

func writeKubeconfig(t testing.TB, dir string, access testcluster.Access) string {
	t.Helper()
	path := filepath.Join(dir, "kubeconfig-"+rand.String(8))
	if err := access.WriteKubeconfig(path); err != nil {
		t.Fatal(err)
	}
	return path
}
