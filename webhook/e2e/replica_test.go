//go:build linux

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	home        = "kapp-system"
	name        = "kapp-webhook"
	secretName  = name + "-tls"
	serviceHost = name + "." + home + ".svc"

	malformedRule = "kapp.k14s.io/change-rule: upsert after database"
)

// install applies the manifests, or an overlay of them, with an empty Secret.
func install(t testing.TB, overlay string) user {
	t.Helper()
	admin := newAdmin(t)
	admin.kubectl("delete", "secret", "-n", home, secretName, "--ignore-not-found").succeeds()
	admin.kubectl("apply", "-k", filepath.Join(manifests, overlay)).succeeds()
	t.Cleanup(func() { admin.unregister() })
	return admin
}

func (u user) unregister() {
	u.t.Helper()
	u.kubectl("delete", "validatingwebhookconfiguration", name, "--ignore-not-found").succeeds()
}

// probe sends a write that only a working webhook, with its records read, has this to say about.
func (u user) probe() error {
	return u.create(configMap("probe", "kapp.k14s.io/change-rule: upsert after upserting nothing"), "--dry-run=server").
		check(true, `"nothing" is not declared`)
}

// serve starts the webhook as the Service, and waits until the API server uses it.
func (u user) serve(args ...string) *replica {
	u.t.Helper()
	r := startReplica(u.t, "", serviceAddress(u.t), args...)
	eventually(u.t, u.probe)
	return r
}

func serviceAddress(t testing.TB) string {
	t.Helper()
	service, err := cluster.Client.CoreV1().Services(home).Get(t.Context(), name, metav1.GetOptions{})
	must(t, err)
	return net.JoinHostPort(service.Spec.ClusterIP, strconv.Itoa(int(service.Spec.Ports[0].Port)))
}

type replica struct {
	t       testing.TB
	address string
	pid     int
	logPath string
	stop    func()
}

// startReplica runs a binary ("" for the built one) as the Deployment would: with its arguments and its ServiceAccount.
func startReplica(t testing.TB, binary, address string, args ...string) *replica {
	t.Helper()
	if binary == "" {
		var err error
		binary, err = webhookBinary()
		must(t, err)
	}
	deployment, err := cluster.Client.AppsV1().Deployments(home).Get(t.Context(), name, metav1.GetOptions{})
	must(t, err)
	pod := deployment.Spec.Template.Spec
	access, err := cluster.ServiceAccount(t.Context(), home, pod.ServiceAccountName)
	must(t, err)
	account := newUser(t, access, home)

	r := &replica{t: t, address: address, logPath: filepath.Join(account.home, "log")}
	logFile, err := os.Create(r.logPath)
	must(t, err)
	defer logFile.Close()
	cmd := exec.Command(binary, slices.Concat(pod.Containers[0].Args, args, []string{"--kubeconfig", account.kubeconfig, "--listen", address})...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = logFile, logFile, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.Env = []string{"HOME=" + account.home}
	for _, variable := range pod.Containers[0].Env {
		cmd.Env = append(cmd.Env, variable.Name+"="+variable.Value)
	}
	must(t, cmd.Start())
	r.pid = cmd.Process.Pid
	r.stop = sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // Wait reports an earlier exit.
		_, isTest := t.(*testing.T)             // A benchmark's log has thousands of denials.
		if err := cmd.Wait(); err != nil || isTest && t.Failed() {
			t.Errorf("the webhook at %s ended with %v:\n%s", address, err, r.log())
		}
	})
	t.Cleanup(r.stop)
	return r
}

func (r *replica) log() string {
	text, err := os.ReadFile(r.logPath)
	must(r.t, err)
	return string(text)
}

// client trusts what the API server has been told to.
func (r *replica) client() (*http.Client, error) {
	configuration, err := cluster.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(r.t.Context(), name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(configuration.Webhooks[0].ClientConfig.CABundle)
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: serviceHost}}, Timeout: waitTimeout}, nil
}

// get makes a new connection, and also returns the serial number of the certificate that it met.
func (r *replica) get(path string) (body, serial string, err error) {
	client, err := r.client()
	if err != nil {
		return "", "", err
	}
	defer client.CloseIdleConnections()
	response, err := client.Get("https://" + r.address + path)
	if err != nil {
		return "", "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", path, response.Status, text)
	}
	return string(text), response.TLS.PeerCertificates[0].SerialNumber.String(), err
}

func (r *replica) awaitReady() (serial string) {
	r.t.Helper()
	eventually(r.t, func() (err error) {
		_, serial, err = r.get("/readyz")
		return err
	})
	return serial
}
