package kube

import (
	"context"
	"fmt"
	"log"
	"strings"
	"sync"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

// deadline is generous, since it is reached only by a test that fails.
const deadline = 2 * time.Minute

var cluster *testcluster.Cluster

func TestMain(m *testing.M) {
	var err error
	if cluster, err = testcluster.Open(context.Background()); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := cluster.Stop(); err != nil {
		log.Fatal(err)
	}
}

// fixture is a namespace, and a client that reaches the cluster through a proxy.
type fixture struct {
	*testing.T
	ns            string
	client, admin *Client
	proxy         *testcluster.Proxy

	mu      sync.Mutex
	retries []error
}

func setUp(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{T: t, ns: "client-" + rand.String(8)}
	f.must(cluster.CreateNamespace(t.Context(), f.ns))
	t.Cleanup(func() {
		f.must(cluster.Client.CoreV1().Namespaces().Delete(context.WithoutCancel(t.Context()), f.ns, metav1.DeleteOptions{}))
	})
	var err error
	f.admin, err = New(cluster.Admin.Config(), Options{})
	f.must(err)
	f.connect(cluster.Admin)
	return f
}

func (f *fixture) connect(as testcluster.Access) {
	var err error
	f.proxy, err = cluster.Proxy(as, 0)
	f.must(err)
	f.Cleanup(f.proxy.Close)
	f.client = f.newClient(Options{})
}

func (f *fixture) newClient(opts Options) *Client {
	opts.PollInterval = 50 * time.Millisecond
	opts.OnRetry = func(_ string, err error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.retries = append(f.retries, err)
	}
	c, err := New(f.proxy.Access.Config(), opts)
	f.must(err)
	return c
}

// restrict goes on as a user who has only these verbs, on ConfigMaps in the namespace.
func (f *fixture) restrict(verbs ...string) {
	user, err := cluster.User(f.ns)
	f.must(err)
	f.must(cluster.Grant(f.Context(), f.ns, f.ns, rbacv1.PolicyRule{Verbs: verbs, APIGroups: []string{""}, Resources: []string{"configmaps"}}))
	f.connect(user)
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) parse(text string) *object.Object {
	f.Helper()
	return objecttest.Parse(f, strings.NewReplacer("$NS", f.ns, "\t", " ").Replace(text))
}

func (f *fixture) configMap(name string) *object.Object {
	return f.parse(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %q, namespace: $NS, labels: {kapp.k14s.io/app: $NS}}}", name))
}

func (f *fixture) selector() string { return object.LabelApp + "=" + f.ns }

// create and delete act as the administrator, past the proxy.
func (f *fixture) create(r Resource, o *object.Object) *object.Object {
	f.Helper()
	created, err := f.admin.Create(f.Context(), r, o, WriteOptions{})
	f.must(err)
	if !r.Namespaced {
		f.Cleanup(func() {
			_, err := f.admin.Delete(context.WithoutCancel(f.Context()), r, created, WriteOptions{})
			f.must(err)
		})
	}
	return created
}

func (f *fixture) delete(r Resource, o *object.Object) {
	f.Helper()
	_, err := f.admin.Delete(f.Context(), r, o, WriteOptions{})
	f.must(err)
}

func (f *fixture) eventually(what string, holds func() bool) {
	f.Helper()
	for started := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(started) > deadline {
			f.Fatalf("timed out waiting until %s", what)
		}
	}
}

// calls returns the requests so far, as "list configmaps".
func (f *fixture) calls() []string {
	var calls []string
	for _, call := range f.proxy.Calls() {
		calls = append(calls, call.String())
	}
	return calls
}

func names(objects []*object.Object) string {
	var all []string
	for _, o := range objects {
		all = append(all, o.Name())
	}
	return strings.Join(all, " ")
}
