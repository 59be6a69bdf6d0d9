package testcluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster/internal/kubelet"
)

// AttachVariable names the environment variable that makes [Open] use a running cluster: its value is that cluster's directory.
const AttachVariable = "KAPP_TEST_CLUSTER"

// LogAnnotation on a pod is the text of its containers' logs. Followers receive what is appended to it.
// With "." and a container's name added, it is the log of that container alone.
const LogAnnotation = kubelet.LogAnnotation

// waitTimeout bounds every wait. It is long because tests run on loaded machines.
const waitTimeout = 5 * time.Minute

// Cluster is a running control plane.
type Cluster struct {
	// Dir holds the cluster's keys, data and logs.
	Dir string
	// Admin may do anything. Its token is "admin".
	Admin Access
	// Client acts as Admin.
	Client kubernetes.Interface

	cancel  context.CancelCauseFunc // nil when attached
	running sync.WaitGroup
}

// Open attaches to the cluster that [AttachVariable] names, or else starts one in a temporary directory.
func Open(ctx context.Context) (*Cluster, error) {
	if dir := os.Getenv(AttachVariable); dir != "" {
		return Attach(dir)
	}
	return Start(ctx, "")
}

// Start starts a cluster and returns once it is ready. It runs until ctx ends or
// [Cluster.Stop] is called. Its directory must not exist yet; "" picks a temporary one.
func Start(ctx context.Context, dir string) (*Cluster, error) {
	programs := map[Program]string{}
	var err error
	for _, p := range []Program{Etcd, APIServer, ControllerManager, Scheduler} {
		if programs[p], err = Install(ctx, p); err != nil {
			return nil, err
		}
	}
	if dir == "" {
		dir, err = os.MkdirTemp("", "testcluster-")
	} else {
		err = os.Mkdir(dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	c := &Cluster{Dir: dir}
	ctx, c.cancel = context.WithCancelCause(ctx)
	if err := c.start(ctx, programs); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the test cluster: %w", err), c.Stop())
	}
	return c, nil
}

// Attach connects to a cluster that another process runs in dir.
func Attach(dir string) (*Cluster, error) {
	c := &Cluster{Dir: dir}
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig())
	if err != nil {
		return nil, fmt.Errorf("no test cluster in %s: %w", dir, err)
	}
	return c, c.connect(config.Host, config.CAData)
}

// Attached reports whether another process runs the cluster.
func (c *Cluster) Attached() bool { return c.cancel == nil }

// Stop ends the cluster and removes its directory. It leaves an attached cluster alone.
func (c *Cluster) Stop() error {
	if c.Attached() {
		return nil
	}
	c.cancel(nil)
	c.running.Wait()
	return os.RemoveAll(c.Dir)
}

// Kubeconfig returns the path of Admin's kubeconfig.
func (c *Cluster) Kubeconfig() string { return c.path("kubeconfig") }

// CreateNamespace creates a namespace, and returns once pods can be created in it.
func (c *Cluster) CreateNamespace(ctx context.Context, name string) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if _, err := c.Client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
		return err
	}
	return c.awaitControllers(ctx, name)
}

// Finish ends the held containers of the pods that match a label selector,
// such as "job-name=migrate". It first waits for one such pod that has not ended.
func (c *Cluster) Finish(ctx context.Context, namespace, selector string, succeed bool) error {
	outcome := kubelet.Failure
	if succeed {
		outcome = kubelet.Success
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, kubelet.FinishAnnotation, outcome)
	pods := c.Client.CoreV1().Pods(namespace)
	return await(ctx, "a pod that matches "+selector, func() error {
		list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: selector, FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
		if err != nil {
			return err
		}
		outcome := errors.New("there is none")
		for _, pod := range list.Items {
			if pod.DeletionTimestamp != nil {
				continue
			}
			if _, outcome = pods.Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}); outcome != nil && !apierrors.IsNotFound(outcome) {
				break
			}
		}
		return outcome
	})
}

func (c *Cluster) path(name string) string { return filepath.Join(c.Dir, name) }

func (c *Cluster) connect(server string, authority []byte) (err error) {
	c.Admin = Access{Server: server, Authority: authority, User: "admin", Token: "admin"}
	c.Client, err = kubernetes.NewForConfig(c.Admin.Config())
	return err
}

// awaitControllers waits for the last things that the controller manager gives a new namespace.
func (c *Cluster) awaitControllers(ctx context.Context, namespace string) error {
	return await(ctx, "the controllers to set up namespace "+namespace, func() error {
		if _, err := c.Client.CoreV1().ServiceAccounts(namespace).Get(ctx, "default", metav1.GetOptions{}); err != nil {
			return err
		}
		_, err := c.Client.CoreV1().ConfigMaps(namespace).Get(ctx, "kube-root-ca.crt", metav1.GetOptions{})
		return err
	})
}

// await calls try until it succeeds.
func await(ctx context.Context, what string, try func() error) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s (%w): %w", what, err, context.Cause(ctx))
		case <-time.After(pause):
		}
	}
}

// freeAddresses returns n different loopback addresses on which nothing listens.
func freeAddresses(n int) ([]*net.TCPAddr, error) {
	var addresses []*net.TCPAddr
	for range n {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return nil, err
		}
		defer listener.Close() // Held to the end, so that no port is given twice.
		addresses = append(addresses, listener.Addr().(*net.TCPAddr))
	}
	return addresses, nil
}
