package testcluster

import (
	"context"
	"log"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes"
)

var cluster *Cluster

func TestMain(m *testing.M) {
	var err error
	if cluster, err = Open(context.Background()); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := cluster.Stop(); err != nil {
		log.Fatal(err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func freshNamespace(t *testing.T) string {
	t.Helper()
	name := "t-" + rand.String(8)
	must(t, cluster.CreateNamespace(t.Context(), name))
	return name
}

func configMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func TestServiceAccountIsAuthorizedAndAudited(t *testing.T) {
	t.Parallel()
	ctx, namespace := t.Context(), freshNamespace(t)
	access, err := cluster.ServiceAccount(ctx, namespace, "default")
	must(t, err)
	config := access.Config()
	config.UserAgent = "probe/1"
	configMaps := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps(namespace)

	if _, err := configMaps.Get(ctx, "early", metav1.GetOptions{}); !apierrors.IsForbidden(err) {
		t.Fatalf("before the grant: got %v, want Forbidden", err)
	}
	must(t, cluster.Grant(ctx, access.User, namespace, rbacv1.PolicyRule{Verbs: []string{"create", "delete"}, APIGroups: []string{""}, Resources: []string{"configmaps"}}))
	mark, err := cluster.Mark()
	must(t, err)
	_, err = configMaps.Create(ctx, configMap("trial"), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	must(t, err)
	_, err = configMaps.Create(ctx, configMap("real"), metav1.CreateOptions{})
	must(t, err)
	must(t, configMaps.Delete(ctx, "real", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}))

	spared := "delete configmaps/real (dry run)"
	early, trial, written := "get configmaps/early", "create configmaps/trial (dry run)", "create configmaps/real"
	for _, test := range []struct {
		query Query
		want  []string
	}{
		{Query{User: access.User}, []string{early, trial, written, spared}},
		{Query{User: access.User, Since: mark}, []string{trial, written, spared}},
		{Query{User: access.User, Writes: true}, []string{written}},
		{Query{Namespace: namespace, DryRuns: true}, []string{trial, spared}},
		{Query{Namespace: namespace, UserAgent: "probe/", Verb: "get"}, []string{early}},
	} {
		requests, err := cluster.Requests(ctx, test.query)
		must(t, err)
		if !slices.EqualFunc(requests, test.want, func(r Request, want string) bool { return r.String() == want && r.Code != 0 }) {
			t.Errorf("%+v: got %v, want %q", test.query, requests, test.want)
		}
	}
}

func TestAttachLeavesTheClusterRunning(t *testing.T) {
	t.Parallel()
	attached, err := Attach(cluster.Dir)
	must(t, err)
	must(t, attached.Stop())
	_, err = attached.Client.CoreV1().Namespaces().Get(t.Context(), metav1.NamespaceDefault, metav1.GetOptions{})
	must(t, err)

	if _, err := Attach(t.TempDir()); err == nil || !strings.Contains(err.Error(), "no test cluster") {
		t.Errorf("attaching to an empty directory: got %v", err)
	}
}
