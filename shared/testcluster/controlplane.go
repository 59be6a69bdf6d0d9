package testcluster

import (
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster/internal/kubelet"
)

// tokens gives each component the identity that it has in a real cluster, since
// admission webhooks see it. The simulated kubelet also provisions volumes.
const tokens = `admin,admin,admin,system:masters
kube-controller-manager,system:kube-controller-manager,kube-controller-manager
kube-scheduler,system:kube-scheduler,kube-scheduler
kubelet,system:node:` + kubelet.NodeName + `,kubelet,"system:nodes,system:masters"
`

func (c *Cluster) start(ctx context.Context, programs map[Program]string) error {
	authority, err := c.writeKeys()
	if err != nil {
		return err
	}
	for name, content := range map[string]string{"tokens.csv": tokens, "audit-policy.yaml": auditPolicy} {
		if err := os.WriteFile(c.path(name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	addresses, err := freeAddresses(3)
	if err != nil {
		return err
	}
	etcd, peer, server := "http://"+addresses[0].String(), "http://"+addresses[1].String(), addresses[2]
	if err := c.connect("https://"+server.String(), authority); err != nil {
		return err
	}

	c.launch(ctx, Etcd, programs[Etcd],
		"--data-dir="+c.path("etcd"), "--unsafe-no-fsync", "--log-level=error", "--quota-backend-bytes=8589934592",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	c.launch(ctx, APIServer, programs[APIServer], c.apiServerFlags(etcd, server.Port)...)
	err = await(ctx, "the API server", func() error {
		return c.Client.CoreV1().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
	if err != nil {
		return err
	}

	for p, flags := range map[Program][]string{Scheduler: nil, ControllerManager: c.controllerManagerFlags()} {
		kubeconfig := c.path(string(p) + ".kubeconfig")
		if err := c.component(string(p)).WriteKubeconfig(kubeconfig); err != nil {
			return err
		}
		c.launch(ctx, p, programs[p], append(flags, "--kubeconfig="+kubeconfig,
			"--leader-elect=false", "--secure-port=0", "--kube-api-qps=2000", "--kube-api-burst=4000")...)
	}
	if err := c.startKubelet(ctx); err != nil {
		return err
	}
	if err := c.awaitControllers(ctx, metav1.NamespaceDefault); err != nil {
		return err
	}
	// Written last: whoever finds it may attach.
	return c.Admin.WriteKubeconfig(c.Kubeconfig())
}

func (c *Cluster) apiServerFlags(etcd string, port int) []string {
	return []string{
		"--etcd-servers=" + etcd,
		"--secure-port=" + strconv.Itoa(port),
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=127.96.0.0/16",
		"--kubelet-preferred-address-types=InternalIP",
		"--kubelet-certificate-authority=" + c.path(authorityCert),
		"--tls-cert-file=" + c.path(servingCert),
		"--tls-private-key-file=" + c.path(servingKey),
		"--client-ca-file=" + c.path(authorityCert),
		"--token-auth-file=" + c.path("tokens.csv"),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.path(signingKey),
		"--service-account-signing-key-file=" + c.path(signingKey),
		"--allow-privileged=true",
		// Nothing would lift the taint: the node's lifecycle controller is off.
		"--disable-admission-plugins=TaintNodesByCondition",
		"--audit-policy-file=" + c.path("audit-policy.yaml"),
		"--audit-log-path=" + c.path(auditLog),
		"--audit-log-maxsize=1000000", // Rotating the log would spoil marks.
	}
}

func (c *Cluster) controllerManagerFlags() []string {
	return []string{
		// The simulated node sends no heartbeats.
		"--controllers=*,-node-lifecycle-controller",
		"--use-service-account-credentials",
		"--service-account-private-key-file=" + c.path(signingKey),
		"--root-ca-file=" + c.path(authorityCert),
		"--flex-volume-plugin-dir=" + c.path("volume-plugins"),
	}
}

func (c *Cluster) component(token string) Access {
	return Access{Server: c.Admin.Server, Authority: c.Admin.Authority, User: token, Token: token}
}

func (c *Cluster) startKubelet(ctx context.Context) error {
	config := c.component("kubelet").Config()
	config.UserAgent = "kubelet" // The field manager of its writes.
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	certificate, err := c.servingCertificate()
	if err != nil {
		return err
	}
	node, err := kubelet.Register(ctx, client, certificate)
	if err != nil {
		return fmt.Errorf("registering the node: %w", err)
	}
	c.running.Go(func() { c.cancel(node.Run(ctx)) })
	return nil
}

// servingCertificate is valid for 127.0.0.1, so every server here can share it.
func (c *Cluster) servingCertificate() (tls.Certificate, error) {
	return tls.LoadX509KeyPair(c.path(servingCert), c.path(servingKey))
}
