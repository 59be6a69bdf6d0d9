package app

import (
	"context"
	"log"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

var cluster *testcluster.Cluster

func TestMain(m *testing.M) {
	var err error
	if cluster, err = testcluster.Open(context.Background()); err != nil {
		log.Fatal(err)
	}
	defer func() {
		if err := cluster.Stop(); err != nil {
			log.Fatal(err)
		}
	}()
	m.Run()
}

// fixture is a namespace, and a user with the fewest rights that an app needs, behind a proxy.
type fixture struct {
	*testing.T
	ns         string
	user       testcluster.Access
	client     *kube.Client
	proxy      *testcluster.Proxy
	configMaps typedcorev1.ConfigMapInterface
}

func setUp(t *testing.T) *fixture {
	t.Parallel()
	f, ctx := &fixture{T: t, ns: "record-" + rand.String(8)}, t.Context()
	f.configMaps = cluster.Client.CoreV1().ConfigMaps(f.ns)
	var err error
	f.user, err = cluster.User(f.ns)
	f.must(err)
	f.must(cluster.CreateNamespace(ctx, f.ns))
	f.must(cluster.Grant(ctx, f.ns, f.ns, rbacv1.PolicyRule{
		Verbs: []string{"get", "list", "create", "update", "delete"}, APIGroups: []string{""}, Resources: []string{"configmaps"},
	}))
	return f.another()
}

// another returns the same user on a connection of its own.
func (f *fixture) another() *fixture {
	other := *f
	var err error
	other.proxy, err = cluster.Proxy(f.user, 0)
	f.must(err)
	f.Cleanup(other.proxy.Close)
	other.client, err = kube.New(other.proxy.Access.Config(), kube.Options{})
	f.must(err)
	return &other
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) open(name string) *App {
	f.Helper()
	a, err := Open(f.Context(), f.client, Ref{Name: name, Namespace: f.ns})
	f.must(err)
	return a
}

func deploying() Opening {
	return Opening{Change: &record.Change{Description: "update"}, LogChange: true, Operation: "deploy"}
}

var succeeded, failed = Closing{Successful: true, KeepChanges: 200}, Closing{KeepChanges: 200}

func (f *fixture) begin(a *App, o Opening) *Session {
	f.Helper()
	s, err := Begin(f.Context(), a, o)
	f.must(err)
	return s
}

// run begins and finishes a session.
func (f *fixture) run(a *App, o Opening) {
	f.Helper()
	_, err := f.begin(a, o).Finish(f.Context(), succeeded)
	f.must(err)
}

func (f *fixture) stored(name string) *corev1.ConfigMap {
	f.Helper()
	cm, err := f.configMaps.Get(f.Context(), name, metav1.GetOptions{})
	f.must(err)
	return cm
}

func (f *fixture) tamper(name string, edit func(*corev1.ConfigMap)) {
	f.Helper()
	cm := f.stored(name)
	edit(cm)
	cm.ResourceVersion = ""
	_, err := f.configMaps.Update(f.Context(), cm, metav1.UpdateOptions{})
	f.must(err)
}

// wantRecords checks the names of the records, none of which may be locked.
func (f *fixture) wantRecords(want ...string) {
	f.Helper()
	list, err := f.configMaps.List(f.Context(), metav1.ListOptions{LabelSelector: object.LabelIsApp})
	f.must(err)
	var got []string
	for _, cm := range list.Items {
		got = append(got, cm.Name+cm.Annotations[record.AnnotationLock])
	}
	if !slices.Equal(got, want) {
		f.Errorf("the records are %q, want %q", got, want)
	}
}

// wantHistory checks the outcomes of an app's changes, newest first.
func (f *fixture) wantHistory(name, want string) {
	f.Helper()
	changes, err := f.open(name).History().Changes(f.Context())
	f.must(err)
	var got []string
	for _, change := range changes {
		switch {
		case change.Successful == nil:
			got = append(got, "open")
		case *change.Successful:
			got = append(got, "ok")
		default:
			got = append(got, "failed")
		}
	}
	if strings.Join(got, " ") != want {
		f.Errorf("the history is %q, want %q", got, want)
	}
}

func (f *fixture) wantError(err error, text string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		f.Errorf("got %v, want an error with %q", err, text)
	}
}
