// Package kubelet simulates one node: it reports pods' status, serves their logs and
// provisions volumes. It runs nothing, and keeps no state outside the API server.
package kubelet

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// NodeName is the name of the one node.
const NodeName = "node-1"

// Node is a registered node.
type Node struct {
	client   kubernetes.Interface
	listener net.Listener
}

// Register creates the Node object, Ready, with a loopback port for logs.
func Register(ctx context.Context, client kubernetes.Interface, certificate tls.Certificate) (*Node, error) {
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{certificate}})
	if err != nil {
		return nil, err
	}
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse("512"),
		corev1.ResourceMemory:           resource.MustParse("2Ti"),
		corev1.ResourceEphemeralStorage: resource.MustParse("2Ti"),
		corev1.ResourcePods:             resource.MustParse("10000"),
	}
	labels := map[string]string{corev1.LabelHostname: NodeName, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}
	_, err = client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: NodeName, Labels: labels},
		Status: corev1.NodeStatus{
			Capacity:        capacity,
			Allocatable:     capacity,
			Conditions:      []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastTransitionTime: metav1.Now()}},
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(listener.Addr().(*net.TCPAddr).Port)}},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return &Node{client: client, listener: listener}, nil
}

// Run does the node's work until ctx ends, and returns why it stopped.
func (n *Node) Run(ctx context.Context) error {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", n.serveLog)
	server := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}

	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { _ = server.Close() })
	group.Go(func() error { return server.Serve(n.listener) })
	group.Go(func() error {
		return control(ctx, n.client, "pods", fields.OneTermEqualSelector("spec.nodeName", NodeName), &corev1.Pod{}, n.syncPod)
	})
	group.Go(func() error {
		return control(ctx, n.client, "persistentvolumeclaims", fields.Everything(), &corev1.PersistentVolumeClaim{}, n.provision)
	})
	group.Go(func() error {
		return control(ctx, n.client, "persistentvolumes", fields.Everything(), &corev1.PersistentVolume{}, n.reclaim)
	})
	return group.Wait()
}

// control calls sync for each object of a core resource whenever it changes, and again if that fails.
func control[T runtime.Object](ctx context.Context, client kubernetes.Interface, resource string, selector fields.Selector, example T, sync func(context.Context, T) error) error {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](5*time.Millisecond, 5*time.Second))
	enqueue := func(object any) { queue.Add(cache.MetaObjectToName(object.(metav1.Object)).String()) }
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: plainListWatch{cache.NewListWatchFromClient(client.CoreV1().RESTClient(), resource, metav1.NamespaceAll, selector)},
		ObjectType:    example,
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, object any) { enqueue(object) }},
	})
	work := func() error {
		for {
			key, stopped := queue.Get()
			if stopped {
				return nil
			}
			object, found, err := store.GetByKey(key)
			if found {
				err = sync(ctx, object.(T))
			}
			if err == nil || apierrors.IsNotFound(err) {
				queue.Forget(key)
			} else {
				queue.AddRateLimited(key)
			}
			queue.Done(key)
		}
	}
	var workers errgroup.Group
	for range 8 {
		workers.Go(work)
	}
	informer.RunWithContext(ctx)
	queue.ShutDown()
	return workers.Wait()
}

// plainListWatch turns streamed lists off: they stall on servers with an old etcd.
type plainListWatch struct{ *cache.ListWatch }

func (plainListWatch) IsWatchListSemanticsUnSupported() bool { return true }
